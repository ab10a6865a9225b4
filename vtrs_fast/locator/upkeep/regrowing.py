"""A model that newly surveyed scans have joined."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.locator.confidence import CERTAIN
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.training import fit_calibrated, model_of, usable_aps
from vtrs_fast.locator.upkeep.mending import Mending
from vtrs_fast.locator.upkeep.rewriting import mended_memory, named
from vtrs_fast.locator.upkeep.site import Site
from vtrs_fast.locator.upkeep.study import Study
from vtrs_fast.locator.upkeep.superseding import superseded
from vtrs_fast.methods.graded.revising import Memory
from vtrs_fast.methods.protocol import Training
from vtrs_fast.methods.registry import find_method
from vtrs_fast.survey.places import storeys
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey, joined

_RETUNED = 1 / 3  # the share of a model's scans that are new
_FEW_PLACES, _OUTGROWN = 30, 10  # a tuning on fewer places, or on so many times fewer, is no start
_CALIBRATED = "chosen", "calibration", "pace", "floor_confidence", "label_confidence"


def _remembered(site: Site, memory: Memory) -> tuple[Survey, Ints]:
    """Where and when the remembered scans were taken, each as often as it was, and their rows."""
    model = site.model
    fields: dict[str, Any] = {n: own[memory.place] for n, own in model.places.fields().items()}
    if site.xy is not None:
        plane = model.plane
        fields["xy"] = (
            memory.xy if plane is None else np.column_stack(plane.to_degrees(*memory.xy.T))
        )
    time: Floats | None = (
        np.where(memory.time == 0, np.nan, memory.time) if memory.time.any() else None
    )
    copies = np.diff(np.rint(np.cumsum(memory.copies)), prepend=0).astype(np.int64).clip(1)
    rows = np.repeat(np.arange(len(copies)), copies)
    deaf = Survey(_unheard(len(copies)), **fields, time=time, coordinates=site.coordinates)
    return deaf[rows], rows


def _unheard(count: int) -> Readings:
    return Readings(np.zeros(count + 1, np.int64), np.zeros(0, np.int32), np.zeros(0), 0)


def regrown(found: Study, new: Survey, mending: Mending) -> Model:
    """The new scans join the old ones that they do not supersede."""
    site = found.evidence.site
    model, memory = site.model, site.matcher.memory()
    old, rows = _remembered(site, memory)
    deaf = new.with_readings(_unheard(len(new)), ()).replace(device=None)
    both = joined([("the model", old), ("the scans", deaf)])
    stays = ~superseded(both, np.arange(len(both)) >= len(old), found)
    rows = rows[stays[: len(old)]]
    readings = mended_memory(site, memory.readings.take(rows), memory.place[rows], mending)
    readings = Readings.concatenate([readings, new.readings])
    names, columns = named(model, readings, new.aps)
    both = both[stays].with_readings(readings.renumber(columns, len(names)), names)
    radios, kept = (
        np.zeros(len(names), np.int64),
        usable_aps(both.fresh(), model.settings["min_detection"]),
    )
    radios[columns[columns >= 0]] = mending.radios[columns >= 0]
    learn = partial(_learnt, site, radios[kept], len(new) / len(both))
    fitted = model_of(both, kept, model.method, model.settings, learn, site.threads)
    return replace(fitted, unheard=model.unheard, named=model.named)


def _learnt(site: Site, radios: Array, new_share: float, training: Training) -> dict[str, Any]:
    """The model is tuned again only as far as the new scans have made it another."""
    model, places = site.model, training.survey.places
    method, given = find_method(model.method), (training.survey, radios, site.threads)
    has_a_choice = (
        confidence == CERTAIN and names is not None and (names != names[0]).any()
        for confidence, names in (
            (model.floor_confidence, storeys(places, len(places))),
            (model.label_confidence, places.label),
        )
    )
    if new_share <= _RETUNED and not any(has_a_choice):
        tuning = {name: getattr(model, name) for name in _CALIBRATED}
        return tuning | {"matcher": site.matcher.regrown(*given)}
    anew = site.xy is not None and site.n_places < max(_FEW_PLACES, len(places) / _OUTGROWN)
    return fit_calibrated(method, training, {}, None if anew else site.matcher.retuned(*given))
