"""What a test survey says about its scans, in the terms of the model under test."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.places import NAME_FIELDS, Whereabouts, group_rows
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import some_of

_SPREADER = np.uint64(0x9E3779B97F4A7C15)  # odd, so distinct places get distinct multiples


class Taught(NamedTuple):
    """What is known of the survey that a method learnt from."""

    places: Whereabouts
    classes: Whereabouts
    coordinates: str
    scan_hashes: Array
    scan_places: Indices
    encode: Callable[[Survey], Readings]  # as the hashed scans were

    @classmethod
    def of_locator(cls, locator: Locator) -> "Taught":
        model = locator.model
        scans = model.scan_hashes, model.scan_places
        return cls(model.places, model.classes, locator.coordinates, *scans, locator.encode)

    @classmethod
    def of_survey(cls, train: Survey) -> "Taught":
        def encode(test: Survey) -> Readings:
            return in_columns_of(train, test)

        hears = train.readings.counts > 0
        scans = train.readings.hashes()[hears], train.places.of_scan[hears]
        return cls(train.places, train.classes, train.coordinates, *scans, encode)


def in_columns_of(train: Survey, test: Survey) -> Readings:
    """The test scans' readings of the training survey's APs, in its order."""
    if not (train.named and test.named):
        if len(test.aps) != len(train.aps):
            raise InputError(
                f"the test scans have {len(test.aps):,} APs and the training scans "
                f"{len(train.aps):,}: name the APs of both"
            )
        return test.readings
    columns = ApNames(train.aps).match(test.aps)
    if (columns < 0).all():
        raise InputError(
            f"the test scans share no AP with the training scans: they have {some_of(test.aps)}, "
            f"not {some_of(train.aps)}"
        )
    return test.readings.renumber(columns, len(train.aps))


@dataclass(frozen=True, eq=False)
class Truth:
    """A row for each test place. A field is there only if the model answers it too."""

    xy: Floats | None  # NaN where a label does not tell the position
    names: dict[str, Array]  # spelt as the model spells them
    known: dict[str, Bools]  # false where the model has no such name, and `names` has a filler
    floor_number: Floats | None  # NaN for a floor whose name is no number
    leaked: Bools | None  # for each scan
    warnings: tuple[str, ...]


def find_truth(model: Taught | None, test: Survey) -> Truth:
    places, theirs = test.places, test.places.fields()
    if model is None:
        told = {field: theirs[field] for field in NAME_FIELDS if field in theirs}
        everywhere = dict.fromkeys(told, np.ones(len(places), np.bool_))
        numbers = None if places.floor is None else as_numbers(places.floor)
        return Truth(places.xy, told, everywhere, numbers, None, ())
    ours = model.places.fields()
    names, known, warnings = {}, {}, []
    for field in NAME_FIELDS:
        if field in ours and field in theirs:
            names[field], known[field] = _respelt(field, theirs[field], ours[field])
            if not known[field].all():
                warnings.append(
                    f"{_scans(places.sizes[~known[field]].sum())} a {field} that the model lacks "
                    f"({_some(theirs[field][~known[field]])}; it has {_some(ours[field])}), "
                    f"so their {field} counts as wrong."
                )
    all_known = np.logical_and.reduce([np.ones(len(places), np.bool_), *known.values()])
    xy = places.xy if "xy" in ours else None
    stated = names if xy is None else {**names, "xy": xy}
    leaked = _leaked(model, test, stated, all_known)

    floors = theirs.get("floor")
    if "label" in names and xy is None:
        if not known["label"].any():
            raise InputError(
                f"the test scans share no label with the model: they have "
                f"{_some(theirs['label'])}; "
                f"the model has {_some(ours['label'])}"
            )
        classes = model.classes.fields()
        row = np.where(all_known, _only_class(model.classes, names), -1)
        if "xy" in classes:
            xy = np.where(row[:, None] >= 0, classes["xy"][row], np.nan)
            warnings += _unplaced(theirs["label"], places.sizes, row < 0)
        if (row >= 0).all():
            for field in classes.keys() - names.keys() - {"xy"}:
                names[field], known[field] = classes[field][row], all_known
            floors = names.get("floor") if floors is None else floors

    floor_number = None if floors is None else as_numbers(floors)
    return Truth(xy, names, known, floor_number, leaked, tuple(warnings))


def varies(names: Array | None) -> bool:
    return names is not None and bool((names != names[:1]).any())


def same_names(field: str, answers: Any, truth: Array) -> Bools:
    """Which of the masked answers are the true names, however each side spells its numbers."""
    right: Bools = ~np.ma.getmaskarray(answers)
    given, truth = answers.data[right], truth[right]
    known: Any = True
    if len(given) and (given.dtype.kind == "U") != (truth.dtype.kind == "U"):
        truth, known = _respelt(field, truth, given)
    right[right] = len(given) and known & (given == truth)
    return right


def _distinct(names: Array) -> tuple[Array, Indices]:
    """The distinct names in order, and each row's number among them."""
    codes, first = group_rows((names,), len(names))
    return names[first], codes


def _some(names: Array) -> str:
    return some_of(name.item() for name in _distinct(names)[0])


def _scans(count: Any) -> str:
    return "1 test scan has" if count == 1 else f"{count:,} test scans have"


def require_comparable(model: Taught | None, test: Survey) -> None:
    theirs = test.places.fields()
    if not theirs:
        raise InputError(
            "the test survey has no positions, labels or floors, so nothing says where its scans "
            "were taken: add them, or locate the scans instead"
        )
    if model is None:
        return
    ours = model.places.fields()
    if not ours.keys() & theirs.keys():
        raise InputError(
            f"there is nothing to compare: the test survey has only {', '.join(theirs)}, "
            f"and the model only {', '.join(ours)}"
        )
    if "xy" in ours and "xy" in theirs and model.coordinates != test.coordinates:
        raise InputError(
            f"the model's positions are {model.coordinates} but the test survey's are "
            f"{test.coordinates}: give both in the same coordinates"
        )


def as_numbers(names: Array) -> Floats:
    """Each name's value; NaN for text that is no finite number."""
    if names.dtype.kind != "U":
        return names.astype(np.float64)
    distinct, codes = _distinct(names)
    numbers = map(_exact_number, distinct.tolist())
    values = np.array([np.nan if isinstance(each, str) else each for each in numbers], np.float64)
    return np.where(np.isfinite(values), values, np.nan)[codes]


def _respelt(field: str, theirs: Array, ours: Array) -> tuple[Array, Bools]:
    """Test names as the model spells them, and which of them it has.

    One file's column can be read as numbers and another's as text, so 7 is "7" and "07".
    """
    wanted, codes = _distinct(theirs)
    offered, _ = _distinct(ours)
    sides = [wanted.tolist(), offered.tolist()]
    if (wanted.dtype.kind == "U") != (offered.dtype.kind == "U"):
        text = int(offered.dtype.kind == "U")
        numbers, spelling = set(sides[1 - text]), dict[Any, str]()
        values = [_exact_number(name) for name in sides[text]]
        for name, value in zip(sides[text], values, strict=True):
            if value in numbers and spelling.setdefault(value, name) != name:
                raise InputError(
                    f"the {field} {value} could be {some_of([spelling[value], name])}: "
                    f"give {field}s as text in both surveys"
                )
        sides[text] = values
    row_of = {name: row for row, name in enumerate(sides[1])}
    rows = np.array([row_of.get(name, -1) for name in sides[0]])[codes]
    return offered[rows], rows >= 0


def _exact_number(name: str) -> Any:
    """The number that the text spells, with all the digits of a long integer; or the text."""
    if "_" not in name:  # Python alone reads 1_2 as twelve
        for kind in (int, float):
            with suppress(ValueError):
                return kind(name)
    return name


def _joint_codes(ours: Whereabouts, theirs: dict[str, Array]) -> tuple[Indices, Indices]:
    """Numbers for both sides' rows, equal where the rows agree on all the fields of `theirs`."""
    columns = [np.concatenate([getattr(ours, field), theirs[field]]) for field in theirs]
    codes = group_rows(columns, len(columns[0]))[0]
    boundary = len(codes) - len(next(iter(theirs.values())))
    return codes[:boundary], codes[boundary:]


def _only_class(classes: Whereabouts, names: dict[str, Array]) -> Ints:
    """The class that has each row's names; -1 unless exactly one has."""
    ours, theirs = _joint_codes(classes, names)
    rows = np.full(len(ours) + len(theirs), -1)
    rows[ours] = np.where(np.bincount(ours)[ours] == 1, np.arange(len(ours)), -1)
    return rows[theirs]


def _unplaced(labels: Array, sizes: Ints, unplaced: Bools) -> list[str]:
    if not unplaced.any():
        return []
    return [
        f"{_scans(sizes[unplaced].sum())} no true position, and so no error: the model has "
        f"{_some(labels[unplaced])} either nowhere that fits, or on several "
        "floors or buildings. Add positions to the test survey, or the floors and buildings."
    ]


def _leaked(model: Taught, test: Survey, stated: dict[str, Array], known: Bools) -> Bools:
    """Which test scans equal a training scan of a place that agrees on all the stated fields."""
    of_scan = test.places.of_scan
    ours, theirs = (
        codes.astype(np.uint64) * _SPREADER for codes in _joint_codes(model.places, stated)
    )
    trained = np.sort(model.scan_hashes + ours[model.scan_places])
    tested = model.encode(test).hashes() + theirs[of_scan]
    order = np.argsort(tested)  # a search in order stays in the cache
    found = np.zeros(len(test), np.bool_)
    if len(trained):
        tested = tested[order]
        found[order] = trained.take(np.searchsorted(trained, tested), mode="clip") == tested
    leaked: Bools = found & known[of_scan]
    return leaked
