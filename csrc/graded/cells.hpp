// A cell is the spots of one room that share a small square. Its area blends it with its
// neighbours.
#pragma once

#include <vector>

#include "common/executor.hpp"
#include "graded/groups.hpp"
#include "graded/parameters.hpp"

namespace vtrs::graded {

// Cells are sorted by floor, and within a floor along a Hilbert curve. So cells with close
// numbers are close in space.
struct Cells {
    Buffer<Id> of_scan;    // for each of the rows that they were made from
    Buffer<double> scans;  // how many of the survey's scans each stands for
    Buffer<double> xy;     // [cell][2]: their mean position
    Buffer<Id> spot;       // the one nearest to that

    size_t size() const { return spot.size(); }
};

// Checks the parameters, and finds the cells of these rows of their scans.
Cells find_cells(const Parameters& parameters, const Rows& rows, Executor& executor);

struct Areas {
    size_t width;  // the most cells in an area
    // [cell][width]: the cell itself and then its nearest on its floor, padded with -1.
    Buffer<Id> members;
    Buffer<float> weights;   // [cell][width]: each row sums to 1, and a far neighbour has 0
    Buffer<double> density;  // the sum of a cell's weights, scaled so that its own is 1

    Span<Id> members_of(size_t cell) const {
        const Id* first = &members[cell * width];
        return {first, std::find(first, first + width, -1)};
    }
};

Areas find_areas(const Parameters& parameters, const Cells& cells, Executor& executor);

}  // namespace vtrs::graded
