// The fix that a track gives for a scan.
#pragma once

#include "tracking/track.hpp"

namespace vtrs::tracking {

// `track` is at the scan's time. It is `smoothed` if it has seen later scans too.
Fix estimate(const Site& site, const Track& track, const Measurement& measurement, bool smoothed);

}  // namespace vtrs::tracking
