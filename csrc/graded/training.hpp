// From a survey's scans to those that a model stores.
#pragma once

#include "common/executor.hpp"
#include "graded/parameters.hpp"

namespace vtrs::graded {

// How many scans each one stands for; 0 if it is left out. Equal scans have equal `hashes`.
//
// The last of a spot's equal scans stands for them all. If a spot has more than `most` distinct
// scans, evenly spaced ones stay, and so does any other that hears an AP which those do not.
Buffer<double> count_copies(const Readings& readings, size_t aps,
                            const Buffer<std::uint64_t>& hashes, const Buffer<Id>& spot_of_scan,
                            size_t most, Executor& executor);

Fingerprints preprocess(const Readings& readings, const Rows& rows, const Buffer<Id>& radio_of_ap,
                        double noise_floor, const Constants& constants, Executor& executor);

}  // namespace vtrs::graded
