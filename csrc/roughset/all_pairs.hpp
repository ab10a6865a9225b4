// The relation as CSR, from an exact comparison of all pairs of rows: once to count the related
// ones, and again to list them. It suits a dense table with few columns and many related pairs.
#pragma once

#include "roughset/table.hpp"

namespace vtrs {

// A dense table laid out for vectors. Each panel holds some rows, column after column.
struct Panels {
    static constexpr size_t kRows = 8;  // one for each lane
    // This many rows are compared with a panel at once, so that each load is used many times.
    static constexpr size_t kGroupRows = 4;

    Panels(const Table& table, const Buffer<double>& k, Executor& executor);

    // A row's first cell. Its next ones are `kRows` apart.
    double* row(size_t i) const { return &cells[i / kRows * kRows * width + i % kRows]; }

    size_t rows;
    size_t width;
    Buffer<double> k;
    bool one_k;            // whether all columns have the same threshold
    Buffer<double> cells;  // the last panel is padded with zeros
};

class AllPairs {
  public:
    AllPairs(const Table& table, const Buffer<double>& k, Executor& executor)
        : panels_(table, k, executor) {}

    static double bytes(const Table& table);

    Buffer<std::int64_t> count_pairs(Executor& executor) const;
    template <class Column>
    void list_pairs(const Buffer<std::int64_t>& offsets, const Buffer<Column>& columns,
                    const Buffer<double>& degrees, Executor& executor) const;

  private:
    Panels panels_;
};

}  // namespace vtrs
