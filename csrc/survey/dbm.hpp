// The limits of a reading and of its age.
#pragma once

namespace vtrs::survey {

constexpr double kWeakestDbm = -200;  // which is itself no reading
constexpr float kFreshSeconds = 10;   // an older reading is stale
constexpr double kOldestAge = 1e8;    // a larger number of seconds is a clock's time, and no age

inline bool is_dbm(double value) { return kWeakestDbm < value && value <= 0; }

}  // namespace vtrs::survey
