// Keys: the few numbers that stand for a row in the index. The keys of two rows differ by at most
// 1 - R, so rows with distant keys are not related.
#pragma once

#include <cfloat>
#include <cmath>

#include "roughset/table.hpp"

namespace vtrs {

constexpr size_t kMaxKeys = 48;
// The index keeps keys in single precision: how large they may be, and a bound on their rounding.
constexpr double kFurthestKey = 1e30;
constexpr float kKeyRounding = 0x1p-21f;

// A dense table's keys are its most selective columns, minus their medians and in units of k. A
// sparse table has no selective column, so its columns are divided into groups. A key is then the
// largest difference from the background in a group. Between two rows, such a maximum differs no
// more than its terms do.
struct Keys {
    Keys(const Table& table, const Buffer<double>& thresholds);

    // Write a row's keys, and one more as scratch. Return a bit for each key that a non-integer
    // cell contributes to.
    std::uint64_t of(Row row, double* keys) const {
        std::uint64_t fractional = 0;
        std::fill_n(keys, count + 1, 0.0);
        for (size_t entry = 0; entry < row.size; ++entry) {
            const Id j = row.columns[entry];
            const double value = row.values[entry];
            const double moved = within(within(value - origins[j], DBL_MAX) / k[j], kFurthestKey);
            keys[key_of[j]] = grouped ? greater(keys[key_of[j]], std::abs(moved)) : moved;
            fractional |= std::uint64_t{value != std::floor(value)} << key_of[j];
        }
        return fractional;
    }

    bool grouped;
    size_t count;
    Buffer<double> k, origins;
    Buffer<Id> key_of;  // for each column; `count` if it has none
    // How far related rows can differ in each key if they hold whole numbers, which are often
    // exactly k apart.
    double whole_reach[kMaxKeys + 1] = {};
};

}  // namespace vtrs
