// Cutting rows into compact leaves, as a k-d tree does, and gathering those under parents.
#pragma once

#include <vector>

#include "keys.hpp"

namespace vtrs {

// Consecutive rows, or consecutive spans of the level below.
struct Span {
    size_t start, stop;
    size_t depth;  // of the cut at `start`: the shallower, the less alike its two sides
    size_t size() const { return stop - start; }
};

// Reorder `rows` into leaves of at most `capacity`. Within a leaf they keep their order.
std::vector<Span> cut_into_leaves(const Table& table, Buffer<Id>& rows, const Keys& keys,
                                  const double* k, size_t capacity, Executor& executor);

// Parents of at most `capacity` children each, which part where the shallowest cuts do.
std::vector<Span> gather(const std::vector<Span>& children, size_t capacity);

}  // namespace vtrs
