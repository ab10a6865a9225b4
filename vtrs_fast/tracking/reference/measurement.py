"""A site, and a scan as the filter measures it. Lengths are in usual radii."""

import math
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.survey.readings import FRESH_SECONDS
from vtrs_fast.survey.time_units import moment_in_seconds
from vtrs_fast.tracking.following import Log
from vtrs_fast.tracking.geometry import SiteGeometry
from vtrs_fast.tracking.parameters import MotionParameters

RADIUS_RANGE = 1e-2, 1e4
MOST_FOR_OTHER_ZONES = 0.99


class Answer(NamedTuple):
    """A row of `Log.answers`, in the survey's units."""

    x: float
    y: float
    radius: float
    place: int
    floor_probability: float
    label_probability: float


class Measurement:
    """One scan of a log: its readings, its candidates and its answer before tracking."""

    def __init__(self, site: SiteGeometry, motion: MotionParameters, log: Log, row: int) -> None:
        self.site = site
        self.time = moment_in_seconds(log.times[row])
        heard = slice(log.offsets[row], log.offsets[row + 1])
        self.readings = dict(zip(log.aps[heard].tolist(), log.rss[heard].tolist(), strict=True))
        ages = log.ages[heard].tolist()
        self.least_age = min(ages, default=0)
        fresh_ages = [age for age in ages if age <= FRESH_SECONDS] or [0]
        self.lag = motion.lag + motion.lag_by_age * float(np.mean(fresh_ages))

        ranked = zip(log.candidates[row].tolist(), log.probabilities[row].tolist(), strict=True)
        self.candidates = {place: probability for place, probability in ranked if probability > 0}

        x, y, radius, place, of_floor, of_label = log.answers[row].tolist()
        self.answer = Answer(x, y, radius, int(place), of_floor, of_label)
        self.zone = site.zone[int(place)]
        self.building = site.building[int(place)]
        self.position = np.array([x, y]) / motion.usual_radius
        self.radius = float(np.clip(radius / motion.usual_radius, *RADIUS_RANGE))
        self.noise_variance = motion.jitter**2 * self.radius**3

    def zone_probability(self, zone: int) -> float:
        """The fix's own zone has its calibrated probability. Other candidates divide the rest."""
        own = self.answer.floor_probability if len(self.site.xy) else self.answer.label_probability
        if zone == self.zone:
            return own
        zones = self.site.zone
        in_zone = sum(p for place, p in self.candidates.items() if zones[place] == zone)
        elsewhere = sum(p for place, p in self.candidates.items() if zones[place] != self.zone)
        if in_zone == 0:
            return 0
        return float(min(1 - own, MOST_FOR_OTHER_ZONES * own) * in_zone / elsewhere)

    def weights_near(self, point: Floats, scale: float, power: int) -> dict[int, float]:
        """Each candidate's probability, scaled down by its distance from a point."""
        return {
            place: probability / (1 + math.dist(self.site.xy[place], point) ** 2 / scale) ** power
            for place, probability in self.candidates.items()
        }

    def mean_near(self, point: Floats, building: int, scale: float, power: int) -> Floats | None:
        """The mean of a building's candidates by those weights, if it has any."""
        weights = self.weights_near(point, scale, power)
        inside = [place for place in weights if self.site.building[place] == building]
        if not inside:
            return None
        mean: Floats = np.average(self.site.xy[inside], 0, [weights[place] for place in inside])
        return mean
