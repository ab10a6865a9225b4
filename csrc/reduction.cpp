#include "reduction.hpp"

#include <numeric>

#include "search.hpp"
#include "sum.hpp"

namespace vtrs {

Reduction::Reduction(const Table& table, const Id* class_of_row, Buffer<double> k,
                     Executor& executor)
    : k_(std::move(k)), rows_(table.rows) {
    Distinct distinct = distinct_rows(table, executor);
    std::vector<Tally> tally_at(rows_, {0, 0});
    executor.in_order(rows_, [&](size_t i) {
        Tally& tally = tally_at[distinct.first_of[i]];
        tally.label = tally.rows++ && tally.label != class_of_row[i] ? kMixed : class_of_row[i];
    });
    Buffer<Id> group_of(distinct.firsts.size());
    for (size_t u = 0; u < group_of.size(); ++u)
        group_of[u] = tally_at[distinct.firsts[u]].label - kMixed;
    const Members by_class(group_of.data(), group_of.size(),
                           *std::max_element(group_of.begin(), group_of.end()) + size_t{1},
                           executor);
    const auto first_row = [&](size_t u) { return distinct.firsts[by_class.begin(0)[u]]; };
    executor.in_order(group_of.size(),
                      [&](size_t u) { tallies_.push_back(tally_at[first_row(u)]); });

    const size_t size = patterns() * width();
    executor.reserve(size * (2 * sizeof(double) + sizeof(Id)));
    cells_ = Buffer<double>(size), degrees_ = Buffer<double>(size), rivals_ = Buffer<Id>(size);
    executor.each(patterns(), grain_for(4 * width()), [&](size_t u) {
        double* const row = &degrees_[u * width()];  // spare until the rivals are found
        table.expand(first_row(u), row);
        for (size_t j = 0; j < width(); ++j) cells_[j * patterns() + u] = row[j];
    });
    executor.share(width(), grain_for(32 * patterns()), [&](Worker& worker) {
        worker.each([&](size_t j) { find_rivals_along(j, worker); });
    });
}

// In one column alone, the closest rival is the last one met on the way up or on the way down.
void Reduction::find_rivals_along(size_t j, Worker& worker) {
    const double* const values = column(j);
    std::vector<Id> order(patterns());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Id a, Id b) {
        worker.spent(8);
        return values[a] < values[b];
    });
    std::vector<double> degrees(patterns(), 0);
    std::vector<Id> rivals(patterns(), 0);
    for (int way = 0; way < 2; ++way, std::reverse(order.begin(), order.end())) {
        Id before = order[0], rival = -1;
        for (const Id u : order) {
            if (tallies_[before].label != tallies_[u].label) rival = before;
            const double degree = rival < 0 ? 0 : room<true>(values[u], values[rival], k_[j]);
            if (degree > degrees[u]) degrees[u] = degree, rivals[u] = rival;
            before = u;
        }
    }
    for (size_t u = 0; u < patterns(); ++u)
        degrees_[u * width() + j] = degrees[u], rivals_[u * width() + j] = rivals[u];
}

void Reduction::dependencies(double* with_column, Executor& executor) const {
    constexpr size_t kBlock = 32;
    executor.share(
        (width() + kBlock - 1) / kBlock, grain_for(kBlock * patterns()), [&](Worker& worker) {
            worker.each([&](size_t block) {
                const size_t first = block * kBlock, count = std::min(kBlock, width() - first);
                Sum sums[kBlock];
                for (size_t u = 0; u < patterns(); ++u) {
                    const double rows = tallies_[u].label == kMixed ? 0 : tallies_[u].rows;
                    const double* const degrees = &degrees_[u * width() + first];
                    for (size_t j = 0; j < count; ++j) sums[j].add(rows * (1 - degrees[j]));
                    worker.spent(count);
                }
                for (size_t j = 0; j < count; ++j)
                    with_column[first + j] = sums[j].over(static_cast<double>(rows_));
            });
        });
}

// One thread's share of bringing the rivals up to date, once a column has been chosen.
class Reduction::RivalSearch {
  public:
    // `chosen` is the relation on the chosen columns, and a *group* is one of its patterns.
    RivalSearch(Reduction& owner, const Granules& chosen, const Buffer<Tally>& groups,
                Worker& worker)
        : owner_(owner),
          chosen_(chosen),
          groups_(groups),
          worker_(worker),
          search_(chosen.index, worker) {}

    void update(size_t u, size_t added) {
        if (owner_.tallies_[u].label == kMixed) return;
        u_ = u, degrees_ = &owner_.degrees_[u * owner_.width()];
        rivals_ = &owner_.rivals_[u * owner_.width()];
        const double closest = std::exchange(degrees_[added], 0), k = owner_.k_[added];
        const double* const values = owner_.column(added);
        for (size_t j = 0; j < owner_.width(); ++j) {
            const double ceiling = lesser(degrees_[j], closest);
            degrees_[j] = greater(lesser(ceiling, room<true>(values[u], values[rivals_[j]], k)), 0);
            if (degrees_[j] < ceiling) open_.push_back({j, ceiling});
        }

        // Look in ever wider rings, until no rival further out could be closer in an open column.
        const double step = 1 / std::sqrt(static_cast<double>(owner_.patterns()));
        for (double inner = 1, share = 1 - closest; !open_.empty();) {
            double least = 1;
            for (const Open& open : open_) least = lesser(least, degrees_[open.column]);
            const double outer = greater(least, 1 - (share = 1.5 * share + step));
            search_ring(outer, inner);
            weigh_met(inner = outer);
        }
    }

  private:
    struct Open {
        size_t column;
        double ceiling;  // no rival's degree is above it
    };
    struct Met {
        Id rival;
        double degree;  // on the chosen columns
    };

    // Meet the rivals whose degree on the chosen columns is above `outer`, and at most `inner`.
    void search_ring(double outer, double inner) {
        const Row row = chosen_.index.table.row(chosen_.pattern_of[u_]);
        const Id label = owner_.tallies_[u_].label;
        search_.candidates(row, lesser(1, 1 - outer + 1e-9), [&](Found found) {
            Id others[Search::kMostFound];
            size_t count = 0;
            for (size_t n = 0; n < found.count && !open_.empty(); ++n)
                count += groups_[others[count] = found.rows[n]].label != label;
            const double* const degrees = search_.measure(row, {others, count});
            for (size_t n = 0; n < count; ++n)
                if (outer < degrees[n] && degrees[n] <= inner) meet(others[n], label, degrees[n]);
        });
    }

    void meet(Id group, Id label, double degree) {
        const auto is_own = [&](Id v) { return owner_.tallies_[v].label == label; };
        const Id* const end = chosen_.members.end(group);
        for (const Id* v = chosen_.members.begin(group); v != end && !open_.empty(); ++v) {
            if (is_own(*v) && (v = std::partition_point(v, end, is_own)) == end) return;
            met_[met_count_++] = {*v, degree};
            if (met_count_ == kAtOnce) weigh_met(1);
        }
    }

    // Weigh the rivals met so far, and close the columns in which none is left above `unmet`.
    void weigh_met(double unmet) {
        size_t still_open = 0;
        for (const Open open : open_) {
            const double *values = owner_.column(open.column), k = owner_.k_[open.column];
            const double own = values[u_];
            double best = degrees_[open.column];
            for (size_t n = 0; n < met_count_; ++n) {
                const auto [rival, chosen_degree] = met_[n];
                const double degree = lesser(chosen_degree, room<true>(own, values[rival], k));
                if (degree <= best) continue;
                best = degree, rivals_[open.column] = rival;
                if (best == open.ceiling) break;
            }
            degrees_[open.column] = best;
            if (best < lesser(open.ceiling, unmet)) open_[still_open++] = open;
        }
        worker_.spent(open_.size() * std::exchange(met_count_, 0));
        open_.resize(still_open);
    }

    static constexpr size_t kAtOnce = 128;

    Reduction& owner_;
    const Granules& chosen_;
    const Buffer<Tally>& groups_;
    Worker& worker_;
    Search search_;
    size_t u_ = 0, met_count_ = 0;
    double* degrees_ = nullptr;  // those of pattern u_, as are its rivals
    Id* rivals_ = nullptr;
    std::vector<Open> open_;  // the columns whose closest rival is still in doubt
    Met met_[kAtOnce];
};

void Reduction::choose(size_t added, Executor& executor) {
    chosen_cells_.insert(chosen_cells_.end(), column(added), column(added) + patterns());
    chosen_k_.push_back(k_[added]);
    const Source source{reinterpret_cast<const char*>(chosen_cells_.data()),
                        patterns(),
                        chosen_k_.size(),
                        sizeof(double),
                        static_cast<std::ptrdiff_t>(sizeof(double) * patterns()),
                        load_as<double>};
    const Granules chosen =
        Granules::of(read_table(source, true, executor),
                     {chosen_k_.data(), chosen_k_.data() + source.width}, executor);
    Buffer<Id> labels(patterns());
    executor.in_order(patterns(), [&](size_t u) { labels[u] = tallies_[u].label; });
    const Buffer<Tally> groups = chosen.tally(labels.data(), executor);
    share_searches(patterns(), executor, [&](Worker& worker) {
        RivalSearch search(*this, chosen, groups, worker);
        // In the index's order, so that one search leaves in cache what the next one needs.
        const Id* const order = chosen.members.begin(0);
        vectorized([&] { worker.each([&](size_t n) { search.update(order[n], added); }); });
    });
}

}  // namespace vtrs
