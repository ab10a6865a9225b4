"""Each test scan's answer beside the truth."""

from dataclasses import dataclass

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, frozen
from vtrs_fast.evaluation.truth import Truth, as_numbers, find_truth, varies
from vtrs_fast.locator.fixes import NO_KNOWN_AP, Fixes
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.places import Whereabouts
from vtrs_fast.survey.survey import Survey

IPIN_FLOOR_PENALTY = 15.0  # metres for each floor of error


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A row for each test scan. What the model and the test cannot settle between them is None."""

    test: Survey
    fixes: Fixes
    coordinates: str
    place: Indices  # the scan's row in `truth`
    truth: Whereabouts  # of the test places, with what their labels tell filled in
    positions_from_labels: bool
    errors: Floats | None  # NaN without a fix or a true position
    ipin_errors: Floats | None
    right: dict[str, Bools]  # "label", "building", "floor" (with building), "place" (all three)
    leaked: Bools
    warnings: tuple[str, ...]


def tracking_of(track: bool, smooth: bool) -> str | None:
    return "smoothed" if smooth else "live" if track else None


def answers_of(locator: Locator, scans: Survey, threads: int | None, tracking: str | None) -> Fixes:
    if tracking is None:
        return locator.locate_many(scans, threads)
    return locator.track(scans, tracking == "smoothed", threads)


def judge(locator: Locator, test: Survey, threads: int | None, tracking: str | None) -> Outcomes:
    truth = find_truth(locator, test)
    fixes = answers_of(locator, test, threads, tracking)
    located = fixes.status != NO_KNOWN_AP
    right = {
        field: located
        & truth.known[field][truth.of_scan]
        & (getattr(fixes, field).data == names[truth.of_scan])
        for field, names in truth.names.items()
    }
    if "label" in right:
        right["place"] = np.logical_and.reduce(list(right.values()))
    errors = ipin_errors = None
    if fixes.xy is not None and truth.xy is not None:
        errors = frozen(distances(fixes.xy, truth.xy.take(truth.of_scan, 0), locator.coordinates))
        if "floor" in right:
            ipin_errors = _with_floor_penalty(errors, fixes, truth, right["floor"])
        elif not any(map(varies, (locator.model.places.floor, test.floor))):
            ipin_errors = errors
    if "floor" in right and "building" in right:
        right["floor"] &= right["building"]
    stated = {**truth.names, **test.places.fields()}
    xy = stated.get("xy") if truth.xy is None else truth.xy
    where = Whereabouts(xy, stated.get("floor"), stated.get("building"), stated.get("label"))
    return Outcomes(
        test=test,
        fixes=fixes,
        coordinates=locator.coordinates,
        place=truth.of_scan,
        truth=where,
        positions_from_labels=test.xy is None,
        errors=errors,
        ipin_errors=ipin_errors,
        right=right,
        leaked=truth.leaked,
        warnings=truth.warnings,
    )


def _with_floor_penalty(errors: Floats, fixes: Fixes, truth: Truth, right: Bools) -> Floats | None:
    """None if a wrong floor has a name that does not say how far off it is."""
    assert fixes.floor is not None
    assert truth.floor_number is not None
    wrong = np.flatnonzero(~right & ~np.isnan(errors))
    floors_off = as_numbers(fixes.floor.data[wrong]) - truth.floor_number[truth.of_scan[wrong]]
    if np.isnan(floors_off).any():
        return None
    penalised = errors.copy()
    penalised[wrong] += IPIN_FLOOR_PENALTY * np.abs(floors_off)
    return penalised
