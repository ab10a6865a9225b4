// The passes that the readers need to cut a file's rows into scans.
#pragma once

#include "survey/readings.hpp"

namespace vtrs::survey {

struct PairNumbers {
    Buffer<Id> of_row;
    Buffer<Id> first_rows;  // of each number
};

// Number the distinct pairs `(left[row], right[row])` from 0, as they first appear.
//
// The result does not depend on `seed`. With a random one, no file can be made to fill one part of
// the hash table, which would take quadratic time.
PairNumbers number_pairs(const Buffer<Id>& left, const Buffer<Id>& right, std::uint64_t seed,
                         Poll& poll);

// Mark the rows that start a scan: the first of a run of one group, and each whose AP the current
// scan already has.
Buffer<bool> cut_at_repeats(const Buffer<Id>& groups, const Buffer<Id>& aps, size_t n_aps);

}  // namespace vtrs::survey
