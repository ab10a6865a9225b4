"""Hold training scans out, and measure the site on them: its usual error, and how sharp to be."""

from collections.abc import Callable, Iterable, Iterator
from itertools import tee
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, distinct_values
from vtrs_fast.methods.graded import learnt
from vtrs_fast.methods.graded.binding import Trace, ages_of, runner_of
from vtrs_fast.methods.graded.model import MEDIAN_STEPS, SIGNS, Constants, Knowledge, Weights
from vtrs_fast.methods.graded.tiles import Tiles, find_cells, pack
from vtrs_fast.methods.protocol import MATCH_COLUMNS, MISMATCH, MOST_EXCUSED, PLACE, Margins
from vtrs_fast.survey.grouping import grouping, holds_out_places
from vtrs_fast.survey.nearby import LOOKED_AT, nearest, probes
from vtrs_fast.survey.places import storeys
from vtrs_fast.survey.splits import sampled_folds
from vtrs_fast.survey.survey import Survey

_FOLDS = 6
_SAMPLE_READINGS, _SAMPLE_SCANS = 500_000, 4000  # a larger survey is tuned on about this much
_SCANS_A_PLACE = 6  # of those held out, at most
# Folds are tried until this many scans, and this many walks or places, were held out.
_ROUGH, _THOROUGH, _AGAIN = (160, 15), (1200, 60), (360, 60)
_CANDIDATES = 24

_SHARPNESS = 2 ** (np.arange(-4, 5) / 4)
_PULL, _PULL_OF_FEW = 0.02, 12.0  # toward 1; the second is divided by the groups held out
_RARELY = 0.93  # a mismatch is never poor if more held-out scans than the rest have a worse one
# That limit leaves room for APs to come and go. A few radios, heard everywhere, need less, and must
# have less for a scan from the street to show: this factor for each ten, with room for some noise.
_ROOM, _ROOM_RADIOS, _NOISY = 1.4, 10, 0.3
# A few spots do not show how far off a scan between or beside them can be, so the radius widens.
_FEW_SPOTS, _MOST_FOR_FEW = 13, 0.3
_MISALIGNED = 0.9  # floors stay apart if that leaves less than this share of the error


class Fold(NamedTuple):
    rows: Ints  # held out
    tiles: Tiles  # of the other rows


class Trials(NamedTuple):
    """Held-out scans that were matched."""

    rows: Ints
    matches: Floats
    signs: Array
    places: Indices
    shares: Array


def tune(survey: Survey, known: Knowledge, kept: Ints, threads: int) -> tuple[Knowledge, Trials]:
    """The knowledge with its site measured, and held-out matches. `kept` are its scans' rows."""
    between = holds_out_places(survey)  # whether held-out scans lie between the other positions
    spacing = _spacing(known)
    known = _with_error(known, spacing * (2 if between else 0.25))
    first, second = tee(_splits(survey))

    rough = _try(survey, known, _packed(survey, known, kept, first, _ROUGH, threads))
    if not len(rough.rows):
        return known, rough
    known = _with_usual_rule(known, rough)
    if between:
        known, errors = _parted_if_misaligned(survey, known, rough)
        # In steps, so that no rounding in the survey's units can change the tiles.
        steps = np.rint(16 * np.log2(max(_usual(errors) / spacing, 0.25)))
        known = _with_error(known, float(spacing * 2 ** (steps / 16)))

    folds = list(_packed(survey, known, kept, second, _THOROUGH, threads))
    trials = _try(survey, known, folds)
    if not len(trials.rows):
        return known, trials
    sharpness = _sharpness(survey, known, trials) if between else 1.0
    known = _with_usual_rule(known._replace(site=known.site._replace(sharpness=sharpness)), trials)
    return known, _try(survey, known, folds)


def retune(
    survey: Survey, known: Knowledge, kept: Ints, threads: int, before: Knowledge
) -> tuple[Knowledge, Trials]:
    """The same in one pass, for knowledge that has the tuning of its site from `before`."""
    known = _with_error(known, before.site.error * np.sqrt(_spacing(known) / _spacing(before)))
    trials = _try(survey, known, _packed(survey, known, kept, _splits(survey), _AGAIN, threads))
    if len(trials.rows) and holds_out_places(survey):
        known = _parted_if_misaligned(survey, known, trials)[0]
    return known, trials


def _splits(survey: Survey) -> Iterator[tuple[Ints, Ints]]:
    most = max(_SAMPLE_SCANS, _SAMPLE_READINGS * len(survey) // len(survey.readings.aps))
    return sampled_folds(survey, most, 1 / _FOLDS)


def margins_of(survey: Survey, known: Knowledge, trials: Trials) -> Margins:
    """How much room to leave for later visits, which held-out scans only resemble."""
    radius = np.dot(radius_context(survey, known), list(learnt.RADIUS.values()))
    if holds_out_places(survey):
        radius += np.log1p(min((_FEW_SPOTS / len(known.spots.place)) ** 2, _MOST_FOR_FEW))
    return Margins(float(np.exp(radius)), *_poor_match(known, trials.matches[:, MISMATCH]))


def _poor_match(known: Knowledge, held_out: Floats) -> tuple[float, float]:
    """The limit on the mismatch, and its growth with a scan's share of unknown APs."""
    loose, excuse = np.exp(learnt.POOR["base"]), learnt.POOR["unknown"]
    if not len(held_out):
        return float(loose), excuse
    usual, high = np.quantile(held_out, [0.5, _RARELY])
    loose = max(loose * usual ** learnt.POOR["usual"], high)
    limit = min(loose, max(high * _ROOM ** max(1, known.n_radios / _ROOM_RADIOS), _NOISY))
    # Where APs may have been replaced, the loose limit holds again.
    excuse += (loose / limit - 1) * (excuse + 1 / MOST_EXCUSED)
    return float(limit), float(excuse)


def radius_context(survey: Survey, known: Knowledge) -> tuple[float, float, float]:
    """Holding out a place leaves a hole, and so overstates the error. A walk leaves none."""
    return 1.0, depth(known), float(grouping(survey).kind in ("walk", "stretch"))


def depth(known: Knowledge) -> float:
    """How often the scans of a cell repeat each other: -0.6 for one scan, and 1 for about 25."""
    some = np.flatnonzero(known.scans.spot < LOOKED_AT)
    return float(np.log(np.minimum(find_cells(known, some).scans, 128)).mean() / 2 - 0.6)


def _with_usual_rule(known: Knowledge, trials: Trials) -> Knowledge:
    usual = round(float(np.median(trials.signs[:, SIGNS.index("rule")])), 2)
    return known._replace(site=known.site._replace(usual_rule=usual))


def _with_error(known: Knowledge, error: float) -> Knowledge:
    """The error sizes the cells, whose depth sets the weights."""
    known = known._replace(site=known.site._replace(error=error))
    return known._replace(weights=Weights.learnt(depth(known), rooms=not known.spots.xy.any()))


def _spacing(known: Knowledge) -> float:
    """The usual distance to a spot's four nearest on its storey; 1 if there are none."""
    spots = known.spots
    placed = np.flatnonzero(spots.log_prior == 0)[:LOOKED_AT]
    if not spots.xy[placed].any():
        return 1.0
    points = np.unique(np.column_stack([spots.xy[placed], spots.storey[placed]]), axis=0)
    apart = nearest(points[:, :2], points[:, 2], probes(np.arange(len(points))), np.arange(1, 5))[0]
    apart = apart[np.isfinite(apart)]
    return max(float(np.median(apart)), 1e-30) if len(apart) else 1.0


def _packed(
    survey: Survey,
    known: Knowledge,
    kept: Ints,
    splits: Iterable[tuple[Ints, Ints]],
    enough: tuple[int, int],
    threads: int,
) -> Iterator[Fold]:
    rng, place = np.random.default_rng(0), survey.places.of_scan
    scans, groups = enough
    for train, test in splits:
        in_train = np.zeros(len(survey), np.bool_)
        in_train[train] = True
        if len(rows := np.flatnonzero(in_train[kept])):
            # In this sample, a place with many scans counts no more than the others.
            sizes = np.bincount(place[test])
            turns = rng.random(len(test)) * sizes[place[test]]
            most = min(
                enough[0] + 1,
                max(_SCANS_A_PLACE * np.count_nonzero(sizes), enough[0] // _FOLDS + 1),
            )
            test = np.sort(test[np.argsort(turns)[:most]])
            yield Fold(test, pack(known, rows, find_cells(known, rows), threads))
            scans, groups = scans - len(test), groups - _count_groups(survey, test)
            if scans <= 0 and groups <= 0:
                return


def _count_groups(survey: Survey, rows: Ints) -> int:
    return len(distinct_values(grouping(survey).of_scan[rows]))


def _try(survey: Survey, known: Knowledge, folds: Iterable[Fold]) -> Trials:
    parts = [_blank(np.zeros(0, np.int64))]
    for rows, tiles in folds:
        found, readings = _blank(rows), survey.readings.take(rows)
        run = runner_of(known, tiles, Trace.blank()._replace(signs=found.signs))
        run(*readings.arrays, ages_of(readings), found.matches, *found[-2:], release_gil=True)
        matched = np.isfinite(found.matches[:, MISMATCH])
        parts.append(Trials._make(each[matched] for each in found))
    return Trials._make(map(np.concatenate, zip(*parts, strict=True)))


def _blank(rows: Ints) -> Trials:
    return Trials(
        rows,
        np.zeros((len(rows), MATCH_COLUMNS)),
        Trace.blank(len(rows)).signs,
        np.zeros((len(rows), _CANDIDATES), np.int32),
        np.zeros((len(rows), _CANDIDATES), np.float32),
    )


def _usual(errors: Floats) -> float:
    """A mean that a few scans in the wrong building do not sway."""
    median, high = np.quantile(errors, [0.5, 0.95])
    return float(np.minimum(errors, min(high, 10 * median or high)).mean())


def _misses(survey: Survey, known: Knowledge, trials: Trials) -> Callable[[Array], Array]:
    """From other shares for the trials' candidates, a column a scan, to errors in usual errors."""
    xy = survey.places.xy
    assert xy is not None
    offsets = (xy[trials.places] - xy[survey.places.of_scan[trials.rows], None]) / known.site.error
    east, north = offsets.clip(-1e6, 1e6).T.astype(np.float32, order="C")
    softness = softness_of(known.constants, trials.signs[:, SIGNS.index("closeness")])
    return lambda shares: np.hypot(*geometric_median(east, north, shares + 1e-30, softness))


def _parted_if_misaligned(
    survey: Survey, known: Knowledge, trials: Trials
) -> tuple[Knowledge, Floats]:
    """Each floor stands alone if the others spoil its positions: it may have its own axes.

    Also returns the errors on the right floor that this leaves, or all if none is right.
    """
    places, misses = survey.places, _misses(survey, known, trials)
    storey = storeys(places, len(places))
    answer = storey[trials.matches[:, PLACE].astype(np.intp)]
    right = answer == storey[places.of_scan[trials.rows]]
    shares = np.ascontiguousarray(trials.shares.T)
    together, apart = (
        known.site.error * misses(each)[right if right.any() else ~right].astype(np.float64)
        for each in (shares, shares * (storey[trials.places.T] == answer))
    )
    if not apart.sum() < _MISALIGNED * together.sum():
        return known, together
    return known._replace(spots=known.spots._replace(building=known.spots.storey)), apart


def _sharpness(survey: Survey, known: Knowledge, trials: Trials) -> float:
    """The one that errs least, drawn toward 1."""
    misses, shares = _misses(survey, known, trials), np.ascontiguousarray(trials.shares.T)
    closeness = trials.signs[:, SIGNS.index("closeness")]
    powers = (sharpness_of(each, closeness) for each in _SHARPNESS.tolist())
    means = np.array([np.minimum(misses(shares**each), 10).mean() for each in powers])
    # A walk says more than one place does, and less than all of its places.
    places = len(distinct_values(survey.places.of_scan[trials.rows]))
    pull = _PULL + _PULL_OF_FEW / np.sqrt(places * _count_groups(survey, trials.rows))
    return float(_SHARPNESS[np.argmin(np.log(means + 1e-9) + pull * np.log(_SHARPNESS) ** 2)])


def sharpness_of(tuned: Any, closeness: Any) -> Any:
    """A scan's sharpness. It was tuned between the survey's places, where close scans are not."""
    return tuned + (1 - tuned) * np.maximum(closeness, 0)


def softness_of(constants: Constants, closeness: Any) -> Any:
    """The median of a close scan stays with its best cell."""
    return constants.median_softness * (1 - constants.close_hardening * np.maximum(closeness, 0))


def geometric_median(
    east: Array, north: Array, shares: Array, softness: Any
) -> tuple[Array, Array]:
    """For each column of points, by Weiszfeld's iteration from their mean."""
    pull = shares
    for _ in range(MEDIAN_STEPS + 1):
        x, y = ((pull * axis).sum(0) / pull.sum(0) for axis in (east, north))
        pull = shares / np.sqrt((east - x) ** 2 + (north - y) ** 2 + softness**2)
    return x, y
