"""What upkeep reads of a model, whatever its method."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.spatial import cKDTree

from vtrs_fast._util.lazy import lazy
from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.fixes import Candidates
from vtrs_fast.locator.inputs import Encoded
from vtrs_fast.locator.tracks import timeline_of
from vtrs_fast.methods.graded.matcher import GradedMatcher
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.nearby import squares
from vtrs_fast.survey.places import Whereabouts, group_rows, storeys
from vtrs_fast.survey.readings import columns_of
from vtrs_fast.survey.survey import Survey

CANDIDATES = 8  # places for each scan of a log
ANYWHERE = 1e7  # a reach, in usual errors
ERRORS_A_PATCH = 2.0
_ERRORS_A_RADIUS = 2.0


class Site:
    """A model's APs in use, its places on a plane, and the way to locate scans among them."""

    def __init__(self, engine: Engine, threads: int | None, effort: int = 1) -> None:
        self.effort = effort  # a factor on the size of a sample
        self.engine, self.aps, self.threads = engine, engine.aps_in_use, thread_count(threads)
        self.model = model = engine.model
        self.n_places = len(model.radio_map.scans)
        self.xy = None if model.places.xy is None else self.on_plane(model.places.xy)
        self.coordinates = "planar" if model.plane is None else "lonlat"
        self.error = model.pace.usual_radius / _ERRORS_A_RADIUS

    @lazy
    def matcher(self) -> GradedMatcher:
        method, matcher = self.model.method, self.model.matcher
        if not isinstance(matcher, GradedMatcher):
            name = method if isinstance(method, str) else type(method).__name__
            raise InputError(
                f"{name} keeps too little of its survey to be updated: use refit, with the survey, "
                'or the default method, "graded"'
            )
        return matcher

    def columns(self, aps: Sequence[str]) -> Indices:
        """Where each stands among the APs in use, or -1."""
        return np.append(columns_of(self.model.kept), np.int32(-1))[self.model.aps.match(aps)]

    def in_step(self, scans: Survey) -> Survey:
        """The scans with the APs in use first, and then any others that they hear."""
        columns = self.columns(scans.aps)
        others = (columns < 0) & (scans.readings.times_heard() > 0)
        columns[others] = len(self.aps) + np.arange(np.count_nonzero(others))
        aps = [*self.aps, *compress(scans.aps, others)]
        return scans.with_readings(scans.readings.renumber(columns, len(aps)), aps)

    def guess(self, log: Survey, tracked: bool, without: Array | None = None) -> Candidates:
        """For scans that are `in_step`, and that may be taken not to hear some APs."""
        used = np.arange(len(log.aps)) < len(self.aps)
        known = log.readings.where((used if without is None else used & ~without)[log.readings.aps])
        fresh = log.readings.fresh()
        unknown = fresh.where(fresh.aps >= len(self.aps)).counts
        encoded = Encoded(replace(known, n_aps=len(self.aps)), unknown)
        if tracked:
            timeline = timeline_of(log, len(log), time_unit="s")
            return self.engine.tracked(encoded, timeline, True, self.threads)
        return self.engine.candidates(self.engine.as_matched(encoded), CANDIDATES, self.threads)

    def on_plane(self, xy: Floats) -> Floats:
        return xy if self.model.plane is None else self.model.plane.to_metres(xy)

    @lazy
    def storey(self) -> Indices:
        return storeys(self.model.places, self.n_places)

    @lazy
    def patch(self) -> Indices:
        """For each place, its room or its square of a grid: a part that is covered or not."""
        return self.squares(self.model.places, ERRORS_A_PATCH)

    def squares(self, places: Whereabouts, side: float) -> Indices:
        """Number the squares of a grid, whose side counts in errors. Rooms are their own."""
        count = len(next(iter(places.fields().values())))
        if places.xy is None:
            return np.arange(count, dtype=np.int32)
        return squares(self.on_plane(places.xy), storeys(places, count), side * self.error)[0]

    def numbered(self, rows: Whereabouts, *fields: str) -> tuple[Indices, Indices]:
        """One numbering of the places' and these rows' values for some fields."""
        count = len(next(iter(rows.fields().values())))
        keys = [
            _joined_names(own, np.ma.getdata(getattr(rows, field)))
            for field in fields
            if (own := getattr(self.model.places, field)) is not None
        ]
        numbers = group_rows(keys, self.n_places + count)[0]
        return numbers[: self.n_places], numbers[self.n_places :]

    def near(self, rows: Whereabouts, count: int, reach: float) -> tuple[Floats, Ints]:
        """Each row's nearest places on its storey, and how far they are, in errors, up to `reach`.

        In a survey of rooms that is its own room. Where there is none, the distance is infinite.
        """
        if self.xy is None or rows.xy is None:
            ours, theirs = self.numbered(rows, "building", "floor", "label")
            place = np.full(max(ours.max(), theirs.max()) + 1, -1)
            place[ours] = np.arange(self.n_places)
            found = place[theirs, None]
            return np.where(found < 0, np.inf, 0), found.clip(0)
        ours, theirs = self.numbered(rows, "building", "floor")
        return within(self.xy, ours, self.on_plane(rows.xy), theirs, self.error, count, reach)

    def above_or_below(self, scans: Survey) -> Bools:
        """The scans that may lie on another floor of a surveyed part, and not away from all."""
        if self.xy is None or scans.xy is None:
            return np.ones(len(scans), np.bool_)
        at, reach = self.on_plane(scans.xy), ERRORS_A_PATCH * self.error
        return np.asarray(cKDTree(self.xy).query(at, distance_upper_bound=reach)[0] <= reach)


def with_aps(scans: Survey, kept: Bools) -> Survey:
    readings = scans.readings.renumber(columns_of(kept), int(kept.sum()))
    return scans.with_readings(readings, compress(scans.aps, kept))


def _joined_names(ours: Array, theirs: Array) -> Array:
    if (ours.dtype.kind == "U") != (theirs.dtype.kind == "U"):
        ours, theirs = as_text(ours), as_text(theirs)
    return np.concatenate([ours, theirs])


def within(
    xy: Floats, storey: Array, at: Floats, on: Array, unit: float, count: int, reach: float
) -> tuple[Floats, Ints]:
    """The points of `xy` nearest to each of `at` on its storey, and their distances in units."""
    points, asked = (
        np.column_stack([(each - xy[0]) / unit, 2 * reach * number])
        for each, number in ((xy, storey), (at, on))
    )
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
    away, found = tree.query(asked, np.arange(1, count + 1), distance_upper_bound=reach)
    return away, np.where(np.isfinite(away), found, 0)
