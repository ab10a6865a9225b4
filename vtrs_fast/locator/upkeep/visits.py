"""A survey that joins visits from different times, between which the site changed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vtrs_fast.arrays import Bools, Ints, is_among
from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.training import build_model
from vtrs_fast.locator.upkeep.mending import mended
from vtrs_fast.locator.upkeep.placing import surveyed
from vtrs_fast.locator.upkeep.remedy import remedy
from vtrs_fast.locator.upkeep.site import Site
from vtrs_fast.locator.upkeep.study import Study, study
from vtrs_fast.locator.upkeep.superseding import contradicted, superseded
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.nearby import probes
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

_MOSTLY = 0.8


def in_step(
    survey: Survey,
    era: Ints,
    earlier: Engine | None,
    settings: Mapping[str, Any],
    threads: int | None,
) -> Survey:
    """The survey with its earlier eras mended by each later one, where the site has changed.

    An `earlier` model may know places of the latest era that the survey's older scans lack.
    """
    for later in range(1, last := int(era.max()) + 1):
        old, new = survey[era < later], survey[era == later]
        if not (old.readings.fresh().counts.any() and new.readings.fresh().counts.any()):
            continue
        site = Site(earlier, threads) if earlier and later + 1 == last else None
        if site is None or not _knows(site, old):
            site = Site(Engine(build_model(old, DEFAULT_METHOD, settings, threads, None)), threads)
        found = study(site, site.in_step(new), surveyed=True)
        if found.aps_changed:
            survey = _with_mended(survey, era < later, found)
        if found.substantial:
            outdated = superseded if found.aps_changed else contradicted
            stays, so_far = np.ones(len(survey), np.bool_), era <= later
            stays[so_far] = ~outdated(survey[so_far], era[so_far] == later, found)
            survey, era = survey[stays], era[stays]
    return survey


def _knows(site: Site, old: Survey) -> bool:
    """Whether the model seems to have been made from these scans."""
    some = old[probes(np.arange(len(old)))]
    if some.places.fields().keys() != site.model.places.fields().keys():
        return False
    if some.coordinates != site.coordinates:
        return False
    known = (site.columns(some.aps) >= 0)[some.readings.aps]
    return bool(known.sum() > _MOSTLY * len(known) and surveyed(site, some).sound.mean() > _MOSTLY)


def _with_mended(survey: Survey, is_old: Bools, found: Study) -> Survey:
    old, n_aps = survey.readings.take(is_old), len(survey.aps)
    columns = ApNames(survey.aps).match(found.log.aps)
    mending = remedy(found, surveyed=True)
    withheld = columns[mending.withheld]
    # An AP that the old scans hear and the model does not use stays as it is.
    theirs = (np.arange(len(columns)) >= found.evidence.n_known) & (old.times_heard()[columns] > 0)
    columns[theirs] = -1
    site, place = found.evidence.site, survey.places.of_scan[is_old]
    ours = mended(old, columns, lambda side: site.squares(survey.places, side)[place], mending)
    old = ours.renumber(columns, n_aps).beside(old.where(~is_among(old.aps, columns)))
    new = survey.readings.take(~is_old)
    new = new.where(~is_among(new.aps, withheld))
    rows = np.argsort(np.argsort(~is_old, kind="stable"))
    return survey.with_readings(Readings.concatenate([old, new]).take(rows))
