#include "survey/groups.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "survey/ap_set.hpp"
#include "survey/ordering.hpp"

namespace vtrs::survey {
namespace {

class Groups {
  public:
    // A counting sort, so each group's scans keep their order.
    Groups(const Readings& readings, const Buffer<Id>& group_of_scan, size_t n_groups)
        : readings_(readings), starts_(n_groups + 1, 0), rows_(readings.n_scans()) {
        require(group_of_scan.size() == readings.n_scans());
        for (const Id group : group_of_scan) ++starts_[checked(group, n_groups)];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (size_t row = rows_.size(); row-- > 0;) rows_[--starts_[group_of_scan[row]]] = row;
    }

    // Call `visit(scan)` for each scan of a group.
    template <class Visit>
    void for_each_scan(size_t group, Poll& poll, Visit visit) const {
        for (std::int64_t index = starts_[group]; index < starts_[group + 1]; ++index) {
            poll.step();
            visit(readings_.scan(rows_[index]));
        }
    }

    // The group's scan, if it has only one, whose APs ascend. Such a scan is its own mean.
    std::optional<ScanView> only_scan(size_t group) const {
        if (starts_[group + 1] - starts_[group] != 1) return std::nullopt;
        const ScanView scan = readings_.scan(rows_[starts_[group]]);
        if (!ascends(scan.aps, scan.size)) return std::nullopt;
        return scan;
    }

    // The offsets of a table with a row for each group, and an entry for each AP that it heard.
    Offsets offsets_of_aps(Poll& poll) const {
        const size_t n_groups = starts_.size() - 1;
        const Offsets offsets(n_groups + 1, 0);
        std::vector<size_t> last_group(readings_.n_aps, n_groups);
        for (size_t group = 0; group < n_groups; ++group) {
            if (const auto scan = only_scan(group)) {
                offsets[group + 1] = offsets[group] + scan->size;
                continue;
            }
            size_t count = 0;
            for_each_scan(group, poll, [&](const ScanView& scan) {
                for (size_t i = 0; i < scan.size; ++i) {
                    size_t& last = last_group[checked(scan.aps[i], last_group.size())];
                    count += last != group;
                    last = group;
                }
            });
            offsets[group + 1] = offsets[group] + count;
        }
        return offsets;
    }

  private:
    const Readings& readings_;
    Offsets starts_;  // of each group in `rows_`
    Rows rows_;
};

struct Reading {
    double rss;
    float age;

    bool is_better_than(const Reading& other) const {
        return age == other.age ? rss > other.rss : age < other.age;
    }
};

struct Total {
    double rss = 0;
    Id count = 0;
};

// A scan for each group, which has all of the group's readings in their order. A counting sort.
Readings concatenate_groups(const Readings& readings, const Buffer<Id>& group_of_scan,
                            size_t n_groups, Poll& poll) {
    require(group_of_scan.size() == readings.n_scans());
    const Offsets offsets(n_groups + 1, 0);
    for (size_t row = 0; row < readings.n_scans(); ++row) {
        offsets[checked(group_of_scan[row], n_groups) + 1] += readings.scan(row).size;
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

    const Readings joined = Readings::unfilled(offsets, readings.has_ages(), readings.n_aps);
    const Offsets next_entry = Offsets::copy_of(offsets);
    for (size_t row = 0; row < readings.n_scans(); ++row) {
        poll.step();
        const ScanView scan = readings.scan(row);
        const size_t first = next_entry[group_of_scan[row]];
        next_entry[group_of_scan[row]] += scan.size;
        for (size_t i = 0; i < scan.size; ++i) {
            joined.aps[first + i] = scan.aps[i];
            joined.rss[first + i] = scan.rss[i];
            if (scan.ages) joined.ages[first + i] = scan.ages[i];
        }
    }
    return joined;
}

}  // namespace

Readings merge_scans(const Readings& readings, const Buffer<Id>& group_of_scan, size_t n_groups,
                     Poll& poll) {
    // Each group's best readings overwrite these arrays, and never reach those of the next group.
    Readings merged = concatenate_groups(readings, group_of_scan, n_groups, poll);
    const Offsets offsets(n_groups + 1, 0);
    ApSet heard(readings.n_aps);
    std::vector<Reading> best(readings.n_aps);
    size_t entry = 0;
    for (size_t group = 0; group < n_groups; ++group) {
        poll.step();
        const ScanView scan = merged.scan(group);
        for (size_t i = 0; i < scan.size; ++i) {
            const Id ap = scan.aps[i];
            const Reading reading{scan.rss[i], scan.ages ? scan.ages[i] : 0};
            if (heard.insert(ap) || reading.is_better_than(best[ap])) best[ap] = reading;
        }

        heard.sort();
        for (const Id ap : heard) {
            merged.aps[entry] = ap;
            merged.rss[entry] = best[ap].rss;
            if (merged.has_ages()) merged.ages[entry] = best[ap].age;
            ++entry;
        }
        heard.clear();
        offsets[group + 1] = entry;
    }

    merged.offsets = offsets;
    merged.aps = truncated(merged.aps, entry);
    merged.rss = truncated(merged.rss, entry);
    merged.ages = truncated(merged.ages, entry);
    return merged;
}

Averages average_scans(const Readings& readings, const Buffer<Id>& group_of_scan, size_t n_groups,
                       Poll& poll) {
    const Groups groups(readings, group_of_scan, n_groups);
    const Offsets offsets = groups.offsets_of_aps(poll);
    const Readings means = Readings::unfilled(offsets, false, readings.n_aps);
    const Buffer<Id> times_heard(means.aps.size());
    ApSet heard(readings.n_aps);
    std::vector<Total> totals(readings.n_aps);
    for (size_t group = 0; group < n_groups; ++group) {
        size_t entry = offsets[group];
        if (const auto scan = groups.only_scan(group)) {
            poll.step();
            std::copy_n(scan->aps, scan->size, means.aps.begin() + entry);
            std::copy_n(scan->rss, scan->size, means.rss.begin() + entry);
            std::fill_n(times_heard.begin() + entry, scan->size, 1);
            continue;
        }

        groups.for_each_scan(group, poll, [&](const ScanView& scan) {
            for (size_t i = 0; i < scan.size; ++i) {
                const Id ap = scan.aps[i];
                heard.insert(ap);
                totals[ap].rss += scan.rss[i];
                totals[ap].count += 1;
            }
        });

        heard.sort();
        for (const Id ap : heard) {
            means.aps[entry] = ap;
            means.rss[entry] = totals[ap].rss / totals[ap].count;
            times_heard[entry] = totals[ap].count;
            totals[ap] = Total();
            ++entry;
        }
        heard.clear();
    }
    return {means, times_heard};
}

}  // namespace vtrs::survey
