// Walking the index: for the rows in reach of one, or for all the pairs in reach of each other.
#pragma once

#include <mutex>

#include "roughset/degree.hpp"
#include "roughset/index.hpp"

namespace vtrs {

// One thread's searches. Each visits a few rows too many; a related one has a positive degree.
class Search {
  public:
    Search(const Index& index, Executor& executor)
        : index_(index),
          executor_(executor),
          degrees_(index.table, index.keys.k),
          queue_(index.nodes() + kSpare) {}

    // Call `visit(v, degree)` for each row v that is `wanted` and whose gaps from u are all under
    // `share` of k.
    template <class Wanted, class Visit>
    void each(Row u, double share, Wanted wanted, Visit visit) {
        double exact[kMaxKeys + 1];
        float keys[kMaxKeys];
        set_reach(share, index_.keys.of(u, exact));
        std::copy_n(exact, index_.keys.count, keys);
        const Bounds bounds = around(keys, keys, 1);
        for (size_t head = find_leaves(bounds); head < visited_;) {
            // Rows are handled some hundreds at a time, in loops that have no other branch.
            size_t found = 0, count = 0;
            for (; head < visited_ && found + kFanOut <= kBatch; ++head)
                found += list(queue_[head] * kFanOut, in_reach(queue_[head], bounds), v_ + found);
            for (size_t n = 0; n < found; ++n) count += wanted(v_[count] = v_[n]);
            degrees_.measure([u](size_t) { return u; }, v_, count, found_);
            for (size_t n = 0; n < count; ++n) visit(v_[n], found_[n]);
            if (head < visited_) executor_.check();
        }
    }

    template <class Visit>
    void each(Row u, Visit visit) {
        each(u, 1, [](Id) { return true; }, visit);
    }

    // Call `visit(u, v, degree)` for each u of a leaf and each v > u, holding the `locks` of their
    // leaves.
    template <class Visit>
    void each_pair(size_t leaf, std::mutex* locks, Visit visit) {
        set_reach(1, 0);
        Bounds of_row[kFanOut];
        for (size_t lane = 0; lane < kFanOut; ++lane) of_row[lane] = around(leaf, lane);
        for (size_t head = find_leaves(around_leaf(leaf)); head < visited_; ++head) {
            const size_t other = queue_[head];
            if (other < leaf) continue;
            size_t count = 0;
            for (auto near = in_reach(leaf, around_leaf(other)); near; near &= near - 1) {
                const int lane = lowest_bit(near);
                const std::uint32_t later = other == leaf ? ~1u << lane : ~0u;
                std::fill_n(u_ + count, kFanOut, static_cast<Id>(leaf * kFanOut + lane));
                count += list(other * kFanOut, in_reach(other, of_row[lane]) & later, v_ + count);
            }
            if (count == 0) continue;
            if (count > kBatch / 8) executor_.check();
            degrees_.measure([&](size_t n) { return index_.table.row(u_[n]); }, v_, count, found_);
            const std::lock_guard own(locks[leaf]);
            std::unique_lock its(locks[other], std::defer_lock);
            if (other != leaf) its.lock();
            for (size_t n = 0; n < count; ++n) visit(u_[n], v_[n], found_[n]);
        }
    }

    // The nodes that the last search looked at.
    size_t visited() const { return visited_; }

  private:
    static constexpr size_t kBatch = kFanOut * kFanOut, kKeysAtOnce = 8;
    static constexpr size_t kSpare = 4;  // `list` writes this many at a time

    struct Bounds {
        float lows[kMaxKeys], highs[kMaxKeys];
    };

    void set_reach(double share, std::uint64_t fractional) {
        for (size_t key = 0; key < index_.keys.count; ++key) {
            const bool whole = !((fractional | index_.fractional) >> key & 1);
            const double reach = lesser(share, whole ? index_.keys.whole_reach[key] : 1);
            reach_[key] = static_cast<float>(reach + kKeyRounding);
        }
    }

    // The keys in reach of a box.
    Bounds around(const float* lows, const float* highs, size_t stride) const {
        Bounds bounds;
        for (size_t key = 0; key < index_.keys.count; ++key) {
            const float low = lows[key * stride], high = highs[key * stride];
            bounds.lows[key] = low - (reach_[key] + kKeyRounding * std::abs(low));
            bounds.highs[key] = high + (reach_[key] + kKeyRounding * std::abs(high));
        }
        return bounds;
    }
    Bounds around(size_t node, size_t lane) const {
        return around(index_.lows(node) + lane, index_.highs(node) + lane, kFanOut);
    }
    Bounds around_leaf(size_t leaf) const {
        return around(index_.leaves + leaf / kFanOut, leaf % kFanOut);
    }

    // Queue the nodes in reach, level after level, and return where the leaves start.
    size_t find_leaves(const Bounds& bounds) {
        queue_[0] = static_cast<Id>(index_.nodes() - 1);
        size_t head = 0, tail = 1;
        for (size_t node; head < tail && (node = queue_[head]) >= index_.leaves; ++head)
            tail += list(index_.first_child[node], in_reach(node, bounds), &queue_[tail]);
        if ((visited_ = tail) > kBatch / 8) executor_.check();
        return head;
    }

    // A bit for each child whose box meets the bounds.
    std::uint32_t in_reach(size_t node, const Bounds& bounds) const {
        const float *lows = index_.lows(node), *highs = index_.highs(node);
        std::uint32_t inside[kFanOut], bits = ~0u;
        for (std::uint32_t lane = 0; lane < kFanOut; ++lane) inside[lane] = 1u << lane;
        for (size_t key = 0, keys = index_.keys.count; key < keys && bits;) {
            VTRS_LANES
            for (const size_t stop = std::min(key + kKeysAtOnce, keys); key < stop; ++key)
                for (size_t lane = 0; lane < kFanOut; ++lane)
                    inside[lane] &=
                        -std::uint32_t((lows[key * kFanOut + lane] <= bounds.highs[key]) &
                                       (highs[key * kFanOut + lane] >= bounds.lows[key]));
            bits = 0;
            for (size_t lane = 0; lane < kFanOut; ++lane) bits |= inside[lane];
        }
        return bits;
    }

    // Write out the children that the bits mark, and count them.
    static size_t list(size_t first, std::uint64_t bits, Id* children) {
        const size_t count = bit_count(bits);
        do {
            for (size_t spare = 0; spare < kSpare; ++spare, bits &= bits - 1)
                *children++ = static_cast<Id>(first + lowest_bit(bits | 1ull << kFanOut));
        } while (bits);
        return count;
    }

    const Index& index_;
    Executor& executor_;
    Degrees degrees_;
    Buffer<Id> queue_;
    size_t visited_ = 0;
    float reach_[kMaxKeys];
    Id u_[kBatch], v_[kBatch + kSpare];
    double found_[kBatch];  // their degrees
};

// About the nanoseconds of a search for one row.
inline size_t search_steps(const Index& index) { return 40 * index.table.row_cost(); }

// Call `body(search, i)` for each i < items, each of which searches for some `rows`.
template <class Body>
void search_each(const Index& index, size_t items, size_t rows, Executor& executor, Body body) {
    executor.each_with(items, rows * search_steps(index), [&] {
        return [&, search = Search(index, executor)](size_t i) mutable { body(search, i); };
    });
}

// `Search::each_pair` for each leaf that is `wanted`. No two threads are at one row at a time.
template <class Wanted, class Visit>
void join(const Index& index, Executor& executor, Wanted wanted, Visit visit) {
    std::vector<std::mutex> locks(index.leaves);
    search_each(index, index.leaves, kFanOut / 2, executor, [&](Search& search, size_t leaf) {
        if (wanted(leaf)) search.each_pair(leaf, locks.data(), visit);
    });
}

}  // namespace vtrs
