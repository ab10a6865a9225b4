// Copies of readings with only some of the scans, the readings or the APs.
#pragma once

#include "survey/readings.hpp"

namespace vtrs::survey {

// The scans that `rows` lists, in that order.
Readings take_scans(const Readings& readings, const Rows& rows, Poll& poll);

// The same scans, with only the readings that `kept` marks.
Readings filter_readings(const Readings& readings, const Buffer<bool>& kept);

// Marks each scan's fresh readings or, if it has none, its freshest. See common/ages.hpp.
Buffer<bool> fresh_or_freshest(const Offsets& offsets, const Buffer<float>& ages,
                               float fresh_seconds);

struct Renumbered {
    Readings readings;
    Counts lost;  // for each scan, how many of its dropped readings were fresh
};

// The same scans, with AP j as `columns[j]` of `n_aps`, or without it if that is negative.
// Each scan's APs must ascend, and do so again in the result.
Renumbered renumber_aps(const Readings& readings, const Buffer<Id>& columns, size_t n_aps,
                        float fresh_seconds, Poll& poll);

}  // namespace vtrs::survey
