"""Each test scan's answer beside the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, frozen
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.truth import Taught, as_numbers, find_truth, same_names, varies
from vtrs_fast.locator.fixes import NO_KNOWN_AP, Fixes
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.places import Whereabouts
from vtrs_fast.survey.survey import Survey

IPIN_FLOOR_PENALTY = 15.0  # metres for each floor of error
_WHEREABOUTS = ("xy", "floor", "building", "label")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A row for each test scan. What the answers and the test cannot settle is None."""

    survey: Survey
    rows: Ints  # of the survey; after several runs, one may stand several times
    fixes: Fixes
    coordinates: str
    truth: Whereabouts  # with what the labels tell filled in
    errors: Floats | None  # NaN without a fix or a true position
    ipin_errors: Floats | None
    right: dict[str, Bools]  # "label", "building", "floor" (with building), "place" (all three)
    floor_unanswered: bool  # the test has several floors, and the answers name none
    leaked: Bools | None  # None if the training scans are not known
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def place(self) -> Indices:
        return self.survey.places.of_scan[self.rows]

    @property
    def located(self) -> Bools:
        return np.asarray(self.fixes.status != NO_KNOWN_AP)

    @property
    def on_right_storey(self) -> Bools:
        """As far as floors and buildings were both answered and known."""
        return self.right.get("floor", self.right.get("building", self.located))

    def take(self, rows: Array) -> "Outcomes":
        return replace(_combined([self], lambda columns: columns[0][rows]), warnings=())


def pooled(parts: Sequence[Outcomes], survey: Survey, rows: Sequence[Ints]) -> Outcomes:
    """Several runs' outcomes as one. Each tested those `rows` of the survey."""
    warnings = tuple(dict.fromkeys(each for part in parts for each in part.warnings))
    return replace(
        _combined(parts, _concatenated),
        survey=survey,
        rows=np.concatenate(rows),
        floor_unanswered=any(part.floor_unanswered for part in parts),
        warnings=warnings,
    )


def _concatenated(columns: list[Any]) -> Any:
    if not np.ma.isMaskedArray(columns[0]):
        return np.concatenate(columns)
    values = [each.data for each in columns]
    if any(each.dtype.kind == "U" for each in values):
        values = list(map(as_text, values))
    mask = np.concatenate([np.ma.getmaskarray(each) for each in columns])
    return np.ma.MaskedArray(np.concatenate(values), mask)


def _combined(parts: Sequence[Outcomes], combine: Callable[[list[Any]], Any]) -> Outcomes:
    def columns(tables: Sequence[dict[str, Any]]) -> dict[str, Any]:
        gathered = {name: [table.get(name) for table in tables] for name in tables[0]}
        return {
            name: None if any(column is None for column in each) else combine(each)
            for name, each in gathered.items()
        }

    own = ("rows", "errors", "ipin_errors", "leaked")
    right = columns([part.right for part in parts])
    return replace(
        parts[0],
        fixes=Fixes(**columns([vars(part.fixes) for part in parts])),
        truth=Whereabouts(**columns([vars(part.truth) for part in parts])),
        right={kind: column for kind, column in right.items() if column is not None},
        **columns([{name: getattr(part, name) for name in own} for part in parts]),
    )


def judge(fixes: Fixes, test: Survey, taught: Taught | None) -> Outcomes:
    truth = find_truth(taught, test)
    place = test.places.of_scan
    right = {
        field: truth.known[field][place] & same_names(field, answers, names[place])
        for field, names in truth.names.items()
        if (answers := getattr(fixes, field)) is not None
    }
    if "label" in right:
        right["place"] = np.logical_and.reduce(list(right.values()))
    stated = {**truth.names, **test.places.fields()}
    stated |= {} if truth.xy is None else {"xy": truth.xy}
    where = Whereabouts(
        **{name: stated[name][place] if name in stated else None for name in _WHEREABOUTS}
    )
    warnings = list(truth.warnings)
    for field in ("floor", "building"):
        if field in right:
            continue
        unnoticed = f"so a wrong {field} goes unnoticed."
        if varies(getattr(where, field)):
            warnings.append(
                f"The test survey has several {field}s but the answers have none, {unnoticed}"
            )
        elif _may_vary(field, fixes, taught):
            warnings.append(
                f"The model has several {field}s but the test survey has none, {unnoticed}"
            )

    coordinates = taught.coordinates if taught and test.xy is None else test.coordinates
    errors = ipin_errors = None
    if fixes.xy is not None and truth.xy is not None:
        errors = frozen(distances(fixes.xy, truth.xy[place], coordinates))
        if "floor" in right:
            assert truth.floor_number is not None
            floors = truth.floor_number[place]
            ipin_errors = _with_floor_penalty(errors, fixes, floors, right["floor"])
        elif not (varies(where.floor) or _may_vary("floor", fixes, taught)):
            ipin_errors = errors
    elif not right:
        answered = [name for name in _WHEREABOUTS if getattr(fixes, name) is not None]
        raise InputError(
            f"there is nothing to compare: the test survey has only {', '.join(stated)}, "
            f"and the answers only {', '.join(answered)}"
        )
    if "floor" in right and "building" in right:
        right["floor"] &= right["building"]
    return Outcomes(
        survey=test,
        rows=np.arange(len(test)),
        fixes=fixes,
        coordinates=coordinates,
        truth=where,
        errors=errors,
        ipin_errors=ipin_errors,
        right=right,
        floor_unanswered="floor" not in right and varies(where.floor),
        leaked=truth.leaked,
        warnings=tuple(warnings),
    )


def _may_vary(field: str, fixes: Fixes, taught: Taught | None) -> bool:
    if (answers := getattr(fixes, field)) is None:
        return False
    return varies(getattr(taught.places, field) if taught else answers.compressed())


def _with_floor_penalty(errors: Floats, fixes: Fixes, floor: Floats, right: Bools) -> Floats | None:
    """None if a wrong floor is missing, or has a name that does not say how far off it is."""
    assert fixes.floor is not None
    wrong = np.flatnonzero(~right & ~np.isnan(errors))
    floors_off = as_numbers(fixes.floor.data[wrong]) - floor[wrong]
    if np.isnan(floors_off).any() or np.ma.is_masked(fixes.floor[wrong]):
        return None
    penalised = errors.copy()
    penalised[wrong] += IPIN_FLOOR_PENALTY * np.abs(floors_off)
    return penalised
