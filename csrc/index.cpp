#include "index.hpp"

#include "partition.hpp"

namespace vtrs {
namespace {

// Fewer than a node could hold, so that the cells of a key can still tell the boxes apart.
constexpr size_t kBoxesANode = 128;
constexpr double kCellsAThreshold = 12;  // finer cells would rule out few more rows
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The extents of a node's children in one key.
struct Children {
    const double *lows, *highs;
    size_t count;
};

// Set a key's box, and spread its cells over the bulk of the children, so that an outlier cannot
// crowd them into one. Return the number after its last mask.
size_t place_cells(const Children& children, double finest, size_t first, Grid& grid, size_t lane) {
    double least[kLanes], most[kLanes];
    std::fill_n(least, kLanes, kInfinity), std::fill_n(most, kLanes, -kInfinity);
    for (size_t n = 0; n < children.count; ++n) {
        least[n % kLanes] = lesser(least[n % kLanes], children.lows[n]);
        most[n % kLanes] = greater(most[n % kLanes], children.highs[n]);
    }
    double low = grid.low[lane] = *std::min_element(least, least + kLanes);
    double high = grid.high[lane] = *std::max_element(most, most + kLanes);

    constexpr size_t kSample = 24;
    double lowest = kInfinity, next_lowest = kInfinity, highest = -kInfinity,
           next_highest = -kInfinity;
    for (size_t n = 0; n < kSample && children.count >= kSample; ++n) {
        const size_t child = n * children.count / kSample;
        next_lowest = lesser(next_lowest, greater(lowest, children.lows[child]));
        lowest = lesser(lowest, children.lows[child]);
        next_highest = greater(next_highest, lesser(highest, children.highs[child]));
        highest = greater(highest, children.highs[child]);
    }
    if (const double bulk = next_highest - next_lowest; bulk > 0) {
        low = greater(low, next_lowest - bulk / 2), high = lesser(high, next_highest + bulk / 2);
    }
    const double span = std::clamp(high - low, 0.0, DBL_MAX);
    grid.origin[lane] = children.count ? low : 0;
    grid.scale[lane] = 1 / std::max({finest, span / (kMaxCells - 1), DBL_MIN});
    grid.first[lane] = static_cast<double>(first);
    const size_t cells = std::min(kMaxCells, 1 + static_cast<size_t>(span * grid.scale[lane]));
    grid.last[lane] = static_cast<double>(first + cells - 1);
    return first + cells + 1;
}

// Fill one key's part of a series of masks.
void mark(const double* values, size_t count, const Grid& grid, size_t lane, Mask* series) {
    const auto first = static_cast<size_t>(grid.first[lane]);
    const auto end = static_cast<size_t>(grid.last[lane]) + 2;
    std::fill(series + first, series + end, Mask{});
    int cells[kFanOut];
    for (size_t n = 0; n < count; ++n) cells[n] = grid.cell(lane, values[n]);
    for (size_t n = 0; n < count; ++n)
        series[cells[n] + 1].words[n / 64] |= std::uint64_t{1} << n % 64;
    for (size_t cell = first + 1; cell < end; ++cell)
        for (size_t w = 0; w < kWords; ++w) series[cell].words[w] |= series[cell - 1].words[w];
}

// One thread's share of filling the nodes, once those below them are done.
class NodeFiller {
  public:
    NodeFiller(Index& index, std::atomic<size_t>& masks_used)
        : index_(index),
          masks_used_(masks_used),
          lows_(kFanOut * index.keys.count),
          highs_(kBoxesANode * index.keys.count) {}

    void fill(size_t number, size_t first_child, size_t count) {
        const bool leaf = number >= index_.first_leaf;
        leaf ? read_rows(first_child, count) : read_boxes(first_child, count);
        const Keys& keys = index_.keys;
        const double *lows = lows_.data(), *highs = leaf ? lows : highs_.data();
        Grid* const grids = &index_.grids[number * index_.grids_a_node()];
        std::fill_n(grids, index_.grids_a_node(), Grid{});  // an unused lane is a box at 0
        size_t series = 0;
        for (size_t key = 0; key < keys.count; ++key) {
            const double threshold = index_.table.sparse() ? 1 : index_.k[keys.map[key]];
            series = place_cells({lows + key * count, highs + key * count, count},
                                 keys.whole[key] ? 1 : threshold / kCellsAThreshold, series,
                                 grids[key / kLanes], key % kLanes);
        }
        const size_t begun = masks_used_.fetch_add(leaf ? series : 2 * series);
        const size_t ended = leaf ? begun : begun + series;
        for (size_t key = 0; key < keys.count; ++key) {
            const Grid& grid = grids[key / kLanes];
            mark(lows + key * count, count, grid, key % kLanes, &index_.masks[begun]);
            if (!leaf) mark(highs + key * count, count, grid, key % kLanes, &index_.masks[ended]);
        }
        index_.nodes[number] = {static_cast<std::int64_t>(first_child),
                                static_cast<std::int64_t>(begun), static_cast<std::int64_t>(ended)};
    }

  private:
    void read_rows(size_t first, size_t count) {
        double own[kMaxKeys];
        for (size_t n = 0; n < count; ++n) {
            index_.keys.of(index_.table, index_.table.row(first + n), index_.k.data(), own);
            for (size_t key = 0; key < index_.keys.count; ++key) lows_[key * count + n] = own[key];
        }
    }

    void read_boxes(size_t first, size_t count) {
        for (size_t n = 0; n < count; ++n) {
            for (size_t key = 0; key < index_.keys.count; ++key) {
                const Grid& grid = index_.grids[(first + n) * index_.grids_a_node() + key / kLanes];
                lows_[key * count + n] = grid.low[key % kLanes];
                highs_[key * count + n] = grid.high[key % kLanes];
            }
        }
    }

    Index& index_;
    std::atomic<size_t>& masks_used_;
    Buffer<double> lows_, highs_;  // key after key
};

}  // namespace

Index::Index(const Table& source, Buffer<Id> chosen, Buffer<double> thresholds, Executor& executor)
    : k(std::move(thresholds)),
      k_ratio(*std::min_element(k.begin(), k.end()) / *std::max_element(k.begin(), k.end())),
      keys(source, chosen, k.data(), executor),
      rows(std::move(chosen)) {
    std::vector<std::vector<Span>> levels{
        cut_into_leaves(source, rows, keys, k.data(), kFanOut, executor)};
    table = source.take(rows, executor);
    while (levels.back().size() > 1)
        first_leaf += levels.emplace_back(gather(levels.back(), kBoxesANode)).size();

    // Nodes take their masks from the front, and the pages that are left are never touched.
    const size_t count = first_leaf + levels[0].size();
    const size_t most_masks = (count + first_leaf) * keys.count * (kMaxCells + 1);
    executor.reserve(most_masks * sizeof(Mask));
    nodes = Buffer<Node>(count);
    grids = Buffer<Grid>(count * grids_a_node());
    masks = Buffer<Mask>(most_masks);
    std::atomic<size_t> masks_used{0};

    size_t below = count;  // the first node of the level below
    for (const std::vector<Span>& level : levels) {
        const size_t start = below - level.size(), children = below == count ? 0 : below;
        executor.share(level.size(), grain_for(2 * kFanOut * keys.count), [&](Worker& worker) {
            NodeFiller filler(*this, masks_used);
            vectorized([&] {
                worker.each([&](size_t n) {
                    filler.fill(start + n, children + level[n].start, level[n].size());
                });
            });
        });
        below = start;
    }
    masks.shrink(masks_used);
}

}  // namespace vtrs
