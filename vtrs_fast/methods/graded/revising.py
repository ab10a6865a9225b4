"""Change the scans of a fitted `graded` without tuning it again, for updates."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.parallel import budget
from vtrs_fast.arrays import Array, Floats, Indices, Ints, frozen
from vtrs_fast.methods.graded._native import FULL_WEIGHT, LEVELS_PER_DB, preprocess
from vtrs_fast.methods.graded.learning import learn, strength_scale
from vtrs_fast.methods.graded.parameters import Parameters, Scans
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey


class Memory(NamedTuple):
    """The distinct scans that a matcher holds, from which it could be made again."""

    readings: Readings  # of its radios
    place: Indices  # a row of `survey.places`
    xy: Floats  # planar, with each stop at one position
    copies: Floats  # how many of the survey's scans each stands for
    time: Floats  # 0 if unknown


def memory(parameters: Parameters) -> Memory:
    """Turn the stored scans back into readings, by reversing the preprocessing.

    Each radio's level gives its RSS, and its weight gives its age.
    """
    scans = parameters.scans
    constants = parameters.constants
    sizes = np.bincount(parameters.radio_of_ap)
    rss = np.clip(scans.levels / LEVELS_PER_DB + parameters.site.noise_floor, -199.5, 0)
    freshness = scans.weights / (FULL_WEIGHT * sizes**0.25).astype(np.float32)[scans.radios]
    ages = None
    if freshness.min() < 0.99:
        ages = constants.age_reach * np.sqrt(1 - np.sqrt(np.minimum(freshness, 1)))
        ages = np.minimum(ages, constants.fresh_seconds).astype(np.float32)
    radios = Readings(scans.offsets, scans.radios, rss, len(sizes), ages=ages)
    place = parameters.spots.place[scans.spot]
    xy = parameters.spots.xy[scans.spot]
    return Memory(radios, place, xy, scans.copies, scans.time)


def with_scans(
    parameters: Parameters, readings: Readings, rows: Ints, radios: Array, threads: int
) -> Parameters:
    """Replace the stored scans, and keep the spots and the tuning.

    Scan i of `readings` takes the spot and the time of the stored scan `rows[i]`. The first scans
    stand for the stored ones, and keep their numbers of copies. Any further scan counts once. Empty
    scans are left out.
    """
    site = parameters.site
    old = parameters.scans
    heard = np.flatnonzero(readings.counts)
    copies = np.where(heard < len(old.spot), old.copies[rows[heard]], 1.0)
    radio_of_ap = _numbered(radios)
    scans = Scans(
        *preprocess(
            readings, heard, radio_of_ap, site.noise_floor, parameters.constants, budget(threads)
        ),
        spot=frozen(old.spot[rows[heard]]),
        copies=frozen(copies),
        time=frozen(old.time[rows[heard]]),
    )
    site = site._replace(strength_scale=strength_scale(scans))
    return parameters._replace(radio_of_ap=radio_of_ap, scans=scans, site=site)


def rebuilt(parameters: Parameters, survey: Survey, radios: Array, threads: int) -> Parameters:
    """Build the parameters of another survey, and keep the tuning of the given ones."""
    new = learn(survey, threads, _numbered(radios))[0]
    measured = {
        name: getattr(parameters.site, name)
        for name in ("usual_error", "usual_best_rule", "sharpness")
    }
    spots = new.spots
    old = parameters.spots
    floors_stand_alone = (old.building == old.floor).all() and old.floor.any()
    if floors_stand_alone:
        spots = spots._replace(building=spots.floor)
    site = new.site._replace(**measured)
    return new._replace(spots=spots, site=site, weights=parameters.weights)


def _numbered(radios: Array) -> Indices:
    """Renumber radios from 0, with no gaps."""
    return frozen(np.unique(radios, return_inverse=True)[1].astype(np.int32))
