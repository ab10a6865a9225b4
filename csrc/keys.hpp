// The few numbers by which the index knows a row. Related rows are close in every one of them.
#pragma once

#include <cfloat>

#include "table.hpp"

namespace vtrs {

constexpr size_t kMaxKeys = 48;

// A dense table's keys are its most selective columns. A sparse table has no selective column, so
// its columns are dealt into groups, and a key is the largest departure from the background in a
// group, in units of k: between related rows that maximum moves by less than 1, as each term does.
struct Keys {
    Keys(const Table& table, const Buffer<Id>& rows, const double* k, Executor& executor);

    size_t count = 0;
    Buffer<Id> map;  // dense: the column of each key; sparse: the key of each column

    Buffer<bool> whole;  // for each key, whether it is a whole number in every row

    void of(const Table& table, Row row, const double* k, double* keys) const {
        if (!table.sparse()) {
            for (size_t key = 0; key < count; ++key) keys[key] = row.values[map[key]];
            return;
        }
        std::fill_n(keys, count, 0.0);
        for (size_t at = 0; at < row.size; ++at) {
            const Id j = row.columns[at];
            const double departure =
                std::min(std::abs(row.values[at] - table.background[j]), DBL_MAX);
            keys[map[j]] = std::max(keys[map[j]], std::min(departure / k[j], DBL_MAX));
        }
    }

    // The keys of rows whose gaps from `row` are all under `share` of k lie from `lows` to `highs`.
    void bounds(const Table& table, Row row, const double* k, double share, double* lows,
                double* highs) const {
        of(table, row, k, highs);
        for (size_t key = 0; key < count; ++key) {
            const double centre = highs[key];
            const double reach = table.sparse()
                                     ? share + 8 * DBL_EPSILON * centre + 16 * DBL_EPSILON
                                     : lesser(k[map[key]], share * k[map[key]] + DBL_MIN);
            double low = centre - reach, high = centre + reach;
            if (whole[key]) {  // the bounds can be exact, even where a gap equals k
                low = std::floor(low), high = std::ceil(high);
                low += centre - low >= reach ? 1.0 : 0.0;
                high -= high - centre >= reach ? 1.0 : 0.0;
            }
            lows[key] = low, highs[key] = high;
        }
    }
};

}  // namespace vtrs
