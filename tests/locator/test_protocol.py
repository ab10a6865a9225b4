"""A locator whose model is made on first use, and one whose method weighs ages."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.locator import training
from vtrs_fast.methods.baselines import WKNN
from vtrs_fast.methods.protocol import Fitted

SURVEY = vf.simulate(places_per_floor=20)


def test_a_lazy_model_is_made_once_however_many_threads_ask():
    eager, calls = vf.fit(SURVEY, "knn"), []

    def make():
        calls.append(time.sleep(0.05))
        return eager.model

    locator = vf.Locator(make)
    assert not calls
    with ThreadPoolExecutor(4) as pool:
        fixes = list(pool.map(locator.locate, [SURVEY.scan(3)] * 4))
    assert fixes == [eager.locate(SURVEY.scan(3))] * 4
    assert len(calls) == 1
    assert pickle.loads(pickle.dumps(vf.Locator(make))).locate(SURVEY.scan(3)) == fixes[0]


def test_a_lazy_model_that_failed_is_tried_again():
    models = [vf.fit(SURVEY, "knn").model, None]
    locator = vf.Locator(lambda: models.pop() or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        locator.info()
    assert locator.info()["method"] == "knn"


@dataclass
class Listener:
    """A method and its matcher: `wknn`, but it notes the ages that it is given."""

    fitted: list
    matched: list
    inner: object = None
    weighs_ages = True

    def fit(self, given, /, **settings):
        self.fitted.append(given.survey.readings.ages)
        return Fitted(Listener(self.fitted, self.matched, WKNN.fit(given, **settings).matcher))

    def runner(self):
        def run(offsets, aps, rss, ages, *outputs, release_gil=False):
            self.matched.append(ages[offsets[0] : offsets[-1]].tolist())
            self.inner.runner()(offsets, aps, rss, ages, *outputs)

        return run

    def evidence(self, aps, rss):
        return self.inner.evidence(aps, rss)


def test_a_method_that_weighs_ages_gets_them_on_every_path(monkeypatch):
    listener = Listener([], [])
    monkeypatch.setattr(training, "find_method", lambda _: listener)
    walked = vf.simulate(walks_per_floor=5)
    locator = vf.fit(walked, "wknn")
    np.testing.assert_array_equal(listener.fitted[0], walked.readings.ages)
    assert len(listener.fitted) > 1
    assert max(listener.matched[0]) > 10

    scan, ages = dict.fromkeys(walked.aps[:2], -50), dict(zip(walked.aps, (1, 40), strict=False))
    older = dict(zip(walked.aps, (30, 90), strict=False))
    listener.matched.clear()
    locator.locate(scan, ages)
    locator.locate_many([scan], ages=[ages])
    locator.candidates([scan], ages=[ages])
    locator.explain(scan, ages)
    locator.locate_average([scan, scan], [older, ages])
    assert listener.matched == [[1, 40]] * 6
