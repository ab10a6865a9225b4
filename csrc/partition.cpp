#include "partition.hpp"

#include "cpu.hpp"

namespace vtrs {
namespace {

constexpr size_t kSample = 48;

class Cutter {
  public:
    Cutter(const Table& table, const Buffer<Id>& rows, const Keys& keys, const double* k,
           size_t capacity, Executor& executor)
        : order(rows.size()), spare_(rows.size()), keys_(keys.count), capacity_(capacity) {
        const size_t size = rows.size();
        executor.reserve(size * keys_ * sizeof(float));
        values_ = Buffer<float>(size * keys_);
        // The cuts only guide the search, so single precision will do, once the keys are centred.
        double centre[kMaxKeys], scale[kMaxKeys];
        keys.of(table, table.row(rows[size / 2]), k, centre);
        for (size_t key = 0; key < keys_; ++key)
            scale[key] = table.sparse() ? 1 : lesser(1 / k[keys.map[key]], DBL_MAX);
        executor.each(size, grain_for(2 * keys_), [&](size_t i) {
            double own[kMaxKeys];
            keys.of(table, table.row(rows[i]), k, own);
            for (size_t key = 0; key < keys_; ++key)
                values_[key * size + i] = static_cast<float>(
                    lesser(greater((own[key] - centre[key]) * scale[key], -1e30), 1e30));
            order[i] = static_cast<Id>(i);
        });
    }

    // Split a span in two, and return where the second part starts.
    size_t cut(const Span& span, Worker& worker) {
        const size_t size = span.size();
        Id* const items = &order[span.start];
        Id sample[kSample];
        for (size_t n = 0; n < kSample; ++n) sample[n] = items[pick(span.start + n, size)];
        const float* values = widest_key(sample);

        // Aim at whole numbers of well-filled leaves.
        const size_t leaves = 1 + size / (capacity_ * 7 / 8),
                     wanted = kSample * (leaves / 2) / leaves;
        float seen[kSample];
        for (size_t n = 0; n < kSample; ++n) seen[n] = values[sample[n]];
        std::nth_element(seen, seen + wanted, seen + kSample);
        float pivot = seen[wanted];
        size_t under = 0, up_to = 0;
        for (const float value : seen) under += value < pivot, up_to += value <= pivot;
        if (up_to < kSample && (under == 0 || up_to - wanted < wanted - under))
            pivot = std::nextafter(pivot, FLT_MAX);

        Id* const others = &spare_[span.start];
        size_t left = 0;
        for (size_t start = 0; start < size; start += 4096) {
            for (size_t n = start; n < std::min(size, start + 4096); ++n) {
                const Id item = items[n];
                items[left] = others[n - left] = item;
                left += values[item] < pivot;
            }
            worker.spent(4096);
        }
        if (std::min(left, size - left) >= std::max(size / 64, capacity_ / 8)) {
            std::copy_n(others, size - left, items + left);
            return span.start + left;
        }
        // No good cut: restore the order and halve it, which keeps the tree shallow.
        for (size_t end = size, right = size - left; right > 0;)
            items[--end] =
                left && items[left - 1] > others[right - 1] ? items[--left] : others[--right];
        return span.start + size / 2;
    }

    Buffer<Id> order;

  private:
    const float* widest_key(const Id* sample) const {
        const float* best = nullptr;
        float widest = -1;
        for (size_t key = 0; key < keys_; ++key) {
            const float* values = &values_[key * order.size()];
            float spread = 0;  // roots, so that a few outliers do not decide
            for (size_t n = 1; n < kSample; ++n)
                spread += std::sqrt(std::abs(values[sample[n]] - values[sample[n - 1]]));
            if (spread > widest) widest = spread, best = values;
        }
        return best;
    }

    Buffer<Id> spare_;
    Buffer<float> values_;  // key after key
    size_t keys_, capacity_;
};

}  // namespace

std::vector<Span> cut_into_leaves(const Table& table, Buffer<Id>& rows, const Keys& keys,
                                  const double* k, size_t capacity, Executor& executor) {
    std::vector<Span> open{{0, rows.size(), 0}}, leaves;
    if (rows.size() <= capacity) return open;
    Cutter cutter(table, rows, keys, k, capacity, executor);
    for (size_t depth = 1; !open.empty(); ++depth) {
        std::vector<Span> parts(2 * open.size());
        executor.share(open.size(), grain_for(4 * open[0].size()), [&](Worker& worker) {
            worker.each([&](size_t n) {
                const size_t middle = cutter.cut(open[n], worker);
                parts[2 * n] = {open[n].start, middle, open[n].depth};
                parts[2 * n + 1] = {middle, open[n].stop, depth};
            });
        });
        open.clear();
        for (const Span& part : parts) (part.size() > capacity ? open : leaves).push_back(part);
    }
    std::sort(leaves.begin(), leaves.end(), [](auto& a, auto& b) { return a.start < b.start; });
    executor.each(rows.size(), grain_for(1),
                  [&](size_t i) { cutter.order[i] = rows[cutter.order[i]]; });
    rows = std::move(cutter.order);
    return leaves;
}

std::vector<Span> gather(const std::vector<Span>& children, size_t capacity) {
    std::vector<Span> parents, open{{0, children.size(), 0}};
    while (!open.empty()) {
        const Span span = open.back();
        open.pop_back();
        if (span.size() <= capacity) {
            parents.push_back(span);
            continue;
        }
        size_t middle = span.start + 1;
        for (size_t n = middle; n < span.stop; ++n)
            if (children[n].depth < children[middle].depth) middle = n;
        open.push_back({middle, span.stop, children[middle].depth});
        open.push_back({span.start, middle, span.depth});
    }
    return parents;
}

}  // namespace vtrs
