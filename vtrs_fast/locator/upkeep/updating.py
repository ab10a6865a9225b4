"""A model, brought up to date by a log or by newly surveyed scans."""

import warnings
from typing import Any

from vtrs_fast.errors import SurveyWarning
from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.upkeep.placing import misplaced
from vtrs_fast.locator.upkeep.regrowing import regrown
from vtrs_fast.locator.upkeep.remedy import remedy
from vtrs_fast.locator.upkeep.rewriting import rewritten
from vtrs_fast.locator.upkeep.site import Site
from vtrs_fast.locator.upkeep.study import studied

_MOST_MISPLACED = 0.6


def updated(engine: Engine, scans: Any, threads: int | None) -> Model:
    site = Site(engine, threads)
    _ = site.matcher  # before any scan is read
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
        return rewritten(site, found.log.aps, mending)
    if (share := misplaced(site, found.log)) > _MOST_MISPLACED:
        warnings.warn(
            f"{share:.0%} of the scans sound like places far from their positions, and now draw "
            "fixes there: check that they have the model's origin, axes and unit",
            SurveyWarning,
            stacklevel=3,
        )
    return regrown(found, mending.without_withheld(surveyed), mending)
