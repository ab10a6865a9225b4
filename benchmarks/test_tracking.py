"""Tracking beside single fixes, and beside Faiss's HNSW search with a filterpy step."""

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

import vtrs_fast as vf
from benchmarks.searches import HNSW, Searches
from tests.support.sites import WALKED, site

_SCANS = 200


def constant_velocity(start):
    """Its matrices are fixed, which spares it uneven gaps."""
    kalman = KalmanFilter(dim_x=4, dim_z=2)
    kalman.F, kalman.H, kalman.Q = np.eye(4) + np.eye(4, k=2), np.eye(2, 4), 0.1 * np.eye(4)
    kalman.x[:2, 0] = start
    return kalman


@pytest.mark.parametrize("name", WALKED)
def test_an_update(race, data_dir, name):
    """Ours is the whole job. The peer only searches and steps, and averages five positions."""
    train, test = site(name)
    test = test[np.lexsort((test.time, test.device))[:_SCANS]].fresh()
    locator, searches = vf.fit(train).warmup(tracking=True), Searches(train)
    scans, rows = list(map(test.scan, range(_SCANS))), searches.prepared(test)[:, None]
    index = searches.indexes[HNSW]

    def ours():
        update = vf.Tracker(locator).update
        return [update(scan, 2 * turn) for turn, scan in enumerate(scans)]

    def peer():
        kalman, track = constant_velocity(test.xy[0]), []
        for row in rows:
            kalman.predict()
            kalman.update(train.xy[index.search(row, 5)[1][0]].mean(axis=0))
            track.append(kalman.x[:2, 0])
        return track

    peers = {"`locate`": lambda: list(map(locator.locate, scans)), "HNSW and filterpy": peer}
    fixes, answers = race(f"`Tracker.update`, {name}", ours, peers, per=_SCANS)
    for track in (fixes, *answers.values()):
        assert np.median(np.hypot(*(np.array([fix[:2] for fix in track]) - test.xy).T)) < 10


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("name", WALKED)
def test_a_log(race, data_dir, name, smooth):
    train, test = site(name)
    locator = vf.fit(train).warmup(tracking=True)
    peers = {
        "`locate_many`": lambda: locator.locate_many(test),
        "one thread": lambda: locator.track(test, smooth, threads=1),
    }
    work = f"`track`, {'smoothed' if smooth else 'live'}, {name}"
    fixes, answers = race(work, lambda: locator.track(test, smooth), peers, per=len(test))
    np.testing.assert_array_equal(fixes.xy, answers["one thread"].xy)
