"""The numbers behind the pictures of a report, for the plots and for the client's page."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.summary import Summary
from vtrs_fast.survey.places import Whereabouts

_CURVE_POINTS = 2000


def _measured(report: Summary) -> Floats:
    """The report's errors, sorted."""
    if report.errors is None or report.mean is None:
        raise InputError("there are no errors to draw: no scan has both a fix and a true position")
    return np.sort(report.errors[~np.isnan(report.errors)])


def error_curve(report: Summary) -> tuple[Floats, Floats]:
    """Errors from 0, and the share of scans within each. Unlocated scans keep it below 1."""
    errors = _measured(report)
    rows = np.unique(np.linspace(0, len(errors) - 1, _CURVE_POINTS).astype(int))
    return np.r_[0, errors[rows]], np.r_[0, (rows + 1) / (len(errors) + report.unlocated)]


def axis_end(reports: Iterable[Summary]) -> float:
    """Short of the last few errors, which would squeeze every curve against the axis."""
    ends = (np.quantile(errors, 0.98) or errors[-1] for errors in map(_measured, reports))
    return float(1.05 * max(ends)) or 1.0


class PlaceErrors(NamedTuple):
    """A row for each test place."""

    places: Whereabouts
    of_scan: Ints
    means: Floats  # NaN where no scan has an error
    astray: Bools  # mostly put on a wrong floor

    @property
    def usual_top(self) -> float:
        """Where a scale of colours should end."""
        return float(np.nanquantile(self.means, 0.97) or np.nanmax(self.means) or 1)


def errors_at_places(report: Summary) -> PlaceErrors:
    _measured(report)
    outcomes, errors = report.outcomes, np.asarray(report.errors)
    _, first, place = np.unique(outcomes.place, return_index=True, return_inverse=True)
    measured = ~np.isnan(errors)

    def totals(values: Array) -> Array:
        return np.bincount(place, values)

    counts = totals(measured)
    means = totals(np.where(measured, errors, 0)) / np.where(counts, counts, np.nan)
    astray = 2 * totals(measured & ~outcomes.on_right_storey) > counts
    columns = (None if each is None else each[first] for each in vars(outcomes.truth).values())
    return PlaceErrors(Whereabouts(*columns), place, means, astray)
