// Groups of scans, each turned into one scan. A given scan may repeat APs, in any order.
#pragma once

#include "survey/readings.hpp"

namespace vtrs::survey {

// Each group's APs. Of an AP's readings, the freshest counts, and then the loudest.
Readings merge_scans(const Readings& readings, const Buffer<Id>& group_of_scan, size_t n_groups,
                     Poll& poll);

struct Averages {
    Readings means;
    Buffer<Id> times_heard;  // how many readings each mean has
};

// Each group's APs, with the mean of their readings.
Averages average_scans(const Readings& readings, const Buffer<Id>& group_of_scan, size_t n_groups,
                       Poll& poll);

}  // namespace vtrs::survey
