"""The C++ filter against the plain one, on logs that are as rough as real ones."""

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.locator import engine
from vtrs_fast.tracking._filter import TRACK_SIZE
from vtrs_fast.tracking.following import DeviceRows, follow_all
from vtrs_fast.tracking.reference.filter import follow

SITES = {
    "walked": lambda visit: vf.fit(visit(0, walks_per_floor=10, buildings=2)),
    "standing": lambda visit: vf.fit(visit(0, buildings=2, labels=False), "wknn"),
    "rooms": lambda visit: vf.fit(visit(0, buildings=2).replace(xy=None)),
}


def rough(walks, rng):
    """Jumps within and between floors and buildings, repeats, gaps, late scans and reset clocks."""
    steps = rng.choice([1, 0, 37, 700, -37], 400, p=[0.84, 0.06, 0.04, 0.02, 0.04])
    gaps = rng.choice(
        [2, 0.3, 0, -1, 30, 900, -500], 400, p=[0.8, 0.06, 0.03, 0.03, 0.05, 0.02, 0.01]
    )
    times = gaps.cumsum()
    times[rng.random(400) < 0.01] = np.nan
    return walks[steps.cumsum() % len(walks)].replace(time=times, device=None)


@pytest.mark.parametrize("name", SITES)
def test_both_give_the_same_answers(name, visit, monkeypatch):
    locator, logs = SITES[name](visit), []
    monkeypatch.setattr(engine, "follow_all", lambda *given: logs.append(given[3]))
    walks = visit(1, walks_per_floor=10, buildings=2)
    if name == "rooms":  # they are steadied for devices that linger
        walks = visit(1, places_per_floor=10, scans_per_place=100, buildings=2, noise=6)
    revised = []
    for seed, smooth in enumerate((False, True, True)):
        locator.track(rough(walks, np.random.default_rng(seed)))
        log, tracking = logs.pop(), locator._engine.tracking
        single = log.answers.copy()
        expected = follow(tracking.geometry, locator.model.motion, log, smooth)
        as_given = DeviceRows(np.array([0, 400]), np.arange(400))
        follow_all(tracking.filter, np.zeros((1, TRACK_SIZE)), as_given, log, smooth, 1)
        revised.append((expected != single).any(axis=1).mean())
        np.testing.assert_allclose(log.answers, expected, rtol=1e-5, atol=1e-5)
    assert np.mean(revised) > 0.5
    assert min(revised) > 0.1
