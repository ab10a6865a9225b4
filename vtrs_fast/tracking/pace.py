"""How people move at a site and how its fixes err, learnt from the survey's walks."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Ints, StoredArrays
from vtrs_fast.survey.readings import FRESH_SECONDS, Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.walks import find_walks

_FEW_STEPS = 50  # fewer held-out steps than this teach nothing
_BLIND_RADIUS = 5.0
_MOST_LAG = 1.5  # usual times between scans
_WEIGHED_LAG = 0.4  # for a method that counts older readings less
_JITTERS = 0.15, 0.5
_MEDIAN_CHANGE = 1.43  # between the errors of two fixes in a row, in jitters
_TICKS = (1e17, 1e9), (1e14, 1e6), (1e11, 1e3)  # a time since 1970 this large has these in a second


class Pace(NamedTuple):
    """Lengths are in usual radii, so that the survey's units do not matter."""

    usual_radius: float = 1.0  # of a single fix, in the survey's units
    speed: float = 0.06  # a second
    jitter: float = 0.3  # the error on each axis that is new with each scan
    # A fix shows where the device was `lag + lag_by_age * the readings' mean age` seconds ago.
    lag: float = 0.0
    lag_by_age: float = 0.9

    @classmethod
    def restore(cls, stored: StoredArrays) -> "Pace":
        return cls(
            stored.number("usual_radius", np.float64, 1e-30, 1e30),
            stored.number("speed", np.float64, 1e-6, 1e3),
            stored.number("jitter", np.float64, *_JITTERS),
            stored.number("lag", np.float64, 0, 60),
            stored.number("lag_by_age", np.float64, 0, 1),
        )


def in_seconds(times: Floats) -> Floats:
    """Each time on its own, so that a later one cannot change how an earlier one is read."""
    sizes = np.abs(times)
    ticks: Floats = np.select([sizes >= size for size, _ in _TICKS], [n for _, n in _TICKS], 1.0)
    return times / ticks


def moment_in_seconds(moment: float) -> float:
    """The same for one time, without NumPy's overhead."""
    for size, ticks in _TICKS:
        if abs(moment) >= size:
            return moment / ticks
    return moment


def learn_pace(survey: Survey, rows: Ints, fixes: Floats, radii: Floats, weighs_ages: bool) -> Pace:
    """From the fixes and radii of some held-out rows."""
    if survey.xy is None:
        return Pace()
    sound = radii[radii > 0]
    usual = float(np.clip(np.median(sound), 1e-30, 1e30)) if len(sound) else _BLIND_RADIUS
    default = Pace(usual, lag_by_age=_WEIGHED_LAG) if weighs_ages else Pace(usual)
    if survey.time is None or (walks := find_walks(survey)) is None:
        return default
    trial = np.full(len(survey), -1, np.int32)
    trial[rows] = np.arange(len(rows))
    tried = trial[walks.rows] >= 0
    steps = np.flatnonzero(tried[1:] & tried[:-1] & (walks.walk[1:] == walks.walk[:-1]))
    before, after = walks.rows[steps], walks.rows[steps + 1]
    seconds = in_seconds(survey.time[after]) - in_seconds(survey.time[before])
    if (timed := seconds > 0).sum() < _FEW_STEPS:
        return default
    before, after, seconds = before[timed], after[timed], seconds[timed]
    velocity = (survey.xy[after] - survey.xy[before]) / usual / seconds[:, None]
    earlier, error = ((fixes[trial[each]] - survey.xy[each]) / usual for each in (before, after))
    speeds = np.hypot(*velocity.T)
    if not (speed := np.median(speeds)):
        return default
    # The error along the way, over the speed. Headings alone weigh it, so a jump counts as a step.
    behind = -(error * velocity).sum(axis=1) / np.maximum(speeds, speed)
    lag = float(np.clip(behind.mean() / speed, 0, min(_MOST_LAG * np.median(seconds), 60)))
    # What the readings' ages explain is tied to them, as another device's may be fresher.
    age = _mean_age(survey.readings.take(after))
    by_age = min(lag / age, 1.0) if age else 0.0
    return Pace(
        usual,
        float(np.clip(speed, 1e-6, 1e3)),
        float(np.clip(np.median(np.hypot(*(error - earlier).T)) / _MEDIAN_CHANGE, *_JITTERS)),
        max(lag - by_age * age, 0.0),
        by_age,
    )


def _mean_age(readings: Readings) -> float:
    ages = readings.ages
    return 0.0 if ages is None else float(ages.mean(where=ages <= FRESH_SECONDS))
