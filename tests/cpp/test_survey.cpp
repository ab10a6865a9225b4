// The passes over readings, against plain versions on maps, and on arrays that do not fit together.
// `.ci/sanitize` runs this under ASan and UBSan.
#include <cmath>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>
#include <vector>

#include "check.hpp"
#include "survey/compare.hpp"
#include "survey/cuts.hpp"
#include "survey/groups.hpp"
#include "survey/sampling.hpp"
#include "survey/select.hpp"
#include "survey/siblings.hpp"

using namespace vtrs;
using namespace vtrs::survey;

namespace {

constexpr float kFreshSeconds = 10;

struct Reading {
    double rss;
    float age;

    bool operator==(const Reading& other) const { return rss == other.rss && age == other.age; }
};
using Scan = std::map<Id, Reading>;
using Scans = std::vector<Scan>;

std::mt19937 engine(0);
Poll never_stop([] {});

Id below(size_t end) { return static_cast<Id>(engine() % end); }

template <class T>
Buffer<T> buffer_of(const std::vector<T>& items) {
    return Buffer<T>::copy_of(items);
}

Readings pack(const Scans& scans, size_t n_aps, bool with_ages) {
    std::vector<std::int64_t> offsets{0};
    std::vector<Id> aps;
    std::vector<double> rss;
    std::vector<float> ages;
    for (const Scan& scan : scans) {
        for (const auto& [ap, reading] : scan) {
            aps.push_back(ap);
            rss.push_back(reading.rss);
            if (with_ages) ages.push_back(reading.age);
        }
        offsets.push_back(aps.size());
    }
    return {buffer_of(offsets), buffer_of(aps), buffer_of(rss), buffer_of(ages), n_aps};
}

// It also checks that each scan's APs ascend, and that no entry is left over.
Scans unpack(const Readings& readings) {
    CHECK(size_t(readings.offsets[readings.n_scans()]) == readings.aps.size());
    Scans scans(readings.n_scans());
    for (size_t row = 0; row < scans.size(); ++row) {
        const ScanView scan = readings.scan(row);
        for (size_t i = 0; i < scan.size; ++i) {
            CHECK(i == 0 || scan.aps[i - 1] < scan.aps[i]);
            scans[row][scan.aps[i]] = {scan.rss[i], scan.ages ? scan.ages[i] : 0};
        }
    }
    return scans;
}

struct Example {
    Scans scans;
    Readings readings;
};

// Some scans are empty, and the readings take few values, so that there are many ties.
Example random_example(size_t n_scans, size_t n_aps, size_t most_heard, bool with_ages) {
    Scans scans(n_scans);
    for (Scan& scan : scans) {
        for (Id draws = below(most_heard + 1); draws > 0; --draws) {
            const float age = with_ages ? 5.0f * below(4) : 0;
            scan[below(n_aps)] = {-60.0 - below(8), age};
        }
    }
    return {scans, pack(scans, n_aps, with_ages)};
}

void test_taking_scans(const Example& example) {
    const Rows rows(example.scans.size() / 2);
    Scans expected;
    for (std::int64_t& row : rows) {
        row = below(example.scans.size());
        expected.push_back(example.scans[row]);
    }
    CHECK(unpack(take_scans(example.readings, rows, never_stop)) == expected);
}

void test_filtering_readings(const Example& example, double loudest) {
    const Buffer<bool> kept(example.readings.rss.size());
    for (size_t i = 0; i < kept.size(); ++i) kept[i] = example.readings.rss[i] <= loudest;
    Scans expected(example.scans.size());
    for (size_t row = 0; row < expected.size(); ++row) {
        for (const auto& [ap, reading] : example.scans[row]) {
            if (reading.rss <= loudest) expected[row][ap] = reading;
        }
    }
    CHECK(unpack(filter_readings(example.readings, kept)) == expected);
}

void test_fresh_or_freshest() {
    // A scan with a fresh reading, an empty scan, and a scan whose readings are all stale.
    const Offsets offsets = buffer_of<std::int64_t>({0, 2, 2, 5});
    const Buffer<float> ages = buffer_of<float>({9, 12, 41, 30, 40});
    const Buffer<bool> kept = fresh_or_freshest(offsets, ages, kFreshSeconds);
    const std::vector<bool> expected{true, false, false, true, true};
    CHECK(std::vector<bool>(kept.begin(), kept.end()) == expected);
}

void test_renumbering(const Example& example, bool shuffled) {
    const size_t n_aps = example.readings.n_aps;
    const Buffer<Id> columns(n_aps);
    std::iota(columns.begin(), columns.end(), 0);
    if (shuffled) std::shuffle(columns.begin(), columns.end(), engine);
    for (size_t ap = 0; ap < n_aps; ap += 5) columns[ap] = -1;

    const auto result = renumber_aps(example.readings, columns, n_aps, kFreshSeconds, never_stop);
    Scans expected(example.scans.size());
    for (size_t row = 0; row < expected.size(); ++row) {
        std::int64_t lost = 0;
        for (const auto& [ap, reading] : example.scans[row]) {
            if (columns[ap] >= 0) expected[row][columns[ap]] = reading;
            lost += columns[ap] < 0 && reading.age <= kFreshSeconds;
        }
        CHECK(result.lost[row] == lost);
    }
    CHECK(unpack(result.readings) == expected);
}

void test_merging_and_averaging(const Example& example, size_t n_groups) {
    const Buffer<Id> groups(example.scans.size());
    std::vector<std::map<Id, std::vector<Reading>>> heard(n_groups);
    for (size_t row = 0; row < groups.size(); ++row) {
        groups[row] = below(n_groups);
        for (const auto& [ap, reading] : example.scans[row]) {
            heard[groups[row]][ap].push_back(reading);
        }
    }
    const auto is_better = [](const Reading& a, const Reading& b) {
        return std::pair(a.age, -a.rss) < std::pair(b.age, -b.rss);
    };
    Scans best(n_groups);
    Scans means(n_groups);
    std::vector<Id> counts;
    for (size_t group = 0; group < n_groups; ++group) {
        for (const auto& [ap, all] : heard[group]) {
            best[group][ap] = *std::min_element(all.begin(), all.end(), is_better);
            double sum = 0;
            for (const Reading& reading : all) sum += reading.rss;
            means[group][ap] = {sum / all.size(), 0};
            counts.push_back(static_cast<Id>(all.size()));
        }
    }
    CHECK(unpack(merge_scans(example.readings, groups, n_groups, never_stop)) == best);
    const Averages averages = average_scans(example.readings, groups, n_groups, never_stop);
    CHECK(unpack(averages.means) == means);
    CHECK(std::vector<Id>(averages.times_heard.begin(), averages.times_heard.end()) == counts);
}

void test_a_scan_in_no_order_and_with_repeats() {
    const Readings listed(buffer_of<std::int64_t>({0, 3}), buffer_of<Id>({2, 0, 2}),
                          buffer_of<double>({-70, -50, -60}), {}, 3);
    const Buffer<Id> group(1, 0);
    const Scans loudest{Scan{{0, {-50, 0}}, {2, {-60, 0}}}};
    const Scans means{Scan{{0, {-50, 0}}, {2, {-65, 0}}}};
    CHECK(unpack(merge_scans(listed, group, 1, never_stop)) == loudest);
    CHECK(unpack(average_scans(listed, group, 1, never_stop).means) == means);
}

void test_hashes_and_similarities() {
    const Scans scans{Scan{{0, {-50, 0}}, {1, {-60, 0}}, {2, {-70, 0}}},
                      Scan{{1, {-61, 0}}, {2, {-75, 0}}, {3, {-80, 0}}}, Scan{},
                      Scan{{0, {0.0, 0}}}, Scan{{0, {-0.0, 0}}}};
    const Readings readings = pack(scans, 4, false);
    const Buffer<std::uint64_t> hashes = scan_hashes(readings, never_stop);
    CHECK(hashes[0] == 0x454534D4C17BA2C6);  // as model files have it
    CHECK(hashes[2] == 0 && hashes[3] == hashes[4]);

    const Rows first = buffer_of<std::int64_t>({0, 0, 0, 2});
    const Rows second = buffer_of<std::int64_t>({0, 1, 2, 2});
    const Buffer<double> found = scan_similarities(readings, first, second, 1, never_stop);
    CHECK(found[0] == 1 && found[1] == 0.25 && found[2] == 0 && found[3] == 0);
}

void test_sampling() {
    const Scans scans(5000, Scan{{0, {-50, 0}}, {1, {-60, 0}}});
    const Readings readings = pack(scans, 3, false);
    const Counts heard = times_heard(readings);
    CHECK(heard[0] == 5000 && heard[1] == 5000 && heard[2] == 0);

    const Rows sample = sample_readings(readings, buffer_of<std::int64_t>({1, 10, 1}));
    size_t sampled[2] = {0, 0};
    for (const std::int64_t index : sample) ++sampled[readings.aps[index]];
    CHECK(sample[0] == 0 && sample[1] == 1);
    CHECK(sampled[0] == 5000 && sampled[1] > 450 && sampled[1] < 550);
}

// Each of an AP's readings, with a place for each scan.
SampleByAp whole_sample(const Scans& scans, Id n_aps) {
    std::vector<std::int64_t> offsets{0};
    std::vector<std::int64_t> rows;
    std::vector<double> rss;
    for (Id ap = 0; ap < n_aps; ++ap) {
        for (size_t row = 0; row < scans.size(); ++row) {
            if (scans[row].count(ap) == 0) continue;
            rows.push_back(row);
            rss.push_back(scans[row].at(ap).rss);
        }
        offsets.push_back(rows.size());
    }
    const std::vector<Id> places(rows.begin(), rows.end());
    return {buffer_of(offsets), buffer_of(rows), buffer_of(rss), buffer_of(places)};
}

void test_siblings() {
    Scans scans(40);
    for (size_t row = 0; row < scans.size(); ++row) {
        const double rss = -40.0 - row;
        scans[row][0] = {rss, 0};
        scans[row][1] = {rss - 1, 0};                   // a sibling
        scans[row][2] = {rss - 5, 0};                   // never close
        scans[row][3] = {row % 5 ? rss : rss - 20, 0};  // too often far apart
        if (row % 3 == 0) scans[row][4] = {rss, 0};     // too seldom heard
    }
    const Readings readings = pack(scans, 6, false);
    const SampleByAp sample = whole_sample(scans, 6);
    const Rows order = buffer_of<std::int64_t>({1, 0, 2, 3, 4, 5});
    const Buffer<Id> leaders = sibling_leaders(readings, order, sample, never_stop);
    CHECK(std::vector<Id>(leaders.begin(), leaders.end()) == std::vector<Id>({1, 1, 2, 3, 4, 5}));

    const auto find = [&] { sibling_leaders(readings, order, sample, never_stop); };
    sample.scans[40] = 40;
    CHECK(throws<std::invalid_argument>(find));
    order[0] = 6;
    CHECK(throws<std::invalid_argument>(find));
}

void test_numbering_and_cutting(size_t rows, size_t n_values) {
    const Buffer<Id> groups(rows);
    const Buffer<Id> aps(rows);
    for (Id& group : groups) group = below(20) == 0 ? -below(n_values) : 7;
    for (Id& ap : aps) ap = below(n_values);
    const PairNumbers numbers = number_pairs(groups, aps, engine(), never_stop);
    const Buffer<bool> cuts = cut_at_repeats(groups, aps, n_values);

    std::map<std::pair<Id, Id>, Id> number_of;
    std::set<Id> in_scan;
    for (size_t row = 0; row < rows; ++row) {
        const Id next = static_cast<Id>(number_of.size());
        const auto [found, is_new] = number_of.emplace(std::pair(groups[row], aps[row]), next);
        CHECK(numbers.of_row[row] == found->second);
        CHECK(!is_new || size_t(numbers.first_rows[next]) == row);

        const bool starts = row == 0 || groups[row] != groups[row - 1] || in_scan.count(aps[row]);
        CHECK(cuts[row] == starts);
        if (starts) in_scan.clear();
        in_scan.insert(aps[row]);
    }
    CHECK(numbers.first_rows.size() == number_of.size());
}

using Pass = std::function<void(const Readings&, Poll&)>;

// The passes that look up each reading's AP, and go through the scans one by one.
std::vector<Pass> passes_by_ap() {
    return {[](const Readings& readings, Poll& poll) {
                renumber_aps(readings, Buffer<Id>(readings.n_aps, 0), 1, kFreshSeconds, poll);
            },
            [](const Readings& readings, Poll& poll) {
                merge_scans(readings, Buffer<Id>(readings.n_scans(), 0), 1, poll);
            },
            [](const Readings& readings, Poll& poll) {
                average_scans(readings, Buffer<Id>(readings.n_scans(), 0), 1, poll);
            }};
}

void test_arrays_that_do_not_fit() {
    const auto is_refused = [](auto work) { return throws<std::invalid_argument>(work); };
    const Scans scans(3, Scan{{0, {-50, 0}}, {1, {-60, 0}}});
    for (const Id bad : {-1, 7}) {
        const Readings bad_ap = pack(scans, 2, true);
        const Readings bad_offset = pack(scans, 2, true);
        bad_ap.aps[3] = bad;
        bad_offset.offsets[1] = bad;
        for (const Pass& pass : passes_by_ap()) {
            CHECK(is_refused([&] { pass(bad_ap, never_stop); }));
            CHECK(is_refused([&] { pass(bad_offset, never_stop); }));
        }
        const Rows second_scan(1, 1);
        CHECK(is_refused(
            [&] { scan_similarities(bad_ap, second_scan, second_scan, 1, never_stop); }));
        CHECK(is_refused([&] { average_scans(bad_ap, buffer_of<Id>({0, 1, 2}), 3, never_stop); }));
        CHECK(is_refused([&] { times_heard(bad_ap); }));
        CHECK(is_refused([&] { sample_readings(bad_ap, Counts(2, 1)); }));
        CHECK(is_refused([&] { cut_at_repeats(Buffer<Id>(6, 0), bad_ap.aps, 2); }));
        CHECK(is_refused([&] { scan_hashes(bad_offset, never_stop); }));
        CHECK(is_refused([&] { filter_readings(bad_offset, Buffer<bool>(6, true)); }));

        const Readings good = pack(scans, 2, true);
        const Rows rows(1, bad);
        CHECK(is_refused([&] { take_scans(good, rows, never_stop); }));
        CHECK(is_refused([&] { scan_similarities(good, rows, rows, 1, never_stop); }));
        CHECK(is_refused([&] { merge_scans(good, Buffer<Id>(3, bad), 2, never_stop); }));
        CHECK(is_refused([&] { average_scans(good, Buffer<Id>(3, bad), 2, never_stop); }));
    }
    const Readings good = pack(scans, 2, true);
    CHECK(is_refused([&] { Readings({}, good.aps, good.rss, {}, 2); }));
    CHECK(is_refused([&] { Readings(good.offsets, good.aps, {}, {}, 2); }));
    CHECK(is_refused([&] { Readings(Offsets(2, 0), good.aps, good.rss, {}, 2); }));
    CHECK(is_refused([&] { filter_readings(good, Buffer<bool>(5, true)); }));
    CHECK(is_refused([&] { renumber_aps(good, Buffer<Id>(2, 1), 1, kFreshSeconds, never_stop); }));
    CHECK(is_refused([&] { sample_readings(good, Counts(2, 0)); }));
    CHECK(is_refused([&] { number_pairs(good.aps, {}, 0, never_stop); }));
}

void test_a_poll_ends_a_long_pass() {
    struct Interrupted {};
    const Readings readings = random_example(3000, 10, 5, false).readings;
    for (const Pass& pass : passes_by_ap()) {
        Poll stop([] { throw Interrupted{}; });
        CHECK(throws<Interrupted>([&] { pass(readings, stop); }));
    }
}

}  // namespace

void test_encoding();  // in survey/encoding.cpp

int main() {
    test_encoding();
    for (const bool with_ages : {false, true}) {
        // No scans; no readings; few APs; a few heard of many; and very long scans.
        for (const Example& example :
             {random_example(0, 3, 3, with_ages), random_example(5, 3, 0, with_ages),
              random_example(200, 12, 10, with_ages), random_example(200, 2000, 10, with_ages),
              random_example(12, 2000, 1500, with_ages)}) {
            test_taking_scans(example);
            for (const double loudest : {-100, -64, 0}) test_filtering_readings(example, loudest);
            for (const bool shuffled : {false, true}) test_renumbering(example, shuffled);
            for (const size_t groups : {1, 7, 300}) test_merging_and_averaging(example, groups);
        }
    }
    test_a_scan_in_no_order_and_with_repeats();
    test_hashes_and_similarities();
    test_fresh_or_freshest();
    test_sampling();
    test_siblings();
    for (const size_t rows : {0, 1, 3000}) {
        for (const size_t n_values : {1, 5, 100000}) test_numbering_and_cutting(rows, n_values);
    }
    test_arrays_that_do_not_fit();
    test_a_poll_ends_a_long_pass();
    std::puts("the survey's passes passed");
}
