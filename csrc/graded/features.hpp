// The features of a tile's cells, for one scan. reference.py computes the same in plain NumPy.
//
// To add one: name it in feature_names.hpp, set it here and in reference.py, and derive weights.
//
// The loops over a scan's radios take two at a time, in 16-bit integers. `dot` multiplies them, and
// adds each cell's two products as 32 bits.
#pragma once

#include "graded/feature_names.hpp"
#include "graded/query.hpp"

namespace vtrs::graded {

// The constants in this file define the features, so changing one changes what saved models answer.
constexpr float kTenDb = 10 * kLevelsPerDb;  // the unit of levels in the features
constexpr float kUnexpectedUnit = 3 * kTenDb;
constexpr int kSteps = 4;  // a level has this many steps where whole levels would be too coarse
constexpr float kPerSquaredStep = 1 / (kSteps * kTenDb * kSteps * kTenDb);
constexpr int kTrustedWeight = 13;  // a cell's mean level is fully trusted from this weight on
constexpr float kUnheardResidual = 0.7f;  // of its level, for a radio that a cell never hears

VTRS_SIMD_BEGIN

// One of the tiles that are scored for a scan.
struct ScoredTile {
    Floats features[kCellFeatures];
    Floats offset;  // the device's, in levels, if the scan was taken at this cell
    Floats log_prior;
    Floats floor_probability;
    Floats position_log_prior;
    Floats probability;  // of the position
    Floats east;         // from the answer's first tile, in usual errors
    Floats north;

    const Tile* tile;
    const Row* first_row;
    std::uint32_t* rows;  // for each of the query's radios, counted from the first
};

// A range of them.
struct ScoredTiles {
    ScoredTile* first;
    size_t size;

    ScoredTile* begin() const { return first; }
    ScoredTile* end() const { return first + size; }
};

// The two bytes of `Row::Signal`, for two rows.
struct Signals {
    Pairs both;

    Pairs level() const { return low_bytes(both); }
    Pairs weight() const { return high_bytes(both); }
    Pairs weight_times_256() const { return both & -256; }
};

inline Pairs row_of(const ScoredTile& scored, size_t radio) {
    return Pairs::load(scored.first_row + scored.rows[radio]);
}
inline Signals means_of(const Pairs& row, const Pairs& other_row) {
    return {interleave_low(row, other_row)};
}
inline Signals areas_of(const Pairs& row, const Pairs& other_row) {
    return {interleave_high(row, other_row)};
}

inline Pairs clamp_size(const Pairs& x, std::int16_t size) {
    return max(min(x, size), static_cast<std::int16_t>(-size));
}

// A reading's weight, reduced at the cells that seldom hear its radio.
inline Pairs trusted_weight(const Pairs& weight, const Signals& means) {
    return multiply_high(weight,
                         min(means.weight(), kTrustedWeight) * (UINT16_MAX / kTrustedWeight));
}

// Keeps each cell's nearest rule, and a soft minimum of the distances to all of them.
class RuleComparison {
  public:
    RuleComparison(const Query& query, const Constants& constants)
        : scan_norm_(query.norm),
          half_farthest_(static_cast<float>(0.5 + constants.least_distance / 2)) {}

    void add(const Floats& overlap, const Floats& norm, const Floats& weight) {
        // A rule's nearness is 2 over its distance, which takes one division where that takes two.
        const Floats norms = norm + scan_norm_;
        const Floats nearness = norms / (norms * half_farthest_ - overlap);
        const Floats squared = nearness * nearness;
        best_norm_ = where(nearness > best_nearness_, norm, best_norm_);
        best_nearness_ = max(best_nearness_, nearness);
        fourth_powers_ += squared * squared * weight;
    }

    void write(Floats* features) const {
        const Floats distance = 2 / best_nearness_;
        const Floats overlap = (best_norm_ + scan_norm_) * (half_farthest_ - distance * 0.5f);
        features[feature::best_rule] = log(distance);
        features[feature::all_rules] = log(fourth_powers_ * (1 / 16.0f) + 0.001f) * -0.25f;
        features[feature::scan_excess] = log(1.05f - overlap * (1 / scan_norm_));
        features[feature::rule_excess] = log(1.05f - overlap / max(best_norm_, 1));
    }

  private:
    float scan_norm_;
    float half_farthest_;
    Floats best_nearness_ = 1;
    Floats best_norm_ = 1;
    Floats fourth_powers_ = 0;
};

// The features from the Sørensen distance between the scan and each cell's rules.
inline void compare_with_rules(const Index& index, const Constants& constants, const Query& query,
                               const Floats& mean_overlap, const Floats& mean_norm,
                               ScoredTile& scored) {
    RuleComparison comparison(query, constants);
    const size_t stacks = scored.tile->stacks;
    const std::uint32_t* rows = scored.rows;
    if (stacks == 0) comparison.add(mean_overlap, mean_norm, 1);
    for (size_t stack = 0; stack < stacks; ++stack) {
        const Strengths* rules = &index.rules[scored.tile->first_rule + stack];
        const Layer* layers = &index.layers[scored.tile->first_layer + stack * kParts];
        const Overlaps overlaps(query, [=](size_t i) { return rules + rows[i] * stacks; });
        VTRS_UNROLL
        for (size_t part = 0; part < kParts; ++part)
            comparison.add(overlaps[part], load(layers[part].norm), load(layers[part].weight));
    }
    comparison.write(scored.features);
}

// The features from each cell's area, and the device's offset there.
inline void compare_with_areas(const Constants& constants, const Query& query, ScoredTile& scored) {
    const auto largest = static_cast<std::int16_t>(constants.largest_residual * kLevelsPerDb);
    Ints weights = 0u;
    Ints signals = 0u;
    Ints residuals = 0u;
    Ints squares = 0u;
    for (size_t i = 0; i < query.size; i += 2) {
        const Signals areas = areas_of(row_of(scored, i), row_of(scored, i + 1));
        const Pairs level = simd::repeat_pair(query.levels + i);
        const Pairs weight =
            multiply_high(simd::repeat_pair(query.weights + i), areas.weight_times_256());
        const Pairs residual = clamp_size(level - areas.level(), largest);
        weights += dot(weight, 1);
        signals += dot(weight, level);
        residuals += dot(weight, residual);
        squares += dot(weight, residual * residual);
    }
    const Floats weight = to_floats(weights) * query.weight_unit;
    const Floats residual = to_floats(residuals) * query.weight_unit;
    const Floats offset = residual / (weight + static_cast<float>(constants.offset_prior_weight));
    const Floats scatter =
        to_floats(squares) * query.weight_unit + offset * (offset * weight - 2 * residual);
    const Floats variance = max(scatter, 0) / (weight + 0.01f);
    const Floats unexpected = query.total_signal - to_floats(signals) * query.weight_unit;

    scored.offset = offset;
    scored.features[feature::device_offset] = offset * offset * (4 / (kTenDb * kTenDb));
    scored.features[feature::area_variance] = log(variance * (1 / (kTenDb * kTenDb)) + 0.04f);
    scored.features[feature::area_unexpected] =
        unexpected * (1 / (kUnexpectedUnit * std::sqrt(query.total_weight)));
}

// The features from each cell's own mean, once the device's offset there is taken off.
inline void compare_with_means(const Constants& constants, const Query& query, ScoredTile& scored) {
    const auto largest =
        static_cast<std::int16_t>(constants.largest_residual * kLevelsPerDb * kSteps);
    const Ints rounded_offset = round_to_ints(scored.offset * kSteps);
    const Pairs offset = pair_up(rounded_offset, rounded_offset);
    Ints weights = 0u;
    Ints signals = 0u;
    Ints heard_signals = 0u;  // the cell's own, of the radios that the scan hears
    Ints sizes = 0u;
    Ints quarter_squares = 0u;
    for (size_t i = 0; i < query.size; i += 2) {
        const Signals means = means_of(row_of(scored, i), row_of(scored, i + 1));
        const Pairs level = simd::repeat_pair(query.levels + i);
        const Pairs weight = trusted_weight(simd::repeat_pair(query.weights + i), means);
        const Pairs residual = (level - means.level()) * kSteps - offset;
        const Pairs size = min(abs(residual), largest);
        const Pairs positive = min(max(residual, 0), size) * 128;
        weights += dot(weight, 1);
        signals += dot(weight, level);
        heard_signals += dot(means.level(), means.weight());
        sizes += dot(weight, size);
        quarter_squares += dot(weight, multiply_high(positive, positive));
    }
    const float unit = query.weight_unit;
    const float per_root_weight = 1 / std::sqrt(query.total_weight);
    const Floats unheard = query.total_signal - to_floats(signals) * unit;
    const Floats size = to_floats(sizes) * (unit / kSteps) + unheard * kUnheardResidual;
    const Floats heard_signal = to_floats(heard_signals);

    Floats* features = scored.features;
    features[feature::residual] = log(size * (1 / (kTenDb * query.total_weight)) + 0.05f);
    features[feature::positive_residual] =
        to_floats(quarter_squares) * (4 * kPerSquaredStep * unit * per_root_weight);
    features[feature::unexpected_radios] =
        (query.total_weight - to_floats(weights) * unit) * per_root_weight;
    features[feature::missed_signal] = 1 - heard_signal / (load(scored.tile->total_signal) + 1);
    // A cell that hears none of the radios has no reading too weak or too loud, and could win.
    scored.log_prior = where(heard_signal > 0, load(scored.tile->log_prior), kImpossible);
}

// The features that do not depend on the scan. tile_writer.cpp computes them.
inline void copy_fixed_features(ScoredTile& scored) {
    scored.features[feature::density] = load(scored.tile->density);
    scored.features[feature::distinctness] = load(scored.tile->distinctness);
    scored.features[feature::scan_count] = load(scored.tile->scan_count);
}

// The fingerprint that the first pass expects: the cells' means, weighted by their probabilities.
class ExpectedFingerprint {
  public:
    ExpectedFingerprint(size_t longest_scan, Arena& arena)
        : weight_sums_(arena.array<std::uint32_t>(padded(longest_scan))),
          level_sums_(arena.array<std::uint32_t>(padded(longest_scan))),
          levels_(arena.array<std::int16_t>(padded(longest_scan))),
          residuals_(arena.array<std::int16_t>(padded(longest_scan))) {}

    // `offset` is what is left of the device's offset in the query.
    void assign(const Query& query, ScoredTiles tiles, float offset) {
        sum_over_cells(query, tiles);
        constexpr float kLargestResidual = 1.2f * kTenDb * kSteps;
        for (size_t i = 0; i < query.size; i += kLanes) {
            const Floats weight = max(to_floats(Ints::load(weight_sums_ + i)), 1);
            const Floats level_sum = to_floats(Ints::load(level_sums_ + i)) + weight * kMiddleLevel;
            const Floats level = round(level_sum / (weight + 0.1f * kCertain) * kSteps);
            const Floats residual =
                (Floats::load(query.float_levels + i) - offset) * kSteps - level;
            store_low_halves(round_to_ints(level), levels_ + i);
            store_low_halves(round_to_ints(clamp(residual, -kLargestResidual, kLargestResidual)),
                             residuals_ + i);
        }
    }

    // A cell helps the position if it departs from this fingerprint the way that the scan does.
    void compare_with_means(const Query& query, ScoredTile& scored) const {
        constexpr auto kLargestDeviation = static_cast<std::int16_t>(1.5f * kTenDb * kSteps);
        Ints products = 0u;
        Ints squares = 0u;
        for (size_t i = 0; i < query.size; i += 2) {
            const Signals means = means_of(row_of(scored, i), row_of(scored, i + 1));
            const Pairs weight = trusted_weight(simd::repeat_pair(query.weights + i), means);
            const Pairs deviation = clamp_size(
                means.level() * kSteps - simd::repeat_pair(levels_ + i), kLargestDeviation);
            products += dot(weight, deviation * simd::repeat_pair(residuals_ + i));
            squares += dot(weight, deviation * deviation);
        }
        const float unit = query.weight_unit * kPerSquaredStep;
        scored.features[feature::alignment] =
            to_floats(products) * (unit / std::sqrt(query.total_weight));
        scored.features[feature::deviation] =
            log(to_floats(squares) * (unit / query.total_weight) + 0.03f);
    }

  private:
    static constexpr float kCertain = INT16_MAX;  // a probability of 1, as an integer
    static constexpr int kMiddleLevel = 128;      // a level less this, times a weight, has 16 bits

    // Here a pair is two tiles. The last one of an odd number is paired with itself, at no weight.
    void sum_over_cells(const Query& query, ScoredTiles tiles) {
        const size_t pairs = (tiles.size + 1) / 2;
        Pairs probabilities[kMostTiles / 2];
        const ScoredTile* seconds[kMostTiles / 2];
        for (size_t n = 0; n < pairs; ++n) {
            const bool is_whole = 2 * n + 1 < tiles.size;
            seconds[n] = tiles.first + 2 * n + is_whole;
            probabilities[n] =
                pair_up(round_to_ints(tiles.first[2 * n].floor_probability * kCertain),
                        round_to_ints(seconds[n]->floor_probability * (kCertain * is_whole)));
        }
        Ints(0u).store(weight_sums_ + padded(query.size) - kLanes);
        Ints(0u).store(level_sums_ + padded(query.size) - kLanes);
        for (size_t i = 0; i < query.size; ++i) {
            Ints weights = 0u;
            Ints levels = 0u;
            for (size_t n = 0; n < pairs; ++n) {
                const Signals means =
                    means_of(row_of(tiles.first[2 * n], i), row_of(*seconds[n], i));
                weights += dot(probabilities[n], means.weight());
                levels += dot(probabilities[n], means.weight() * (means.level() - kMiddleLevel));
            }
            weight_sums_[i] = sum(weights);
            level_sums_[i] = sum(levels);
        }
    }

    std::uint32_t* weight_sums_;
    std::uint32_t* level_sums_;
    std::int16_t* levels_;     // in steps
    std::int16_t* residuals_;  // of the scan from those levels
};

VTRS_SIMD_END
}  // namespace vtrs::graded
