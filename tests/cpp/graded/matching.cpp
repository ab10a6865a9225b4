// Matching scans. This file has the kernel in plain form, to compare the other forms with.
#define VTRS_SIMD_PLAIN

#include "graded/kernel.hpp"
#include "sites.hpp"

namespace {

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
        match_scans(matcher, scans, {0, scans.size(), scans.check()}, plain.results());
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

void test_threads_do_not_change_the_matches(const Shape& shape, const Matcher& matcher) {
    const Readings scans = take_scans(shape, some_spots(shape, 333), -6);
    Output output(matcher, scans.size());
    Executor executor(4);
    matcher.match(scans, output.results(), executor);
    CHECK(same_bits(output, match_all(matcher, scans)));
}

void test_a_bad_scan_ends_a_batch_on_any_thread(const Shape& shape, const Matcher& matcher) {
    const Readings scans = take_scans(shape, some_spots(shape, 200), 0);
    for (const size_t row : {0, 20, 100, 199}) {
        Id& ap = scans.aps[static_cast<size_t>(scans.offsets[row])];
        const Id own = std::exchange(ap, -1);
        Output output(matcher, scans.size());
        Executor executor(4);
        CHECK(throws([&] { matcher.match(scans, output.results(), executor); }));
        ap = own;
    }
}

void test_a_poll_ends_packing(const Model& model) {
    struct Interrupted {};
    Executor executor(2, [] { throw Interrupted{}; });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    CHECK(
        throws<Interrupted>([&] { pack(Plan(model.parameters, model.rows, executor), executor); }));
}

void test_the_approximations() {
    for (float x = 1e-6f; x < 1e6f; x *= 1.01f) {
        CHECK(std::abs(log_of(x) - std::log(x)) < 1e-4);
        CHECK(std::abs(first_lane(inverse_sqrt(Floats(x))) * std::sqrt(x) - 1) < 0.002);
    }
    for (float x = -59; x < 59; x += 0.125f) CHECK(std::abs(exp_of(x) / std::exp(x) - 1) < 1e-5);
    CHECK(exp_of(-61) == 0 && exp_of(-INFINITY) == 0);
}

}  // namespace

void test_matching() {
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
    test_threads_do_not_change_the_matches(wide, matcher_of(model));
    test_a_bad_scan_ends_a_batch_on_any_thread(wide, matcher_of(model));
    test_a_poll_ends_packing(model);
    test_the_approximations();
}
