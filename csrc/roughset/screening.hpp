// Finding the related pairs of a dense table with no index, from a copy rounded to 16 bits.
//
// Vectors compare four times as many rounded cells as exact ones. The rounded gaps rule most
// unrelated pairs out. For the others they show which chunks of columns may hold the greatest gap,
// and only those chunks are compared exactly. So the degrees are the same as from all the columns.
#pragma once

#include <cfloat>

#include "roughset/table.hpp"

namespace vtrs {

// A strip is this many rows. Tile (a, b) pairs the rows of strip a with those of strip b.
constexpr size_t kStripRows = 128;
constexpr size_t kTileCells = kStripRows * kStripRows;
constexpr size_t kMaxChunks = 64;

// A pair's index in its tile: its row times `kStripRows`, plus its column.
using TileCell = std::uint16_t;

// A cell's level is its distance from its column's origin, in equal fractions of the column's k.
struct RoundedTable {
    RoundedTable(const Table& table, const Buffer<double>& k, const Buffer<double>& origins,
                 Executor& executor);

    size_t strips() const { return (rows + kStripRows - 1) / kStripRows; }
    size_t rows_in(size_t strip) const { return std::min(kStripRows, rows - strip * kStripRows); }

    // A strip's levels, column after column.
    std::int16_t* strip(size_t number) const { return &levels[number * kStripRows * width]; }

    size_t rows;
    size_t width;
    Buffer<double> cells;  // the exact ones, row after row
    Buffer<double> k;
    bool one_k;  // whether all columns have the same threshold
    size_t chunk_width;

    Buffer<std::int16_t> levels;
    std::int16_t unrelated_gap;  // rows whose levels differ by this much are not related
    // For each row. A chunk whose rounded gap is this far below the greatest cannot hold the
    // greatest exact gap. It is huge for a row with a cell beyond the range of the levels.
    Buffer<std::int16_t> tolerances;
};

// One thread's memory for a tile.
struct TileWorkspace {
    // The waiting tasks are run once a row brings their number to this.
    static constexpr size_t kTaskBatch = 1024;

    // The related pairs, in the order of their cells.
    Buffer<TileCell> cells{kTileCells + kListSpare};
    Buffer<double> degrees{kTileCells};

    // Exact comparisons to make: a chunk's number times `kTileCells`, plus a cell.
    Buffer<std::uint32_t> tasks{kTaskBatch + kMaxChunks * kStripRows + kListSpare};
    Buffer<double> least{kTileCells, DBL_MAX};  // the minimum of each cell's results so far
};

}  // namespace vtrs
