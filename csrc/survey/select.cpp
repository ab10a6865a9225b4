#include "survey/select.hpp"

#include <algorithm>
#include <vector>

#include "common/ages.hpp"
#include "survey/ordering.hpp"

namespace vtrs::survey {
namespace {

// The values of the scans that begin at `starts`, laid out by `offsets`. Empty values stay empty.
template <class T>
Buffer<T> copy_scans(const Buffer<T>& values, const Rows& starts, const Offsets& offsets,
                     Poll& poll) {
    if (values.size() == 0) return {};
    const Buffer<T> copy(offsets[starts.size()]);
    for (size_t row = 0; row < starts.size(); ++row) {
        poll.step();
        const size_t size = offsets[row + 1] - offsets[row];
        std::copy_n(values.begin() + starts[row], size, copy.begin() + offsets[row]);
    }
    return copy;
}

// Fill `to` with the readings of `from` that are marked. It must have exactly that many entries.
//
// Which readings stay is unpredictable, so there is no branch on it. Each reading is written, and
// the next one overwrites it unless it stays.
void copy_kept(const Readings& from, const Readings& to, const Buffer<bool>& kept) {
    const bool has_ages = to.has_ages();
    size_t written = 0;
    for (size_t index = 0; written < to.aps.size(); ++index) {
        to.aps[written] = from.aps[index];
        to.rss[written] = from.rss[index];
        if (has_ages) to.ages[written] = from.ages[index];
        written += kept[index];
    }
}

// Sorts scans by AP in place, and keeps its memory from one to the next.
class ScanSorter {
  public:
    void sort(const ScanView& scan) {
        if (ascends(scan.aps, scan.size)) return;
        find_order(scan.aps, scan.size, order_);
        sorted_.resize(scan.size);
        for (size_t i = 0; i < scan.size; ++i) {
            const size_t source = order_[i];
            sorted_[i] = {scan.rss[source], scan.aps[source], scan.ages ? scan.ages[source] : 0};
        }
        for (size_t i = 0; i < scan.size; ++i) {
            scan.aps[i] = sorted_[i].ap;
            scan.rss[i] = sorted_[i].rss;
            if (scan.ages) scan.ages[i] = sorted_[i].age;
        }
    }

  private:
    struct Reading {
        double rss;
        Id ap;
        float age;
    };

    std::vector<std::int64_t> order_;
    std::vector<Reading> sorted_;
};

// Whether the APs that stay keep their order.
bool keeps_order(const Buffer<Id>& columns) {
    Id last = -1;
    for (const Id column : columns) {
        if (column < 0) continue;
        if (column < last) return false;
        last = column;
    }
    return true;
}

}  // namespace

Readings take_scans(const Readings& readings, const Rows& rows, Poll& poll) {
    const Rows starts(rows.size());
    const Offsets offsets(rows.size() + 1, 0);
    for (size_t row = 0; row < rows.size(); ++row) {
        const auto [begin, end] = readings.range(rows[row]);
        starts[row] = begin;
        offsets[row + 1] = offsets[row] + (end - begin);
    }
    return {offsets, copy_scans(readings.aps, starts, offsets, poll),
            copy_scans(readings.rss, starts, offsets, poll),
            copy_scans(readings.ages, starts, offsets, poll), readings.n_aps};
}

Readings filter_readings(const Readings& readings, const Buffer<bool>& kept) {
    require(kept.size() == readings.aps.size());
    const Offsets offsets(readings.n_scans() + 1);
    offsets[0] = 0;
    size_t count = 0;
    for (size_t row = 0; row < readings.n_scans(); ++row) {
        const auto [begin, end] = readings.range(row);
        for (size_t index = begin; index < end; ++index) count += kept[index];
        offsets[row + 1] = count;
    }

    const Readings filtered = Readings::unfilled(offsets, readings.has_ages(), readings.n_aps);
    copy_kept(readings, filtered, kept);
    return filtered;
}

Buffer<bool> fresh_or_freshest(const Offsets& offsets, const Buffer<float>& ages,
                               float fresh_seconds) {
    require(offsets.size() > 0);
    const Buffer<bool> kept(ages.size(), false);
    for (size_t row = 0; row + 1 < offsets.size(); ++row) {
        const auto [begin, end] = row_range(offsets, row, ages.size());
        const float origin = age_origin(ages.begin() + begin, end - begin, fresh_seconds);
        for (size_t index = begin; index < end; ++index)
            kept[index] = ages[index] - origin <= fresh_seconds;
    }
    return kept;
}

Renumbered renumber_aps(const Readings& readings, const Buffer<Id>& columns, size_t n_aps,
                        float fresh_seconds, Poll& poll) {
    for (const Id column : columns) require(column < static_cast<std::int64_t>(n_aps));
    const Offsets offsets(readings.n_scans() + 1, 0);
    const Counts lost(readings.n_scans());
    // Every batch that is located comes through here, so one pass fills arrays for the worst case.
    const Buffer<Id> aps(readings.aps.size());
    const Buffer<double> rss(readings.rss.size());
    const Buffer<float> ages(readings.ages.size());
    size_t written = 0;
    for (size_t row = 0; row < readings.n_scans(); ++row) {
        poll.step();
        const ScanView scan = readings.scan(row);
        const size_t first = written;
        size_t dropped_stale = 0;
        for (size_t i = 0; i < scan.size; ++i) {
            const Id column = columns[checked(scan.aps[i], columns.size())];
            aps[written] = column;
            rss[written] = scan.rss[i];
            if (scan.ages) {
                ages[written] = scan.ages[i];
                dropped_stale += (column < 0) & (scan.ages[i] > fresh_seconds);
            }
            written += column >= 0;
        }
        offsets[row + 1] = written;
        lost[row] = scan.size - (written - first) - dropped_stale;
    }

    const Readings renumbered(offsets, truncated(aps, written), truncated(rss, written),
                              truncated(ages, written), n_aps);
    if (keeps_order(columns)) return {renumbered, lost};

    ScanSorter sorter;
    for (size_t row = 0; row < renumbered.n_scans(); ++row) {
        poll.step();
        sorter.sort(renumbered.scan(row));
    }
    return {renumbered, lost};
}

}  // namespace vtrs::survey
