// The fix that a track gives for a scan.
#pragma once

#include "tracking/track.hpp"

namespace vtrs::tracking {

// `track` is at the scan's time. It is `smoothed` if it has seen later scans too.
// `unobserved_seconds` is the time to the nearest new evidence, which is 0 unless the scan repeats.
Fix estimate(const Site& site, const Track& track, const Measurement& measurement,
             double unobserved_seconds, bool smoothed);

}  // namespace vtrs::tracking
