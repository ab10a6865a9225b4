// Following a device: live, one scan at a time, or smoothed over a whole log.
#pragma once

#include <vector>

#include "tracking/track.hpp"

namespace vtrs::tracking {

// Carry a track on by one scan, and return the tracked fix. A scan that is ignored keeps its own.
Fix filter(const Site& site, Track& track, const Scan& scan);

// A two-filter smoother. Give it a device's scans with `forward`, and then the same scans, from
// the last to the first, with `backward`. It is then ready for another device.
class Smoother {
  public:
    // What it keeps of each scan between the two passes.
    struct Step {
        ScanKind kind;
        Track track;
        double unobserved_seconds;
    };

    Smoother(const Site& site, size_t most_scans) : site_(site) { steps_.reserve(most_scans); }

    void forward(Track& track, const Scan& scan);
    Fix backward(const Scan& scan);

  private:
    const Site& site_;
    std::vector<Step> steps_;
    Track later_;  // the filter that runs backward
};

}  // namespace vtrs::tracking
