// Finding equal items, and listing the members of groups.
#pragma once

#include <cstring>

#include "buffer.hpp"
#include "cpu.hpp"
#include "executor.hpp"

namespace vtrs {

inline std::uint64_t hash_bytes(const void* data, size_t size, std::uint64_t hash = 0) {
    const auto* bytes = static_cast<const unsigned char*>(data);
    for (std::uint64_t word; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        std::memcpy(&word, bytes, sizeof word);
        hash = (hash << 29 | hash >> 35) + scramble(word ^ hash >> 48) + 1;
    }
    for (; size; --size) hash = scramble(hash + *bytes++);
    return scramble(hash);
}

struct Distinct {
    Buffer<Id> firsts;    // the first item of each kind, ascending
    Buffer<Id> first_of;  // for each item, the first that equals it
};

template <class Hash, class Equal>
Distinct find_distinct(size_t items, size_t item_cost, Hash hash, Equal equal, Executor& executor) {
    Buffer<std::uint32_t> hashes(items);
    Buffer<Id> first_of(items);
    executor.each(items, grain_for(item_cost), [&](size_t i) {
        hashes[i] = static_cast<std::uint32_t>(hash(i) >> 32);
        first_of[i] = static_cast<Id>(i);
    });

    // Each thread takes the items whose hashes fall in its shard, in order.
    const size_t shards = items < 8192 ? 1 : executor.threads();
    executor.share(shards, 1, [&](Worker& worker) {
        worker.each([&](size_t shard) {
            const auto is_mine = [&](std::uint64_t bits) { return (bits * shards >> 32) == shard; };
            const auto count = std::count_if(hashes.begin(), hashes.end(), is_mine);
            size_t size = 16;
            while (size < 2 * static_cast<size_t>(count)) size *= 2;
            Buffer<Id> slots(size, -1);
            constexpr size_t kBlock = 512;
            for (size_t start = 0; start < items; start += kBlock) {
                Id mine[kBlock];
                size_t found = 0;
                for (size_t i = start; i < std::min(items, start + kBlock); ++i) {
                    mine[found] = static_cast<Id>(i);
                    found += is_mine(hashes[i]);
                }
                for (size_t n = 0; n < found; ++n) {
                    const Id i = mine[n];
                    size_t slot = hashes[i] & (size - 1);
                    Id other;
                    while ((other = slots[slot]) >= 0 &&
                           !(hashes[other] == hashes[i] && equal(other, i)))
                        slot = (slot + 1) & (size - 1);
                    other < 0 ? slots[slot] = i : first_of[i] = other;
                }
                worker.spent(kBlock * (16 + item_cost));
            }
        });
    });

    Buffer<Id> firsts(items);
    size_t kinds = 0;
    executor.in_order(items, [&](size_t i) {
        firsts[kinds] = static_cast<Id>(i);
        kinds += first_of[i] == static_cast<Id>(i);
    });
    firsts.shrink(kinds);
    return {std::move(firsts), std::move(first_of)};
}

// The items of each group, ascending.
class Members {
  public:
    Members(const Id* group_of, size_t items, size_t groups, Executor& executor)
        : starts_(groups + 2, 0), items_(items) {
        executor.in_order(items, [&](size_t i) { ++starts_[group_of[i] + size_t{2}]; });
        executor.in_order(groups, [&](size_t group) { starts_[group + 2] += starts_[group + 1]; });
        executor.in_order(items, [&](size_t i) {
            items_[starts_[group_of[i] + size_t{1}]++] = static_cast<Id>(i);
        });
    }

    const Id* begin(size_t group) const { return items_.data() + starts_[group]; }
    const Id* end(size_t group) const { return begin(group + 1); }
    Id count(size_t group) const { return starts_[group + 1] - starts_[group]; }

  private:
    Buffer<Id> starts_, items_;
};

}  // namespace vtrs
