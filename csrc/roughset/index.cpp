#include "roughset/index.hpp"

#include <cstring>
#include <vector>

namespace vtrs {
namespace {

// A row's number in the low half, and in the high half one of its keys, so that items sort by it.
using Item = std::uint64_t;

size_t row_of(Item item) { return item & 0xFFFFFFFF; }

Item item_of(size_t row, float key) {
    std::uint32_t bits;
    std::memcpy(&bits, &key, sizeof bits);
    return Item{bits ^ (-(bits >> 31) | 0x80000000u)} << 32 | row;
}

// std::nth_element for distinct items, without its branch that is mispredicted half of the time.
void select(Item* first, Item* nth, Item* last, Executor& executor) {
    while (last - first > 2) {
        const size_t third = (last - first) / 3;
        const size_t offset = pick(third, third);
        const Item a = first[offset], b = first[third + offset], c = first[2 * third + offset];
        const Item pivot = greater(lesser(a, b), lesser(greater(a, b), c));
        Item* middle = first;
        for (Item* next = first; next != last; ++next) {
            std::swap(*next, *middle);
            middle += *middle < pivot;
        }
        if (nth < middle) {
            last = middle;
        } else {
            first = middle;
        }
        if (third > 1 << 16) executor.check();
    }
    std::sort(first, last);
}

// Split items along their widest key, into halves that fill whole nodes. Return where the second
// half starts.
Item* cut(Item* first, Item* last, const Buffer<float>& keys, size_t count, Executor& executor) {
    constexpr size_t kSample = 32;
    const size_t size = last - first;
    float spreads[kMaxKeys] = {};
    const float* before = &keys[row_of(*first) * count];
    for (size_t n = 0; n < kSample; ++n) {
        const float* own = &keys[row_of(first[pick(n, size)]) * count];
        // Square roots keep a few outliers from deciding.
        for (size_t key = 0; key < count; ++key)
            spreads[key] += std::sqrt(std::abs(own[key] - before[key]));
        before = own;
    }
    const size_t widest = std::max_element(spreads, spreads + count) - spreads;
    for (Item* item = first; item != last; ++item)
        *item = item_of(row_of(*item), keys[row_of(*item) * count + widest]);
    size_t unit = kFanOut;
    while (unit * kFanOut < size) unit *= kFanOut;
    Item* const middle = first + (size + unit - 1) / unit / 2 * unit;
    select(first, middle, last, executor);
    return middle;
}

void cut_into_leaves(Item* first, Item* last, const Buffer<float>& keys, size_t count,
                     Executor& executor) {
    if (last - first <= std::ptrdiff_t{kFanOut}) return;
    Item* const middle = cut(first, last, keys, count, executor);
    cut_into_leaves(first, middle, keys, count, executor);
    cut_into_leaves(middle, last, keys, count, executor);
}

// Order rows as a k-d tree does, so that the rows under each node of the index are similar.
Buffer<Item> kd_tree_order(const Buffer<float>& keys, size_t count, Executor& executor) {
    const Buffer<Item> items(keys.size() / count);
    executor.in_order(items.size(), [&](size_t i) { items[i] = i; });
    constexpr std::ptrdiff_t kCached = 4096;  // larger parts are cut level by level
    std::vector<Item*> ends{items.begin(), items.end()};
    for (size_t parts = 0; parts < ends.size() - 1 && items.size() > kCached;) {
        parts = ends.size() - 1;
        std::vector<Item*> halved(2 * parts + 1, items.end());
        executor.each(parts, 8 * items.size() / parts, [&](size_t n) {
            halved[2 * n] = halved[2 * n + 1] = ends[n];
            if (ends[n + 1] - ends[n] > kCached)
                halved[2 * n + 1] = cut(ends[n], ends[n + 1], keys, count, executor);
        });
        ends.assign(halved.begin(), std::unique(halved.begin(), halved.end()));
    }
    executor.each(ends.size() - 1, 64 * items.size() / (ends.size() - 1),
                  [&](size_t n) { cut_into_leaves(ends[n], ends[n + 1], keys, count, executor); });
    return items;
}

}  // namespace

Index::Index(const Table& source, const Buffer<Id>& chosen, const Buffer<double>& k,
             Executor& executor)
    : keys(source, k), rows(chosen.size()) {
    const size_t size = chosen.size(), count = keys.count;
    const Buffer<float> row_keys(size * count);
    std::atomic<std::uint64_t> fractions{0};
    executor.each(size, 4 * source.row_cost(), [&](size_t i) {
        double own[kMaxKeys + 1];
        if (const auto bits = keys.of(source.row(chosen[i]), own); bits & ~fractions)
            fractions |= bits;
        for (size_t key = 0; key < count; ++key)
            row_keys[i * count + key] = static_cast<float>(own[key]);
    });
    fractional = fractions;
    const Buffer<Item> order = kd_tree_order(row_keys, count, executor);
    executor.in_order(size, [&](size_t i) { rows[i] = chosen[row_of(order[i])]; });
    table = source.take(rows, executor);

    std::vector<Id> firsts{0};
    for (size_t row = kFanOut; row < size; row += kFanOut) firsts.push_back(static_cast<Id>(row));
    leaves = firsts.size();
    std::vector<size_t> levels{0, leaves};  // the first node of each level
    do {
        for (size_t child = levels.end()[-2]; child < levels.back(); child += kFanOut)
            firsts.push_back(static_cast<Id>(child));
        levels.push_back(firsts.size());
    } while (levels.back() - levels.end()[-2] > 1);
    first_child = Buffer<Id>::copy_of(firsts);
    boxes = Buffer<float>((2 * nodes() - leaves) * count * kFanOut);

    executor.each(leaves, 4 * kFanOut * count, [&](size_t leaf) {
        for (size_t lane = 0, i = leaf * kFanOut; lane < kFanOut; ++lane, ++i)
            for (size_t key = 0; key < count; ++key)
                lows(leaf)[key * kFanOut + lane] =
                    i < size ? row_keys[row_of(order[i]) * count + key] : INFINITY;
    });
    for (size_t level = 1; level + 1 < levels.size(); ++level) {
        const size_t start = levels[level];
        executor.each(levels[level + 1] - start, kFanOut * kFanOut * count, [&](size_t n) {
            for (size_t slot = 0; slot < count * kFanOut; ++slot) {
                const size_t child = first_child[start + n] + slot % kFanOut;
                const size_t key = slot / kFanOut;
                float low = INFINITY, high = -INFINITY;
                for (size_t lane = key * kFanOut; lane < (key + 1) * kFanOut; ++lane) {
                    if (child >= start || lows(child)[lane] == INFINITY) break;
                    low = lesser(low, lows(child)[lane]);
                    high = greater(high, highs(child)[lane]);
                }
                lows(start + n)[slot] = low;
                highs(start + n)[slot] = high;
            }
        });
    }
}

}  // namespace vtrs
