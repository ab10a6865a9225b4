// Finding equal and similar scans.
#pragma once

#include "survey/readings.hpp"

namespace vtrs::survey {

// A hash of each scan's APs and readings. Model files store these, so they must never change.
Buffer<std::uint64_t> scan_hashes(const Readings& readings, Poll& poll);

// The Jaccard similarity of scans `first[i]` and `second[i]`: of the APs that either heard, the
// fraction that both heard, at most `tolerance_db` apart.
Buffer<double> scan_similarities(const Readings& readings, const Rows& first, const Rows& second,
                                 double tolerance_db, Poll& poll);

}  // namespace vtrs::survey
