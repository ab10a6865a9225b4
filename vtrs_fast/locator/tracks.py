"""One model's filter: from encoded scans and their times to tracked answers."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Floats
from vtrs_fast.errors import InputError
from vtrs_fast.locator.model import Model
from vtrs_fast.survey import fields
from vtrs_fast.survey.readings import FRESH_SECONDS
from vtrs_fast.survey.survey import Survey
from vtrs_fast.tracking.following import TRACK_SIZE, Filter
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
        return site_geometry(places, len(model.radio_map.scans), model.pace.usual_radius)

    @lazy
    def filter(self) -> Filter:
        return Filter(*self.geometry, self._model.pace, FRESH_SECONDS)

    @lazy
    def mark(self) -> bytes:
        """It tells this model's states from others', and survives saving and loading."""
        model = self._model
        method = model.method if isinstance(model.method, str) else type(model.method).__name__
        about = np.array([TRACK_SIZE, *model.pace, *model.calibration], "<f8")
        digest = hashlib.blake2b(method.encode(), digest_size=MARK_BYTES)
        for array in (about, model.scan_hashes, *model.places.fields().values()):
            digest.update(array.tobytes())
        return digest.digest()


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
