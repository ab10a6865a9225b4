// The relation as CSR, from screening each pair of rows once. It suits a dense table in which the
// index rules out little.
#pragma once

#include <optional>

#include "roughset/screening.hpp"

namespace vtrs {

// The related pairs of the tiles on and above the diagonal. The other tiles are their mirror
// images.
class ScreenedPairs {
  public:
    // Returns nothing if those tiles have more than `capacity` related pairs.
    static std::optional<ScreenedPairs> find(const RoundedTable& table, size_t capacity,
                                             Executor& executor);

    // The bytes that this object and the rounded table need.
    static double bytes(const Table& table, size_t capacity);

    Buffer<std::int64_t> count_pairs(Executor& executor) const;
    template <class Column>
    void list_pairs(const Buffer<std::int64_t>& offsets, const Buffer<Column>& columns,
                    const Buffer<double>& degrees, Executor& executor) const;

  private:
    // Where a tile's pairs stand in `cells_` and `degrees_`.
    struct Range {
        size_t first;
        size_t end;
    };

    ScreenedPairs(const RoundedTable& table, size_t capacity);

    // Call `visit(row, column, degree)` for each related pair. Each row is visited by one thread,
    // in the order of its columns.
    template <class Visit>
    void each_pair(Executor& executor, Visit visit) const;

    size_t rows_;
    size_t strips_;
    Buffer<Range> tiles_;
    Buffer<TileCell> cells_;
    Buffer<double> degrees_;
};

}  // namespace vtrs
