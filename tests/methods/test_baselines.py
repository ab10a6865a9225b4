"""The first paper's baselines, and what every ranking method says of its own doubts."""

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.methods.matching import match_all
from vtrs_fast.methods.protocol import MISMATCH, SPREAD


@pytest.mark.parametrize(
    ("method", "wrong", "means"),
    [
        ("knn", (113, 116), (1.129, 1.190)),
        ("wknn", (113, 116), (1.173, 1.256)),
        ("mahalanobis", (93, 108), (0.939, 1.167)),
    ],
)
def test_the_published_figures(data_dir, method, wrong, means):
    locator = vf.fit(vf.read_survey(data_dir / "hunan/Training_Data.xlsx"), method)
    cases = [vf.read_survey(data_dir / f"hunan/Case{number}.xlsx") for number in (1, 2)]
    reports = [vf.evaluate(locator, case) for case in cases]
    assert tuple(round(205 * (1 - report.hit_rate)) for report in reports) == wrong
    assert [report.mean for report in reports] == pytest.approx(means, abs=5e-4)


def matches(survey, method, scans):
    locator = vf.fit(survey, method)
    return match_all(locator.model.matcher.runner(), locator.encode(scans), 1)


@pytest.mark.parametrize("method", ["knn", "wknn", "mahalanobis"])
class TestDoubts:
    def test_spread_is_how_far_the_three_best_lie(self, method):
        survey = vf.Survey([[-50], [-52], [-54], [-90]], xy=[(0, 0), (3, 0), (0, 6), (99, 0)])
        assert matches(survey, method, [[-50]])[0, SPREAD] == pytest.approx(np.sqrt(45 / 3))

    def test_mismatch_runs_from_a_copy_to_a_stranger(self, method):
        survey = vf.Survey([[-40, -70, -99]], xy=[(0, 0)])
        scans = [[-40, -70, -99], [-41, -69, -99], [-42, -68, -99], [np.nan, np.nan, -40]]
        copy, near, twice, stranger = matches(survey, method, scans)[:, MISMATCH]
        assert copy == pytest.approx(0, abs=1e-7)
        assert twice == pytest.approx(2 * near, rel=0.1)
        assert stranger == pytest.approx(1, abs=1e-3)

    def test_an_ap_has_power_in_step_with_how_often_it_is_heard(self, method):
        survey = vf.Survey([[-50, -50], [-50, np.nan]], xy=[(0, 0), (0, 0)])
        cosine = 1 / np.hypot(1, 0.5)
        found = matches(survey, method, [[-50, np.nan]])[0, MISMATCH]
        assert found == pytest.approx(np.sqrt(1 - cosine), rel=1e-5)

    def test_mismatch_does_not_grow_with_the_aps(self, method):
        def mismatch(times):
            survey = vf.Survey([[-40, -70] * times], xy=[(0, 0)])
            return matches(survey, method, [[-45, -60] * times])[0, MISMATCH]

        assert mismatch(50) == pytest.approx(mismatch(1), rel=1e-4)
