#include "survey/cuts.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "survey/mix.hpp"

namespace vtrs::survey {
namespace {

constexpr Id kNoRow = -1;

// The power of two that leaves at least a third of a hash table empty.
size_t table_size(size_t entries) {
    size_t size = 1;
    while (size <= entries + entries / 2) size *= 2;
    return size;
}

size_t count_runs(const Buffer<Id>& left, const Buffer<Id>& right) {
    size_t runs = left.size() > 0;
    for (size_t row = 1; row < left.size(); ++row) {
        const bool left_changes = left[row] != left[row - 1];
        const bool right_changes = right[row] != right[row - 1];
        runs += left_changes | right_changes;
    }
    return runs;
}

std::uint64_t pair_hash(Id left, Id right, std::uint64_t seed) {
    const std::uint64_t high = static_cast<std::uint32_t>(left);
    const std::uint64_t low = static_cast<std::uint32_t>(right);
    return mix((high << 32 | low) ^ seed);
}

}  // namespace

PairNumbers number_pairs(const Buffer<Id>& left, const Buffer<Id>& right, std::uint64_t seed,
                         Poll& poll) {
    const size_t rows = left.size();
    require(right.size() == rows && rows <= size_t{std::numeric_limits<Id>::max()});
    const auto are_equal = [&](size_t row, size_t other) {
        return left[row] == left[other] && right[row] == right[other];
    };

    // Files repeat a pair over many rows in a run, and only a run's first row is looked up.
    const size_t runs = count_runs(left, right);

    // A hash table with linear probing, which holds each pair's first row.
    const Buffer<Id> table(table_size(runs), kNoRow);
    const size_t mask = table.size() - 1;
    const Buffer<Id> numbers(rows);
    const Buffer<Id> first_rows(runs);
    Id count = 0;
    for (size_t row = 0; row < rows; ++row) {
        if (row > 0 && are_equal(row, row - 1)) {
            numbers[row] = numbers[row - 1];
            continue;
        }
        poll.step();
        size_t slot = pair_hash(left[row], right[row], seed) & mask;
        while (table[slot] != kNoRow && !are_equal(row, table[slot])) slot = (slot + 1) & mask;
        if (table[slot] == kNoRow) {
            table[slot] = static_cast<Id>(row);
            first_rows[count] = static_cast<Id>(row);
            numbers[row] = count;
            ++count;
        } else {
            numbers[row] = numbers[table[slot]];
        }
    }
    return {numbers, truncated(first_rows, count)};
}

Buffer<bool> cut_at_repeats(const Buffer<Id>& groups, const Buffer<Id>& aps, size_t n_aps) {
    const std::int64_t rows = groups.size();
    require(aps.size() == groups.size());
    const Buffer<bool> starts_scan(rows, false);
    std::vector<std::int64_t> last_row_of_ap(n_aps, kNoRow);
    std::int64_t scan_start = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
        std::int64_t& last_row = last_row_of_ap[checked(aps[row], n_aps)];
        const bool starts_group = row == 0 || groups[row] != groups[row - 1];
        if (starts_group || last_row >= scan_start) {
            starts_scan[row] = true;
            scan_start = row;
        }
        last_row = row;
    }
    return starts_scan;
}

}  // namespace vtrs::survey
