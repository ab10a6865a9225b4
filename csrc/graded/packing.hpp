// From a model's scans to its index. A plan comes first, so that the caller can see if it will fit.
#pragma once

#include "graded/cells.hpp"
#include "graded/index.hpp"

namespace vtrs::graded {

struct TilePlan {
    size_t first_cell;
    size_t cells;
    // Those that its cells' areas hear, which get a row each. Then come those that only far
    // neighbours hear, which count when a cell is compared with its neighbours.
    std::vector<Id> radios;
    size_t rows;  // with the blank one
    size_t stacks;

    Span<Id> row_radios() const { return {radios.data(), radios.data() + rows - 1}; }
};

struct Plan {
    // Checks the parameters, and plans the index of these rows of their scans. It borrows both.
    Plan(const Parameters& parameters, const Rows& rows, Executor& executor);

    // The memory that the index will take.
    size_t bytes() const;

    Parameters parameters;
    Rows rows;
    size_t radios;
    Cells cells;
    Groups scans_of_cell;  // as positions in `rows`
    Areas areas;
    std::vector<TilePlan> tiles;

    std::vector<std::uint32_t> first_entry;
    size_t block_entries = 1;
    size_t total_rows = 0;
    size_t total_stacks = 0;
    size_t total_rules = 0;
    size_t steps_per_tile;  // about how many nanoseconds a pass over one tile's scans takes
};

Index pack(const Plan& plan, Executor& executor);

}  // namespace vtrs::graded
