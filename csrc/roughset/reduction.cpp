#include "roughset/reduction.hpp"

#include <numeric>
#include <utility>

#include "roughset/search.hpp"
#include "roughset/sum.hpp"

namespace vtrs {

Reduction::Reduction(const Granules& granules, const Buffer<Id>& class_of_row, Executor& executor)
    : k_(granules.index.keys.k),
      rows_(granules.rows()),
      labels_(granules.patterns()),
      copies_(patterns()),
      cells_(patterns() * width()),
      degrees_(cells_.size()),
      rivals_(cells_.size()) {
    const Buffer<Id> groups = granules.classes_of_patterns(class_of_row, executor);
    for (Id& group : groups) group -= kMixed;
    const Members by_class(groups, *std::max_element(groups.begin(), groups.end()) + 1, executor);
    const Table& table = granules.index.table;
    executor.each(patterns(), 4 * width(), [&](size_t u) {
        const Id source = by_class.begin(0)[u];
        labels_[u] = groups[source] + kMixed;
        copies_[u] = granules.members.count(source);
        const Row row = table.row(source);
        for (size_t j = 0; j < width(); ++j) cells_[j * patterns() + u] = table.background[j];
        for (size_t entry = 0; entry < row.size; ++entry)
            cells_[row.columns[entry] * patterns() + u] = row.values[entry];
    });
    executor.each(width(), 64 * patterns(), [&](size_t j) { find_rivals_along(j, executor); });
}

// In one column alone, the closest rival is the last one met on the way up or on the way down.
void Reduction::find_rivals_along(size_t j, Executor& executor) {
    const double* const values = column(j);
    std::vector<Id> order(patterns());
    std::iota(order.begin(), order.end(), 0);
    size_t compared = 0;
    std::stable_sort(order.begin(), order.end(), [&](Id a, Id b) {
        if (++compared % (1 << 16) == 0) executor.check();
        return values[a] < values[b];
    });
    std::vector<double> degrees(patterns(), 0);
    std::vector<Id> rivals(patterns(), 0);
    for (int pass = 0; pass < 2; ++pass) {
        Id before = order[0], rival = -1;
        for (const Id u : order) {
            if (labels_[before] != labels_[u]) rival = before;
            const double degree = rival < 0 ? 0 : margin<true>(values[u], values[rival], k_[j]);
            if (degree > degrees[u]) {
                degrees[u] = degree;
                rivals[u] = rival;
            }
            before = u;
        }
        std::reverse(order.begin(), order.end());
    }
    for (size_t u = 0; u < patterns(); ++u) {
        degrees_[u * width() + j] = degrees[u];
        rivals_[u * width() + j] = rivals[u];
    }
}

Buffer<double> Reduction::dependencies(Executor& executor) const {
    constexpr size_t kBlock = 32;
    const Buffer<double> with_column(width());
    executor.each((width() + kBlock - 1) / kBlock, kBlock * patterns(), [&](size_t block) {
        const size_t first = block * kBlock, count = std::min(kBlock, width() - first);
        Sum sums[kBlock];
        executor.in_order(patterns(), [&](size_t u) {
            const double rows = labels_[u] == kMixed ? 0 : copies_[u];
            const double* const degrees = &degrees_[u * width() + first];
            for (size_t j = 0; j < count; ++j) sums[j].add(rows * (1 - degrees[j]));
        });
        for (size_t j = 0; j < count; ++j)
            with_column[first + j] = sums[j].over(static_cast<double>(rows_));
    });
    return with_column;
}

// Updates the closest rivals after a column has been chosen. Each thread has one.
class Reduction::RivalSearch {
  public:
    // `chosen` is the relation on the chosen columns, and a *group* is one of its patterns.
    RivalSearch(Reduction& owner, const Granules& chosen, const Buffer<Id>& groups,
                Executor& executor)
        : owner_(owner),
          chosen_(chosen),
          groups_(groups),
          executor_(executor),
          search_(chosen.index, executor) {}

    void update(size_t u, size_t added) {
        if (owner_.labels_[u] == kMixed) return;
        u_ = u;
        degrees_ = &owner_.degrees_[u * owner_.width()];
        rivals_ = &owner_.rivals_[u * owner_.width()];
        const double closest = std::exchange(degrees_[added], 0);
        const double k = owner_.k_[added];
        const double* const values = owner_.column(added);
        for (size_t j = 0; j < owner_.width(); ++j) {
            const double ceiling = lesser(degrees_[j], closest);
            degrees_[j] =
                greater(lesser(ceiling, margin<true>(values[u], values[rivals_[j]], k)), 0.0);
            if (degrees_[j] < ceiling) open_.push_back({j, ceiling});
        }

        // Look in ever wider rings, until no rival further out could be closer in an open column.
        const double step = 1 / std::sqrt(static_cast<double>(owner_.patterns()));
        double inner = 1;
        double radius = 1 - closest;
        while (!open_.empty()) {
            double least = 1;
            for (const Open& open : open_) least = lesser(least, degrees_[open.column]);
            radius = 1.5 * radius + step;
            const double outer = greater(least, 1 - radius);
            search_ring(outer, inner);
            compare_found(outer);
            inner = outer;
        }
    }

  private:
    struct Open {
        size_t column;
        double ceiling;  // no rival's degree is above it
    };
    struct Found {
        Id rival;
        double degree;  // on the chosen columns
    };

    // Collect the rivals whose degree on the chosen columns is above `outer`, and at most `inner`.
    void search_ring(double outer, double inner) {
        const Row row = chosen_.index.table.row(chosen_.pattern_of[u_]);
        const Id label = owner_.labels_[u_];
        const auto wanted = [&](Id group) { return (groups_[group] != label) & !open_.empty(); };
        search_.each(row, 1 - outer + 1e-9, wanted, [&](Id group, double degree) {
            if (outer < degree && degree <= inner) collect(group, label, degree);
        });
    }

    void collect(Id group, Id label, double degree) {
        const auto is_own = [&](Id v) { return owner_.labels_[v] == label; };
        const Id* const end = chosen_.members.end(group);
        for (const Id* v = chosen_.members.begin(group); v != end && !open_.empty(); ++v) {
            if (is_own(*v)) v = std::partition_point(v, end, is_own);
            if (v == end) return;
            found_[found_count_++] = {*v, degree};
            if (found_count_ == kAtOnce) compare_found(1);
        }
    }

    // Compare the collected rivals. Those not yet collected have a degree of at most `bound`, so a
    // column whose closest rival reaches that is settled, and is no longer open.
    void compare_found(double bound) {
        size_t still_open = 0;
        for (const Open open : open_) {
            const double *values = owner_.column(open.column), k = owner_.k_[open.column];
            const double own = values[u_];
            double best = degrees_[open.column];
            for (size_t n = 0; n < found_count_; ++n) {
                const auto [rival, chosen_degree] = found_[n];
                const double degree = lesser(chosen_degree, margin<true>(own, values[rival], k));
                if (degree <= best) continue;
                best = degree;
                rivals_[open.column] = rival;
                if (best == open.ceiling) break;
            }
            degrees_[open.column] = best;
            if (best < lesser(open.ceiling, bound)) open_[still_open++] = open;
        }
        if (found_count_ * open_.size() > 1 << 11) executor_.check();
        found_count_ = 0;
        open_.resize(still_open);
    }

    static constexpr size_t kAtOnce = 128;

    Reduction& owner_;
    const Granules& chosen_;
    const Buffer<Id>& groups_;
    Executor& executor_;
    Search search_;
    size_t u_ = 0, found_count_ = 0;
    double* degrees_ = nullptr;  // those of pattern u_, as are its rivals
    Id* rivals_ = nullptr;
    std::vector<Open> open_;  // the columns whose closest rival is not yet known
    Found found_[kAtOnce] = {};
};

void Reduction::choose(size_t added, const Granules& chosen, Executor& executor) {
    const Buffer<Id> groups = chosen.classes_of_patterns(labels_, executor);
    executor.each_with(patterns(), search_steps(chosen.index) + 32 * width(), [&] {
        // In the index's order, so that one search leaves in cache what the next one needs.
        return [&, search = RivalSearch(*this, chosen, groups, executor)](size_t n) mutable {
            search.update(chosen.members.begin(0)[n], added);
        };
    });
}

}  // namespace vtrs
