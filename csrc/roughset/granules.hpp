// The relation of a table with itself, and Algorithm 1 on top of it.
//
// Equal rows are one *pattern*. All the work is done on patterns, and none of it stores their
// pairs.
#pragma once

#include <tuple>

#include "roughset/index.hpp"

namespace vtrs {

constexpr Id kMixed = -1;  // the class of a pattern whose rows have different labels

struct Granules {
    static Granules of(const Table& table, const Buffer<double>& k, Executor& executor);

    size_t rows() const { return pattern_of.size(); }
    size_t patterns() const { return index.rows.size(); }

    // Eq. 3, for a row in the table's layout: the related rows, ascending, and their degrees.
    std::tuple<Buffer<Id>, Buffer<double>> granule(Row row, Executor& executor) const;

    // Estimate the work of finding all related patterns, in units of one comparison. It comes from
    // a sample, and tends to be too low.
    double estimate_join_work(Executor& executor) const;

    // The relation as CSR: first its rows() + 1 offsets, then the rest.
    Buffer<std::int64_t> count_pairs(Executor& executor) const;
    template <class Column>
    void list_pairs(const Buffer<std::int64_t>& offsets, const Buffer<Column>& columns,
                    const Buffer<double>& degrees, Executor& executor) const;

    Buffer<Id> classes_of_patterns(const Buffer<Id>& class_of_row, Executor& executor) const;

    // For each pattern: its lower membership in its own class (Eq. 6), its rule's credibility
    // (Eq. 9) and its rule's support (Eq. 10).
    std::tuple<Buffer<double>, Buffer<double>, Buffer<std::int64_t>> rule_quality(
        const Buffer<Id>& class_of_row, Executor& executor) const;

    // Each pattern's upper membership (Eq. 7) in the class whose rows have the patterns `inside`.
    Buffer<double> upper_membership(const Buffer<Id>& inside, Executor& executor) const;

    Index index;            // of the patterns; `index.rows` has the first row of each
    Buffer<Id> pattern_of;  // for each row
    Members members;        // the rows of each pattern
};

}  // namespace vtrs
