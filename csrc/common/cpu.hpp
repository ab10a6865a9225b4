// What depends on the processor. The build targets its baseline; wider code is chosen at run time.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace vtrs {

// A short loop comes after this, or GCC unrolls it into scalars before it can make vectors of it.
#if defined(__GNUC__) && !defined(__clang__)
#define VTRS_LANES _Pragma("GCC unroll 1")
#else
#define VTRS_LANES
#endif

// A short loop over an array of vectors comes after this, so that they all stay in registers.
#ifdef __GNUC__
#define VTRS_UNROLL _Pragma("GCC unroll 8")
#else
#define VTRS_UNROLL
#endif

// Unlike std::min and std::max, these compile to one instruction.
template <class T>
T lesser(T a, T b) {
    return a < b ? a : b;
}
template <class T>
T greater(T a, T b) {
    return a > b ? a : b;
}

// The value, or the nearer of -most and most.
inline double within(double value, double most) { return lesser(greater(value, -most), most); }

inline int bit_count(std::uint64_t word) { return static_cast<int>(std::bitset<64>(word).count()); }

inline int lowest_bit(std::uint64_t word) {
#ifdef _MSC_VER
    unsigned long bit;
    _BitScanForward64(&bit, word);
    return static_cast<int>(bit);
#else
    return __builtin_ctzll(word);
#endif
}

constexpr std::size_t kListSpare = 4;

// For each set bit, write `first` plus its position, and return how many there are. Up to
// `kListSpare` more items are overwritten, which spares a branch that could not be predicted.
template <class T>
std::size_t list_bits(std::uint64_t bits, std::size_t first, T* items) {
    constexpr std::uint64_t kTopBit = std::uint64_t{1} << 63;  // `lowest_bit` needs one
    const std::size_t count = bit_count(bits);
    do {
        for (std::size_t n = 0; n < kListSpare; ++n) {
            *items++ = static_cast<T>(first + lowest_bit(bits | kTopBit));
            bits &= bits - 1;
        }
    } while (bits);
    return count;
}

#if defined(__x86_64__) && defined(__GNUC__)

inline bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"); }

// The first processors with AVX-512 slow down when they use it. They lack VBMI, so ask for that
// too.
inline bool has_avx512() {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi");
}

template <class Work>
__attribute__((target("avx2,bmi,bmi2,popcnt"), flatten)) void with_avx2(Work& work) {
    work();
}

// Run `work`, and all that it inlines, as compiled for the widest vectors at hand.
template <class Work>
void vectorized(Work work) {
    has_avx2() ? with_avx2(work) : work();
}

#else

#if defined(_MSC_VER) && defined(_M_X64) && !defined(__clang__)
inline bool has_avx2() {
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    const bool system_saves_registers = (basic[2] >> 27 & 1) && (_xgetbv(0) & 6) == 6;
    return system_saves_registers && (extended[1] >> 5 & 1) && (extended[1] >> 8 & 1);
}
#else
inline bool has_avx2() { return false; }
#endif
inline bool has_avx512() { return false; }

template <class Work>
void vectorized(Work work) {
    work();
}

#endif

// Scatters consecutive numbers: for hashing, and for samples that no period in the data can fool.
inline std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15u;
    return (bits ^ (bits >> 29)) * 0xD6E8FEB86659FD93u;
}

// The n-th pick of a fixed random sample, with replacement, from [0, size).
inline std::uint64_t pick(std::uint64_t n, std::uint64_t size) {
    return (scramble(n + 1) >> 32) * size >> 32;
}

}  // namespace vtrs
