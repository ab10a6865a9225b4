// All that the filter remembers of one device, and the filter's two steps.
#pragma once

#include "tracking/position.hpp"
#include "tracking/timing.hpp"
#include "tracking/zones.hpp"

namespace vtrs::tracking {

struct Track {
    // Move the track to a scan's time, which is earlier than its own when it runs backward. After
    // too long a gap, the track ends.
    void predict(const Site& site, double time, ScanKind kind);

    // Correct a predicted track by a new scan, or start a track from it.
    void update(const Site& site, const Measurement& measurement);

    // Whether a measurement lies too far from the track to be believed at once.
    bool is_outlier(const Measurement& measurement) const;

    Id building(const Site& site) const { return site.places[zones.place()].building; }

    Timing timing;
    ZoneFilter zones;

    // These are used only in a survey with positions.
    PositionFilter position;
    int outliers = 0;    // in a row, up to the last scan
    double scatter = 0;  // the mean squared distance of recent fixes from the track, in their radii

    // Used only in a survey without positions.
    RoomCredit rooms;
};

}  // namespace vtrs::tracking
