"""Settings that have a value for each AP or each scan, and so depend on the survey."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from vtrs_fast.errors import InputError
from vtrs_fast.locator.model import Model
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.tables import is_named_series
from vtrs_fast.text import some_of

_PER_AP = "k"  # the setting that may have a threshold for each AP
_PER_SCAN = "zones"  # the setting that may have a zone for each scan


def in_survey_order(settings: Mapping[str, Any], survey: Survey) -> dict[str, Any]:
    """Turn thresholds that are given by AP name into a list in the order of the survey's APs."""
    given: Any = settings.get(_PER_AP)
    if not (isinstance(given, Mapping) or is_named_series(given)):
        return dict(settings)
    pairs = list(given.items())
    found = ApNames(name for name, _ in pairs).match(survey.aps)
    lacking = list(compress(survey.aps, found < 0))
    if lacking:
        raise InputError(f"{_PER_AP} has no threshold for AP {some_of(lacking)}: give one for each")
    return {**settings, _PER_AP: [pairs[index][1] for index in found]}


def carried_over(model: Model, survey: Survey, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with which to fit a model's method to another survey."""
    kept = {name: value for name, value in model.settings.items() if name not in changes}
    thresholds = kept.get(_PER_AP)
    if survey.named and isinstance(thresholds, list) and len(thresholds) == len(model.aps.names):
        kept[_PER_AP] = dict(zip(model.aps.names, thresholds, strict=True))
    zones = kept.get(_PER_SCAN)
    if isinstance(zones, list) and not _has_the_same_scans(model, survey):
        raise InputError(
            f"{_PER_SCAN} gave each scan of the old survey a zone, and this survey's scans may "
            f"differ: pass {_PER_SCAN}= again"
        )
    return {**kept, **changes}


def _has_the_same_scans(model: Model, survey: Survey) -> bool:
    if list(survey.aps) != model.aps.names:
        return False
    readings = survey.select(aps=model.kept).readings
    return np.array_equal(readings.hashes(), model.scan_hashes)
