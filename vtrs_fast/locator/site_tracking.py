"""One model's tracking filter, and what else tracking needs from the model."""

import hashlib
from dataclasses import replace

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Floats
from vtrs_fast.locator.answer_arrays import AnswerArrays
from vtrs_fast.locator.fixes import STATUSES
from vtrs_fast.locator.model import Model
from vtrs_fast.survey.readings import FRESH_SECONDS, Readings
from vtrs_fast.survey.time_units import in_seconds
from vtrs_fast.tracking._filter import TRACK_SIZE, Filter
from vtrs_fast.tracking.checks import SingleFixes
from vtrs_fast.tracking.geometry import SiteGeometry, site_geometry
from vtrs_fast.tracking.state import MODEL_ID_BYTES


class SiteTracking:
    """What all the tracks of one model share. Each part is made when it is first used."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @lazy
    def geometry(self) -> SiteGeometry:
        model = self._model
        places = model.places
        if model.plane is not None and places.xy is not None:
            places = replace(places, xy=model.plane.to_metres(places.xy))
        return site_geometry(places, len(model.radio_map.scans), model.motion.usual_radius)

    @lazy
    def filter(self) -> Filter:
        return Filter(*self.geometry, self._model.motion, FRESH_SECONDS)

    @lazy
    def model_id(self) -> bytes:
        """A hash that ties a tracker's state to its model. Saving and loading do not change it."""
        model = self._model
        method = model.method if isinstance(model.method, str) else type(model.method).__name__
        numbers = np.array([TRACK_SIZE, *model.motion, *model.calibration], "<f8")
        digest = hashlib.blake2b(method.encode(), digest_size=MODEL_ID_BYTES)
        for array in (numbers, model.scan_hashes, *model.places.fields().values()):
            digest.update(array.tobytes())
        return digest.digest()

    def prepare(self) -> None:
        """Make now the parts that tracking would otherwise make on first use."""
        _ = self.filter
        _ = self.model_id

    def single_fixes(self, readings: Readings, times: Floats, answers: AnswerArrays) -> SingleFixes:
        """A log's answers before tracking, in the form that the checks on a log take."""
        usual_radius = self._model.motion.usual_radius
        has_positions = answers.xy is not None
        return SingleFixes(
            readings=readings,
            seconds=in_seconds(times),
            is_ok=answers.status == STATUSES.index("ok"),
            xy=None if answers.xy is None else answers.xy / usual_radius,
            radius=None if answers.radius is None else answers.radius / usual_radius,
            zone=self.geometry.zone[answers.place],
            zone_probability=(
                answers.floor_probability if has_positions else answers.label_probability
            ),
        )
