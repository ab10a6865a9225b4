"""From what `graded` keeps back to scans, and from other scans to the same model again."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.parallel import budget
from vtrs_fast.arrays import Array, Floats, Indices, Ints, frozen
from vtrs_fast.methods.graded._native import FULL_WEIGHT, LEVELS_PER_DB, preprocess
from vtrs_fast.methods.graded.learning import learn, strength_scale
from vtrs_fast.methods.graded.parameters import Parameters, Scans, Spots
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
    """The reverse of preprocessing: each radio gets its level, and an age for its weight."""
    scans, constants = parameters.scans, parameters.constants
    sizes = np.bincount(parameters.radio_of_ap)
    rss = np.clip(scans.levels / LEVELS_PER_DB + parameters.site.noise_floor, -199.5, 0)
    freshness = scans.weights / (FULL_WEIGHT * sizes**0.25).astype(np.float32)[scans.radios]
    ages = None
    if freshness.min() < 0.99:
        ages = constants.age_reach * np.sqrt(1 - np.sqrt(np.minimum(freshness, 1)))
        ages = np.minimum(ages, constants.fresh_seconds).astype(np.float32)
    radios = Readings(scans.offsets, scans.radios, rss, len(sizes), ages=ages)
    place, xy = parameters.spots.place[scans.spot], parameters.spots.xy[scans.spot]
    return Memory(radios, place, xy, scans.copies, scans.time)


def among(
    parameters: Parameters, readings: Readings, radios: Array, place: Indices, threads: int
) -> Parameters:
    """Each scan is a room of its own, and lies at its place, so that alike scans share tiles."""
    spot_of_place = np.zeros(max(place.max(), parameters.spots.place.max()) + 1, np.int32)
    spot_of_place[parameters.spots.place] = np.arange(len(parameters.spots.place))
    own, ones = np.arange(len(place), dtype=np.int32), np.ones(len(place))
    near = Spots._make(each[spot_of_place[place]] for each in parameters.spots)
    room = np.argsort(np.argsort(near.room, kind="stable")).astype(np.int32)
    parameters = parameters._replace(
        spots=near._replace(place=own, room=room, building=0 * own),
        scans=parameters.scans._replace(spot=own, copies=ones, time=ones),
    )
    return revised(parameters, readings, radios, threads)


def revised(parameters: Parameters, readings: Readings, radios: Array, threads: int) -> Parameters:
    """With these readings for its scans, of which those that now hear nothing go."""
    rows, site, old = np.flatnonzero(readings.counts), parameters.site, parameters.scans
    radio_of_ap = _numbered(radios)
    scans = Scans(
        *preprocess(
            readings, rows, radio_of_ap, site.noise_floor, parameters.constants, budget(threads)
        ),
        spot=frozen(old.spot[rows]),
        copies=frozen(old.copies[rows]),
        time=frozen(old.time[rows]),
    )
    site = site._replace(strength_scale=strength_scale(scans))
    return parameters._replace(radio_of_ap=radio_of_ap, scans=scans, site=site)


def regrown(
    parameters: Parameters, survey: Survey, radios: Array, threads: int
) -> tuple[Parameters, Ints]:
    """As `learn`, but with the tuning of the given parameters."""
    new, rows = learn(survey, threads, _numbered(radios))
    measured = {
        name: getattr(parameters.site, name)
        for name in ("usual_error", "usual_best_rule", "sharpness")
    }
    spots = new.spots
    if (
        parameters.spots.building == parameters.spots.storey
    ).all() and parameters.spots.storey.any():
        spots = spots._replace(building=spots.storey)
    site = new.site._replace(**measured)
    return new._replace(spots=spots, site=site, weights=parameters.weights), rows


def _numbered(radios: Array) -> Indices:
    return frozen(np.unique(radios, return_inverse=True)[1].astype(np.int32))
