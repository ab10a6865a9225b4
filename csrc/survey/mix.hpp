// A hash of 64 bits. Model files store scans' hashes, which use it, so it must never change.
#pragma once

#include <cstdint>

namespace vtrs::survey {

inline std::uint64_t mix(std::uint64_t bits) {
    constexpr std::uint64_t kMultiplier = 0xD6E8FEB86659FD93;
    bits = (bits ^ (bits >> 32)) * kMultiplier;
    bits = (bits ^ (bits >> 32)) * kMultiplier;
    return bits ^ (bits >> 32);
}

}  // namespace vtrs::survey
