// The tracker on walks, rough logs, crafted states and crafted arrays. `.ci/sanitize` runs this
// under ASan and UBSan. tests/tracking compares its answers with the reference's.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <stdexcept>
#include <vector>

#include "check.hpp"
#include "tracking/filter.hpp"
#include "tracking/log.hpp"
#include "tracking/state.hpp"

using namespace vtrs;
using namespace vtrs::tracking;

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kOddNumbers[] = {kNan, kInfinity,  -kInfinity, 1e300, 1e59,  -1e59,
                                  3e9,  2147483647, 1e3,        2,     1,     0.5,
                                  0,    -0.5,       -1,         -2,    1e-300};

// A corridor of places on each of two floors of two buildings. A room is five places long.
constexpr Id kCorridor = 100;
constexpr Id kPlaces = 4 * kCorridor;
constexpr double kSpacing = 0.1;
constexpr size_t kReadings = 3;

std::mt19937 engine(0);

double uniform() { return static_cast<double>(engine()) / 4294967296.0; }
Id below(Id end) { return static_cast<Id>(engine() % end); }

template <class Work>
bool is_refused(Work work) {
    try {
        work();
    } catch (const std::invalid_argument&) {
        return true;
    }
    return false;
}

Site make_site(bool has_positions) {
    Site site{{}, has_positions, true, {1, 0.06, 0.3, 0, 0}, 10};
    for (Id id = 0; id < kPlaces; ++id) {
        const Id floor = id / kCorridor;
        const Id room = id / 5;
        const Vector position{kSpacing * (id % kCorridor), 0};
        site.places.push_back({position, has_positions ? floor : room, floor, floor / 2, room});
    }
    return site;
}

// A scan at each of these places. Its fix and its candidates are up to four places off.
Log make_log(const std::vector<Id>& truth, const std::vector<double>& times) {
    const size_t rows = truth.size();
    const Log log{Buffer<double>::copy_of(times),
                  Buffer<std::int64_t>(rows + 1, 0),
                  Buffer<Id>(rows * kReadings),
                  Buffer<double>(rows * kReadings),
                  Buffer<float>(rows * kReadings, 0),
                  Buffer<Id>(rows * kMaxCandidates, 0),
                  Buffer<float>(rows * kMaxCandidates, 0),
                  Buffer<double>(rows * kFixColumns)};
    for (size_t row = 0; row < rows; ++row) {
        log.offsets[row + 1] = (row + 1) * kReadings;
        for (size_t ap = 0; ap < kReadings; ++ap) {
            log.aps[row * kReadings + ap] = static_cast<Id>(ap);
            log.rss[row * kReadings + ap] = -40 - 50 * uniform();
        }
        const Id first = truth[row] / kCorridor * kCorridor;
        const Id place = std::clamp(truth[row] + below(9) - 4, first, first + kCorridor - 1);
        const Id candidates[] = {place, std::max(place - 1, first), below(kPlaces)};
        const float probabilities[] = {0.6f, 0.39f, 0.01f};
        std::copy_n(candidates, 3, &log.candidates[row * kMaxCandidates]);
        std::copy_n(probabilities, 3, &log.probabilities[row * kMaxCandidates]);
        const Fix fix{kSpacing * (place - first), 0, 1, place, 0.95, 0.7};
        write_fix(fix, &log.fixes[row * kFixColumns]);
    }
    return log;
}

// Along a corridor, one place in two seconds.
Log make_walk(size_t rows) {
    std::vector<Id> truth;
    std::vector<double> times;
    for (size_t row = 0; row < rows; ++row) {
        truth.push_back(static_cast<Id>(row % kCorridor));
        times.push_back(2.0 * static_cast<double>(row));
    }
    return make_log(truth, times);
}

// Jumps, bursts, gaps, late scans, reset clocks, missing times and repeated readings.
Log make_rough_log(size_t rows) {
    constexpr double kOddGaps[] = {1e-7, 0.3, 0, -1, 30, 119, 900, -500};
    std::vector<Id> truth{0};
    std::vector<double> times{0};
    while (truth.size() < rows) {
        truth.push_back(uniform() < 0.1 ? below(kPlaces) : (truth.back() + 1) % kPlaces);
        times.push_back(times.back() + (uniform() < 0.2 ? kOddGaps[below(8)] : 2));
    }
    const Log log = make_log(truth, times);
    for (size_t row = 1; row < rows; ++row) {
        if (uniform() < 0.02) log.times[row] = kNan;
        if (uniform() < 0.1)
            std::copy_n(&log.rss[(row - 1) * kReadings], kReadings, &log.rss[row * kReadings]);
    }
    return log;
}

Buffer<double> new_state() { return Buffer<double>(kStateSize, 0); }

Devices one_device(const Buffer<double>& state, size_t first, size_t end) {
    const Devices devices{state, Buffer<std::int64_t>(2, 0), Buffer<std::int64_t>(end - first)};
    devices.starts[1] = end - first;
    for (size_t row = first; row < end; ++row) devices.rows[row - first] = row;
    return devices;
}

// Follow one device through a whole log, and return its fixes. The log stays as it is.
Buffer<double> followed(const Site& site, Log log, bool smooth,
                        const Buffer<double>& state = new_state()) {
    log.fixes = Buffer<double>::copy_of(log.fixes);
    follow(site, one_device(state, 0, log.rows()), log, smooth, [] {});
    return log.fixes;
}

void check_fixes(const Buffer<double>& fixes) {
    for (size_t start = 0; start < fixes.size(); start += kFixColumns) {
        const Fix fix = read_fix(&fixes[start]);
        CHECK(std::isfinite(fix.x + fix.y + fix.radius) && fix.radius > 0);
        CHECK(fix.place < kPlaces);
        CHECK(fix.floor_probability >= 0 && fix.floor_probability <= 1);
        CHECK(fix.label_probability >= 0 && fix.label_probability <= 1);
    }
}

void test_tracking_cuts_the_error() {
    const Site site = make_site(true);
    const Log walk = make_walk(kCorridor);
    const auto error = [](const Buffer<double>& fixes) {
        double sum = 0;
        for (Id row = 0; row < kCorridor; ++row)
            sum += std::abs(fixes[row * kFixColumns] - kSpacing * row);
        return sum;
    };
    const double live = error(followed(site, walk, false));
    CHECK(live < 0.9 * error(walk.fixes));
    CHECK(error(followed(site, walk, true)) < 0.9 * live);
}

void test_a_saved_state_carries_on_exactly(const Site& site) {
    const Log log = make_rough_log(3000);
    const Buffer<double> at_once = followed(site, log, false);
    check_fixes(at_once);
    check_fixes(followed(site, log, true));
    const Buffer<double> state = new_state();
    for (size_t row = 0; row < log.rows(); ++row) {
        follow(site, one_device(state, row, row + 1), log, false, [] {});
        CHECK(is_valid_state(site, state.begin()));
    }
    CHECK(std::equal(at_once.begin(), at_once.end(), log.fixes.begin()));
}

void test_devices_do_not_affect_each_other(const Site& site, bool smooth) {
    const Log log = make_walk(40);
    Log apart = log;
    apart.fixes = Buffer<double>::copy_of(log.fixes);
    follow(site, one_device(new_state(), 0, 15), apart, smooth, [] {});
    follow(site, one_device(new_state(), 15, 40), apart, smooth, [] {});
    Devices together = one_device(Buffer<double>(3 * kStateSize, 0), 0, 40);
    together.starts = Buffer<std::int64_t>::copy_of(std::vector<int>{0, 15, 15, 40});
    follow(site, together, log, smooth, [] {});
    CHECK(std::equal(apart.fixes.begin(), apart.fixes.end(), log.fixes.begin()));
}

// A state that passes the check gives sound fixes. Any other at least stays within the arrays.
void test_crafted_states(const Site& site) {
    const Log walk = make_walk(14);
    const Buffer<double> genuine = new_state();
    followed(site, make_walk(10), false, genuine);
    size_t accepted = 0;
    const auto try_state = [&](const Buffer<double>& state) {
        for (const bool smooth : {false, true}) {
            const auto work = [&] {
                return followed(site, walk, smooth, Buffer<double>::copy_of(state));
            };
            if (is_valid_state(site, state.begin())) {
                ++accepted;
                check_fixes(work());
            } else {
                is_refused(work);
            }
        }
    };
    for (size_t field = 0; field < kStateSize; ++field) {
        for (const double number : kOddNumbers) {
            const auto state = Buffer<double>::copy_of(genuine);
            state[field] = number;
            CHECK(std::abs(number) < 1e100 || !is_valid_state(site, state.begin()));
            try_state(state);
        }
    }
    for (int trial = 0; trial < 5000; ++trial) {
        const auto state = Buffer<double>::copy_of(genuine);
        for (int change = 0; change < 3; ++change)
            state[below(kStateSize)] = kOddNumbers[below(std::size(kOddNumbers))];
        try_state(state);
    }
    CHECK(accepted > 1000);
}

// Odd numbers in a model or in its fixes may give odd answers, but never a place out of range.
void test_crafted_numbers(const Site& genuine) {
    for (int trial = 0; trial < 2000; ++trial) {
        Site site = genuine;
        const Log log = make_walk(8);
        Place& place = site.places[below(8)];
        double* const targets[] = {&site.motion.usual_radius,
                                   &site.motion.speed,
                                   &site.motion.jitter,
                                   &site.motion.lag,
                                   &place.position.x,
                                   &log.times[below(8)],
                                   &log.rss[below(8 * kReadings)],
                                   &log.fixes[below(8) * kFixColumns + below(3)],
                                   &log.fixes[below(8) * kFixColumns + 4 + below(2)]};
        *targets[below(std::size(targets))] = kOddNumbers[below(std::size(kOddNumbers))];
        place.zone = place.label = place.building = trial % 2 ? INT32_MIN : INT32_MAX;
        log.aps[below(8 * kReadings)] = -1;
        log.ages[below(8 * kReadings)] = static_cast<float>(trial % 2 ? kNan : -kInfinity);
        log.probabilities[below(8 * kMaxCandidates)] = static_cast<float>(kOddNumbers[below(3)]);
        const Buffer<double> fixes = followed(site, log, trial % 3 == 0);
        for (size_t row = 0; row < log.rows(); ++row)
            CHECK(read_fix(&fixes[row * kFixColumns]).place < kPlaces);
    }
}

void test_arrays_that_do_not_fit(const Site& site, bool smooth) {
    const auto refuses = [&](auto spoil) {
        Log log = make_walk(5);
        Devices devices = one_device(new_state(), 0, 5);
        spoil(log, devices);
        return is_refused([&] { follow(site, devices, log, smooth, [] {}); });
    };
    CHECK(!refuses([](Log&, Devices&) {}));
    for (const Id bad : {-1, kPlaces, INT32_MAX}) {
        CHECK(refuses([&](Log& log, Devices&) { log.candidates[kMaxCandidates + 1] = bad; }));
        CHECK(refuses([&](Log& log, Devices&) { log.fixes[kFixColumns + 3] = bad; }));
        CHECK(refuses([&](Log& log, Devices&) { log.offsets[2] = bad; }));
        CHECK(refuses([&](Log&, Devices& devices) { devices.rows[2] = bad; }));
        CHECK(refuses([&](Log&, Devices& devices) { devices.starts[1] = bad; }));
    }
    CHECK(refuses([](Log& log, Devices&) { log.fixes[3] = kNan; }));
    CHECK(refuses([](Log& log, Devices&) { log.ages = Buffer<float>(1, 0); }));
    CHECK(refuses([](Log& log, Devices&) { log.rss = Buffer<double>(1, 0); }));
    CHECK(refuses([](Log& log, Devices&) { log.probabilities = Buffer<float>(1, 0); }));
    CHECK(refuses([](Log&, Devices& devices) { devices.states = Buffer<double>(1, 0); }));
}

void test_a_poll_ends_a_long_log(const Site& site, bool smooth) {
    const Log log = make_walk(40000);
    const Devices devices = one_device(new_state(), 0, log.rows());
    const auto stop = [] { throw std::invalid_argument("interrupted"); };
    CHECK(is_refused([&] { follow(site, devices, log, smooth, stop); }));
}

}  // namespace

int main() {
    test_tracking_cuts_the_error();
    for (const bool has_positions : {true, false}) {
        const Site site = make_site(has_positions);
        test_a_saved_state_carries_on_exactly(site);
        test_crafted_states(site);
        test_crafted_numbers(site);
        for (const bool smooth : {false, true}) {
            test_devices_do_not_affect_each_other(site, smooth);
            test_arrays_that_do_not_fit(site, smooth);
            test_a_poll_ends_a_long_log(site, smooth);
        }
    }
    std::puts("the tracker passed");
}
