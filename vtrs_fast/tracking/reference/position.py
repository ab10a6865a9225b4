"""An interacting multiple model filter, whose velocities are Ornstein-Uhlenbeck processes."""

import math
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats


class MotionModel(NamedTuple):
    """One way to move. Its speed is a multiple of the site's usual speed."""

    speed: float
    prior: float
    decay_seconds: float
    least_drift: float


MOTION_MODELS = (
    MotionModel(0.005, 0.04, 80, 0),  # standing
    MotionModel(1, 0.26, 40, 0),  # walking
    MotionModel(8, 0.13, 130, 0),  # hurrying
    MotionModel(10, 0.57, 0.9, 1.5),  # manoeuvring
)
STANDING = 0
MODEL_SECONDS = 1800
RANDOM_WALK = 0.05
DEGREES_OF_FREEDOM = 10
TEMPERING = 0.15
NOISE_INFLATION = 0.2

_PRIORS = np.array([model.prior for model in MOTION_MODELS])
_REVERSAL = np.diag([1.0, -1.0])  # of a position and a velocity, when time runs backward


class PositionFilter:
    """For each motion model a probability, a mean `x` and a covariance matrix `P`.

    The rows of a mean are the position and the velocity, and its columns are the two axes.
    """

    def __init__(self, site_speed: float, measured: Floats, noise_variance: float) -> None:
        self.speed_variances = [(model.speed * site_speed) ** 2 for model in MOTION_MODELS]
        self.probabilities = _PRIORS.copy()
        self.x = np.array([[measured, [0, 0]] for _ in MOTION_MODELS])
        self.P = np.array([np.diag([noise_variance, each]) for each in self.speed_variances])

    @property
    def position(self) -> Floats:
        return np.asarray(self.probabilities @ self.x[:, 0])

    @property
    def velocity(self) -> Floats:
        return np.asarray(self.probabilities @ self.x[:, 1])

    @property
    def variance(self) -> float:
        return float(self.probabilities @ self.P[:, 0, 0])

    def predict(self, seconds: float, longest_coast: float) -> None:
        self._mix(seconds)
        for index, model in enumerate(MOTION_MODELS):
            kept = math.exp(-seconds / model.decay_seconds)
            travel = model.decay_seconds * (1 - kept)
            drift = 2 * model.decay_seconds * (seconds - travel) - travel**2 + RANDOM_WALK * seconds
            drift = max(drift, model.least_drift)
            cross = travel * (1 - kept)
            F = np.array([[1, travel], [0, kept]])
            Q = self.speed_variances[index] * np.array([[drift, cross], [cross, 1 - kept**2]])
            coasting = np.array([[1, min(travel, longest_coast)], [0, kept]])
            self.x[index] = coasting @ self.x[index]
            self.P[index] = F @ self.P[index] @ F.T + Q

    def _mix(self, seconds: float) -> None:
        """A device that switches to another motion model starts at rest, from the whole mixture."""
        centre = self.position
        between = ((self.x[:, 0] - centre) ** 2).mean(axis=1)
        spread = self.variance + self.probabilities @ between
        switching = 1 - math.exp(-seconds / MODEL_SECONDS)
        self.probabilities = (1 - switching) * self.probabilities + switching * _PRIORS
        for index, entering in enumerate(switching * _PRIORS / self.probabilities):
            staying = 1 - entering
            entering_x = np.array([centre, [0, 0]])
            entering_P = np.diag([spread + staying * between[index], self.speed_variances[index]])
            self.x[index] = staying * self.x[index] + entering * entering_x
            self.P[index] = staying * self.P[index] + entering * entering_P

    def update(self, measured: Floats, noise_variance: float) -> None:
        for index, P in enumerate(self.P):
            y = measured - self.x[index, 0]
            S = P[0, 0] + noise_variance
            self.probabilities[index] *= _likelihood(y, S)
            K = P[0] / (S + NOISE_INFLATION * (y @ y / S) * noise_variance)
            self.x[index] += np.outer(K, y)
            self.P[index] = P - np.outer(K, P[0])
        self.probabilities /= self.probabilities.sum()

    def reversed(self) -> "PositionFilter":
        turned = deepcopy(self)
        turned.x = _REVERSAL @ self.x
        turned.P = _REVERSAL @ self.P @ _REVERSAL
        return turned

    def fuse(self, later: "PositionFilter") -> None:
        """The two-filter smoother. Both filters hold the velocity's prior, which counts once."""
        for index, model in enumerate(MOTION_MODELS):
            offset = later.x[index, 0] - self.x[index, 0]
            meeting = _likelihood(offset, self.P[index, 0, 0] + later.P[index, 0, 0])
            self.probabilities[index] *= later.probabilities[index] * meeting / model.prior
            past = np.linalg.inv(self.P[index])
            future = np.linalg.inv(later.P[index])
            prior = np.diag([0, 1 / self.speed_variances[index]])
            self.P[index] = np.linalg.inv(past + future - prior)
            self.x[index] = self.P[index] @ (past @ self.x[index] + future @ later.x[index])
        self.probabilities /= self.probabilities.sum()


def _likelihood(innovation: Floats, variance: float) -> float:
    """The tempered density of Student's t in the plane, up to a constant factor."""
    squared_deviation = innovation @ innovation / variance
    density = (1 + squared_deviation / DEGREES_OF_FREEDOM) ** -(DEGREES_OF_FREEDOM / 2 + 1)
    return float((density / variance) ** TEMPERING)
