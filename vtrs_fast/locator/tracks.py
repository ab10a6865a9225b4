"""One model's filter: from encoded scans and their times to tracked answers."""

import hashlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Floats
from vtrs_fast.errors import InputError
from vtrs_fast.locator.answer_arrays import AnswerArrays
from vtrs_fast.locator.fixes import STATUSES
from vtrs_fast.locator.model import Model
from vtrs_fast.survey import fields
from vtrs_fast.survey.readings import FRESH_SECONDS, Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.time_units import converted_to_seconds
from vtrs_fast.tracking.checks import SingleFixes, require_seconds
from vtrs_fast.tracking.clock import in_seconds
from vtrs_fast.tracking.following import TRACK_SIZE, DeviceRows, Filter, by_device
from vtrs_fast.tracking.geometry import SiteGeometry, site_geometry
from vtrs_fast.tracking.state import MARK_BYTES


class Tracking:
    """What tracking needs of a model. Each part is made when it is first used."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @lazy
    def geometry(self) -> SiteGeometry:
        model, places = self._model, self._model.places
        if model.plane is not None and places.xy is not None:
            places = replace(places, xy=model.plane.to_metres(places.xy))
        return site_geometry(places, len(model.radio_map.scans), model.motion.usual_radius)

    @lazy
    def filter(self) -> Filter:
        return Filter(*self.geometry, self._model.motion, FRESH_SECONDS)

    @lazy
    def model_id(self) -> bytes:
        """It tells this model's states from others', and survives saving and loading."""
        model = self._model
        method = model.method if isinstance(model.method, str) else type(model.method).__name__
        about = np.array([TRACK_SIZE, *model.motion, *model.calibration], "<f8")
        digest = hashlib.blake2b(method.encode(), digest_size=MARK_BYTES)
        for array in (about, model.scan_hashes, *model.places.fields().values()):
            digest.update(array.tobytes())
        return digest.digest()

    def prepare(self) -> None:
        """Make now the parts that tracking would otherwise make on first use."""
        _ = self.filter
        _ = self.model_id

    def single_fixes(self, readings: Readings, times: Floats, answers: AnswerArrays) -> SingleFixes:
        """A log's answers before tracking, in the form that the checks on a log take."""
        usual_radius = self._model.motion.usual_radius
        xy, radius = answers.xy, answers.radius
        return SingleFixes(
            readings=readings,
            seconds=in_seconds(times),
            is_ok=answers.status == STATUSES.index("ok"),
            xy=None if xy is None else xy / usual_radius,
            radius=None if radius is None else radius / usual_radius,
            zone=self.geometry.zone[answers.place],
            zone_probability=answers.label_probability if xy is None else answers.floor_probability,
        )


def whose_and_when(
    scans: Any, count: int, device: Any = None, time: Any = None
) -> tuple[Array | None, Floats]:
    """Each scan's device and time: as given, or else a survey's own."""
    own = (scans.device, scans.time) if isinstance(scans, Survey) else (None, None)
    device = own[0] if device is None else fields.categories("device", device, count, False)
    time = own[1] if time is None else fields.times(time, count)
    if time is None:
        raise InputError("tracking needs each scan's time, and these scans have none")
    return device, np.ascontiguousarray(time)


class Timeline(NamedTuple):
    """Whose each scan of a log is, and when it was taken."""

    names: Array | None  # each scan's device
    times: Floats
    devices: DeviceRows


def timeline_of(
    scans: Any, count: int, device: Any = None, time: Any = None, time_unit: str | None = None
) -> Timeline:
    """Times of no known unit are refused if they cannot be seconds."""
    names, times = whose_and_when(scans, count, device, time)
    is_seconds = scans.time_is_seconds if time is None else fields.are_datetimes(time)
    times = converted_to_seconds(times, time_unit, is_seconds)
    devices = by_device(names, times)
    if time_unit is None and not is_seconds:
        require_seconds(times, devices)
    return Timeline(names, times, devices)
