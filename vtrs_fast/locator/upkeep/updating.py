"""A model, brought up to date by a log or by newly surveyed scans."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats, Indices, Ints, frozen
from vtrs_fast.errors import InputError, SurveyWarning
from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.strangers import Strangers
from vtrs_fast.locator.training import fit_calibrated, model_of
from vtrs_fast.locator.upkeep.mending import Mending, mended
from vtrs_fast.locator.upkeep.placing import misplaced
from vtrs_fast.locator.upkeep.remedy import remedy
from vtrs_fast.locator.upkeep.site import ANYWHERE, Site, within
from vtrs_fast.locator.upkeep.study import Study, studied
from vtrs_fast.locator.upkeep.superseding import superseded
from vtrs_fast.methods.protocol import Memory, Revisable, Training
from vtrs_fast.methods.registry import find_method
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.radio_map import RadioMap, radio_map
from vtrs_fast.survey.readings import Readings, columns_of
from vtrs_fast.survey.survey import Survey, joined

_MOST_MISPLACED = 0.6
_RETUNED = 1 / 3
_CALIBRATED = "chosen", "calibration", "pace", "floor_confidence", "label_confidence"


def revisable(model: Model) -> Revisable:
    if not isinstance(model.matcher, Revisable):
        name = model.method if isinstance(model.method, str) else type(model.method).__name__
        raise InputError(
            f"{name} keeps too little of its survey to be updated: use refit, with the survey, "
            'or the default method, "graded"'
        )
    return model.matcher


def updated(engine: Engine, scans: Any, threads: int | None) -> Model:
    site = Site(engine, threads)
    revisable(site.model)
    found, surveyed = studied(site, scans)
    if found.foreign:
        if len(found.log):
            message = "the scans do not match this site, so the model stays as it is"
            message += ": if all of its APs have changed, fit a new one" * (surveyed is not None)
            warnings.warn(message, SurveyWarning, stacklevel=3)
        return site.model
    mending = remedy(found, surveyed is not None)
    if surveyed is None and not mending.changes(len(site.aps)):
        return site.model
    if surveyed is None:
        return _revised(site, found.log.aps, mending)
    if (share := misplaced(site, found.log)) > _MOST_MISPLACED:
        warnings.warn(
            f"{share:.0%} of the scans sound like places far from their positions, and now draw "
            "fixes there: check that they have the model's origin, axes and unit",
            SurveyWarning,
            stacklevel=3,
        )
    return _regrown(found, mending.without_withheld(surveyed), mending)


def _mended(site: Site, readings: Readings, place: Indices, mending: Mending) -> Readings:
    def squares(side: float) -> Indices:
        return site.squares(site.model.places, side)[place]

    return mended(readings, revisable(site.model).radios(), squares, mending)


def _named(model: Model, readings: Readings, aps: Sequence[str]) -> tuple[list[str], Indices]:
    """The updated model's APs, and the column of each of `aps`, which start with those in use.

    The old ones keep their order, and new ones follow. Those that were in use and are no longer
    heard go, unless columns count by position.
    """
    heard, used = readings.times_heard() > 0, np.flatnonzero(model.kept)
    at: Ints = np.concatenate([used, model.aps.match(aps[len(used) :])])
    stays, new = ~model.kept | (not model.named), heard & (at < 0)
    stays[at[heard & ~new]] = True
    columns = np.where(new, stays.sum() + np.cumsum(new) - 1, np.append(columns_of(stays), -1)[at])
    return [*compress(model.aps.names, stays), *compress(aps, new)], columns.astype(np.int32)


def _revised(site: Site, aps: Sequence[str], mending: Mending) -> Model:
    """Its tuning and calibration stay: mended scans would flatter them if they were held out."""
    memory = revisable(site.model).memory()
    readings = _mended(site, memory.readings, memory.place, mending)
    names, columns = _named(site.model, readings, aps)
    heard = np.flatnonzero(readings.times_heard())
    heard, kept = heard[np.argsort(columns[heard])], np.zeros(len(names), np.bool_)
    kept[columns[heard]] = True
    readings = readings.renumber(np.append(columns_of(kept), np.int32(-1))[columns], len(heard))
    fresh = readings.fresh()
    return replace(
        site.model,
        aps=site.model.aps if names == site.model.aps.names else ApNames(names),
        kept=frozen(kept),
        radio_map=_whole(site, radio_map(fresh, memory.place, site.n_places)),
        strangers=Strangers.learn(fresh),
        matcher=revisable(site.model).revised(readings, mending.radios[heard], site.threads),
    )


def _whole(site: Site, places: RadioMap) -> RadioMap:
    """A stop's scans are remembered at one of its places, and its others take the same map."""
    if places.scans.all():
        return places
    rows, full = np.arange(site.n_places), np.flatnonzero(places.scans)
    if site.xy is not None:
        near = within(
            site.xy[full], site.storey[full], site.xy, site.storey, site.error, 1, ANYWHERE
        )
        rows = np.where((places.scans > 0) | np.isinf(near[0][:, 0]), rows, full[near[1][:, 0]])
    heard = replace(places.means, rss=places.heard.astype(np.float64)).take(rows).rss
    return RadioMap(places.means.take(rows), heard.astype(np.int32), places.scans[rows].clip(1))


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


def _regrown(found: Study, new: Survey, mending: Mending) -> Model:
    """The new scans join the old ones that they do not supersede."""
    site = found.evidence.site
    model, memory = site.model, revisable(site.model).memory()
    old, rows = _remembered(site, memory)
    deaf = new.with_readings(_unheard(len(new)), ()).replace(device=None)
    both = joined([("the model", old), ("the scans", deaf)])
    stays = ~superseded(both, np.arange(len(both)) >= len(old), found)
    rows = rows[stays[: len(old)]]
    readings = _mended(site, memory.readings.take(rows), memory.place[rows], mending)
    readings = Readings.concatenate([readings, new.readings])
    names, columns = _named(model, readings, new.aps)
    both = both[stays].with_readings(readings.renumber(columns, len(names)), names)
    radios, kept = np.zeros(len(names), np.int64), both.readings.fresh().times_heard() > 0
    radios[columns[columns >= 0]] = mending.radios[columns >= 0]

    def learn(training: Training) -> dict[str, Any]:
        given = training.survey, radios[kept], site.threads
        if len(new) > _RETUNED * len(both):
            method = find_method(model.method)
            return fit_calibrated(method, training, {}, revisable(model).retuned(*given))
        matcher = revisable(model).regrown(*given)
        return {name: getattr(model, name) for name in _CALIBRATED} | {"matcher": matcher}

    fitted = model_of(both, kept, model.method, model.settings, learn, site.threads)
    return replace(fitted, unheard=model.unheard, named=model.named)
