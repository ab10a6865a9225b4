"""Opening the model files of earlier formats.

The numbers here are those that an earlier release had in its code. They never change.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Array, StoredArrays, grouped
from vtrs_fast.errors import InputError, ModelFileError
from vtrs_fast.locator.confidence import prior
from vtrs_fast.locator.model import Model, restore, restore_places
from vtrs_fast.locator.out_of_site import OutOfSiteTest
from vtrs_fast.locator.training import fit_calibrated
from vtrs_fast.methods.graded import version1
from vtrs_fast.methods.protocol import Matcher, Training
from vtrs_fast.methods.registry import find_method
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.places import number_floors
from vtrs_fast.survey.survey import Survey


def migrated(
    version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> Model | Callable[[], Model]:
    """Check a file's content, and give its model or a function that builds that on first use."""
    if version == 1:
        arrays = {**arrays, **_added_in_version_2(header.get("method"), StoredArrays(arrays))}
        if header.get("method") == "graded":
            return _graded_of_version_1(header, arrays)
    return restore(header, arrays)


def _graded_of_version_1(
    header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> Callable[[], Model]:
    """Recover the survey from the stored rules, and give a function that fits a matcher to it.

    The fit waits until the first use, so that loading stays quick.
    """
    placeholder = cast(Matcher, object())
    model = restore(header, arrays, matcher=placeholder)
    n_aps = model.radio_map.means.n_aps
    places = model.places
    stored = StoredArrays(arrays).group("matcher")
    readings, place, xy = version1.recover(stored, n_aps, len(model.radio_map.scans))
    fields: dict[str, Any] = {name: values[place] for name, values in places.fields().items()}
    if places.xy is not None:
        fields["xy"] = xy[place]  # planar, and with each stop at one position
    try:
        survey = Survey(readings, [f"AP{number}" for number in range(n_aps)], **fields)
    except InputError as error:
        raise ModelFileError(f"the model is damaged: {error}") from None

    def refit() -> Model:
        every_ap = np.ones(n_aps, np.bool_)
        every_scan = np.ones(len(survey), np.bool_)
        training = Training(survey, every_ap, every_scan, thread_count(None), lambda *_: None)
        learnt = fit_calibrated(find_method("graded"), training, {})
        matcher = learnt.pop("matcher").with_places(place[survey.places.first_scan])
        return replace(model, matcher=matcher, out_of_site=OutOfSiteTest.learn(readings), **learnt)

    return refit


def _added_in_version_2(method: Any, stored: StoredArrays) -> dict[str, Array]:
    """The arrays that version 1 lacks, under their names in the file."""
    count = len(stored.get("radio_map.scans", np.int64, (None,)))
    places = restore_places(stored.group("places"), count)
    labels, _ = group_rows((places.label,), count)
    # A radius was `scale * (spread + base)`, and a usual spread is about half of the base.
    scale = stored.number("calibration.scale", np.float64, 0, 1e30)
    base = stored.number("calibration.base", np.float64, 0, 1e30)
    numbers = {
        "pace.usual_radius": min(max(1.5 * scale * base, 1e-30), 1e30),
        "pace.speed": 0.06,
        "pace.jitter": 0.3,
        "pace.lag": 0.0,
        "pace.lag_by_age": 0.9,
        "calibration.widening": 4.0,
        "calibration.most_widening": 2.5,
        "calibration.least_spreads": 1.3,
        "calibration.excuse": 0.0,
        "calibration.most_excused": 0.0,
        "strangers.few_known": 0.0,
        "strangers.per_known": 0.0,
        "strangers.spare": 0.0,
    }
    added = {
        **{name: np.array(number) for name, number in numbers.items()},
        **grouped("floor_confidence", prior(number_floors(places, count)).arrays()),
        **grouped("label_confidence", prior(labels).arrays()),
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
