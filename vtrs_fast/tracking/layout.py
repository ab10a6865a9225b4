"""The filter's constants, and the arrays that it works on."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.survey.places import Whereabouts, group_rows, storeys
from vtrs_fast.tracking.pace import Pace

CANDIDATES = 12
RADII = 1e-2, 1e4  # the least and most that count, in usual radii
RIVALRY = 0.99  # other zones get at most this much of the evidence for a scan's own

# The columns of a table of answers, which has a row per scan. The filter revises it in place.
X, Y, RADIUS, PLACE, FLOOR_PROBABILITY, LABEL_PROBABILITY = range(6)
ANSWER_COLUMNS = 6

# A track is a row of numbers, all 0 before its first scan. It starts with these.
STARTED, TIME = 0, 1  # of the last scan that was not late
MOVED_AT, HEARD_AT, DIGEST = 2, 3, 4  # of the last new evidence: its time, newest reading and hash
STRAYS, BEHIND = 5, 6  # scans in a row that lay far off, and that were very late
SCATTER = 7  # the mean square of how far recent fixes lay from the track, in their radii
# The last scan's own room and the track's, and how well the track has come out when they differed.
SCAN_ROOM, TRACK_ROOM, CREDIT = 8, 9, 10
# Then comes a Kalman filter for each gait. Both axes share its covariance.
GAITS, FIRST_GAIT, GAIT_SIZE = 4, 11, 8
STANDING = 0
GAIT_AT = tuple(FIRST_GAIT + GAIT_SIZE * number for number in range(GAITS))
EAST, NORTH, EASTWARD, NORTHWARD, VARIANCE, COVARIANCE, SPEED_VARIANCE, WEIGHT = range(GAIT_SIZE)
# Then the likeliest zones, and a last entry that stands for each of the others. An entry is a
# place of the zone or -1, and the chances that the device is staying there and passing through.
ZONES, FIRST_ZONE, ZONE_SIZE = 6, FIRST_GAIT + GAITS * GAIT_SIZE, 3
STAYING, PASSING = 1, 2
OTHER_ZONE = FIRST_ZONE + ZONES * ZONE_SIZE
TRACK_SIZE = OTHER_ZONE + ZONE_SIZE

# What a scan is to its track.
IGNORED, REPEAT, NEWS = range(3)


class Constants(NamedTuple):
    """Times are in seconds, and lengths in usual radii."""

    # Standing, walking, hurrying and darting about. The last has no heading to overshoot by.
    speeds: tuple[float, ...] = (0.005, 1.0, 8.0, 10.0)  # over the site's
    priors: tuple[float, ...] = (0.04, 0.26, 0.13, 0.57)
    heading_lasts: tuple[float, ...] = (80.0, 40.0, 130.0, 0.9)
    gait_lasts: float = 1800.0
    wander: float = 0.05  # a second adds the variance of this many squared speeds to a position
    least_drifts: tuple[float, ...] = (0.0, 0.0, 0.0, 1.5)  # a scan adds this many, however soon
    tails: float = 10.0  # the degrees of freedom of Student's t, by which gaits are judged
    trust: float = 0.15  # the power of that likelihood: scans in a row share much of their error
    caution: float = 0.2  # a scan's noise grows by this for each squared deviation
    gate: float = 64.0  # a candidate this many variances from the prediction counts a quarter
    reach: float = 40.0  # and for the pull toward surveyed places, an eighth
    pull: float = 0.35
    smoothed_pull: float = 0.25
    own_label: float = 4.0  # the weight of a scan's own label, which more candidates chose
    coasting: float = 1.5  # a track runs on for this long without new evidence
    stray: float = 4.0  # a scan this many radii beyond the prediction's reach lies far off
    strays: float = 2.0  # so many in a row restart the position
    # Closer scans count as this far apart, or a burst that is timed by its arrival would hold the
    # track still. A device that does scan faster merely seems slow.
    least_step: float = 1.0
    forgetting: float = 120.0  # a longer gap restarts the track
    resets: float = 3.0  # so many scans in a row that are that late mean that a clock was set back
    same_moment: float = 0.01
    # The error that scatters fixes around their track is no part of the track's own.
    scatter_scans: float = 5.0
    most_scatter: float = 0.15
    by_scatter: float = 9.5  # a squared radius shrinks by this many times the scatter
    smoothed_scatter: float = 1.5  # times that of the past and the future
    least_radius: float = 0.47  # of a single fix's
    unshed: float = 0.3  # it shrinks this much less if the device stands, as one spot errs alike
    # How long a device stays in a zone, and how long it takes to pass through one.
    in_storey: tuple[float, float] = (100.0, 100.0)
    in_room: tuple[float, float] = (200.0, 1.5)
    habit_lasts: float = 300.0
    neighbors: float = 5.0  # zones that a device may go to next
    doubt: float = 0.02  # added to each zone's evidence, so that no one scan is proof
    stairs_doubt: float = 0.01  # the same, for a scan right above or below the track
    # A track overrules its scans' rooms only while it has credit. After they differed, it gains 1
    # if the next scan bears the track out, and loses this if it bears the last scan out.
    lost_credit: float = 0.7
    most_credit: float = 3.0


class Ground(NamedTuple):
    """What the filter knows of each place. A zone is a storey or, with no positions, a room."""

    xy: Floats  # in usual radii; empty if the survey has none
    zone: Indices
    storey: Indices
    building: Indices
    label: Indices  # empty if the survey has none
    pace: Pace


def ground_of(places: Whereabouts, count: int, pace: Pace) -> Ground:
    """For places whose positions, if any, are planar."""
    storey, building = storeys(places, count), group_rows((places.building,), count)[0]
    label = np.zeros(0, np.int32) if places.label is None else group_rows((places.label,), count)[0]
    if places.xy is None:
        room = group_rows((storey, label), count)[0]
        return Ground(np.zeros((0, 2)), room, storey, building, label, pace)
    xy = np.ascontiguousarray(places.xy / pace.usual_radius)
    return Ground(xy, storey, storey, building, label, pace)
