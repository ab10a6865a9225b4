#include "roughset/keys.hpp"

#include <numeric>
#include <vector>

namespace vtrs {

Keys::Keys(const Table& table, const Buffer<double>& thresholds)
    : grouped(table.sparse()),
      count(grouped ? std::clamp<size_t>(table.row_cost(), 16, kMaxKeys)
                    : std::min(table.width(), kMaxKeys)),
      k(Buffer<double>::copy_of(thresholds)),
      origins(Buffer<double>::copy_of(table.background)),
      key_of(table.width()) {
    std::vector<Row> sample(std::min<size_t>(table.rows(), grouped ? 1024 : 64));
    for (size_t n = 0; n < sample.size(); ++n) sample[n] = table.row(pick(n, table.rows()));
    std::vector<double> cells(sample.size());
    for (size_t j = 0; j < table.width() && !grouped && !sample.empty(); ++j) {
        for (size_t n = 0; n < sample.size(); ++n) cells[n] = sample[n].values[j];
        std::nth_element(cells.begin(), cells.begin() + cells.size() / 2, cells.end());
        origins[j] = cells[cells.size() / 2];
    }

    // The columns in which most rows are far from the origin come first.
    std::vector<double> departures(table.width());
    for (const Row& row : sample) {
        for (size_t entry = 0; entry < row.size; ++entry) {
            const Id j = row.columns[entry];
            departures[j] += lesser(std::abs(row.values[entry] - origins[j]) / k[j], 2.0);
        }
    }
    std::vector<Id> order(table.width());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](Id a, Id b) { return departures[a] > departures[b]; });
    for (size_t n = 0; n < order.size(); ++n) {
        const Id j = order[n];
        key_of[j] = static_cast<Id>(grouped ? n % count : std::min(n, count));
        const bool whole = origins[j] == std::floor(origins[j]);
        whole_reach[key_of[j]] =
            greater(whole_reach[key_of[j]], whole ? (std::ceil(k[j]) - 1) / k[j] : 1);
    }
}

}  // namespace vtrs
