"""Following one device through a log, live or smoothed."""

from vtrs_fast.arrays import Floats
from vtrs_fast.tracking.following import Log
from vtrs_fast.tracking.geometry import SiteGeometry
from vtrs_fast.tracking.parameters import MotionParameters
from vtrs_fast.tracking.reference.estimate import estimate
from vtrs_fast.tracking.reference.measurement import Measurement
from vtrs_fast.tracking.reference.timing import admit
from vtrs_fast.tracking.reference.track import Track

SMOOTHED_SCATTER = 1.5


def follow(site: SiteGeometry, motion: MotionParameters, log: Log, smooth: bool) -> Floats:
    """The revised answers of one device's scans, taken in the order given."""
    scans = [Measurement(site, motion, log, row) for row in range(len(log.times))]
    admitted = list(admit(scans))
    answers = log.answers.copy()

    def updated(prediction: Track | None, scan: Measurement) -> Track:
        if prediction is None:
            return Track(site, motion, scan)
        prediction.update(scan)
        return prediction

    filtered = {}
    unobserved = {}  # each scan's seconds from the nearest new evidence
    earlier = None  # the track at its last new evidence
    for row, is_new, follows_reset in admitted:
        track = None
        if earlier is not None and not follows_reset:
            track = earlier.predicted(scans[row].time, is_new)
        if is_new:
            track = updated(track, scans[row])
            earlier = track
        # A repeated scan comes soon after the one that it repeats.
        assert track is not None
        assert earlier is not None
        unobserved[row] = scans[row].time - earlier.time
        filtered[row] = track
        answers[row] = estimate(track, scans[row], unobserved[row], smoothed=False)
    if not smooth:
        return answers

    later = None  # like `earlier`, for a filter that runs backward in time
    for row, is_new, _ in reversed(admitted):
        track = None if later is None else later.predicted(scans[row].time, is_new)
        if later is not None and track is not None:
            unobserved[row] = min(unobserved[row], abs(later.time - scans[row].time))
            fused = _fused(filtered[row], track, scans[row])
            answers[row] = estimate(fused, scans[row], unobserved[row], smoothed=True)
        if is_new:
            later = updated(track, scans[row])
    return answers


def _fused(past: Track, future: Track, scan: Measurement) -> Track:
    """Combine the forward and backward tracks. If they disagree, the scan chooses one."""
    track = past.copy()
    if not past.has_positions:
        track.zones.fuse(future.zones)
        track.rooms.credit = 1 if past.rooms.credit + future.rooms.credit >= 0 else 0
        return track
    if past.building != future.building:
        if scan.building == future.building:
            track.zones = future.zones
            track.position = future.position.reversed()
            track.outliers = 0
        return track
    track.zones.fuse(future.zones)
    track.scatter = SMOOTHED_SCATTER * (past.scatter + future.scatter) / 2
    fits_past = past.outliers == 0
    fits_future = not future.is_outlier(scan)
    if fits_past == fits_future:
        track.position.fuse(future.position.reversed())
    elif fits_future:
        track.position = future.position.reversed()
        track.outliers = 0
    return track
