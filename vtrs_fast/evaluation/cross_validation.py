"""Locating every scan of a survey with a model that was fitted without its walk or stop."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.evaluation.method_specs import settings_for_rows
from vtrs_fast.evaluation.outcomes import Outcomes, pool_outcomes
from vtrs_fast.evaluation.report import Report, build_report
from vtrs_fast.evaluation.scoring import locator_outcomes
from vtrs_fast.evaluation.weak_areas import distances_to_nearest
from vtrs_fast.locator.fitting import fit
from vtrs_fast.methods.arguments import MethodLike
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.places import number_floors
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.grouping import Grouping, grouping, holds_out_places, whole_groups
from vtrs_fast.validation.splits import groups

# A large survey gets fewer folds. Each fit costs more there, and larger folds do less harm.
_MAX_FOLDS = 8
_MIN_FOLDS = 4
_SCANS_TIMES_FOLDS = 240_000


class CrossValidation(NamedTuple):
    """The results for all the scans, in the survey's order."""

    report: Report
    tracks: list[Report]  # live and smoothed, if walks were given
    groups: Grouping  # the scans that were held out together
    training_distances: Floats  # from each scan to the nearest place that its model was fitted on


def cross_validate(
    survey: Survey,
    method: MethodLike,
    settings: Mapping[str, Any],
    unit: str,
    threads: int | None,
    progress: Progress | None,
    walks: Survey | None,
) -> CrossValidation:
    """Fit once for each fold. `walks` is the same scans with a device each, to be tracked too."""
    held_together = _held_together(survey)
    fold_of_scan = _assign_folds(survey, held_together.of_scan)
    test_rows = [np.flatnonzero(fold_of_scan == fold) for fold in range(fold_of_scan.max() + 1)]
    single: list[Outcomes] = []
    tracked: dict[str, list[Outcomes]] = {}
    training_distances = np.zeros(len(survey))
    for fold, rows in enumerate(test_rows):
        if progress:
            progress("auditing", fold / len(test_rows))
        is_training = fold_of_scan != fold
        fold_settings = settings_for_rows(settings, len(survey), is_training)
        locator = fit(survey[is_training], method, threads=threads, **fold_settings)
        outcomes = locator_outcomes(locator, survey[rows], threads, tracking=None)
        single.append(outcomes)
        training_distances[rows] = distances_to_nearest(locator.places, outcomes)
        if walks is not None:
            for tracking in ("live", "smoothed"):
                outcomes = locator_outcomes(locator, walks[rows], threads, tracking)
                tracked.setdefault(tracking, []).append(outcomes)

    survey_order = np.argsort(np.concatenate(test_rows))

    def pooled_report(folds: list[Outcomes], tracking: str | None) -> Report:
        pooled = pool_outcomes(folds, survey, test_rows).take(survey_order)
        pooled = _without_unfair_rates(pooled, held_together.of_scan)
        return build_report(pooled, locator.method, unit, tracking, held_together.kind)

    tracks = [pooled_report(folds, tracking) for tracking, folds in tracked.items()]
    return CrossValidation(pooled_report(single, None), tracks, held_together, training_distances)


def can_cross_validate(survey: Survey) -> bool:
    """Whether the survey has at least two groups of scans."""
    return bool(groups(survey).any())


def _held_together(survey: Survey) -> Grouping:
    """The groups of a split, but with walks kept whole.

    If a misplaced walk were cut, its parts would confirm each other's wrong positions. Only a walk
    with over half the scans of a typical floor is cut, in the way that a split cuts it.
    """
    split_group = groups(survey)
    whole = whole_groups(survey)
    if whole.kind != "walk" or not holds_out_places(survey):
        return Grouping(grouping(survey).kind, split_group)
    walk = whole.of_scan
    floor = number_floors(survey.places, len(survey.places))[survey.places.of_scan]
    typical_floor_size = np.bincount(floor)[floor].mean()
    is_cut = np.bincount(walk)[walk] > typical_floor_size / 2
    _, first_scan_of_walk = group_rows((walk,), len(survey))
    group_of_first_scan = split_group[first_scan_of_walk[walk]]
    group, _ = group_rows((np.where(is_cut, split_group, group_of_first_scan),), len(survey))
    return Grouping("stretch" if is_cut.mean() > 0.5 else "walk", group)


def _assign_folds(survey: Survey, group: Indices) -> Indices:
    """Each scan's fold.

    Groups are dealt out in the order of their places, so that neighbours seldom share a fold.
    """
    _, first_scans = group_rows((group,), len(survey))
    order = np.argsort(survey.places.of_scan[first_scans], kind="stable")
    rank = np.argsort(order)
    folds = int(np.clip(_SCANS_TIMES_FOLDS // len(survey), _MIN_FOLDS, _MAX_FOLDS))
    return (rank % folds).astype(np.int32)[group]


def _without_unfair_rates(outcomes: Outcomes, group: Indices) -> Outcomes:
    """Drop the rates of labels if most scans have a label that only their own group has.

    Such a label is held out with its scans, so no method could answer it.
    """
    if outcomes.errors is None or outcomes.truth.label is None:
        return outcomes
    label, _ = group_rows((outcomes.truth.label,), len(outcomes))
    _, first_of_each_pair = group_rows((label, group), len(outcomes))
    groups_with_label = np.bincount(label[first_of_each_pair])
    if np.mean(groups_with_label[label] > 1) >= 0.5:
        return outcomes
    right = dict(outcomes.right)
    right.pop("label", None)
    right.pop("place", None)
    return replace(outcomes, right=right)
