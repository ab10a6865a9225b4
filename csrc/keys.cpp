#include "keys.hpp"

#include <bitset>
#include <numeric>
#include <vector>

#include "cpu.hpp"

namespace vtrs {
namespace {

constexpr size_t kUsualKeys = 12;
constexpr size_t kPairs = 256;
using Pairs = std::bitset<kPairs>;

// Take the column that parts the most sampled pairs that those before it left together.
std::vector<Id> selective_columns(const Table& table, const Buffer<Id>& rows, const double* k,
                                  Executor& executor) {
    std::vector<Pairs> parted(table.width);
    constexpr size_t kBlock = 64;
    executor.each((table.width + kBlock - 1) / kBlock, 2, [&](size_t block) {
        for (size_t pair = 0; pair < kPairs; ++pair) {
            const double* u = table.row(rows[pick(2 * pair, rows.size())]).values;
            const double* v = table.row(rows[pick(2 * pair + 1, rows.size())]).values;
            for (size_t j = block * kBlock; j < std::min(table.width, (block + 1) * kBlock); ++j)
                parted[j][pair] = std::abs(u[j] - v[j]) >= k[j];
        }
    });
    std::vector<Id> chosen;
    std::vector<bool> taken(table.width);
    Pairs together = Pairs().set();
    size_t enough = kMaxKeys;
    while (chosen.size() < std::min(enough, table.width)) {
        size_t best = 0, most = 0;
        executor.in_order(table.width, [&](size_t j) {
            const size_t score = taken[j] ? 0 : 1 + (parted[j] & together).count();
            if (score > most) best = j, most = score;
        });
        if (most == 1 && !together.all()) {  // the sample is used up, but the table is larger
            enough = std::min(enough, std::max(kUsualKeys, 3 * chosen.size()));
            together.set();
            continue;
        }
        if (most == 1 && chosen.size() >= kUsualKeys) break;
        taken[best] = true;
        together &= ~parted[best];
        chosen.push_back(static_cast<Id>(best));
    }
    return chosen;
}

// Deal the columns out, the busiest first, so that each key has its share of the entries.
Buffer<Id> dealt_columns(const Table& table, const Buffer<Id>& rows, size_t keys) {
    std::vector<Id> entries(table.width), order(table.width);
    for (size_t n = 0; n < std::min<size_t>(rows.size(), 1024); ++n) {
        const Row row = table.row(rows[pick(n, rows.size())]);
        for (size_t at = 0; at < row.size; ++at) ++entries[row.columns[at]];
    }
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](Id a, Id b) { return entries[a] > entries[b]; });
    Buffer<Id> key_of(table.width);
    for (size_t n = 0; n < table.width; ++n) key_of[order[n]] = static_cast<Id>(n % keys);
    return key_of;
}

}  // namespace

Keys::Keys(const Table& table, const Buffer<Id>& rows, const double* k, Executor& executor) {
    if (table.sparse()) {
        count = std::clamp<size_t>(table.row_cost(), 16, kMaxKeys);
        map = dealt_columns(table, rows, count);
    } else if (table.width <= kUsualKeys || rows.size() == 0) {
        count = std::min(table.width, kUsualKeys);
        map = Buffer<Id>(count);
        std::iota(map.begin(), map.end(), 0);
    } else {
        const std::vector<Id> columns = selective_columns(table, rows, k, executor);
        count = columns.size();
        map = Buffer<Id>(columns.data(), columns.data() + count);
    }
    std::atomic<std::uint64_t> fractional{table.sparse() ? ~std::uint64_t{0} : 0};
    executor.share(table.sparse() ? 0 : rows.size(), grain_for(count), [&](Worker& worker) {
        std::uint64_t seen = 0;
        const auto look = [&](size_t i) {
            const double* values = table.row(rows[i]).values;
            for (size_t key = 0; key < count; ++key)
                seen |= std::uint64_t{values[map[key]] != std::floor(values[map[key]])} << key;
        };
        vectorized([&] { worker.each(look); });
        fractional |= seen;
    });
    whole = Buffer<bool>(count);
    for (size_t key = 0; key < count; ++key) whole[key] = !(fractional >> key & 1);
}

}  // namespace vtrs
