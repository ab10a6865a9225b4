"""Each test scan's answer beside its truth. Every figure of a report is computed from these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, frozen
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.name_matching import as_numbers, same_names, varies
from vtrs_fast.evaluation.training_set import TrainingSet
from vtrs_fast.evaluation.truth import Truth, error_coordinates, find_truth
from vtrs_fast.locator.fixes import NO_KNOWN_AP, Fixes
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.places import NAME_FIELDS, Locations
from vtrs_fast.survey.survey import Survey

_IPIN_METRES_A_FLOOR = 15.0  # the IPIN competition's penalty for each floor of error
_LOCATION_FIELDS = ("xy", *NAME_FIELDS)

_Combine = Callable[[list[Any]], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes:
    """A row for each test scan. A column that the answers and the test cannot give is None.

    Attributes
    ----------
    rows
        Each scan's row in `survey`. After several runs, a row may occur several times.
    truth
        Where each scan was taken, including what was inferred from its label.
    errors
        The horizontal error. It is NaN without a fix or without a true position.
    ipin_errors
        The error plus the penalty for a wrong floor.
    right
        Whether the answer is right, for each of "label", "building", "floor" and "place" that can
        be judged. A right floor needs the right building too, and a right place needs all three.
    floor_unanswered
        Whether the test has several floors, while the answers name none.
    leaked
        Whether the scan is also a training scan.
    """

    survey: Survey
    rows: Ints
    fixes: Fixes
    coordinates: str
    truth: Locations
    errors: Floats | None
    ipin_errors: Floats | None
    right: dict[str, Bools]
    floor_unanswered: bool
    leaked: Bools | None
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def place(self) -> Indices:
        """Each scan's place in the survey."""
        return self.survey.places.of_scan[self.rows]

    @property
    def located(self) -> Bools:
        return np.asarray(self.fixes.status != NO_KNOWN_AP)

    @property
    def on_right_floor(self) -> Bools:
        """Which scans are located, and not known to be on a wrong floor or in a wrong building."""
        for field in ("floor", "building"):
            if field in self.right:
                return self.right[field]
        return self.located

    def take(self, rows: Any) -> "Outcomes":
        """The outcomes of some scans, without the warnings, which are about all of them."""
        return replace(_combine_outcomes([self], lambda columns: columns[0][rows]), warnings=())


def find_outcomes(fixes: Fixes, test: Survey, training: TrainingSet | None) -> Outcomes:
    """Compare the fixes of a test survey's scans with its truth."""
    truth = find_truth(training, test)
    place = test.places.of_scan
    scan_truth = _truth_of_scans(truth, test)
    right = _right_names(fixes, truth, place)
    coordinates = error_coordinates(training, test)

    errors = None
    ipin_errors = None
    if fixes.xy is not None and truth.xy is not None:
        errors = frozen(distances(fixes.xy, truth.xy[place], coordinates))
        if "floor" in right:
            assert truth.floor_number is not None
            true_floors = truth.floor_number[place]
            ipin_errors = _add_floor_penalty(errors, fixes, true_floors, right["floor"])
        elif not varies(scan_truth.floor) and not _model_has_several("floor", fixes, training):
            ipin_errors = errors
    elif not right:
        answered = [name for name in _LOCATION_FIELDS if getattr(fixes, name) is not None]
        raise InputError(
            "there is nothing to compare: the test survey has only "
            f"{', '.join(scan_truth.fields())}, and the answers only {', '.join(answered)}"
        )
    if "floor" in right and "building" in right:
        right["floor"] &= right["building"]

    warnings = list(truth.warnings)
    for field in ("floor", "building"):
        if field in right:
            continue
        consequence = f"so a wrong {field} goes unnoticed."
        if varies(getattr(scan_truth, field)):
            warnings.append(
                f"The test survey has several {field}s but the answers have none, {consequence}"
            )
        elif _model_has_several(field, fixes, training):
            warnings.append(
                f"The model has several {field}s but the test survey has none, {consequence}"
            )
    return Outcomes(
        survey=test,
        rows=np.arange(len(test)),
        fixes=fixes.without_device_and_time(),  # The survey has those.
        coordinates=coordinates,
        truth=scan_truth,
        errors=errors,
        ipin_errors=ipin_errors,
        right=right,
        floor_unanswered="floor" not in right and varies(scan_truth.floor),
        leaked=truth.leaked,
        warnings=tuple(warnings),
    )


def _truth_of_scans(truth: Truth, test: Survey) -> Locations:
    """The truth with a row for each scan. A name that the test states keeps its spelling."""
    by_place = truth.names | test.places.fields()
    if truth.xy is not None:
        by_place["xy"] = truth.xy
    by_scan = {field: column[test.places.of_scan] for field, column in by_place.items()}
    return Locations(*(by_scan.get(field) for field in _LOCATION_FIELDS))


def _right_names(fixes: Fixes, truth: Truth, place: Indices) -> dict[str, Bools]:
    right = {}
    for field, names in truth.names.items():
        answers = getattr(fixes, field)
        if answers is not None:
            right[field] = truth.known[field][place] & same_names(field, answers, names[place])
    if "label" in right:
        right["place"] = np.logical_and.reduce(list(right.values()))
    return right


def _model_has_several(field: str, fixes: Fixes, training: TrainingSet | None) -> bool:
    """Whether the method chooses among several floors, or among several buildings."""
    answers = getattr(fixes, field)
    if answers is None:
        return False
    if training is None:
        return varies(answers.compressed())
    return varies(getattr(training.places, field))


def _add_floor_penalty(
    errors: Floats, fixes: Fixes, true_floors: Floats, right_floor: Bools
) -> Floats | None:
    """The IPIN errors. They are None if some wrong floor is missing or is not a number."""
    assert fixes.floor is not None
    wrong = np.flatnonzero(~right_floor & ~np.isnan(errors))
    floors_off = as_numbers(fixes.floor.data[wrong]) - true_floors[wrong]
    if np.isnan(floors_off).any() or np.ma.is_masked(fixes.floor[wrong]):
        return None
    penalised = errors.copy()
    penalised[wrong] += _IPIN_METRES_A_FLOOR * np.abs(floors_off)
    return penalised


def pool_outcomes(runs: Sequence[Outcomes], survey: Survey, rows: Sequence[Ints]) -> Outcomes:
    """Join the outcomes of several runs. `rows` has the rows of the survey that each one tested."""
    warnings: dict[str, None] = {}
    for run in runs:
        warnings |= dict.fromkeys(run.warnings)
    return replace(
        _combine_outcomes(runs, _concatenate),
        survey=survey,
        rows=np.concatenate(rows),
        floor_unanswered=any(run.floor_unanswered for run in runs),
        warnings=tuple(warnings),
    )


def _concatenate(columns: list[Any]) -> Any:
    """Join columns that may be masked. If one run's names are text, they all become text."""
    if not np.ma.isMaskedArray(columns[0]):
        return np.concatenate(columns)
    values = [column.data for column in columns]
    if any(each.dtype.kind == "U" for each in values):
        values = list(map(as_text, values))
    mask = np.concatenate([np.ma.getmaskarray(column) for column in columns])
    return np.ma.MaskedArray(np.concatenate(values), mask)


def _combine_outcomes(parts: Sequence[Outcomes], combine: _Combine) -> Outcomes:
    """Make each column by calling `combine` on a list of that column from every part."""
    fixes = _combine_columns([_columns_of(part.fixes) for part in parts], combine)
    truth = _combine_columns([_columns_of(part.truth) for part in parts], combine)
    right = _combine_columns([part.right for part in parts], combine)
    return replace(
        parts[0],
        rows=combine([part.rows for part in parts]),
        fixes=Fixes(**fixes),
        truth=Locations(**truth),
        errors=_combine_if_present([part.errors for part in parts], combine),
        ipin_errors=_combine_if_present([part.ipin_errors for part in parts], combine),
        right={field: column for field, column in right.items() if column is not None},
        leaked=_combine_if_present([part.leaked for part in parts], combine),
    )


def _columns_of(table: Fixes | Locations) -> dict[str, Array | None]:
    return {field.name: getattr(table, field.name) for field in fields(table)}


def _combine_columns(tables: Sequence[Mapping[str, Any]], combine: _Combine) -> dict[str, Any]:
    combined = {}
    for name in tables[0]:
        combined[name] = _combine_if_present([table.get(name) for table in tables], combine)
    return combined


def _combine_if_present(columns: list[Any], combine: _Combine) -> Any:
    if any(column is None for column in columns):
        return None
    return combine(columns)
