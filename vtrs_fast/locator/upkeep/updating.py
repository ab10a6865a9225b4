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
from vtrs_fast.locator.training import build_model
from vtrs_fast.locator.upkeep.mending import Mending, mended
from vtrs_fast.locator.upkeep.placing import misplaced
from vtrs_fast.locator.upkeep.remedy import remedy
from vtrs_fast.locator.upkeep.site import ANYWHERE, Site, within
from vtrs_fast.locator.upkeep.study import Study, studied
from vtrs_fast.locator.upkeep.superseding import superseded
from vtrs_fast.methods.protocol import Memory, Revisable
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.radio_map import RadioMap, radio_map
from vtrs_fast.survey.readings import Readings, columns_of
from vtrs_fast.survey.survey import Survey, joined

_MOST_MISPLACED = 0.6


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
    memory = revisable(site.model).memory()
    old = mended(replace(memory.readings, n_aps=len(found.log.aps)), memory.place, mending)
    if surveyed is None:
        return _revised(site, memory, old, found.log.aps, mending)
    if (share := misplaced(site, found.log)) > _MOST_MISPLACED:
        warnings.warn(
            f"{share:.0%} of the scans sound like places far from their positions, and now draw "
            "fixes there: check that they have the model's origin, axes and unit",
            SurveyWarning,
            stacklevel=3,
        )
    new = mending.without_withheld(surveyed, found.log.aps)
    return _refitted(found, _survey(site, memory, old, found.log.aps), new)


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


def _revised(
    site: Site, memory: Memory, readings: Readings, aps: Sequence[str], mending: Mending
) -> Model:
    """Its tuning and calibration stay: mended scans would flatter them if they were held out."""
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


def _survey(site: Site, memory: Memory, readings: Readings, aps: tuple[str, ...]) -> Survey:
    """The remembered scans, each as often as it was taken."""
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
    survey = Survey(readings, aps, **fields, time=time, coordinates=site.coordinates)
    copies = np.diff(np.rint(np.cumsum(memory.copies)), prepend=0).astype(np.int64).clip(1)
    return survey if (copies == 1).all() else survey[np.repeat(np.arange(len(survey)), copies)]


def _refitted(found: Study, old: Survey, new: Survey) -> Model:
    site = found.evidence.site
    model = site.model
    both = joined([("the model", old), ("the scans", new.replace(device=None))])
    both = both[~superseded(both, np.arange(len(both)) >= len(old), found)]
    names, columns = _named(model, both.readings, both.aps)
    both = both.with_readings(both.readings.renumber(columns, len(names)), names)
    fitted = build_model(both, model.method, model.settings, site.threads, None)
    return replace(fitted, unheard=model.unheard, named=model.named)
