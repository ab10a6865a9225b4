"""Compiled: a track's position, as a mixture of Kalman filters with one for each gait."""

import math
from typing import Any

from vtrs_fast.arrays import Floats
from vtrs_fast.runtime.jit import step
from vtrs_fast.tracking.layout import (
    COVARIANCE,
    EAST,
    EASTWARD,
    GAIT_AT,
    GAITS,
    NORTH,
    NORTHWARD,
    SPEED_VARIANCE,
    VARIANCE,
    WEIGHT,
)

TINY = 1e-200


@step
def mean_of(track: Floats, column: int) -> float:
    mean = 0.0
    for number in range(GAITS):
        gait = track[GAIT_AT[number] :]
        mean += gait[WEIGHT] * gait[column]
    return mean


@step
def start(pace: Any, c: Any, track: Floats, x: float, y: float, noise: float) -> None:
    for number in range(GAITS):
        gait = track[GAIT_AT[number] :]
        gait[EAST], gait[NORTH], gait[VARIANCE] = x, y, noise
        gait[EASTWARD] = gait[NORTHWARD] = gait[COVARIANCE] = 0.0
        gait[SPEED_VARIANCE] = (c.speeds[number] * pace.speed) ** 2
        gait[WEIGHT] = c.priors[number]


@step
def predict(pace: Any, c: Any, track: Floats, seconds: float, coasting: float) -> None:
    """Let the gait change, and each go on. A velocity fades, and moves for `coasting` at most."""
    x, y, spread = mean_of(track, EAST), mean_of(track, NORTH), mean_of(track, VARIANCE)
    for number in range(GAITS):
        gait = track[GAIT_AT[number] :]
        spread += gait[WEIGHT] * ((gait[EAST] - x) ** 2 + (gait[NORTH] - y) ** 2) / 2
    change = -math.expm1(-seconds / c.gait_lasts)
    for number in range(GAITS):
        lasts = c.heading_lasts[number]
        faded = -math.expm1(-seconds / lasts)
        kept, carry = 1 - faded, lasts * faded
        drift = max(2 * lasts * (seconds - carry) - carry * carry, 0.0) + c.wander * seconds
        drift = max(drift, c.least_drifts[number])
        gait, squared = track[GAIT_AT[number] :], (c.speeds[number] * pace.speed) ** 2
        gait[WEIGHT] += change * (c.priors[number] - gait[WEIGHT])
        new = min(change * c.priors[number] / (gait[WEIGHT] + TINY), 1.0)
        dx, dy = x - gait[EAST], y - gait[NORTH]
        variance = new * spread + (1 - new) * (gait[VARIANCE] + new * (dx * dx + dy * dy) / 2)
        covariance = (1 - new) * gait[COVARIANCE]
        speed_variance = new * squared + (1 - new) * gait[SPEED_VARIANCE]
        gait[EAST] += new * dx + (1 - new) * gait[EASTWARD] * min(carry, coasting)
        gait[NORTH] += new * dy + (1 - new) * gait[NORTHWARD] * min(carry, coasting)
        gait[EASTWARD] *= (1 - new) * kept
        gait[NORTHWARD] *= (1 - new) * kept
        variance += carry * (2 * covariance + carry * speed_variance)
        gait[VARIANCE] = max(variance, 0.0) + squared * drift
        gait[COVARIANCE] = kept * (covariance + carry * speed_variance) + squared * carry * faded
        gait[SPEED_VARIANCE] = kept * kept * speed_variance + squared * (1 - kept * kept)


@step
def likelihood(c: Any, surprise: float, variance: float) -> float:
    """Student's t in the plane, at this squared deviation, as far as it is trusted."""
    misfit = (c.tails / 2 + 1) * math.log1p(surprise / c.tails) + math.log(variance)
    return math.exp(-c.trust * misfit)


@step
def correct(c: Any, track: Floats, x: float, y: float, noise: float) -> None:
    for number in range(GAITS):
        gait = track[GAIT_AT[number] :]
        dx, dy, expected = x - gait[EAST], y - gait[NORTH], gait[VARIANCE] + noise
        surprise = (dx * dx + dy * dy) / expected
        gait[WEIGHT] = gait[WEIGHT] * likelihood(c, surprise, expected) + TINY
        expected += c.caution * surprise * noise
        gain, speed_gain = gait[VARIANCE] / expected, gait[COVARIANCE] / expected
        gait[EAST] += gain * dx
        gait[NORTH] += gain * dy
        gait[EASTWARD] += speed_gain * dx
        gait[NORTHWARD] += speed_gain * dy
        gait[SPEED_VARIANCE] = max(gait[SPEED_VARIANCE] - speed_gain * gait[COVARIANCE], 0.0)
        gait[COVARIANCE] *= 1 - gain
        gait[VARIANCE] *= 1 - gain
    normalise(track)


@step
def normalise(track: Floats) -> None:
    whole = 0.0
    for number in range(GAITS):
        whole += track[GAIT_AT[number] + WEIGHT]
    for number in range(GAITS):
        track[GAIT_AT[number] + WEIGHT] /= whole


@step
def fuse(pace: Any, c: Any, track: Floats, future: Floats) -> None:
    """Add what a track of the later scans, run backward, knows: the two-filter smoother."""
    for number in range(GAITS):
        a, b = track[GAIT_AT[number] :], future[GAIT_AT[number] :]
        of_a = 1 / (a[VARIANCE] * a[SPEED_VARIANCE] - a[COVARIANCE] ** 2)
        of_b = 1 / (b[VARIANCE] * b[SPEED_VARIANCE] - b[COVARIANCE] ** 2)
        # The precisions add. Both hold the prior on the velocity, whose sign is reversed in one.
        on_place = a[SPEED_VARIANCE] * of_a + b[SPEED_VARIANCE] * of_b
        on_both = b[COVARIANCE] * of_b - a[COVARIANCE] * of_a
        on_speed = a[VARIANCE] * of_a + b[VARIANCE] * of_b - (c.speeds[number] * pace.speed) ** -2
        determinant = on_place * on_speed - on_both * on_both
        if not (of_a > 0 and of_b > 0 and 0 < determinant < math.inf):  # lost to rounding
            continue
        spread = a[VARIANCE] + b[VARIANCE]
        surprise = ((a[EAST] - b[EAST]) ** 2 + (a[NORTH] - b[NORTH]) ** 2) / spread
        meeting = likelihood(c, surprise, spread)  # a gait's past should meet its future
        for axis in range(2):
            apart, ahead, back = (
                b[EAST + axis] - a[EAST + axis],
                a[EASTWARD + axis],
                b[EASTWARD + axis],
            )
            place = (b[SPEED_VARIANCE] * apart - b[COVARIANCE] * back) * of_b
            place -= a[COVARIANCE] * ahead * of_a
            speed = a[VARIANCE] * ahead * of_a - (b[VARIANCE] * back - b[COVARIANCE] * apart) * of_b
            a[EAST + axis] += (on_speed * place - on_both * speed) / determinant
            a[EASTWARD + axis] = (on_place * speed - on_both * place) / determinant
        a[VARIANCE] = on_speed / determinant
        a[WEIGHT] = a[WEIGHT] * b[WEIGHT] * meeting / c.priors[number] + TINY
    normalise(track)
