// The few numbers by which the index knows a row. Between two rows, none differs by over 1 - R.
#pragma once

#include <cfloat>
#include <cmath>

#include "roughset/table.hpp"

namespace vtrs {

constexpr size_t kMaxKeys = 48;
// The index keeps keys in single precision: how large they may be, and a bound on their rounding.
constexpr double kFurthestKey = 1e30;
constexpr float kKeyRounding = 0x1p-21f;

// A dense table's keys are its most selective columns, from their medians and in units of k. A
// sparse table has no selective column, so its columns are dealt into groups, and a key is the
// largest departure from the background in a group, which moves no more than its terms do.
struct Keys {
    Keys(const Table& table, const Buffer<double>& thresholds);

    // Write a row's keys, and one to spare. Return a bit for each that a fraction went into.
    std::uint64_t of(Row row, double* keys) const {
        std::uint64_t fractional = 0;
        std::fill_n(keys, count + 1, 0.0);
        for (size_t at = 0; at < row.size; ++at) {
            const Id j = row.columns[at];
            const double value = row.values[at];
            const double moved = within(within(value - origins[j], DBL_MAX) / k[j], kFurthestKey);
            keys[key_of[j]] = grouped ? greater(keys[key_of[j]], std::abs(moved)) : moved;
            fractional |= std::uint64_t{value != std::floor(value)} << key_of[j];
        }
        return fractional;
    }

    bool grouped;
    size_t count;
    Buffer<double> k, origins;
    Buffer<Id> key_of;  // each column; `count` if it has none
    // How far related rows can differ in each key if they hold whole numbers, which are often
    // exactly k apart.
    double whole_reach[kMaxKeys + 1] = {};
};

}  // namespace vtrs
