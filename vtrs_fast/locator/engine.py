"""A model at work: from encoded scans to fixes, candidates and tracks."""

from itertools import compress
from typing import Any

import numpy as np

from vtrs_fast._util.lazy import Once, lazy
from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.locator._answers import Answers
from vtrs_fast.locator.fixes import NO_KNOWN_AP, STATUSES, Candidates, Fixes
from vtrs_fast.locator.inputs import Encoded, OneScan, ScanInputs, fresh_scan
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.tracks import Timeline, Tracking
from vtrs_fast.methods.matching import match_with_candidates
from vtrs_fast.methods.protocol import NO_AGES, Runner
from vtrs_fast.tracking.checks import find_mixed_rows, report_mixed_rows
from vtrs_fast.tracking.following import (
    ANSWER_COLUMNS,
    CANDIDATES,
    TRACK_SIZE,
    Log,
    follow_all,
)

_NO_NUMBER = -(2**31)  # what lies under a mask, so that it cannot pass for a floor
_STATUS_NAMES = np.array(STATUSES)


class Engine:
    """Each part is made when it is first used."""

    def __init__(self, model: Model) -> None:
        self.model, self._runner = model, Once(model.matcher.runner)

    @lazy
    def aps_in_use(self) -> tuple[str, ...]:
        return tuple(compress(self.model.aps.names, self.model.kept))

    @lazy
    def run(self) -> Runner:
        return self._runner()

    @lazy
    def inputs(self) -> ScanInputs:
        return ScanInputs(self.model)

    @lazy
    def answers(self) -> Answers:
        return Answers(self.model, self.run)

    @lazy
    def tracking(self) -> Tracking:
        return Tracking(self.model)

    def one(self, scan: Any, ages: Any) -> OneScan:
        encoded = self.inputs.one(scan, ages)
        return encoded if self.model.matcher.weighs_ages else fresh_scan(encoded)

    def many(self, scans: Any, strict: bool = True, ages: Any = None) -> Encoded:
        return self.as_matched(self.inputs.many(scans, strict, ages))

    def as_matched(self, scans: Encoded) -> Encoded:
        return scans if self.model.matcher.weighs_ages else scans.fresh()

    def candidates(self, scans: Encoded, count: int, threads: int | None) -> Candidates:
        return self.matched(scans, count, threads)[0]

    def matched(self, scans: Encoded, count: int, threads: int | None) -> tuple[Candidates, Floats]:
        """The candidates, and the method's own table of matches."""
        answered, ranked, shares, matches = self._answered(scans, count, threads)
        return Candidates(self._fixes(scans.unknown, *answered), ranked, shares), matches

    def _answered(self, scans: Encoded, count: int, threads: int | None) -> tuple[Any, ...]:
        if threads is not None:
            thread_count(threads)
        matches, ranked, shares = match_with_candidates(self.run, scans.readings, count, threads)
        if count:
            shares[scans.readings.counts == 0] = 0
        return self.answers.many(matches, scans.readings, scans.unknown), ranked, shares, matches

    def followed(
        self,
        scans: Encoded,
        timeline: Timeline,
        tracks: Floats,
        smooth: bool,
        threads: int | None,
    ) -> Candidates:
        matched = self.as_matched(scans)
        answered, ranked, shares, _ = self._answered(matched, CANDIDATES, threads)
        times = timeline.times.copy()
        single = self.tracking.single_fixes(scans.readings, times, *answered)
        mixed = find_mixed_rows(single, timeline.devices)
        report_mixed_rows(mixed, len(times), timeline.names)
        times[mixed] = np.nan  # a scan with no time keeps its single fix
        xy, radius, rows, _, of_floor, of_label = answered
        x, y = (None, None) if xy is None else xy.T
        columns = x, y, radius, rows, of_floor, of_label
        answers = np.ones((len(times), ANSWER_COLUMNS))
        pairs = zip(columns, answers.T, strict=True)
        present = [(own, revised) for own, revised in pairs if own is not None]
        for own, revised in present:
            revised[:] = own
        ages = NO_AGES if scans.readings.ages is None else scans.readings.ages
        log = Log(times, *scans.readings.arrays, ages, ranked, shares, answers)
        follow_all(self.tracking.filter, tracks, timeline.devices, log, smooth, threads)
        for own, revised in present:
            own[:] = revised
        return Candidates(self._fixes(scans.unknown, *answered), ranked, shares)

    def _fixes(self, unknown: Ints, *answered: Any) -> Fixes:
        xy, radius, rows, status, of_floor, of_label = answered
        places, plane = self.model.places, self.model.plane
        if plane is not None and xy is not None:
            xy.T[:] = plane.to_degrees(*xy.T)
        unlocated = status == STATUSES.index(NO_KNOWN_AP)

        def named(values: Array | None) -> Any:
            if values is None:
                return None
            answers = values.take(rows)
            answers[unlocated] = "" if values.dtype.kind == "U" else _NO_NUMBER
            return np.ma.MaskedArray(answers, mask=unlocated.copy())

        floor, building, label = map(named, (places.floor, places.building, places.label))
        status = _STATUS_NAMES.take(status)
        return Fixes(xy, floor, building, label, radius, status, unknown, of_floor, of_label)

    def tracked(
        self, scans: Encoded, timeline: Timeline, smooth: bool, threads: int | None
    ) -> Candidates:
        tracks = np.zeros((len(timeline.devices.starts) - 1, TRACK_SIZE))
        return self.followed(scans, timeline, tracks, smooth, threads)
