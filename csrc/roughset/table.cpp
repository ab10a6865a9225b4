#include "roughset/table.hpp"

#include <cstring>
#include <vector>

#include "roughset/sum.hpp"

namespace vtrs {

Members::Members(const Buffer<Id>& group_of, size_t groups, Executor& executor)
    : starts_(groups + 2, 0), items_(group_of.size()) {
    executor.in_order(items_.size(), [&](size_t i) { ++starts_[group_of[i] + size_t{2}]; });
    executor.in_order(groups, [&](size_t group) { starts_[group + 2] += starts_[group + 1]; });
    executor.in_order(items_.size(), [&](size_t i) {
        items_[starts_[group_of[i] + size_t{1}]++] = static_cast<Id>(i);
    });
}

Table Table::take(const Buffer<Id>& chosen, Executor& executor) const {
    const size_t count = chosen.size();
    const Buffer<std::int64_t> starts(sparse() ? count + 1 : 0, 0);
    executor.in_order(sparse() ? count : 0,
                      [&](size_t i) { starts[i + 1] = starts[i] + row(chosen[i]).size; });
    const size_t entries = sparse() ? starts[count] : count * width();
    const Table taken{Buffer<double>(entries), starts,
                      sparse() ? Buffer<Id>(entries) : Buffer<Id>::copy_of(columns),
                      Buffer<double>::copy_of(background)};
    executor.each(count, 16 + row_cost(), [&](size_t i) {
        const Row source = row(chosen[i]);
        const size_t start = sparse() ? starts[i] : i * width();
        std::copy_n(source.values, source.size, taken.values.begin() + start);
        if (sparse()) std::copy_n(source.columns, source.size, taken.columns.begin() + start);
    });
    return taken;
}

Buffer<Id> Table::first_equals(Executor& executor) const {
    const Buffer<std::uint32_t> hashes(rows());
    executor.each(rows(), 2 * row_cost(), [&](size_t i) {
        const Row own = row(i);
        std::uint64_t hash = 0, bits;
        for (size_t entry = 0; entry < own.size; ++entry) {
            std::memcpy(&bits, own.values + entry, sizeof bits);
            hash += scramble(bits + own.columns[entry]);
        }
        hashes[i] = static_cast<std::uint32_t>(hash >> 32);
    });
    const auto equal = [&](Row u, Row v) {
        return std::equal(u.values, u.values + u.size, v.values, v.values + v.size) &&
               (!sparse() || std::equal(u.columns, u.columns + u.size, v.columns));
    };
    size_t size = 16;
    while (size < 2 * rows()) size *= 2;
    const Buffer<Id> slots(size, -1), firsts(rows());
    executor.in_order(rows(), [&](size_t i) {
        size_t slot = hashes[i] & (size - 1);
        Id other;
        while ((other = slots[slot]) >= 0 &&
               !(hashes[other] == hashes[i] && equal(row(other), row(i))))
            slot = (slot + 1) & (size - 1);
        firsts[i] = slots[slot] = other < 0 ? static_cast<Id>(i) : other;
    });
    return firsts;
}

Table Table::means(const Buffer<Id>& group_of_row, size_t groups, Executor& executor) const {
    constexpr double kShrink = 0x1p-32;  // so that no sum of a column overflows
    const Members members(group_of_row, groups, executor);
    const Buffer<std::int64_t> starts(groups + 1, 0);
    std::vector<Sum> sums(width());
    std::vector<Id> counts(width()), used;
    std::vector<double> found;
    for (size_t group = 0; group < groups; ++group) {
        executor.in_order(members.count(group), [&](size_t n) {
            const Row own = row(members.begin(group)[n]);
            for (size_t entry = 0; entry < own.size; ++entry) {
                if (counts[own.columns[entry]]++ == 0) used.push_back(own.columns[entry]);
                sums[own.columns[entry]].add(own.values[entry] * kShrink);
            }
        });
        std::sort(used.begin() + starts[group], used.end());
        for (size_t entry = starts[group]; entry < used.size(); ++entry) {
            const Id j = used[entry];
            sums[j].add(background[j] * kShrink, members.count(group) - counts[j]);
            found.push_back(sums[j].over(members.count(group)) / kShrink);
            sums[j] = {};
            counts[j] = 0;
        }
        starts[group + 1] = used.size();
    }
    if (!sparse()) used.resize(width());
    return {Buffer<double>::copy_of(found), sparse() ? starts : Buffer<std::int64_t>(0),
            Buffer<Id>::copy_of(used), Buffer<double>::copy_of(background)};
}

}  // namespace vtrs
