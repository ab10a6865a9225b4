"""From what `graded` keeps back to scans, and from other scans to the same model again."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, frozen
from vtrs_fast.methods.graded.binding import Ear
from vtrs_fast.methods.graded.learning import hear_rows, learn, strength_scale
from vtrs_fast.methods.graded.model import FULL_WEIGHT, LEVELS_A_DB, Knowledge, Scans, SpotTraits
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey


class Memory(NamedTuple):
    """The distinct scans that a matcher holds, from which it could be made again."""

    readings: Readings  # of its radios
    place: Indices  # a row of `survey.places`
    xy: Floats  # planar, with each stop at one position
    copies: Floats  # how many of the survey's scans each stands for
    time: Floats  # 0 if unknown


def memory(known: Knowledge) -> Memory:
    """The reverse of `hear`: each radio gets its level, and an age for its weight."""
    scans, constants = known.scans, known.constants
    sizes = np.bincount(known.radio_of_ap)
    rss = np.clip(scans.levels / LEVELS_A_DB + known.site.noise_floor, -199.5, 0)
    freshness = scans.weights / (FULL_WEIGHT * sizes**0.25).astype(np.float32)[scans.radios]
    ages = None
    if freshness.min() < 0.99:
        ages = constants.age_reach * np.sqrt(1 - np.sqrt(np.minimum(freshness, 1)))
        ages = np.minimum(ages, constants.fresh_seconds).astype(np.float32)
    radios = Readings(scans.offsets, scans.radios, rss, len(sizes), ages=ages)
    place, xy = known.spots.place[scans.spot], known.spots.xy[scans.spot]
    return Memory(radios, place, xy, scans.copies, scans.time)


def among(
    known: Knowledge, readings: Readings, radios: Array, place: Indices, threads: int
) -> Knowledge:
    """Each scan is a room of its own, and lies at its place, so that alike scans share tiles."""
    spot_of_place = np.zeros(max(place.max(), known.spots.place.max()) + 1, np.int32)
    spot_of_place[known.spots.place] = np.arange(len(known.spots.place))
    own, ones = np.arange(len(place), dtype=np.int32), np.ones(len(place))
    near = SpotTraits._make(each[spot_of_place[place]] for each in known.spots)
    room = np.argsort(np.argsort(near.room, kind="stable")).astype(np.int32)
    known = known._replace(
        spots=near._replace(place=own, room=room, building=0 * own),
        scans=known.scans._replace(spot=own, copies=ones, time=ones),
    )
    return revised(known, readings, radios, threads)


def revised(known: Knowledge, readings: Readings, radios: Array, threads: int) -> Knowledge:
    """With these readings for its scans, of which those that now hear nothing go."""
    rows, site, old = np.flatnonzero(readings.counts), known.site, known.scans
    radio_of_ap = _numbered(radios)
    ear = Ear.of(radio_of_ap, site.noise_floor, known.constants)
    told = old.spot[rows], old.copies[rows], old.time[rows]
    scans = Scans._make(map(frozen, (*hear_rows(readings, rows, ear, threads), *told)))
    site = site._replace(strength_scale=strength_scale(scans))
    return known._replace(radio_of_ap=radio_of_ap, scans=scans, site=site)


def regrown(
    known: Knowledge, survey: Survey, radios: Array, threads: int
) -> tuple[Knowledge, Ints]:
    """As `learn`, but with the tuning that is known."""
    new, rows = learn(survey, threads, _numbered(radios))
    measured = {name: getattr(known.site, name) for name in ("error", "usual_rule", "sharpness")}
    spots = new.spots
    if (known.spots.building == known.spots.storey).all() and known.spots.storey.any():
        spots = spots._replace(building=spots.storey)
    site = new.site._replace(**measured)
    return new._replace(spots=spots, site=site, weights=known.weights), rows


def _numbered(radios: Array) -> Indices:
    return frozen(np.unique(radios, return_inverse=True)[1].astype(np.int32))
