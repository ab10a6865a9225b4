// Walking the index. The Numba matcher does the same in vtrs_fast/roughset/search.py.
#pragma once

#include <numeric>

#include "index.hpp"

namespace vtrs {

// Rows that a search has found, a few hundred at a time: loops over them have no other branch.
struct Found {
    const Id* rows;  // ascending
    size_t count;

    // Call `visit(n, rows[n])` for each. Over a run of consecutive rows it compiles to vector code.
    template <class Visit>
    void each(Visit visit) const {
        constexpr size_t kRun = 32;
        for (size_t n = 0; n < count;) {
            const size_t first = rows[n], stop = std::min(n + kRun, count);
            if (static_cast<size_t>(rows[stop - 1]) == first + kRun - 1 && stop - n == kRun) {
                VTRS_LANES
                for (size_t step = 0; step < kRun; ++step) visit(n + step, first + step);
                n = stop;
            }
            for (; n < stop; ++n) visit(n, static_cast<size_t>(rows[n]));
        }
    }
};

// One thread's searches.
class Search {
  public:
    Search(const Index& index, Worker& worker)
        : index_(index),
          worker_(worker),
          queue_(index.nodes.size() + kSpare),
          cost_(index.table.row_cost()) {}

    // Call `visit(Found)` with the rows whose gaps from u are all under `share` of k, and a few
    // more, ascending. Most of those before row `from` are left out.
    template <class Visit>
    void candidates(Row u, double share, Visit visit, size_t from = 0) {
        index_.keys.bounds(index_.table, u, index_.k.data(), share, lows_, highs_);
        queue_[0] = 0;
        size_t head = 0, tail = 1;
        for (; head < tail && static_cast<size_t>(queue_[head]) < index_.first_leaf; ++head)
            tail += list(mark_children(queue_[head], 0, 0), &queue_[tail]);
        while (head < tail) {
            size_t words = 0;
            while (head < tail && words + kWords <= kPending)
                words = mark_children(queue_[head++], words, from);
            const size_t count = list(words, rows_);
            visit(Found{rows_, count});
            worker_.spent(256 + count * cost_);
        }
        visited_ = tail;
    }

    // The nodes that the last search looked at.
    size_t visited() const { return visited_; }

    // A join takes the rows in order, but reads those of each leaf at random: fetch them early.
    Row own_row(size_t u) const {
        const Table& table = index_.table;
        prefetch(table.row(std::min(u + kFanOut, table.rows - 1)).values);
        return table.row(u);
    }

    // Call `visit(v, degree)` for each candidate v. The degree is positive if v is related to u.
    template <class Visit>
    void weigh(Row u, Visit visit) {
        candidates(u, 1, [&](Found found) {
            measure(u, found);
            found.each([&](size_t n, size_t v) { visit(v, degrees_[n]); });
        });
    }

    // Call `visit(v, room)` for each row found. The room is the least k - gap, which needs no
    // division; it is positive if v is related to u.
    template <class Visit>
    void test(Row u, Found found, Visit visit) {
        compare<false>(u, found);
        found.each([&](size_t n, size_t v) { visit(v, degrees_[n]); });
    }

    // The degrees of rows that were found, until the next call.
    const double* measure(Row u, Found found) {
        if (index_.k_ratio < 1) {
            compare<true>(u, found);
        } else {  // rounding keeps order, so the least quotient is the quotient of the least
            compare<false>(u, found);
            const double k = index_.k[0];
            for (size_t n = 0; n < found.count; ++n) degrees_[n] = lesser(degrees_[n], k) / k;
        }
        return degrees_;
    }

    static constexpr size_t kPending = 4 * kWords, kMostFound = 64 * kPending;

  private:
    // A column of the sparse row being compared.
    struct Cell {
        double value, k;
        std::uint64_t needed;  // 1 if a row that leaves this column out cannot be related
        std::uint64_t stamp;   // of the last comparison with a row that has it
    };

    static constexpr size_t kSpare = 4;  // `list` writes this many at a time

    template <bool kDivide>
    void compare(Row u, Found found) {
        const Table& table = index_.table;
        const double *k = index_.k.data(), *values = table.values.data();
        const size_t width = table.width;
        if (table.sparse()) {
            if (cells_.size() == 0 || u.values != spread_.values || u.size != spread_.size)
                spread(u);
            for (size_t n = 0; n < found.count; ++n)
                degrees_[n] = sparse_degree<kDivide>(table.row(found.rows[n]));
        } else if (width == 1) {
            compare_narrow<kDivide, 1>(u, found);
        } else if (width == 2) {
            compare_narrow<kDivide, 2>(u, found);
        } else if (width == 3) {
            compare_narrow<kDivide, 3>(u, found);
        } else if (width <= 2 * kLanes) {
            const LanePair own(u.values, 0, width), limits(k, 0, width);
            for (size_t n = 0; n < found.count; ++n)
                degrees_[n] =
                    lane_degree<kDivide>(own, {values + found.rows[n] * width, 0, width}, limits);
        } else {
            for (size_t n = 0; n < found.count; ++n)
                degrees_[n] =
                    dense_degree<kDivide>(u.values, values + found.rows[n] * width, k, width);
        }
    }

    // A row narrower than a vector shares it with the next.
    template <bool kDivide, size_t kWidth>
    void compare_narrow(Row u, Found found) {
        double own[kWidth], k[kWidth];
        std::copy_n(u.values, kWidth, own), std::copy_n(index_.k.data(), kWidth, k);
        found.each([&, values = index_.table.values.data()](size_t n, size_t v) {
            double degree = room<kDivide>(own[0], values[v * kWidth], k[0]);
            for (size_t j = 1; j < kWidth; ++j)
                degree = lesser(degree, room<kDivide>(own[j], values[v * kWidth + j], k[j]));
            degrees_[n] = degree;
        });
    }

    // Lay a sparse row out by column, in place of the one before.
    void spread(Row u) {
        const Table& table = index_.table;
        if (cells_.size() == 0) {
            cells_ = Buffer<Cell>(table.width);
            for (size_t j = 0; j < table.width; ++j)
                cells_[j] = {table.background[j], index_.k[j], 0, 0};
        }
        for (size_t at = 0; at < spread_.size; ++at) {
            const Id j = spread_.columns[at];
            cells_[j].value = table.background[j], cells_[j].needed = 0;
        }
        needed_ = 0;
        for (size_t at = 0; at < u.size; ++at) {
            Cell& cell = cells_[u.columns[at]];
            needed_ += cell.needed = room<false>(u.values[at], cell.value, cell.k) <= 0;
            cell.value = u.values[at];
        }
        spread_ = u;
    }

    // Between the row that is spread out and v. A column that both leave out has a gap of 0.
    template <bool kDivide>
    double sparse_degree(Row v) {
        double degree = kDivide ? 1 : DBL_MAX;
        size_t needed = 0;
        const std::uint64_t stamp = ++comparisons_;
        for (size_t at = 0; at < v.size; ++at) {
            Cell& cell = cells_[v.columns[at]];
            degree = lesser(degree, room<kDivide>(cell.value, v.values[at], cell.k));
            if (degree <= 0) return 0;
            needed += cell.needed, cell.stamp = stamp;
        }
        if (needed < needed_) return 0;
        for (size_t at = 0; at < spread_.size; ++at) {
            const Id j = spread_.columns[at];
            const Cell& cell = cells_[j];
            const double either[] = {index_.table.background[j], cell.value};
            degree = lesser(degree, room<kDivide>(cell.value, either[cell.stamp == stamp], cell.k));
        }
        return degree;
    }

    // Add the words that mark a node's children in reach to those `pending`; return how many are.
    size_t mark_children(Id number, size_t pending, size_t from) {
        const Node& node = index_.nodes[number];
        if (node.first + kFanOut <= from) return pending;
        const size_t keys = index_.keys.count, grids = index_.grids_a_node();
        int first[kMaxKeys], last[kMaxKeys];
        bool outside = false;
        for (size_t n = 0; n < grids; ++n) {
            const size_t key = n * kLanes;
            outside |= index_.grids[number * grids + n].misses(lows_ + key, highs_ + key);
            index_.grids[number * grids + n].cells(lows_ + key, first + key);
            index_.grids[number * grids + n].cells(highs_ + key, last + key);
        }
        if (outside) return pending;
        const Mask* begun = index_.masks.data() + node.begun + 1;
        const Mask* ended = index_.masks.data() + node.ended;
        Mask left = begun[last[0]];
        for (size_t key = 0; key < keys; ++key) {
            left.narrow(begun[last[key]], ended[first[key]]);
            if (key % 8 == 7 && left.empty()) return pending;
        }
        for (size_t w = 0; w < kWords; ++w) {
            words_[pending] = left.words[w];
            firsts_[pending] = static_cast<Id>(node.first + 64 * w);
            pending += (left.words[w] != 0) & (node.first + 64 * (w + 1) > from);
        }
        return pending;
    }

    // Write out the children that the pending words mark, and count them.
    size_t list(size_t pending, Id* children) const {
        size_t count = 0;
        for (size_t n = 0; n < pending; ++n) {
            std::uint64_t word = words_[n];
            const Id first = firsts_[n];
            Id* next = children + count;
            if (word == ~std::uint64_t{0}) {
                std::iota(next, next + 64, first);
                count += 64;
                continue;
            }
            count += bit_count(word);
            do {
                for (size_t spare = 0; spare < kSpare; ++spare, word &= word - 1)
                    *next++ = first + lowest_bit(word | std::uint64_t{1} << 63);
            } while (word);
        }
        return count;
    }

    const Index& index_;
    Worker& worker_;
    Buffer<Id> queue_;  // level after level, so the leaves come last
    size_t cost_, visited_ = 0;
    Buffer<Cell> cells_;
    Row spread_{};
    std::uint64_t needed_ = 0, comparisons_ = 0;
    double lows_[kMaxKeys] = {}, highs_[kMaxKeys] = {};
    std::uint64_t words_[kPending];
    Id firsts_[kPending], rows_[kMostFound + kSpare];
    double degrees_[kMostFound];
};

// Divide `items` searches among the threads.
inline void share_searches(size_t items, Executor& executor,
                           const std::function<void(Worker&)>& work) {
    executor.share(items, std::clamp<size_t>(items / 64, 8, 256), work, items < 4096);
}

// Call `body(search, i)` for each i < items.
template <class Body>
void search_each(const Index& index, size_t items, Executor& executor, Body body) {
    share_searches(items, executor, [&](Worker& worker) {
        Search search(index, worker);
        vectorized([&] { worker.each([&](size_t i) { body(search, i); }); });
    });
}

}  // namespace vtrs
