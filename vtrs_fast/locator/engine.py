"""A model at work: from encoded scans to fixes, candidates and tracks."""

from itertools import compress
from typing import Any

import numpy as np

from vtrs_fast._util.lazy import Once, lazy
from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.locator._answers import Answers
from vtrs_fast.locator.answer_arrays import AnswerArrays
from vtrs_fast.locator.fixes import NO_KNOWN_AP, STATUSES, Candidates, Fixes
from vtrs_fast.locator.inputs import Encoded, OneScan, ScanInputs, fresh_scan
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.tracks import Timeline, Tracking
from vtrs_fast.methods.matching import Matched, match_with_candidates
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
        self.model = model
        self._runner = Once(model.matcher.runner)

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
        return Answers(self.model, self.run, self.inputs.encoder)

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
        answers, (matches, places, probabilities) = self._answer(scans, count, threads)
        return Candidates(self._fixes(answers, scans.unknown), places, probabilities), matches

    def _answer(
        self, scans: Encoded, count: int, threads: int | None
    ) -> tuple[AnswerArrays, Matched]:
        if threads is not None:
            thread_count(threads)  # a small batch would not check it
        matched = match_with_candidates(self.run, scans.readings, count, threads)
        matches, _, probabilities = matched
        if count:
            probabilities[scans.readings.counts == 0] = 0
        return AnswerArrays(*self.answers.many(matches, scans.readings, scans.unknown)), matched

    def followed(
        self,
        scans: Encoded,
        timeline: Timeline,
        tracks: Floats,
        smooth: bool,
        threads: int | None,
    ) -> Candidates:
        answers, (_, places, probabilities) = self._answer(
            self.as_matched(scans), CANDIDATES, threads
        )
        times = timeline.times.copy()
        single = self.tracking.single_fixes(scans.readings, times, answers)
        mixed = find_mixed_rows(single, timeline.devices)
        report_mixed_rows(mixed, len(times), timeline.names)
        times[mixed] = np.nan  # a scan with no time keeps its single fix

        # The filter revises the answers in a table, where a field that the survey lacks is 1.
        table = np.ones((len(times), ANSWER_COLUMNS))
        fields = answers.tracked_fields()
        for column, values in fields.items():
            table[:, column] = values
        ages = NO_AGES if scans.readings.ages is None else scans.readings.ages
        log = Log(times, *scans.readings.arrays, ages, places, probabilities, table)
        follow_all(self.tracking.filter, tracks, timeline.devices, log, smooth, threads)
        for column, values in fields.items():
            values[:] = table[:, column]
        return Candidates(self._fixes(answers, scans.unknown), places, probabilities)

    def _fixes(self, answers: AnswerArrays, unknown: Ints) -> Fixes:
        places, plane = self.model.places, self.model.plane
        xy = answers.xy
        if plane is not None and xy is not None:
            xy.T[:] = plane.to_degrees(*xy.T)
        unlocated = answers.status == STATUSES.index(NO_KNOWN_AP)

        def named(by_place: Array | None) -> Any:
            if by_place is None:
                return None
            names = by_place.take(answers.place)
            names[unlocated] = "" if by_place.dtype.kind == "U" else _NO_NUMBER
            return np.ma.MaskedArray(names, mask=unlocated.copy())

        return Fixes(
            xy=xy,
            floor=named(places.floor),
            building=named(places.building),
            label=named(places.label),
            radius=answers.radius,
            status=_STATUS_NAMES.take(answers.status),
            unknown_aps=unknown,
            floor_probability=answers.floor_probability,
            label_probability=answers.label_probability,
        )

    def tracked(
        self, scans: Encoded, timeline: Timeline, smooth: bool, threads: int | None
    ) -> Candidates:
        tracks = np.zeros((len(timeline.devices.starts) - 1, TRACK_SIZE))
        return self.followed(scans, timeline, tracks, smooth, threads)
