"""From a method's shares to the probabilities of a floor and a label, learnt on held-out scans."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, StoredArrays
from vtrs_fast.methods.protocol import FLOOR_SHARE, LABEL_SHARE, MISMATCH, PLACE, HeldOut
from vtrs_fast.survey.grouping import holds_out_places, whole_groups
from vtrs_fast.survey.places import group_rows, storeys
from vtrs_fast.survey.survey import Survey

_STIFFNESS = np.array([0.5, 4.0, 4.0])  # of the prior on the bias and the two slopes
# In ranges from the median held-out mismatch to the 90th percentile: how far past the median
# those scans speak for a fix, and how much further its probability falls to a half.
_WORST_RANGES, _FADING_RANGES = 3.0, 4.0
_LEAST_RANGE = 0.02
_NEWTON_STEPS = 25


class Confidence(NamedTuple):
    """The log odds of being right are `bias + by_share * logit(share) + by_mismatch * mismatch`.

    The defaults, which are the prior, take the method's share at its word.
    """

    bias: float = 0.0
    by_share: float = 1.0
    by_mismatch: float = 0.0
    least_share: float = 0.02  # a share counts as at least this far from 0 and from 1
    worst_mismatch: float = 1.0  # and a mismatch as at most this
    fading: float = 1.0  # at this much more, the highest probability has fallen to a half
    least_doubt: float = 0.001  # a probability stays this far from 0 and 1; with 0, it is always 1

    @classmethod
    def restore(cls, stored: StoredArrays) -> "Confidence":
        return cls(
            stored.number("bias", np.float64, -1e9, 1e9),
            stored.number("by_share", np.float64, 0, 1e9),
            stored.number("by_mismatch", np.float64, -1e9, 0),
            stored.number("least_share", np.float64, 1e-9, 0.5),
            stored.number("worst_mismatch", np.float64, 0, 1e30),
            stored.number("fading", np.float64, 1e-9, 1e30),
            stored.number("least_doubt", np.float64, 0, 0.5),
        )


CERTAIN = Confidence(least_doubt=0.0)


def prior(names: Array) -> Confidence:
    """For a field whose values, place by place, have these numbers."""
    return Confidence() if names.any() else CERTAIN


def confidences(
    survey: Survey, held_out: HeldOut, later_scans: Callable[[], HeldOut]
) -> tuple[Confidence, Confidence]:
    """Of the floor, with its building, and of the label.

    Where each place has its own label, holding places out shows nothing. `later_scans` then holds
    out each place's later scans instead.
    """
    places = survey.places

    def of_field(names: Array, column: int) -> Confidence:
        if not names.any():
            return CERTAIN
        fair = _answerable(survey, names)[held_out.rows]
        trials = HeldOut(held_out.rows[fair], held_out.matches[fair])
        return _from_held_out(
            survey, later_scans() if 2 * fair.sum() < len(fair) else trials, names, column
        )

    labels, _ = group_rows((places.label,), len(places))
    return of_field(storeys(places, len(places)), FLOOR_SHARE), of_field(labels, LABEL_SHARE)


def _answerable(survey: Survey, names: Array) -> Bools:
    """The scans whose name stays in the survey when they are held out."""
    if not holds_out_places(survey):
        return np.ones(len(survey), np.bool_)
    name = names[survey.places.of_scan]
    _, first = group_rows((name, whole_groups(survey).of_scan), len(survey))
    return np.bincount(name[first])[name] > 1


def _from_held_out(survey: Survey, held_out: HeldOut, names: Array, column: int) -> Confidence:
    rows, matches = held_out
    right = names[matches[:, PLACE].astype(np.intp)] == names[survey.places.of_scan[rows]]
    group = whole_groups(survey).of_scan[rows]
    # The scans of one stop or walk err together.
    weights = np.bincount(group)[group] ** -0.5
    return learn(right, matches[:, column], matches[:, MISMATCH], weights)


def learn(right: Bools, share: Floats, mismatch: Floats, weights: Array) -> Confidence:
    """Logistic regression, drawn toward the prior. A worse match never makes a fix surer."""
    start, measured = Confidence(), mismatch[np.isfinite(mismatch)]
    if not len(measured):
        return start
    usual, high = np.quantile(measured, [0.5, 0.9]).tolist()
    width = max(high - usual, _LEAST_RANGE)
    worst = usual + _WORST_RANGES * width
    share = share.clip(start.least_share, 1 - start.least_share)
    excess = (np.fmin(mismatch, worst) - usual) / width
    terms = np.column_stack([np.ones(len(share)), np.log(share / (1 - share)), excess])
    centre, free = np.array(start[:3]), np.ones(3)
    while True:
        slopes = _regress(terms * free, right, weights, centre)
        backward = slopes * [0, 1, -1] < 0
        if not backward.any():
            break
        free[backward] = centre[backward] = 0
    bias, by_share, by_excess = slopes.tolist()
    by_mismatch = by_excess / width
    bias, fading = bias - by_mismatch * usual, _FADING_RANGES * width
    return Confidence(bias, by_share, by_mismatch, worst_mismatch=worst, fading=fading)


def _regress(terms: Floats, right: Bools, weights: Floats, centre: Floats) -> Floats:
    def loss(slopes: Floats) -> float:
        misses = np.logaddexp(0, np.where(right, -1, 1) * (terms @ slopes))
        return float(weights @ misses + _STIFFNESS @ (slopes - centre) ** 2 / 2)

    slopes = centre.copy()
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(terms @ slopes / 2)) / 2
        gradient = (weights * (chance - right)) @ terms + _STIFFNESS * (slopes - centre)
        curvature = terms.T * (weights * chance * (1 - chance)) @ terms + np.diag(_STIFFNESS)
        step, before = np.linalg.solve(curvature, gradient), loss(slopes)
        while np.abs(step).max() > 1e-6 and loss(slopes - step) > before:
            step /= 2
        if np.abs(step).max() <= 1e-6:
            break
        slopes -= step
    return slopes
