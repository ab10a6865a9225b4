"""Fitting: clean the survey, run the method, and calibrate it on held-out scans."""

import copy
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Bools, Floats, frozen
from vtrs_fast.diagnostics.hotspots import moving_aps
from vtrs_fast.errors import InputError, SurveyWarning
from vtrs_fast.locator._answers import radii
from vtrs_fast.locator.confidence import confidences
from vtrs_fast.locator.holdout import calibration_from, hold_out
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.settings import in_survey_order
from vtrs_fast.locator.strangers import Strangers
from vtrs_fast.methods.protocol import (
    MISMATCH,
    NO_RULE,
    SPREAD,
    Method,
    Progress,
    Training,
    X,
    Y,
)
from vtrs_fast.methods.registry import DEFAULT_METHOD, find_method, with_defaults
from vtrs_fast.scalars import real_number
from vtrs_fast.survey.geo import LocalPlane
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.places import Locations
from vtrs_fast.survey.radio_map import radio_map, unstable_aps
from vtrs_fast.survey.readings import FRESH_SECONDS, Readings
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.survey.unheard import readings_by_level
from vtrs_fast.tracking.parameters import learn_motion_parameters
from vtrs_fast.upkeep.visits import visits_of, with_replacements_linked


def build_model(
    survey: Survey,
    method: Any,
    settings: Mapping[str, Any],
    threads: int | None,
    progress: Progress | None,
    earlier_aps: ApNames | None = None,
) -> Model:
    """`earlier_aps` are those of a model that was fitted on an earlier part of the survey."""
    require_survey("survey", survey)
    if survey.xy is None and survey.label is None:
        raise InputError(
            "the survey has neither positions nor labels, so there is nothing to learn"
        )
    fitter = find_method(method)
    survey = survey.without_fill_values()  # joined or saved scans may show one only now
    heard = survey.fresh()
    _check_ages(survey.readings, heard.readings)
    survey = survey if fitter.weighs_ages else heard
    settings = in_survey_order(with_defaults(method, settings), survey)
    own = {name: value for name, value in settings.items() if name != "min_detection"}
    kept = usable_aps(heard, settings["min_detection"])
    if method == DEFAULT_METHOD and (fixed := kept & ~moving_aps(survey)).any():
        kept = fixed  # the other methods are as their authors define them
    learn = partial(fit_calibrated, fitter, own=own)
    linked = survey
    if method == DEFAULT_METHOD:
        linked = with_replacements_linked(survey, visits_of(survey, earlier_aps), kept)
    model = model_of(linked, kept, method, settings, learn, threads, progress)
    if linked is survey:
        return model
    return replace(model, scan_hashes=frozen(_narrowed(survey, kept)[0].readings.hashes()))


def model_of(
    survey: Survey,
    kept: Bools,
    method: Any,
    settings: Mapping[str, Any],
    learn: Callable[[Training], dict[str, Any]],
    threads: int | None,
    progress: Progress | None = None,
) -> Model:
    """Of the `kept` APs. `learn` gives the fields that `fit_calibrated` does."""
    used, kept_scans = _narrowed(survey, kept)
    plane = None
    planar = used
    if used.xy is not None and used.coordinates == "lonlat":
        plane = LocalPlane.around(used.xy)
        planar = used.replace(xy=plane.to_metres(used.xy), coordinates="planar")
    training = Training(
        planar, kept, kept_scans, thread_count(threads), progress or (lambda stage, done: None)
    )
    learnt = learn(training)
    places = planar.places
    xy = None if used.xy is None else frozen(used.xy[places.first_scan])
    fresh = planar.readings.fresh()
    return Model(
        method=method if isinstance(method, str) else copy.deepcopy(method),
        settings=_plain(settings),
        aps=ApNames(survey.aps),
        named=survey.named,
        kept=frozen(kept),
        unheard=survey.unheard,
        plane=plane,
        places=Locations(xy, places.floor, places.building, places.label),
        classes=used.classes,
        radio_map=radio_map(fresh, places.of_scan, len(places)),
        readings_by_level=frozen(readings_by_level(survey.readings)),
        scan_hashes=frozen(planar.readings.hashes()),
        scan_places=places.of_scan,
        strangers=Strangers.learn(fresh),
        **learnt,
    )


def fit_calibrated(fitter: Method, training: Training, own: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Model` that come from its method, and from trying that on held-out scans."""
    fitted = fitter.fit(training, **own)
    tuned = {name: fitted.chosen.get(name, value) for name, value in own.items()}
    held_out = fitted.held_out or hold_out(fitter, training, tuned)
    _warn_if_unmatched(held_out.matches)
    later_scans = partial(hold_out, fitter, training, tuned, "later")
    floor_confidence, label_confidence = confidences(training.survey, held_out, later_scans)
    calibration = calibration_from(training.survey, held_out, fitted.margins)
    rows, matches = held_out
    spread, mismatch = (np.ascontiguousarray(matches[:, column]) for column in (SPREAD, MISMATCH))
    radius = radii(calibration, spread, mismatch)
    return {
        "chosen": _plain(fitted.chosen),
        "calibration": calibration,
        "motion": learn_motion_parameters(
            training.survey, rows, matches[:, [X, Y]], radius, fitter.weighs_ages
        ),
        "floor_confidence": floor_confidence,
        "label_confidence": label_confidence,
        "matcher": fitted.matcher,
    }


def _plain(value: Any) -> Any:
    """A copy made of JSON's types."""
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    return value if value is None else np.asarray(value).tolist()


def _check_ages(readings: Readings, fresh: Readings) -> None:
    """Ages in milliseconds, or from another clock, would quietly leave little to learn from."""
    if readings.ages is None:
        return
    hearing, left = (np.count_nonzero(each.counts) for each in (readings, fresh))
    if 2 * left >= hearing:
        return
    fault = (
        f"{hearing - left:,} of {hearing:,} scans have only stale readings, over "
        f"{FRESH_SECONDS:g} s old, and teach nothing: check that the ages are in seconds"
    )
    if not left:
        raise InputError(fault)
    warnings.warn(fault, SurveyWarning, stacklevel=4)


def usable_aps(survey: Survey, min_detection: Any) -> Bools:
    min_detection = real_number("min_detection", min_detection, 0, 1)
    kept = survey.readings.times_heard() > 0
    if not kept.any():
        raise InputError("no scan of the survey hears an AP" if survey else "the survey is empty")
    if min_detection:
        places = radio_map(survey.readings, survey.places.of_scan, len(survey.places))
        kept &= ~unstable_aps(places, min_detection)
        if not kept.any():
            raise InputError(f"every AP is unstable at min_detection={min_detection}: lower it")
    return kept


def _narrowed(survey: Survey, aps: Bools) -> tuple[Survey, Bools]:
    """The survey with these APs only and no scan that heard none lately, and which scans stay."""
    narrow = survey if aps.all() else survey.select(aps=aps)
    hears = narrow.readings.fresh().counts > 0
    return narrow if hears.all() else narrow[hears], hears


def _warn_if_unmatched(matches: Floats) -> None:
    unmatched = np.count_nonzero(matches[:, NO_RULE])
    if 2 * unmatched > len(matches):
        warnings.warn(
            f"{unmatched / len(matches):.0%} of held-out training scans match no rule, so most "
            'fixes will be poor_match: use a wider k, or the default method, "graded"',
            SurveyWarning,
            stacklevel=6,
        )
