import numpy as np
import pandas as pd
import pytest

import vtrs_fast as vf
from tests.locator.sample import APS, needs_torch, site

TRAIN, TEST = site(), site(scans=1, seed=1)
K = [5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0]

pytestmark = pytest.mark.filterwarnings("ignore::vtrs_fast.errors.SurveyWarning")


def placed(rss, aps=APS, **options):
    return vf.Survey(rss, aps, TRAIN.xy, TRAIN.floor, **options)


def test_each_ap_keeps_its_threshold():
    locator = vf.fit(TRAIN, "vtrs", k=K)
    backwards = placed(TRAIN.rss[:, ::-1], [ap.upper() for ap in APS[::-1]])
    assert locator.refit(backwards).settings["k"] == K[::-1]
    assert locator.refit(TRAIN.drop(aps=APS[0])).settings["k"] == K[1:]
    assert locator.refit(backwards, k=K).settings["k"] == K
    with pytest.raises(vf.InputError, match="no threshold for AP 'new'"):
        locator.refit(placed(TRAIN.rss, ["new", *APS[1:]]))


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_named_thresholds_are_matched_by_name(form):
    named = form(dict(zip(APS[::-1], K[::-1], strict=True)))
    assert vf.fit(TRAIN, "vtrs", k=named).settings["k"] == K


@needs_torch
def test_zones_of_scans_serve_only_the_same_scans():
    survey = TRAIN[::6]
    locator = vf.fit(survey, "dnn-knn", zones=survey.label)
    assert locator.refit(survey, neighbors=2).settings["zones"] == survey.label.tolist()
    with pytest.raises(vf.InputError, match="pass zones= again"):
        locator.refit(survey[::-1])


def test_the_marker_outlives_a_join_and_a_refit():
    marked = placed(np.nan_to_num(TRAIN.rss, nan=-100), unheard=-100)
    plain = placed(TRAIN.rss)
    rows = np.nan_to_num(TEST.rss, nan=-100)
    for locator in (vf.fit(plain.join(marked), "knn"), vf.fit(marked, "knn").refit(plain)):
        assert locator.encode(rows).counts.tolist() == TEST.readings.counts.tolist()


def test_a_marker_is_not_applied_to_a_survey_that_hears_that_value():
    marked = placed(np.nan_to_num(TRAIN.rss, nan=-100), unheard=-100)
    faint = placed(np.nan_to_num(TRAIN.rss, nan=-100), unheard=np.nan)
    joined = marked.join(faint)
    assert joined.unheard is None
    assert not np.isnan(joined.rss[len(marked) :]).any()
    assert marked.join(faint.replace(unheard=100)).unheard == 100
    assert vf.fit(marked, "knn").refit(faint).model.unheard is None
    np.testing.assert_array_equal(faint.replace(unheard=-100).rss, TRAIN.rss)
