// The steps of a greedy reduct: what the dependency would be with each further column.
//
// A row's lower membership in its own class is 1 minus its degree to the closest *rival*, a row of
// another class (Eq. 6). For each row and each column not yet chosen, this keeps that rival as it
// would be with the column added. Choosing a column can only lower degrees, so a row is searched
// again only where the degree to the rival that it kept has fallen.
#pragma once

#include "roughset/granules.hpp"

namespace vtrs {

class Reduction {
  public:
    Reduction(const Granules& granules, const Buffer<Id>& class_of_row, Executor& executor);

    size_t width() const { return k_.size(); }

    // For each column not yet chosen, the dependency on it together with the chosen ones.
    Buffer<double> dependencies(Executor& executor) const;

    // The cells of the distinct rows, column after column.
    const Buffer<double>& cells() const { return cells_; }

    // `chosen` is the relation on those of `cells()` chosen so far, this column among them.
    void choose(size_t column, const Granules& chosen, Executor& executor);

  private:
    class RivalSearch;

    size_t patterns() const { return labels_.size(); }
    const double* column(size_t j) const { return cells_.begin() + j * patterns(); }
    void find_rivals_along(size_t j, Executor& executor);

    Buffer<double> k_;
    size_t rows_;
    Buffer<Id> labels_, copies_;  // of the patterns, which stand in the order of their classes
    Buffer<double> cells_;
    Buffer<double> degrees_;  // pattern after pattern, for each column: to the closest rival
    Buffer<Id> rivals_;       // the pattern of that rival
};

}  // namespace vtrs
