"""Matching training scans without them, and learning the calibration from that."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, distinct_values
from vtrs_fast.locator.calibration import Calibration, calibrate
from vtrs_fast.methods.matching import match_all
from vtrs_fast.methods.protocol import (
    MATCH_COLUMNS,
    MISMATCH,
    PLACE,
    SPREAD,
    HeldOut,
    Margins,
    Method,
    Training,
    X,
    Y,
)
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.readings import columns_of
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.grouping import holds_out_places, whole_groups
from vtrs_fast.validation.parts import misplaced_scans
from vtrs_fast.validation.splits import sampled_folds
from vtrs_fast.validation.stops import merge_stops

_HELD_OUT_SCANS = 2000  # the most to match from one fold
_HELD_OUT_PLACES, _HELD_OUT_WALKS = 100, 30  # folds are fitted until this many were held out
_PLACES_TO_OUTVOTE = 20  # a place counts for at most about one in this many held-out scans
_REFITTED_SCANS = 120_000  # a larger survey is refitted on some stretches of it
_SPACINGS_MEASURED = 15


def hold_out(
    fitter: Method, training: Training, settings: Mapping[str, Any], by: str = "auto"
) -> HeldOut:
    """Fit on part of the survey and match the rest, as often as it takes to see enough places."""
    survey, rng = training.survey, np.random.default_rng(0)
    rows, matches = [np.zeros(0, np.int64)], [np.zeros((0, MATCH_COLUMNS))]
    places, groups = merge_stops(survey).places, whole_groups(survey)
    seen, enough = 0, _HELD_OUT_WALKS if groups.kind == "walk" else _HELD_OUT_PLACES
    training.progress("calibrating", 0.0)
    for train, test in sampled_folds(survey, _REFITTED_SCANS, by=by):
        rest = survey[train]
        heard = rest.readings.times_heard() > 0
        kept, kept_scans = training.kept.copy(), np.zeros_like(training.kept_scans)
        kept[kept] = heard
        kept_scans[np.flatnonzero(training.kept_scans)[train]] = True
        part = replace(
            training,
            survey=rest.select(aps=heard),
            kept=kept,
            kept_scans=kept_scans,
            progress=lambda _, done: training.progress("calibrating", done),
        )
        try:
            matcher = fitter.fit(part, **settings).matcher
        except ValueError:  # the settings suit the whole survey, but this part is too small
            continue
        test = test[_fair_share(places.of_scan[test], places.sizes)]
        test = np.sort(rng.permutation(test)[:_HELD_OUT_SCANS])
        scans = survey.readings.take(test).renumber(columns_of(heard), int(heard.sum()))
        answered = scans.counts > 0
        rows.append(test[answered])
        matches.append(match_all(matcher.runner(), scans, training.threads)[answered])
        in_survey = survey.places.of_scan[train[part.survey.places.first_scan]]
        matches[-1][:, PLACE] = in_survey[matches[-1][:, PLACE].astype(np.intp)]
        seen += len(distinct_values(groups.of_scan[test]))
        if seen >= enough:
            break
    training.progress("calibrating", 1.0)
    return HeldOut(np.concatenate(rows), np.concatenate(matches))


def calibration_from(survey: Survey, held_out: HeldOut, margins: Margins | None) -> Calibration:
    places = merge_stops(survey).places
    placed = np.flatnonzero(~misplaced_scans(survey)[held_out.rows])
    place = places.of_scan[held_out.rows[placed]]
    sizes = np.bincount(place)
    fair = placed[_fair_share(place, sizes[sizes > 0])]
    rows, matches = held_out.rows[fair], held_out.matches[fair]
    spread, mismatch = matches[:, SPREAD], matches[:, MISMATCH]
    if survey.xy is None or places.xy is None:
        return calibrate(None, spread, mismatch, margins)
    errors = distances(matches[:, [X, Y]], survey.xy[rows], "planar")
    calibration = calibrate(errors, spread, mismatch, margins)
    if holds_out_places(survey) and 2 * np.count_nonzero(errors) > len(errors):
        return calibration
    # These scans were taken at positions that the model knew, but users stand between those too.
    return calibration.at_least(_spacing(places.xy) / 2)


def _fair_share(place: Indices, sizes: Ints) -> Bools:
    """Which scans to count, so that one place with very many cannot speak for the whole site."""
    if not len(place):
        return np.zeros(0, np.bool_)
    most = np.median(sizes) * max(2, len(sizes) / _PLACES_TO_OUTVOTE)
    chance = most / np.bincount(place)[place]
    return np.asarray(np.random.default_rng(0).random(len(place)) < chance)


def _spacing(xy: Floats) -> float:
    """The usual distance from a position to the nearest other; infinite if there is only one."""
    points = xy[np.linspace(0, len(xy) - 1, _SPACINGS_MEASURED, dtype=int)]
    apart = (np.hypot(*(xy - point).T) for point in points)
    return float(np.median([each.min(where=each > 0, initial=np.inf) for each in apart]))
