"""A model whose remembered scans were mended, and whose places and tuning stay."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from vtrs_fast.arrays import Indices, Ints, frozen
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.strangers import Strangers
from vtrs_fast.locator.upkeep.mending import Mending, mended
from vtrs_fast.locator.upkeep.site import ANYWHERE, Site, within
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.radio_map import RadioMap, radio_map
from vtrs_fast.survey.readings import Readings, columns_of


def mended_memory(site: Site, readings: Readings, place: Indices, mending: Mending) -> Readings:
    def squares(side: float) -> Indices:
        return site.squares(site.model.places, side)[place]

    return mended(readings, site.matcher.radios(), squares, mending)


def named(model: Model, readings: Readings, aps: Sequence[str]) -> tuple[list[str], Indices]:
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


def rewritten(site: Site, aps: Sequence[str], mending: Mending) -> Model:
    """Its tuning and calibration stay: mended scans would flatter them if they were held out."""
    memory = site.matcher.memory()
    readings = mended_memory(site, memory.readings, memory.place, mending)
    names, columns = named(site.model, readings, aps)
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
        matcher=site.matcher.revised(readings, mending.radios[heard], site.threads),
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
