"""The ground truth of a test survey, in the terms of the model under test."""

from dataclasses import dataclass, replace

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.name_matching import as_numbers, distinct_names, joint_codes, respell
from vtrs_fast.evaluation.training_set import TrainingSet
from vtrs_fast.survey.places import NAME_FIELDS, Locations
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import some_of


@dataclass(frozen=True, eq=False)
class Truth:
    """The truth for each test place. A field is present only if the model can answer it.

    Attributes
    ----------
    xy
        The position. It is NaN where it must come from a label, and the label does not settle it.
    names
        The floor, building and label, spelled as the model spells them.
    known
        For each of those, whether the model has that name. If not, `names` has an arbitrary one.
    floor_number
        The floor as a number, or NaN if its name is not one.
    leaked
        For each scan, and not each place, whether it is also a training scan.
    """

    xy: Floats | None
    names: dict[str, Array]
    known: dict[str, Bools]
    floor_number: Floats | None
    leaked: Bools | None = None
    warnings: tuple[str, ...] = ()


def require_comparable(training: TrainingSet | None, test: Survey) -> None:
    """Refuse a test survey that has no truth, or none that the model can answer."""
    test_fields = test.places.fields()
    if not test_fields:
        raise InputError(
            "the test survey has no positions, labels or floors, so nothing says where its scans "
            "were taken: add them, or locate the scans instead"
        )
    if training is None:
        return
    model_fields = training.places.fields()
    common = model_fields.keys() & test_fields.keys()
    if not common:
        raise InputError(
            f"there is nothing to compare: the test survey has only {', '.join(test_fields)}, "
            f"and the model only {', '.join(model_fields)}"
        )
    if "xy" in common and training.coordinates != test.coordinates:
        raise InputError(
            f"the model's positions are {training.coordinates} but the test survey's are "
            f"{test.coordinates}: give both in the same coordinates"
        )


def error_coordinates(training: TrainingSet | None, test: Survey) -> str:
    """The coordinates of the true positions, which are the model's if labels supply them."""
    if training is not None and test.xy is None:
        return training.coordinates
    return test.coordinates


def find_truth(training: TrainingSet | None, test: Survey) -> Truth:
    """Without a training set, the truth is just what the test survey states."""
    places = test.places
    test_fields = places.fields()
    floor_number = None if places.floor is None else as_numbers(places.floor)
    all_known = np.ones(len(places), np.bool_)
    if training is None:
        stated = {field: test_fields[field] for field in NAME_FIELDS if field in test_fields}
        return Truth(places.xy, stated, dict.fromkeys(stated, all_known), floor_number)

    model_fields = training.places.fields()
    names = {}
    known = {}
    warnings = []
    for field in NAME_FIELDS:
        if field not in model_fields or field not in test_fields:
            continue
        names[field], known[field] = respell(field, test_fields[field], model_fields[field])
        all_known &= known[field]
        unknown = ~known[field]
        if unknown.any():
            warnings.append(
                f"{_test_scans_have(places.sizes[unknown].sum())} a {field} that the model lacks "
                f"({_examples(test_fields[field][unknown])}; "
                f"it has {_examples(model_fields[field])}), so their {field} counts as wrong."
            )
    xy = places.xy if "xy" in model_fields else None
    compared = names if xy is None else {**names, "xy": xy}
    leaked = training.find_leaked(test, compared) & all_known[places.of_scan]
    truth = Truth(xy, names, known, floor_number, leaked, tuple(warnings))
    if "label" in names and xy is None:
        return _complete_from_labels(truth, training, test, all_known)
    return truth


def _complete_from_labels(
    truth: Truth, training: TrainingSet, test: Survey, all_known: Bools
) -> Truth:
    """Take the position, floor and building that the test lacks from each label's class."""
    labels = test.places.fields()["label"]
    if not truth.known["label"].any():
        raise InputError(
            f"the test scans share no label with the model: they have {_examples(labels)}; "
            f"the model has {_examples(training.places.fields()['label'])}"
        )
    classes = training.classes.fields()
    class_row = np.where(all_known, _unique_class(training.classes, truth.names), -1)
    unsettled = class_row < 0
    if "xy" in classes:
        truth = replace(truth, xy=np.where(unsettled[:, None], np.nan, classes["xy"][class_row]))
    if unsettled.any():
        if "xy" not in classes:
            return truth
        warning = (
            f"{_test_scans_have(test.places.sizes[unsettled].sum())} no true position, and so no "
            f"error: the model has {_examples(labels[unsettled])} either nowhere that fits, or on "
            "several floors or buildings. Add positions to the test survey, or the floors and "
            "buildings."
        )
        return replace(truth, warnings=(*truth.warnings, warning))

    names = dict(truth.names)
    known = dict(truth.known)
    for field in NAME_FIELDS:
        if field in classes and field not in names:
            names[field] = classes[field][class_row]
            known[field] = all_known
    floor_number = truth.floor_number
    if floor_number is None and "floor" in names:
        floor_number = as_numbers(names["floor"])
    return replace(truth, names=names, known=known, floor_number=floor_number)


def _unique_class(classes: Locations, names: dict[str, Array]) -> Ints:
    """For each row of names, the one class that has them, or -1 if none or several do."""
    class_codes, name_codes = joint_codes(classes, names)
    is_unique = np.bincount(class_codes)[class_codes] == 1
    class_of_code = np.full(len(class_codes) + len(name_codes), -1)
    class_of_code[class_codes[is_unique]] = np.flatnonzero(is_unique)
    return class_of_code[name_codes]


def _examples(names: Array) -> str:
    distinct, _ = distinct_names(names)
    return some_of(name.item() for name in distinct)


def _test_scans_have(count: int) -> str:
    return "1 test scan has" if count == 1 else f"{count:,} test scans have"
