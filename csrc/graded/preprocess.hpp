// From a scan's readings of APs to levels and weights of radios. Training scans and queries both
// take this path.
#pragma once

#include "common/ages.hpp"
#include "graded/arena.hpp"
#include "graded/parameters.hpp"
#include "graded/vector_math.hpp"

namespace vtrs::graded {

// The size of an array that holds this many items in whole vectors.
inline size_t padded(size_t size) {
    return (size + simd::kLanes - 1) / simd::kLanes * simd::kLanes;
}

VTRS_SIMD_BEGIN

using simd::as;
using simd::Floats;
using simd::Ints;

// Rounds to whole numbers from 1 to 255, but gives 0 wherever the weight is 0.
inline Floats to_byte(const Floats& values, const Floats& weights) {
    return as<Floats>(as<Ints>(round(clamp(values, 1, 255))) & (weights > 0.0f));
}

// What the relation compares: a radio's weight times the square of its level, scaled to a byte.
inline Floats strength(const Floats& weight, const Floats& level, float scale) {
    return to_byte(weight * level * level * scale, weight);
}

// One preprocessed scan. Levels and weights of 0 pad it to whole vectors.
struct Fingerprint {
    size_t size;
    Id* radios;
    float* levels;
    float* weights;
};

class Preprocessor {
  public:
    // An AP whose radio is negative is ignored. No scan has over `longest_scan` readings.
    Preprocessor(const Buffer<Id>& radio_of_ap, size_t radios, double noise_floor,
                 const Constants& constants, size_t longest_scan, Arena& arena)
        : radio_of_ap_(radio_of_ap),
          noise_floor_(noise_floor),
          fresh_seconds_(static_cast<float>(constants.fresh_seconds)),
          per_age_reach_(static_cast<float>(1 / constants.age_reach)),
          used_(arena.array<UsedReading>(longest_scan)),
          sums_(arena.array<Sums>(radios)),
          radios_(arena.array<Id>(longest_scan)),
          levels_(arena.array<float>(padded(longest_scan))),
          weights_(arena.array<float>(padded(longest_scan))),
          freshness_sums_(arena.array<float>(padded(longest_scan))) {}

    // A radio's level is the mean of its BSSIDs, weighted by their freshness. Its weight is the
    // freshness of the freshest, times the fourth root of how many they are.
    // The result holds until the next call.
    Fingerprint operator()(const Readings& readings, size_t scan) {
        const size_t first = static_cast<size_t>(readings.offsets[scan]);
        const size_t length = static_cast<size_t>(readings.offsets[scan + 1]) - first;
        const Id* aps = readings.aps.begin() + first;
        const double* rss = readings.rss.begin() + first;
        const size_t size = readings.ages.size()
                                ? sum_by_radio<true>(aps, rss, &readings.ages[0] + first, length)
                                : sum_by_radio<false>(aps, rss, nullptr, length);
        for (size_t i = 0; i < size; i += simd::kLanes) {
            const Floats freshness = Floats::load(freshness_sums_ + i);
            const Floats freshest = Floats::load(weights_ + i);
            const Floats level = Floats::load(levels_ + i) / freshness * kLevelsPerDb;
            const Floats weight = freshest * sqrt(sqrt(freshness / freshest)) * kFullWeight;
            to_byte(level, freshest).store(levels_ + i);
            to_byte(weight, freshest).store(weights_ + i);
        }
        return {size, radios_, levels_, weights_};
    }

  private:
    // A reading that is fresh, and of a known radio.
    struct UsedReading {
        Id radio;
        float level;  // in dB
        float age;
    };

    // Sums over the used readings of one radio.
    struct Sums {
        float weighted_level;
        float freshness;
        float freshest;
        Id readings;
    };

    // Lists the radios, and returns their number. Each gets the sum of its weighted levels, the
    // sum of its readings' freshness, and the greatest freshness.
    template <bool has_ages>
    size_t sum_by_radio(const Id* aps, const double* rss, const float* ages, size_t length) {
        const float origin = has_ages ? age_origin(ages, length, fresh_seconds_) : 0;
        const Id* radio_of_ap = radio_of_ap_.begin();
        const size_t known_aps = radio_of_ap_.size();
        const double noise_floor = noise_floor_;

        // No loop branches on a reading's age or on its siblings, which no processor could predict.
        UsedReading* used_end = used_;
        for (size_t i = 0; i < length; ++i) {
            check_that(is_index(aps[i], known_aps), "the number of an AP");
            const Id radio = radio_of_ap[aps[i]];
            if (radio < 0) continue;
            sums_[radio] = {};
            const float age = has_ages ? ages[i] - origin : 0;
            *used_end = {radio, static_cast<float>(rss[i] - noise_floor), age};
            used_end += !has_ages || age <= fresh_seconds_;
        }

        size_t size = 0;
        for (const UsedReading* reading = used_; reading < used_end; ++reading) {
            Sums& sums = sums_[reading->radio];
            radios_[size] = reading->radio;
            size += sums.readings++ == 0;
            const float freshness = has_ages ? freshness_at(reading->age) : 1;
            sums.weighted_level += freshness * reading->level;
            if (has_ages) {
                sums.freshness += freshness;
                sums.freshest = greater(sums.freshest, freshness);
            }
        }
        if (size == 0) return 0;

        const size_t last_vector = padded(size) - simd::kLanes;
        Floats(0).store(levels_ + last_vector);
        Floats(0).store(weights_ + last_vector);
        Floats(0).store(freshness_sums_ + last_vector);
        for (size_t i = 0; i < size; ++i) {
            const Sums& sums = sums_[radios_[i]];
            levels_[i] = sums.weighted_level;
            freshness_sums_[i] = has_ages ? sums.freshness : static_cast<float>(sums.readings);
            weights_[i] = has_ages ? sums.freshest : 1;
        }
        return size;
    }

    // Tukey's biweight.
    float freshness_at(float age) const {
        const float scaled = age * per_age_reach_;
        const float root = greater(1 - scaled * scaled, 0.01f);
        return root * root;
    }

    const Buffer<Id>& radio_of_ap_;
    double noise_floor_;
    float fresh_seconds_;
    float per_age_reach_;
    UsedReading* used_;
    Sums* sums_;  // by radio; only those of the scan's radios are set
    Id* radios_;
    float* levels_;
    float* weights_;
    float* freshness_sums_;
};

VTRS_SIMD_END
}  // namespace vtrs::graded
