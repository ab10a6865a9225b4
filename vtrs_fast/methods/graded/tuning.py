"""Hold training scans out, and tune the clues' weights on them."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints, frozen
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded.building import Builder
from vtrs_fast.methods.graded.matcher import Candidates, GradedMatcher
from vtrs_fast.methods.graded.model import Plan
from vtrs_fast.methods.protocol import MISMATCH, PLACE, HeldOut, X, Y
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.grouping import holds_out_places
from vtrs_fast.survey.splits import folds
from vtrs_fast.survey.survey import Survey

_FOLDS = 8
_HELD_OUT, _REVISITS = 3000, 1000  # the most scans of each kind to try
_REVISIT_SHARE = 0.25  # of each place's scans, the latest
_REVISIT_WEIGHT = 2 / 3
_SAMPLE_READINGS, _SAMPLE_SCANS, _STRETCHES = 500_000, 4000, 4

_STEP, _MOST_STEPS = 2**0.25, 6  # the grid of each setting, around its default
_PULL, _PULL_OF_FEW = 0.02, 20.0  # toward the defaults; the second is divided by the trials
_MISALIGNED = 0.97  # floors stay apart if that leaves less than this share of the error


class Tuning(NamedTuple):
    """Factors on the weights: on all of them, and then on the best rule's alone."""

    sharpness: float
    rule_emphasis: float

    def weights(self, located: bool) -> Array:
        weights = m.DEFAULT_WEIGHTS * np.float32(self.sharpness)
        weights[[m.RULE, m.RULE_BY_APS]] *= self.rule_emphasis
        weights[m.PRIOR] = 1
        weights[m.NOVEL] *= located  # it moves a position between places, and rooms have none
        return frozen(weights)


_DEFAULT, _DEFAULT_FOR_ROOMS = Tuning(1.0, 1.0), Tuning(0.5, 2.5)


class _Trials(NamedTuple):
    """Training scans, each with the candidates that it gets from a map built without it."""

    rows: Ints
    candidates: Candidates


def tune(survey: Survey, builder: Builder) -> tuple[Tuning, Plan, HeldOut]:
    """The best settings and plan, and the held-out scans' matches under them.

    A phone may stand between the surveyed places or at one of them, so both are tried.
    """
    plan, located = builder.plan, builder.located
    rows = _sample(survey, builder)
    sample = survey if len(rows) == len(survey) else survey[rows]
    unseen = _try(survey, builder, rows, folds(sample, 1 / _FOLDS), _HELD_OUT // _FOLDS)
    later = islice(folds(sample, _REVISIT_SHARE, by="later"), holds_out_places(sample))
    revisits = _try(survey, builder, rows, later, _REVISITS)
    # A few places that happen to have two scans must not speak for the rest.
    revisit_weight = _REVISIT_WEIGHT * min(1, len(revisits.rows) / len(sample.places))
    if located:
        plan = _part_misaligned_floors(plan, unseen.candidates, survey.places.of_scan[unseen.rows])
    default = _DEFAULT if located else _DEFAULT_FOR_ROOMS

    def tuning(steps: tuple[int, int]) -> Tuning:
        return Tuning(*(value * _STEP**step for value, step in zip(default, steps, strict=True)))

    def mean_error(trials: _Trials, steps: tuple[int, int]) -> float:
        matches = trials.candidates.decide(plan, tuning(steps).weights(located))[0]
        if located:
            errors = _errors(plan, matches, survey.places.of_scan[trials.rows])
        else:
            errors = matches[:, PLACE] != survey.places.of_scan[trials.rows]
        return float(errors.sum()) / max(len(matches), 1)

    steps = (0, 0)
    if scale := mean_error(unseen, steps):
        places = survey.places.of_scan[unseen.rows]
        independent = len(np.unique(places)) if located else len(places)
        pull = (_PULL + _PULL_OF_FEW / independent) * np.log(_STEP) ** 2

        @cache
        def cost(steps: tuple[int, int]) -> float:
            error = mean_error(unseen, steps) + revisit_weight * mean_error(revisits, steps)
            return float(error / scale + pull * (steps[0] ** 2 + steps[1] ** 2))

        while (best := min(_around(steps), key=cost)) != steps:
            steps = best
    matches = unseen.candidates.decide(plan, tuning(steps).weights(located))[0]
    return tuning(steps), plan, HeldOut(unseen.rows, matches)


def _errors(plan: Plan, matches: Floats, places: Array) -> Floats:
    return distances(matches[:, [X, Y]], plan.xy[places], "planar")


def _part_misaligned_floors(plan: Plan, candidates: Candidates, places: Array) -> Plan:
    """Make each floor a building, if the others spoil its positions: each may have its own axes."""
    parted = plan._replace(buildings=plan.storeys)
    together, apart = (candidates.decide(each, m.DEFAULT_WEIGHTS)[0] for each in (plan, parted))
    right = plan.storeys[together[:, PLACE].astype(np.intp)] == plan.storeys[places]
    before, after = (_errors(plan, each, places)[right].sum() for each in (together, apart))
    return parted if after < _MISALIGNED * before else plan


def _around(steps: tuple[int, int]) -> list[tuple[int, int]]:
    """A point of the grid, and then its neighbours."""
    moves = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (-1, 1), (1, -1))
    points = ((steps[0] + across, steps[1] + up) for across, up in moves)
    return [point for point in points if max(map(abs, point)) <= _MOST_STEPS]


def _sample(survey: Survey, builder: Builder) -> Ints:
    """All the rows or, of a large survey, a few whole neighbourhoods, which keep its density."""
    size = max(_SAMPLE_SCANS, _SAMPLE_READINGS * len(survey) // len(survey.readings.aps))
    if size >= len(survey):
        return np.arange(len(survey))
    parts = np.array_split(np.argsort(builder.turn_of_scan, kind="stable"), _STRETCHES)
    return np.sort(np.concatenate([part[: size // _STRETCHES] for part in parts]))


def _try(
    survey: Survey, builder: Builder, rows: Ints, splits: Iterable[tuple[Ints, Ints]], most: int
) -> _Trials:
    """For each split of `rows`, build a map of one side and match up to `most` of the other."""
    rng = np.random.default_rng(0)
    tried, parts = [np.zeros(0, np.int64)], [Candidates.blank(0)]
    for train, test in splits:
        matcher = GradedMatcher(builder.tiles(rows[train]), builder.plan, m.DEFAULT_WEIGHTS)
        held = _even_sample(rows[test], survey.places.of_scan[rows[test]], most, rng)
        offsets, aps, rss = survey.readings.take(held).arrays
        found, matches = matcher.candidates(offsets, aps, rss)
        matched = np.isfinite(matches[:, MISMATCH])
        tried.append(held[matched])
        parts.append(Candidates(found.clues[matched], found.places[matched]))
    clues, places = map(np.concatenate, zip(*parts, strict=True))
    return _Trials(np.concatenate(tried), Candidates(clues, places))


def _even_sample(rows: Ints, places: Array, size: int, rng: np.random.Generator) -> Ints:
    """A random sample in which a place with many scans counts no more than the others."""
    turns = rng.random(len(rows)) * np.bincount(places)[places]
    return np.sort(rows[np.argsort(turns)[:size]])
