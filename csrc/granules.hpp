// The relation of a table with itself, and Algorithm 1 on top of it.
//
// Equal rows are one *pattern*. All the work is done on patterns, and none of it stores their
// pairs.
#pragma once

#include <vector>

#include "groups.hpp"
#include "index.hpp"

namespace vtrs {

// Related rows, ascending, with their degrees.
struct Granule {
    std::vector<Id> rows;
    std::vector<double> degrees;
};

constexpr Id kMixed = -1;  // the class of a pattern whose rows disagree

// A pattern's class, and how many rows it stands for.
struct Tally {
    Id label, rows;
};

// Where Granules::judge writes. Each has an item for every row.
struct Judgement {
    double* membership;     // Eq. 6, in the row's own class; in any other it is 0
    double* credibility;    // Eq. 9
    std::int64_t* support;  // Eq. 10
};

class Granules {
  public:
    static Granules of(const Table& table, Buffer<double> k, Executor& executor);

    size_t rows() const { return pattern_of.size(); }
    size_t patterns() const { return index.table.rows; }

    // Eq. 3, for a row of the table or for any other in its layout.
    Granule around(Row row, Executor& executor) const;

    // From a sample, and on the low side: the related pairs of rows, or the work of joining the
    // patterns, in comparisons of two related ones.
    double estimate_pairs(bool of_patterns, Executor& executor) const;

    // The relation as CSR: first its rows() + 1 offsets, then the rest.
    void count_pairs(std::int64_t* offsets, Executor& executor) const;
    template <class Column>
    void list_pairs(const std::int64_t* offsets, Column* columns, double* degrees,
                    Executor& executor) const;

    Buffer<Tally> tally(const Id* class_of_row, Executor& executor) const;
    void judge(const Id* class_of_row, Judgement out, Executor& executor) const;

    // Eq. 7, for every row.
    void upper_membership(const Id* class_of_row, Id wanted, double* membership,
                          Executor& executor) const;

    Index index;            // of the patterns; `index.rows` has the first row of each
    Buffer<Id> pattern_of;  // each row
    Members members;        // the rows of each pattern
};

Distinct distinct_rows(const Table& table, Executor& executor);

}  // namespace vtrs
