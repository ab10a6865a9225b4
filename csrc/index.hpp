// An index that finds the rows related to a given one without looking at the others.
//
// It is a shallow tree whose nodes have hundreds of children: rows, or the boxes of other nodes.
// A node cuts the range of each key into cells, and keeps a bitmap of its children for each cell.
// Two bitmaps for each key, ANDed, leave the children within reach, with no branch to mispredict.

#pragma once

#include "cpu.hpp"
#include "keys.hpp"

namespace vtrs {

constexpr size_t kWords = 8, kFanOut = 64 * kWords, kMaxCells = 64;

struct alignas(64) Mask {
    std::uint64_t words[kWords];

    void narrow(const Mask& keep, const Mask& drop) {
#ifdef __GNUC__  // left to themselves, compilers do this a word at a time
        using Half = std::uint64_t __attribute__((vector_size(sizeof words / 2), may_alias));
        for (size_t half = 0; half < 2; ++half)
            reinterpret_cast<Half*>(words)[half] &=
                reinterpret_cast<const Half*>(keep.words)[half] &
                ~reinterpret_cast<const Half*>(drop.words)[half];
#else
        for (size_t w = 0; w < kWords; ++w) words[w] &= keep.words[w] & ~drop.words[w];
#endif
    }

    bool empty() const {
        std::uint64_t any = 0;
        for (const std::uint64_t word : words) any |= word;
        return any == 0;
    }
};

// A vector's worth of keys in one node: the box of its children, and how that is cut into cells.
struct alignas(64) Grid {
    double low[kLanes], high[kLanes], origin[kLanes], scale[kLanes];
    double first[kLanes], last[kLanes];  // the cells are numbered on from key to key

    // It never falls as the value grows, which is all that the search relies on.
    int cell(size_t lane, double value) const {
        const double place = (value - origin[lane]) * scale[lane] + first[lane];
        return static_cast<int>(lesser(greater(place, first[lane]), last[lane]));
    }

    void cells(const double* values, int* found) const {
        VTRS_LANES
        for (size_t lane = 0; lane < kLanes; ++lane) found[lane] = cell(lane, values[lane]);
    }

    bool misses(const double* lows, const double* highs) const {
        std::int64_t apart = 0;
        VTRS_LANES
        for (size_t lane = 0; lane < kLanes; ++lane)
            apart |= greater(lows[lane], low[lane]) > lesser(highs[lane], high[lane]) ? -1 : 0;
        return apart != 0;
    }
};

struct Node {
    std::int64_t first;  // child: a node, or in a leaf a row
    // Where two series of masks start. Mask c has the children that begin, or end, before cell c of
    // its key; one more closes each key. A row begins where it ends, so a leaf has just one series.
    std::int64_t begun, ended;
};

struct Index {
    // Index the `chosen` rows of `source`.
    Index(const Table& source, Buffer<Id> chosen, Buffer<double> thresholds, Executor& executor);

    size_t grids_a_node() const { return (keys.count + kLanes - 1) / kLanes; }

    Buffer<double> k;
    double k_ratio;  // of the least threshold to the largest
    Keys keys;
    Buffer<Id>
        rows;  // where each row of `table` stood in the source; ascending as given, in a leaf
    Table table;
    Buffer<Node> nodes;  // the root first, and the leaves last
    size_t first_leaf = 0;
    Buffer<Grid> grids;  // node after node
    Buffer<Mask> masks;
};

}  // namespace vtrs
