"""A report's errors, as the records that `plotting` draws."""

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.summary import Summary
from vtrs_fast.plotting.cdf import ErrorCurve
from vtrs_fast.plotting.error_map import PlaceErrors, ScanErrors
from vtrs_fast.survey.places import Locations


def error_curve(title: str, report: Summary) -> ErrorCurve:
    errors = _require_errors(report)
    return ErrorCurve(title, np.sort(errors[~np.isnan(errors)]), report.unlocated)


def mapped_errors(report: Summary) -> tuple[PlaceErrors, ScanErrors]:
    """The errors of each test place, and of each scan."""
    errors = _require_errors(report)
    outcomes = report.outcomes
    _, first_scan, place = np.unique(outcomes.place, return_index=True, return_inverse=True)
    measured = ~np.isnan(errors)
    counts = np.bincount(place, measured)
    totals = np.bincount(place, np.where(measured, errors, 0))
    wrong_floors = np.bincount(place, measured & ~outcomes.on_right_floor)
    truth = {field: column[first_scan] for field, column in outcomes.truth.fields().items()}
    by_place = PlaceErrors(
        places=Locations(truth["xy"], truth.get("floor"), truth.get("building"), None),
        coordinates=outcomes.coordinates,
        mean_errors=totals / np.where(counts > 0, counts, np.nan),
        mostly_wrong_floor=wrong_floors > counts / 2,
    )
    assert outcomes.fixes.xy is not None
    return by_place, ScanErrors(place, outcomes.fixes.xy, errors)


def _require_errors(report: Summary) -> Floats:
    if report.errors is None or report.mean is None:
        raise InputError("there are no errors to draw: no scan has both a fix and a true position")
    return report.errors
