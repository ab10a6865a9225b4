// A track as a row of numbers, in which form it is kept between calls and sent to clients.
//
// A new track is all zeros. Users hold saved states: if the layout changes, so must `kStateSize`,
// which is part of the model's mark on them. An older state then starts a new track.
#pragma once

#include "tracking/track.hpp"

namespace vtrs::tracking {

constexpr size_t kStateSize = 64;

void write_state(const Track& track, double* state);

// Throws std::invalid_argument unless its counts and places are whole numbers in range. The filter
// then stays within its arrays.
Track read_state(const Site& site, const double* state);

// Whether the filter could have written this state. A forged one could give infinite fixes.
bool is_valid_state(const Site& site, const double* state);

}  // namespace vtrs::tracking
