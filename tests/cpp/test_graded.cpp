// The default method and the arithmetic of a fix, on simulated sites and on crafted arrays.
// `.ci/sanitize` runs this under ASan and UBSan. tests/methods compares it with the reference.
//
// This file has the kernel in plain form, to compare the library's forms of vectors with.
#define VTRS_SIMD_PLAIN

#include <cstdio>
#include <functional>
#include <limits>
#include <random>
#include <string>

#include "check.hpp"
#include "fix/evidence.hpp"
#include "fix/fix.hpp"
#include "graded/kd_tree.hpp"
#include "graded/kernel.hpp"
#include "graded/packing.hpp"
#include "graded/training.hpp"

using namespace vtrs;
using namespace vtrs::graded;

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kOddNumbers[] = {kNan, kInfinity, -kInfinity, 1e300, 1e18, -1e18, 1e12,
                                  1e6,  1e3,       -1e3,       64,    30,   16,    1,
                                  0,    -1,        -100,       1e-6,  1e-9, 1e-100};
constexpr std::int64_t kOddIntegers[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, -1,
                                         0,         1,         5,         40,        255};

constexpr Constants kConstants{0.25, 0.65, 9, 128, 6,   2,   0.15, 10,  11.5, 0.005,
                               0.05, 25,   3, 3.5, 1.3, 0.1, 14,   1.4, 0.8};
constexpr double kNoiseFloor = -107;
constexpr size_t kCandidates = 20;

std::mt19937 engine(0);

double uniform() { return static_cast<double>(engine()) / 4294967296.0; }

template <class Items>
auto any_of(const Items& items) {
    return items[engine() % std::size(items)];
}

template <class T>
Buffer<T> buffer_of(const std::vector<T>& items) {
    return Buffer<T>::copy_of(items);
}

// Square floors with a spot at each metre. Two floors make a building.
struct Shape {
    int floors;
    int side;
    int aps;  // two share each radio
    int scans_per_spot;
    bool has_ages;

    int spots() const { return floors * side * side; }
    int floor_of(int spot) const { return spot / (side * side); }
    double x_of(int spot) const { return spot % side; }
    double y_of(int spot) const { return spot / side % side; }
};

Readings take_scans(const Shape& shape, const std::vector<Id>& spots, double offset_db) {
    std::vector<std::int64_t> offsets{0};
    std::vector<Id> aps;
    std::vector<double> rss;
    std::vector<float> ages;
    for (const Id spot : spots) {
        for (Id ap = 0; ap < shape.aps; ++ap) {
            const int radio = ap / 2;
            const double dx = shape.x_of(spot) - static_cast<double>(pick(2 * radio, shape.side));
            const double dy =
                shape.y_of(spot) - static_cast<double>(pick(2 * radio + 1, shape.side));
            const int floors = std::abs(shape.floor_of(spot) - radio % shape.floors);
            const double dbm =
                -35 - 15 * std::log10(1 + dx * dx + dy * dy) - 20 * floors + 2 * uniform();
            if (dbm < -90) continue;
            aps.push_back(ap);
            rss.push_back(dbm + offset_db);
            if (shape.has_ages) ages.push_back(static_cast<float>(11 * uniform() * uniform()));
        }
        offsets.push_back(static_cast<std::int64_t>(aps.size()));
    }
    return {buffer_of(offsets), buffer_of(aps), buffer_of(rss), buffer_of(ages)};
}

struct Model {
    Readings survey;
    Rows rows;
    Parameters parameters;
    Weights weights;
};

// Every feature has a small weight, and the nearest rule has a large one.
Buffer<float> weight_table(size_t rows, size_t features, float best_rule) {
    Buffer<float> table(rows * features);
    for (float& weight : table) weight = static_cast<float>(0.1 * uniform() - 0.05);
    table[feature::best_rule] = best_rule;
    return table;
}

Model make_model(const Shape& shape) {
    Model model;
    const size_t count = static_cast<size_t>(shape.spots());
    Spots& spots = model.parameters.spots;
    spots = {Buffer<Id>(count), Buffer<double>(2 * count), Buffer<Id>(count),
             Buffer<Id>(count), Buffer<Id>(count),         Buffer<double>(count, 0)};
    std::vector<Id> spot_of_scan;
    for (Id spot = 0; spot < shape.spots(); ++spot) {
        spots.place[spot] = spot;
        spots.xy[2 * spot] = shape.x_of(spot);
        spots.xy[2 * spot + 1] = shape.y_of(spot);
        spots.building[spot] = shape.floor_of(spot) / 2;
        spots.storey[spot] = shape.floor_of(spot);
        spots.room[spot] = spot / shape.side;
        spot_of_scan.insert(spot_of_scan.end(), shape.scans_per_spot, spot);
    }
    model.survey = take_scans(shape, spot_of_scan, 0);
    model.rows = Rows(spot_of_scan.size());
    std::iota(model.rows.begin(), model.rows.end(), 0);

    Buffer<Id> radio_of_ap(shape.aps);
    for (Id ap = 0; ap < shape.aps; ++ap) radio_of_ap[ap] = ap / 2;
    Executor executor(2);
    model.parameters.radio_of_ap = radio_of_ap;
    model.parameters.scans = {
        preprocess(model.survey, model.rows, radio_of_ap, kNoiseFloor, kConstants, executor),
        buffer_of(spot_of_scan), Buffer<double>(spot_of_scan.size(), 1)};
    model.parameters.site = {kNoiseFloor, 0.009, 1.5, -2.5, 1, 0};
    model.parameters.constants = kConstants;
    model.weights = {weight_table(1 + kContextFeatures, kFloorFeatures, -8),
                     weight_table(1 + kContextFeatures, kCellFeatures, -6), 1,
                     weight_table(1, kConfidenceFeatures, 1),
                     weight_table(1, kConfidenceFeatures, 0)};
    return model;
}

Matcher matcher_of(const Model& model, int threads = 1) {
    Executor executor(threads);
    const Plan plan(model.parameters, model.rows, executor);
    return Matcher(std::make_shared<Index>(pack(plan, executor)), model.parameters.site,
                   model.parameters.constants, model.weights);
}

// Everything that a matcher can report.
struct Output {
    Output(const Matcher& matcher, size_t scans)
        : cells(static_cast<size_t>(matcher.constants.tiles) * kLanes),
          matches(scans),
          places(scans * kCandidates),
          probabilities(scans * kCandidates),
          features(scans * kConfidenceFeatures),
          traces(scans * cells),
          traced_cells(scans * cells, -1) {}

    Results results() {
        return {matches.data(),  kCandidates,   places.data(),      probabilities.data(),
                features.data(), traces.data(), traced_cells.data()};
    }

    size_t cells;
    std::vector<Match> matches;
    std::vector<Id> places;
    std::vector<float> probabilities;
    std::vector<float> features;
    std::vector<CellTrace> traces;
    std::vector<Id> traced_cells;
};

Output match_all(const Matcher& matcher, const Readings& scans,
                 simd::Form form = simd::widest_form()) {
    Output output(matcher, scans.offsets.size() ? scans.size() : 0);
    matcher.match(scans, output.results(), form);
    return output;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

bool same_bits(const Output& a, const Output& b) {
    return same_bits(a.matches, b.matches) && same_bits(a.places, b.places) &&
           same_bits(a.probabilities, b.probabilities) && same_bits(a.features, b.features) &&
           same_bits(a.traces, b.traces) && same_bits(a.traced_cells, b.traced_cells);
}

std::vector<Id> some_spots(const Shape& shape, size_t count) {
    std::vector<Id> spots(count);
    for (Id& spot : spots) spot = static_cast<Id>(engine() % shape.spots());
    return spots;
}

void test_scans_are_located(const Shape& shape, const Matcher& matcher, double offset_db) {
    const std::vector<Id> spots = some_spots(shape, 40);
    const Output output = match_all(matcher, take_scans(shape, spots, offset_db));
    double errors = 0;
    size_t right_floors = 0;
    for (size_t scan = 0; scan < spots.size(); ++scan) {
        const Match& match = output.matches[scan];
        errors += std::hypot(match.x - shape.x_of(spots[scan]), match.y - shape.y_of(spots[scan]));
        right_floors +=
            shape.floor_of(static_cast<int>(match.place)) == shape.floor_of(spots[scan]);
        const float* probabilities = &output.probabilities[scan * kCandidates];
        CHECK(probabilities[0] > 0 &&
              std::is_sorted(probabilities, probabilities + kCandidates, std::greater<>()));
        CHECK(std::accumulate(probabilities, probabilities + kCandidates, 0.0) < 1.0001);
    }
    CHECK(errors / spots.size() < 0.15 * shape.side);  // a guess would be off by half the side
    CHECK(right_floors >= spots.size() - 1);
}

void test_every_form_gives_the_same_bits(const Shape& shape, const Matcher& matcher) {
    for (const double offset_db : {0, -11, 35}) {
        const Readings scans = take_scans(shape, some_spots(shape, 8), offset_db);
        Output plain(matcher, scans.size());
        match_scans(matcher, scans, plain.results());
        for (const auto form : {simd::Form::baseline, simd::Form::avx2, simd::Form::avx512})
            if (form <= simd::widest_form())
                CHECK(same_bits(plain, match_all(matcher, scans, form)));
    }
}

void test_one_scan_gets_the_match_of_a_batch(const Shape& shape, const Matcher& matcher) {
    const Readings scans = take_scans(shape, some_spots(shape, 10), -6);
    std::vector<Match> matches;
    for (size_t row = 0; row < scans.size(); ++row) {
        const size_t first = static_cast<size_t>(scans.offsets[row]);
        const Scan scan{static_cast<size_t>(scans.offsets[row + 1]) - first, &scans.aps[first],
                        &scans.rss[first], shape.has_ages ? &scans.ages[first] : nullptr};
        matches.push_back(matcher.match_one(scan, {}));
    }
    CHECK(same_bits(matches, match_all(matcher, scans).matches));
}

// With one scan at each spot, that scan's own cell is the nearest, in whichever region it lies.
void test_the_search_finds_each_training_scan(const Model& model, const Matcher& matcher) {
    CHECK(matcher.index->regions.size() > 2);
    const Output output = match_all(matcher, model.survey);
    for (size_t scan = 0; scan < model.survey.size(); ++scan) {
        float best_rule = 0;
        for (size_t cell = 0; cell < kLanes; ++cell)
            best_rule = std::min(
                best_rule, output.traces[scan * output.cells + cell].features[feature::best_rule]);
        CHECK(std::abs(best_rule - std::log(kConstants.least_distance)) < 0.001);
    }
}

void test_threads_do_not_change_the_index(const Shape& shape, const Model& model) {
    const Readings scans = take_scans(shape, some_spots(shape, 100), 0);
    CHECK(
        same_bits(match_all(matcher_of(model, 1), scans), match_all(matcher_of(model, 3), scans)));
}

void test_a_scan_of_nothing_has_no_match(const Matcher& matcher) {
    const Output output = match_all(matcher, {Buffer<std::int64_t>(2, 0), {}, {}, {}});
    CHECK(output.matches[0].mismatch == kInfinity && output.probabilities[0] == 0);
}

void spoil(double& number) { number = any_of(kOddNumbers); }

// Replaces the array by a copy that has another size, or some odd items.
template <class T>
void spoil(Buffer<T>& array) {
    std::vector<T> items(array.begin(), array.end());
    const double fraction = engine() % 2 ? 0.02 : 1;
    const double number = any_of(kOddNumbers);
    const std::int64_t integer = any_of(kOddIntegers);
    const auto kind = engine() % 8;
    if (kind == 0) {
        items.resize(engine() % (items.size() + 2));
    } else if (kind < 4) {
        std::shuffle(items.begin(), items.end(), engine);
    } else {
        for (T& item : items) {
            if (uniform() >= fraction) continue;
            if constexpr (std::is_integral_v<T>) {
                item = static_cast<T>(integer);
            } else {
                item = static_cast<T>(number == 1e300 ? std::numeric_limits<T>::max() : number);
            }
        }
    }
    array = buffer_of(items);
}

template <class... Fields>
void spoil_one(Fields&... fields) {
    size_t chosen = engine() % sizeof...(fields);
    ((chosen-- == 0 ? spoil(fields) : void()), ...);
}

// Each is refused, or answers with places that it has.
void test_crafted_models(const Shape& shape) {
    const Model whole = make_model(shape);
    const Readings scans = take_scans(shape, some_spots(shape, 4), -9);
    int refused = 0;
    constexpr int kRounds = 1500;
    for (int round = 0; round < kRounds; ++round) {
        Model model = whole;
        auto& [radio_of_ap, stored, spots, site, c] = model.parameters;
        Weights& weights = model.weights;
        for (int faults = 1 + round % 2; faults > 0; --faults) {
            spoil_one(model.rows, radio_of_ap, stored.offsets, stored.radios, stored.levels,
                      stored.weights, stored.spot, stored.copies, spots.place, spots.xy,
                      spots.building, spots.storey, spots.room, spots.log_prior, site.noise_floor,
                      site.strength_scale, site.usual_error, site.usual_best_rule, site.sharpness,
                      site.whole_rooms, c.cell_side, c.area_width, c.neighbors, c.most_rules,
                      c.tiles, c.farthest_tile, c.tile_slack, c.fresh_seconds, c.age_reach,
                      c.least_distance, c.half_trust_rate, c.largest_residual,
                      c.offset_prior_weight, c.rematch_offset, c.rematch_factor,
                      c.rematch_improvement, c.largest_offset, c.median_softness, c.close_hardening,
                      weights.floor, weights.position, weights.exactness, weights.mismatch,
                      weights.error);
        }
        const Buffer<Id> places = spots.place;
        const auto is_a_place = [&](double place) {
            return place == 0 || std::count(places.begin(), places.end(), place) > 0;
        };
        refused += throws([&] {
            const Output output = match_all(matcher_of(model), scans);
            for (const Match& match : output.matches) CHECK(is_a_place(match.place));
            for (const Id place : output.places) CHECK(is_a_place(place));
        });
    }
    CHECK(kRounds / 5 < refused && refused < kRounds * 4 / 5);
}

void test_crafted_scans(const Shape& shape) {
    const Model model = make_model(shape);
    const Matcher matcher = matcher_of(model);
    Executor executor(1);
    int refused = 0;
    constexpr int kRounds = 400;
    for (int round = 0; round < kRounds; ++round) {
        Readings scans = take_scans(shape, some_spots(shape, 6), 0);
        Rows rows = buffer_of<std::int64_t>({0, 2, 5});
        Buffer<std::uint64_t> hashes = buffer_of<std::uint64_t>({0, 1, 2, 3, 4, 4});
        Buffer<Id> spots(6, 0);
        spoil_one(scans.offsets, scans.aps, scans.rss, scans.ages, rows, hashes, spots);
        refused += throws([&] {
            for (const Match& match : match_all(matcher, scans).matches)
                CHECK(0 <= match.place && match.place < shape.spots());
        });
        throws([&] { count_copies(scans, shape.aps, hashes, spots, 2, executor); });
        throws([&] {
            preprocess(scans, rows, model.parameters.radio_of_ap, kNoiseFloor, kConstants,
                       executor);
        });
    }
    CHECK(kRounds / 10 < refused && refused < kRounds / 2);
}

void test_a_poll_ends_packing(const Model& model) {
    struct Interrupted {};
    Executor executor(2, [] { throw Interrupted{}; });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    CHECK(
        throws<Interrupted>([&] { pack(Plan(model.parameters, model.rows, executor), executor); }));
}

void test_the_scans_that_stay_stand_for_all() {
    // Scans 0 and 1 are equal. Of the five distinct ones, two stay, and scan 2 for its own AP.
    const Readings scans{buffer_of<std::int64_t>({0, 1, 2, 3, 4, 5, 6}),
                         buffer_of<Id>({0, 0, 1, 0, 0, 0}),
                         Buffer<double>(6, -60),
                         {}};
    Executor executor(1);
    const Buffer<double> copies = count_copies(
        scans, 2, buffer_of<std::uint64_t>({7, 7, 1, 2, 3, 4}), Buffer<Id>(6, 0), 2, executor);
    CHECK(std::vector<double>(copies.begin(), copies.end()) ==
          std::vector<double>({0, 0, 1, 4, 0, 2}));
}

void test_the_tree_finds_what_comparing_all_points_does() {
    Executor executor(1);
    for (const Id count : {1, 9, 13, 500}) {
        std::vector<Point> points;
        for (Id id = 0; id < count; ++id)
            points.push_back({{double(engine() % 30), double(engine() % 5)}, id});
        const KdTree tree(points.data(), points.size(), executor);
        std::vector<Neighbor> found(10);
        for (const Point& query : points) {
            std::vector<std::pair<double, Id>> all(found.size(), {kInfinity, 1});
            for (const Point& point : points) {
                const double dx = point.xy[0] - query.xy[0];
                const double dy = point.xy[1] - query.xy[1];
                all.emplace_back(dx * dx + dy * dy, -point.id);
            }
            std::sort(all.begin(), all.end());
            tree.find(query, found);
            for (size_t rank = 0; rank < found.size(); ++rank)
                CHECK(found[rank].squared_distance == all[rank].first &&
                      found[rank].id == -all[rank].second);
        }
    }
}

void test_the_approximations() {
    for (float x = 1e-6f; x < 1e6f; x *= 1.01f) {
        CHECK(std::abs(log_of(x) - std::log(x)) < 1e-4);
        CHECK(std::abs(first_lane(inverse_sqrt(Floats(x))) * std::sqrt(x) - 1) < 0.002);
    }
    for (float x = -59; x < 59; x += 0.125f) CHECK(std::abs(exp_of(x) / std::exp(x) - 1) < 1e-5);
    CHECK(exp_of(-61) == 0 && exp_of(-INFINITY) == 0);
}

void test_the_arithmetic_of_a_fix() {
    const Confidence as_it_is{0, 1, 0, 0.02, 1, 1, 0.001};
    Confidence certain = as_it_is;
    certain.least_probability = 0;
    const FixModel model{
        {2, 1, 0.5, 4, 1, 2.5, 1.3, 0.6, 1, 0.3}, {3, 4, 4}, as_it_is, certain, 10};
    const auto fix_for = [&](double mismatch, size_t known, size_t unknown,
                             const float* ages = nullptr) {
        return model.fix({3, 4, 7, 2, mismatch, 0, 0.8, 0.4}, {known, nullptr, nullptr, ages},
                         unknown);
    };
    const Fix good = fix_for(0.2, 5, 0);
    CHECK(good.status == kOk && good.radius == 6 && good.place == 7);
    CHECK(std::abs(good.floor_probability - 0.8) < 1e-12 && good.label_probability == 1);
    CHECK(fix_for(0.75, 5, 0).status == kPoorMatch && fix_for(0.75, 5, 0).radius == 12);
    CHECK(fix_for(0.75, 5, 5).status == kOk);  // unknown APs raise the threshold to 0.78
    CHECK(fix_for(0.2, 0, 5).status == kNoKnownAp);

    const float ages[] = {1, 60, 60, 60, 60};
    CHECK(fix_for(0.2, 5, 9).status == kOk);
    CHECK(fix_for(0.2, 5, 9, ages).status == kPoorMatch);  // one fresh AP among nine unknown ones
    CHECK(fix_for(0.2, 5, 9, ages).floor_probability == 0.5);
    for (const double mismatch : {0.0, 1e300, kInfinity, kNan})
        CHECK(fix_for(mismatch, 5, 0).floor_probability <= 0.999);
}

void test_the_evidence() {
    const std::int64_t offsets[] = {0, 2, 4};
    const std::int32_t aps[] = {0, 1, 0, 2};
    const double means[] = {-50, -70, -60, -80};
    const std::int32_t times_heard[] = {4, 4, 2, 1};
    const std::int64_t scans[] = {4, 2};
    const RadioMap map{2, 4, offsets, aps, means, times_heard, scans};
    std::int64_t places[] = {0, 1};
    const double weights[] = {3, 1};
    const std::int32_t heard = 3;
    const double rss = -40;

    const auto rows = ap_evidence(map, places, weights, 2, &heard, &rss, 1);
    CHECK(rows.size() == 3);
    CHECK(rows[0].ap == 3 && rows[0].rss == -40 && rows[0].expected == -kInfinity);
    CHECK(rows[1].ap == 0 && rows[1].expected == -52.5 && rows[1].detection == 1);
    CHECK(rows[2].ap == 1 && rows[2].rss == -kInfinity && rows[2].detection == 0.75);
    places[1] = 2;
    CHECK(
        throws<std::out_of_range>([&] { ap_evidence(map, places, weights, 2, &heard, &rss, 1); }));
}

}  // namespace

int main() {
    const Shape one_spot{1, 1, 3, 1, false};
    const Shape deep{3, 7, 41, 9, true};
    const Shape many_aps{1, 5, 2400, 2, false};
    const Shape wide{2, 36, 48, 1, false};
    for (const Shape& shape : {one_spot, deep, many_aps, wide}) {
        const Matcher matcher = matcher_of(make_model(shape));
        test_scans_are_located(shape, matcher, 0);
        test_scans_are_located(shape, matcher, -8);
        test_every_form_gives_the_same_bits(shape, matcher);
        test_one_scan_gets_the_match_of_a_batch(shape, matcher);
        test_a_scan_of_nothing_has_no_match(matcher);
    }
    const Model model = make_model(wide);
    test_the_search_finds_each_training_scan(model, matcher_of(model));
    test_threads_do_not_change_the_index(wide, model);
    test_a_poll_ends_packing(model);

    test_crafted_models({2, 5, 12, 2, true});
    test_crafted_scans({2, 5, 12, 1, true});
    test_the_scans_that_stay_stand_for_all();
    test_the_tree_finds_what_comparing_all_points_does();
    test_the_approximations();
    test_the_arithmetic_of_a_fix();
    test_the_evidence();
    std::puts("the default method passed");
}
