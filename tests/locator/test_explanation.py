"""An explanation's APs, against the same worked out from the survey."""

import numpy as np
import pytest

import vtrs_fast as vf


@pytest.mark.parametrize("method", ["graded", "wknn"])
def test_the_aps_are_those_of_the_places_behind_the_answer(method):
    survey = vf.simulate(dropout=0.3)
    scan = vf.simulate(dropout=0.3, visit=1).scan(40)
    explanation = vf.fit(survey, method).explain(scan)
    weights = np.zeros(len(survey))
    for place in explanation.places:
        there = (survey.xy == place[:2]).all(axis=1) & (survey.floor == place.floor)
        weights[there] = place.weight / there.sum()
    weights /= weights.sum()
    detection, sums = weights @ ~np.isnan(survey.rss), weights @ np.nan_to_num(survey.rss)
    wanted = [
        (ap, scan.get(ap), total / rate if rate else None, rate)
        for ap, total, rate in zip(survey.aps, sums, detection, strict=True)
        if ap in scan or rate >= 0.5
    ]
    wanted.sort(key=lambda row: -max(dbm for dbm in row[1:3] if dbm is not None))
    assert len(wanted) > len(scan)
    assert explanation.aps == [pytest.approx(row) for row in wanted]
