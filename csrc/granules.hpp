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
    static Granules of(const Table& table, Buffer<double> k, Team& team);

    size_t rows() const { return pattern_of.size(); }
    size_t patterns() const { return index.table.rows; }

    // Eq. 3, for a row of the table or for any other in its layout.
    Granule around(Row row, Team& team) const;

    // From a sample, and on the low side: the related pairs of rows, or the work of joining the
    // patterns, in comparisons of two related ones.
    double estimate_pairs(bool of_patterns, Team& team) const;

    // The relation as CSR: first its rows() + 1 offsets, then the rest.
    void count_pairs(std::int64_t* offsets, Team& team) const;
    template <class Column>
    void list_pairs(const std::int64_t* offsets, Column* columns, double* degrees,
                    Team& team) const;

    Buffer<Tally> tally(const Id* class_of_row, Team& team) const;
    void judge(const Id* class_of_row, Judgement out, Team& team) const;

    // Eq. 7, for every row.
    void upper_membership(const Id* class_of_row, Id wanted, double* membership, Team& team) const;

    Index index;            // of the patterns; `index.rows` has the first row of each
    Buffer<Id> pattern_of;  // each row
    Members members;        // the rows of each pattern
};

Distinct distinct_rows(const Table& table, Team& team);

}  // namespace vtrs
