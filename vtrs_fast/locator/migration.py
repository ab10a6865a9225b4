"""Opening the model files of earlier formats.

The numbers here are those that an earlier release had in its code. They never change.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, StoredArrays, grouped, scalars
from vtrs_fast.locator.confidence import prior
from vtrs_fast.locator.model import Model, restore, restore_places
from vtrs_fast.survey.places import group_rows, storeys


def migrated(
    version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> Model | Callable[[], Model]:
    """The model of a file, checked now, or a function that finishes it on first use."""
    if version == 1:
        arrays = {**arrays, **_added_in_version_2(header.get("method"), StoredArrays(arrays))}
        if header.get("method") == "graded":
            return _graded_of_version_1(header, arrays)
    return restore(header, arrays)


def _graded_of_version_1(
    header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> Model | Callable[[], Model]:
    """All of `arrays` are in today's form, but for `matcher.*`.

    Loading must not import Numba, so any refitting belongs in a function that this returns.
    """
    return restore(header, arrays)


def _added_in_version_2(method: Any, stored: StoredArrays) -> dict[str, Array]:
    count = len(stored.get("radio_map.scans", np.int64, (None,)))
    places = restore_places(stored.group("places"), count)
    labels, _ = group_rows((places.label,), count)
    numbers = {
        "calibration.widening": 4.0,
        "calibration.most_widening": 2.5,
        "calibration.least_spreads": 1.3,
        **{f"strangers.{name}": 0.0 for name in ("few_known", "per_known", "spare")},
    }
    added = {
        **{name: np.array(number) for name, number in numbers.items()},
        **grouped("floor_confidence", scalars(prior(storeys(places, count)))),
        **grouped("label_confidence", scalars(prior(labels))),
    }
    if method != "graded":
        own: dict[str, Array] = {
            "candidates.label": labels[stored.indices("matcher.candidates.place", None, count)],
            "ranking.rivals": np.array(5 if method == "vtrs" else 3, np.int64),
            "ranking.sharpness": np.array(4, np.int64),
            "ranking.softening": np.array(1.0),
            "ranking.quiet_dbm": np.array(-100.0),
        }
        if method == "dnn-knn":
            own["unheard_dbm"] = np.array(-105.0)
        added |= grouped("matcher", own)
    return added
