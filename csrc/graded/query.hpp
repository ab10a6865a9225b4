// A scan in the forms that the search and the features read, and its overlap with fingerprints.
#pragma once

#include "graded/index.hpp"
#include "graded/preprocess.hpp"

namespace vtrs::graded {
VTRS_SIMD_BEGIN

using simd::Bytes;
using simd::Pairs;

inline Floats load(const Lanes<float>& values) { return Floats::load(values.of); }

// A scan's radios, with its device's offset taken off their levels. The features take them two at a
// time, so a blank one follows an odd number.
struct Query {
    Query(size_t longest_scan, Arena& arena)
        : strengths(arena.array<std::uint32_t>(padded(longest_scan))),
          levels(arena.array<std::int16_t>(padded(longest_scan))),
          weights(arena.array<std::int16_t>(padded(longest_scan))),
          float_levels(arena.array<float>(padded(longest_scan))) {}

    void assign(const Fingerprint& scan, float offset, double strength_scale) {
        radios = scan.radios;
        size = scan.size;
        // The scales shrink for a scan so loud or so long that an integer sum could overflow.
        float scale = static_cast<float>(strength_scale / kFullWeight);
        float weight_scale = 128;  // a weight then has at most 15 bits
        while (true) {
            fill(scan, offset, scale, weight_scale);
            if (norm > kLargestNorm && static_cast<float>(size) < kLargestNorm) {
                scale *= 0.8f;
            } else if (total_weight / weight_unit > kLargestTotalWeight) {
                weight_scale *= 0.5f;
            } else {
                return;
            }
        }
    }

    const Id* radios = nullptr;
    size_t size = 0;
    std::uint32_t* strengths;  // each is repeated in all four bytes
    std::int16_t* levels;
    std::int16_t* weights;
    float* float_levels;

    float norm = 0;          // the sum of the strengths
    float total_weight = 0;  // a fresh reading of one BSSID counts as 1
    float total_signal = 0;  // the sum of the levels times those weights
    float weight_unit = 0;   // what 1 in `weights` counts as

  private:
    static constexpr float kLargestNorm = UINT16_MAX;
    static constexpr float kLargestTotalWeight = 1 << 17;  // times a square of 14 bits

    void fill(const Fingerprint& scan, float offset, float scale, float weight_scale) {
        Floats norms = 0;
        Floats weight_sums = 0;
        Floats signals = 0;
        for (size_t i = 0; i < scan.size; i += kLanes) {
            const Floats level = max(Floats::load(scan.levels + i) - offset, 1);
            const Floats weight = Floats::load(scan.weights + i);
            const Floats own_strength = strength(weight, level, scale);
            norms += own_strength;
            weight_sums += weight;
            signals += weight * level;

            const Ints byte = round_to_ints(own_strength);
            const Ints two_bytes = byte | byte << 8;
            (two_bytes | two_bytes << 16).store(strengths + i);
            level.store(float_levels + i);
            store_low_halves(round_to_ints(level), levels + i);
            // Add one, since `multiply_high` rounds down.
            store_low_halves(round_to_ints(weight * weight_scale) + 1u, weights + i);
        }
        norm = sum(norms);
        total_weight = sum(weight_sums) / kFullWeight;
        total_signal = sum(signals) / kFullWeight;
        weight_unit = 1 / (weight_scale * kFullWeight);
    }
};

// The overlap of a query with 64 fingerprints: for each, the sum over the radios of the lesser of
// the two strengths. Twice this, over the sum of both norms, is their Sørensen similarity.
class Overlaps {
  public:
    Overlaps() = default;

    // `strengths_at(i)` gives the fingerprints' `Strengths` for the query's radio number i.
    template <class StrengthsAt>
    Overlaps(const Query& query, StrengthsAt strengths_at) {
        // Two bytes are added as one 16-bit number, and the high one alone too. That is cheaper
        // than widening both, and the difference of the sums leaves the sum of the low bytes.
        Pairs both = 0;
        Pairs high = 0;
        const std::uint32_t* strengths = query.strengths;
        for (size_t i = 0, size = query.size; i < size; ++i) {
            const Pairs least =
                as<Pairs>(min(Bytes::load(strengths_at(i)), as<Bytes>(Ints(strengths[i]))));
            both += least;
            high += high_bytes(least);
        }
        even_parts_ = as<Ints>(both - high * 256);
        odd_parts_ = as<Ints>(high);
    }

    // With the fingerprints that have this part of each lane.
    Floats operator[](size_t part) const {
        const Ints two_parts = part % 2 ? odd_parts_ : even_parts_;
        return to_floats(part / 2 ? two_parts >> 16 : two_parts & 0xFFFFu);
    }

  private:
    Ints even_parts_;
    Ints odd_parts_;
};

VTRS_SIMD_END
}  // namespace vtrs::graded
