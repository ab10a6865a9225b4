// Which of a scan's readings are used: the fresh ones or, if it has none, the freshest.
#pragma once

#include <cstddef>

namespace vtrs {

// The age that counts as 0. A reading is used if it is at most `fresh_seconds` older than this.
inline float age_origin(const float* ages, std::size_t count, float fresh_seconds) {
    float youngest = 0;
    for (std::size_t i = 0; i < count; ++i) {
        if (ages[i] <= fresh_seconds) return 0;
        if (i == 0 || ages[i] < youngest) youngest = ages[i];
    }
    return youngest;
}

}  // namespace vtrs
