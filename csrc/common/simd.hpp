// Vectors of 64 bytes: as two AVX2 registers, or as plain arrays for every other processor.
//
// A source file gets the AVX2 form by defining VTRS_SIMD_AVX2 first, and its code may then run only
// if `has_avx2()`. Code that uses vectors stands between VTRS_SIMD_BEGIN and VTRS_SIMD_END, after
// all #include lines. That keeps the two forms apart, and AVX2 out of everything else.
//
// Both forms give the same bits: there is no fused multiply-add, and sums are taken in one order.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "common/cpu.hpp"

// MinGW's GCC does not align the stack for AVX2 registers (GCC bug 54412).
#if !(defined(__x86_64__) || defined(_M_X64)) || (defined(__MINGW32__) && !defined(__clang__))
#undef VTRS_SIMD_AVX2
#endif

// clang-format off
#if !defined(VTRS_SIMD_AVX2)
#define VTRS_SIMD_BEGIN inline namespace plain {
#define VTRS_SIMD_END }
#elif defined(__clang__)
#define VTRS_SIMD_BEGIN inline namespace avx2 { \
    _Pragma("clang attribute push(__attribute__((target(\"avx2\"))), apply_to = function)")
#define VTRS_SIMD_END _Pragma("clang attribute pop") }
#elif defined(__GNUC__)
#define VTRS_SIMD_BEGIN inline namespace avx2 { \
    _Pragma("GCC push_options") _Pragma("GCC target(\"avx2\")")
#define VTRS_SIMD_END _Pragma("GCC pop_options") }
#else
#define VTRS_SIMD_BEGIN inline namespace avx2 {
#define VTRS_SIMD_END }
#endif
// clang-format on

#ifdef VTRS_SIMD_AVX2
#include <immintrin.h>
#endif

namespace vtrs::simd {

constexpr int kLanes = 16;  // of 32 bits each

VTRS_SIMD_BEGIN

#ifdef VTRS_SIMD_AVX2

inline __m256 repeated(float value) { return _mm256_set1_ps(value); }
inline __m256i repeated(std::uint32_t value) { return _mm256_set1_epi32(static_cast<int>(value)); }
inline __m256i repeated(std::int16_t value) { return _mm256_set1_epi16(value); }

inline __m256 load_half(const float* from) { return _mm256_loadu_ps(from); }
inline __m256i load_half(const void* from) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
inline void store_half(float* to, __m256 half) { _mm256_storeu_ps(to, half); }
inline void store_half(void* to, __m256i half) {
    _mm256_storeu_si256(static_cast<__m256i*>(to), half);
}

template <class T>
struct Vector {
    using Half = decltype(repeated(T{}));
    Half low, high;

    Vector() = default;
    Vector(T value) : low(repeated(value)), high(low) {}
    Vector(Half low, Half high) : low(low), high(high) {}
    static Vector load(const void* from) {
        const T* items = static_cast<const T*>(from);
        return {load_half(items), load_half(items + 32 / sizeof(T))};
    }
    void store(T* to) const {
        store_half(to, low);
        store_half(to + 32 / sizeof(T), high);
    }
};

// Defines `Result name(Type x, Type y)`. `with_avx2` computes half of the result from the halves
// `a` and `b`, and `lane_i` computes lane i from the arrays `a` and `b`.
#define VTRS_SIMD_FUNCTION(Result, name, Type, with_avx2, lane_i) \
    inline Result name(const Type& x, const Type& y) {            \
        auto a = x.low, b = y.low;                                \
        const auto low = with_avx2;                               \
        a = x.high, b = y.high;                                   \
        return {low, with_avx2};                                  \
    }

#else

template <class T>
struct Vector {
    static constexpr int kSize = 64 / sizeof(T);
    using Item = T;
    alignas(16) T lanes[kSize];

    Vector() = default;
    Vector(T value) {
        VTRS_LANES
        for (int i = 0; i < kSize; ++i) lanes[i] = value;
    }
    static Vector load(const void* from) {
        Vector result;
        std::memcpy(result.lanes, from, sizeof(lanes));
        return result;
    }
    void store(T* to) const { std::memcpy(to, lanes, sizeof(lanes)); }
};

#define VTRS_SIMD_FUNCTION(Result, name, Type, with_avx2, lane_i) \
    inline Result name(const Type& x, const Type& y) {            \
        const auto *a = x.lanes, *b = y.lanes;                    \
        Result result;                                            \
        VTRS_LANES                                                \
        for (int i = 0; i < Result::kSize; ++i)                   \
            result.lanes[i] = static_cast<Result::Item>(lane_i);  \
        return result;                                            \
    }

#endif

using Floats = Vector<float>;
using Ints = Vector<std::uint32_t>;  // they wrap around, so they can hold signed numbers too
using Pairs = Vector<std::int16_t>;  // two numbers for each lane; these wrap around too
using Mask = Ints;                   // all of a lane's bits are set if a condition holds there

// clang-format off
VTRS_SIMD_FUNCTION(Floats, operator+, Floats, _mm256_add_ps(a, b), a[i] + b[i])
VTRS_SIMD_FUNCTION(Floats, operator-, Floats, _mm256_sub_ps(a, b), a[i] - b[i])
VTRS_SIMD_FUNCTION(Floats, operator*, Floats, _mm256_mul_ps(a, b), a[i] * b[i])
VTRS_SIMD_FUNCTION(Floats, operator/, Floats, _mm256_div_ps(a, b), a[i] / b[i])
VTRS_SIMD_FUNCTION(Floats, min, Floats, _mm256_min_ps(a, b), lesser(a[i], b[i]))   // b, for a NaN
VTRS_SIMD_FUNCTION(Floats, max, Floats, _mm256_max_ps(a, b), greater(a[i], b[i]))  // likewise
VTRS_SIMD_FUNCTION(Mask, operator>, Floats, _mm256_castps_si256(_mm256_cmp_ps(a, b, _CMP_GT_OQ)),
                   a[i] > b[i] ? ~0u : 0u)

VTRS_SIMD_FUNCTION(Ints, operator+, Ints, _mm256_add_epi32(a, b), a[i] + b[i])
VTRS_SIMD_FUNCTION(Ints, operator-, Ints, _mm256_sub_epi32(a, b), a[i] - b[i])
VTRS_SIMD_FUNCTION(Ints, operator&, Ints, _mm256_and_si256(a, b), a[i] & b[i])
VTRS_SIMD_FUNCTION(Ints, operator|, Ints, _mm256_or_si256(a, b), a[i] | b[i])
VTRS_SIMD_FUNCTION(Ints, max, Ints, _mm256_max_epu32(a, b), greater(a[i], b[i]))
VTRS_SIMD_FUNCTION(Mask, operator==, Ints, _mm256_cmpeq_epi32(a, b), a[i] == b[i] ? ~0u : 0u)

VTRS_SIMD_FUNCTION(Pairs, operator+, Pairs, _mm256_add_epi16(a, b), a[i] + b[i])
VTRS_SIMD_FUNCTION(Pairs, operator-, Pairs, _mm256_sub_epi16(a, b), a[i] - b[i])
VTRS_SIMD_FUNCTION(Pairs, operator*, Pairs, _mm256_mullo_epi16(a, b), a[i] * b[i])
VTRS_SIMD_FUNCTION(Pairs, operator&, Pairs, _mm256_and_si256(a, b), a[i] & b[i])
VTRS_SIMD_FUNCTION(Pairs, min, Pairs, _mm256_min_epi16(a, b), lesser(a[i], b[i]))
VTRS_SIMD_FUNCTION(Pairs, max, Pairs, _mm256_max_epi16(a, b), greater(a[i], b[i]))
// a * b / 65536, rounded down, with both taken as unsigned.
VTRS_SIMD_FUNCTION(Pairs, multiply_high, Pairs, _mm256_mulhi_epu16(a, b),
                   std::uint32_t{std::uint16_t(a[i])} * std::uint16_t(b[i]) >> 16)
// The sum of each lane's two products.
VTRS_SIMD_FUNCTION(Ints, dot, Pairs, _mm256_madd_epi16(a, b),
                   std::uint32_t(a[2 * i] * b[2 * i]) + std::uint32_t(a[2 * i + 1] * b[2 * i + 1]))
// Of every eight numbers, the first four of a, each paired with that of b; and the last four.
VTRS_SIMD_FUNCTION(Pairs, interleave_low, Pairs, _mm256_unpacklo_epi16(a, b),
                   (i % 2 ? b : a)[i / 8 * 8 + i % 8 / 2])
VTRS_SIMD_FUNCTION(Pairs, interleave_high, Pairs, _mm256_unpackhi_epi16(a, b),
                   (i % 2 ? b : a)[i / 8 * 8 + i % 8 / 2 + 4])
// clang-format on

#ifdef VTRS_SIMD_AVX2

inline Ints bits_of(const Floats& x) {
    return {_mm256_castps_si256(x.low), _mm256_castps_si256(x.high)};
}
inline Floats from_bits(const Ints& x) {
    return {_mm256_castsi256_ps(x.low), _mm256_castsi256_ps(x.high)};
}
inline Ints bits_of(const Pairs& x) { return {x.low, x.high}; }
inline Pairs as_pairs(const Ints& x) { return {x.low, x.high}; }
inline Floats to_floats(const Ints& x) {
    return {_mm256_cvtepi32_ps(x.low), _mm256_cvtepi32_ps(x.high)};
}
inline Floats sqrt(const Floats& x) { return {_mm256_sqrt_ps(x.low), _mm256_sqrt_ps(x.high)}; }
inline Ints operator<<(const Ints& x, int bits) {
    return {_mm256_slli_epi32(x.low, bits), _mm256_slli_epi32(x.high, bits)};
}
inline Ints operator>>(const Ints& x, int bits) {
    return {_mm256_srli_epi32(x.low, bits), _mm256_srli_epi32(x.high, bits)};
}
inline Pairs high_bytes(const Pairs& x) {
    return {_mm256_srli_epi16(x.low, 8), _mm256_srli_epi16(x.high, 8)};
}
inline Pairs abs(const Pairs& x) { return {_mm256_abs_epi16(x.low), _mm256_abs_epi16(x.high)}; }
inline Pairs min_bytes(const Pairs& x, const Pairs& y) {
    return {_mm256_min_epu8(x.low, y.low), _mm256_min_epu8(x.high, y.high)};
}
inline Floats where(const Mask& mask, const Floats& x, const Floats& y) {
    const Floats chosen = from_bits(mask);
    return {_mm256_blendv_ps(y.low, x.low, chosen.low),
            _mm256_blendv_ps(y.high, x.high, chosen.high)};
}
inline void store_low_halves(const Ints& x, std::int16_t* to) {
    const Ints halves = x & 0xFFFFu;
    store_half(to, _mm256_permute4x64_epi64(_mm256_packus_epi32(halves.low, halves.high), 0xD8));
}
inline float first_lane(const Floats& x) { return _mm256_cvtss_f32(x.low); }
inline std::uint32_t first_lane(const Ints& x) { return _mm256_cvtsi256_si32(x.low); }

// Exchanges each lane with the one that is `distance` away.
template <int distance>
__m256 exchanged(__m256 half) {
    if constexpr (distance == 4) return _mm256_permute2f128_ps(half, half, 1);
    return _mm256_permute_ps(half, distance == 2 ? 0x4E : 0xB1);
}
template <int distance>
__m256i exchanged(__m256i half) {
    return _mm256_castps_si256(exchanged<distance>(_mm256_castsi256_ps(half)));
}
template <int distance, class T>
Vector<T> exchanged(const Vector<T>& x) {
    if constexpr (distance == 8) return {x.high, x.low};
    return {exchanged<distance>(x.low), exchanged<distance>(x.high)};
}

#else

inline Ints bits_of(const Floats& x) { return Ints::load(x.lanes); }
inline Floats from_bits(const Ints& x) { return Floats::load(x.lanes); }
inline Ints bits_of(const Pairs& x) { return Ints::load(x.lanes); }
inline Pairs as_pairs(const Ints& x) { return Pairs::load(x.lanes); }

template <class Result, class T, class Function>
Result map(const Vector<T>& x, Function function) {
    Result result;
    VTRS_LANES
    for (int i = 0; i < Result::kSize; ++i)
        result.lanes[i] = static_cast<typename Result::Item>(function(x.lanes[i]));
    return result;
}

// The lanes are taken as signed.
inline Floats to_floats(const Ints& x) {
    return map<Floats>(x, [](std::uint32_t a) { return static_cast<std::int32_t>(a); });
}
inline Floats sqrt(const Floats& x) {
    return map<Floats>(x, [](float a) { return std::sqrt(a); });
}
inline Ints operator<<(const Ints& x, int bits) {
    return map<Ints>(x, [=](std::uint32_t a) { return a << bits; });
}
inline Ints operator>>(const Ints& x, int bits) {
    return map<Ints>(x, [=](std::uint32_t a) { return a >> bits; });
}
inline Pairs high_bytes(const Pairs& x) {
    return map<Pairs>(x, [](std::int16_t a) { return static_cast<std::uint16_t>(a) >> 8; });
}
inline Pairs abs(const Pairs& x) { return max(x, Pairs(0) - x); }

// The lesser of each of the 64 bytes.
inline Pairs min_bytes(const Pairs& x, const Pairs& y) {
    auto a = Vector<std::uint8_t>::load(x.lanes);
    const auto b = Vector<std::uint8_t>::load(y.lanes);
    VTRS_LANES
    for (int i = 0; i < a.kSize; ++i) a.lanes[i] = lesser(a.lanes[i], b.lanes[i]);
    return Pairs::load(a.lanes);
}
inline Floats where(const Mask& mask, const Floats& x, const Floats& y) {
    return from_bits((mask & bits_of(x)) | ((Ints(~0u) - mask) & bits_of(y)));
}
// Stores the low 16 bits of each lane.
inline void store_low_halves(const Ints& x, std::int16_t* to) {
    for (int i = 0; i < kLanes; ++i) to[i] = static_cast<std::int16_t>(x.lanes[i]);
}
template <class T>
T first_lane(const Vector<T>& x) {
    return x.lanes[0];
}
template <int distance, class T>
Vector<T> exchanged(const Vector<T>& x) {
    Vector<T> result;
    for (int i = 0; i < kLanes; ++i) result.lanes[i] = x.lanes[i ^ distance];
    return result;
}

#endif

#undef VTRS_SIMD_FUNCTION

template <class T>
inline void operator+=(Vector<T>& x, const Vector<T>& y) {
    x = x + y;
}

inline Pairs low_bytes(const Pairs& x) { return x & 0xFF; }

// Over all lanes.
template <class T>
inline T sum(Vector<T> x) {
    x = x + exchanged<8>(x);
    x = x + exchanged<4>(x);
    x = x + exchanged<2>(x);
    return first_lane(x + exchanged<1>(x));
}
template <class T>
inline T greatest(Vector<T> x) {
    x = max(x, exchanged<8>(x));
    x = max(x, exchanged<4>(x));
    x = max(x, exchanged<2>(x));
    return first_lane(max(x, exchanged<1>(x)));
}

VTRS_SIMD_END
}  // namespace vtrs::simd
