// Rounding, logarithms, exponentials and sorting, built from the operations of common/simd.hpp.
// The approximations are far finer than a reading is, and much faster than the exact functions.
#pragma once

#include "common/simd.hpp"

namespace vtrs::simd {
VTRS_SIMD_BEGIN

// A float of this size has no bits for a fraction, and holds a whole number in its low bits.
constexpr float kRounder = 3 << 22;
constexpr int kMantissaBits = 23;

// Round to the nearest whole number, with ties to even. Both work for sizes up to four million.
VTRS_INLINE Floats round(const Floats& x) { return (x + kRounder) - kRounder; }
VTRS_INLINE Ints round_to_ints(const Floats& x) {
    return as<Ints>(x + kRounder) - as<Ints>(Floats(kRounder));
}

VTRS_INLINE Floats clamp(const Floats& x, float low, float high) { return min(max(x, low), high); }

// Each lane's two numbers, from their low 16 bits.
VTRS_INLINE Pairs pair_up(const Ints& first, const Ints& second) {
    return as<Pairs>((first & 0xFFFFu) | (second << 16));
}

// The same two neighbours of an array in every lane.
VTRS_INLINE Pairs repeat_pair(const std::int16_t* first) {
    std::uint32_t both;
    std::memcpy(&both, first, sizeof(both));
    return as<Pairs>(Ints(both));
}

// The logarithm of positive numbers, to within 0.0001.
VTRS_INLINE Floats log(const Floats& x) {
    // x = mantissa * 2^exponent, with the mantissa between the roots of 1/2 and 2.
    const Ints root_of_half = as<Ints>(Floats(0.70710677f));
    const Ints exponent_bits = (as<Ints>(x) - root_of_half) & (~0u << kMantissaBits);
    const Floats m = as<Floats>(as<Ints>(x) - exponent_bits);
    // Chebyshev's interpolation of the logarithm in that range.
    const Floats rest =
        (((m * -0.217483729f + 1.2273463f) * m - 2.88118434f) * m + 3.94966722f) * m;
    return to_floats(exponent_bits) * (0.693147181f / (1 << kMantissaBits)) + (rest - 2.0783f);
}

// The exponential, to five digits, for x up to 60. It is 0 below -60.
VTRS_INLINE Floats exp(const Floats& x) {
    const Floats power = x * 1.44269504f;  // of two
    const Floats whole = (power - 0.5f) + kRounder;
    const Floats f = power - (whole - kRounder);
    // Chebyshev's interpolation of 2^f between 0 and 1.
    const Floats rest =
        (((f * 0.0136703094f + 0.0517449975f) * f + 0.241604358f) * f + 0.692972898f) * f;
    const Ints bits = as<Ints>(rest + 1.00000346f) + (as<Ints>(whole) << kMantissaBits);
    return as<Floats>(bits & (x > -60.0f));
}

// Accurate to 0.2%. Halving the exponent gives an estimate, and one Newton step improves it.
VTRS_INLINE Floats inverse_sqrt(const Floats& x) {
    const Floats estimate = as<Floats>(0x5F375A86u - (as<Ints>(x) >> 1));
    return estimate * (1.5f - (x * 0.5f) * (estimate * estimate));
}

// Yields the lanes of a few vectors, from the greatest value to the least. No value is negative.
//
// A lane's number replaces the last bits of its value, so finding the greatest of these keys finds
// both. Equal values come in the order of their lanes.
class DescendingLanes {
  public:
    static constexpr int kMostVectors = 16;

    struct Lane {
        float value;  // rounded down to 16 bits
        int vector;
        int lane;
    };

    DescendingLanes() {}

    void add(const Floats& values) {
        static constexpr std::uint32_t kLaneNumbers[kLanes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                               8, 9, 10, 11, 12, 13, 14, 15};
        const Ints numbers = Ints::load(kLaneNumbers) + Ints(count_ * kLanes);
        keys_[count_++] = as<Floats>((as<Ints>(values) | kNumberBits) - numbers);
    }

    // A value of 0 means that no positive one is left, and names no lane.
    VTRS_INLINE Lane next() {
        Floats best = 0;
        for (std::uint32_t i = 0; i < count_; ++i)
            best = max(as<Floats>(as<Ints>(keys_[i]) & (previous_ > keys_[i])), best);
        previous_ = greatest(best);
        const Ints bits = as<Ints>(Floats(previous_));
        const int number = static_cast<int>(~first_lane(bits) & kNumberBits);
        return {first_lane(as<Floats>(bits & ~kNumberBits)), number / kLanes, number % kLanes};
    }

  private:
    static constexpr std::uint32_t kNumberBits = kMostVectors * kLanes - 1;

    Floats keys_[kMostVectors];
    std::uint32_t count_ = 0;
    float previous_ = INFINITY;
};

VTRS_SIMD_END
}  // namespace vtrs::simd
