import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.survey.scales import range_unless_dbm

SURVEY = vf.simulate()
PERCENT = (2 * (SURVEY.rss + 100)).clip(0, 100)
IDS = np.arange(len(SURVEY))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.c_[PERCENT, IDS], "column 20 runs from 0 to 998"),
        (np.c_[IDS + 1.7e9, PERCENT / 100, IDS], "column 0 runs"),
        (np.nan_to_num(PERCENT, nan=999), "unheard=999"),
        (np.nan_to_num(PERCENT, nan=-999), "unheard=-999"),
        (np.nan_to_num(PERCENT / 100, nan=100), "unheard=100"),
    ],
)
def test_what_would_squash_the_scale_is_refused(table, message):
    with pytest.raises(vf.InputError, match=message):
        range_unless_dbm(table, np.nan)


def test_honest_scales_pass():
    filled = np.nan_to_num(np.c_[SURVEY.rss, np.where(IDS < 2, -80, np.nan)], nan=-100)
    own_router = np.c_[PERCENT / 4, 90 + IDS % 10]
    for table in (np.nan_to_num(PERCENT), (filled - filled.mean(0)) / filled.std(0), own_router):
        assert range_unless_dbm(table, np.nan) == (np.nanmin(table), np.nanmax(table))
    assert range_unless_dbm(np.nan_to_num(PERCENT, nan=999), 999) == (np.nanmin(PERCENT), 100)


def test_the_regressors_fallback_lies_on_a_site_across_the_antimeridian():
    pytest.importorskip("sklearn")
    from vtrs_fast.sklearn import FingerprintRegressor

    degrees = SURVEY.xy / [106_000, 111_195] + [179.99985, -16.8]
    degrees[:, 0] = (degrees[:, 0] + 180) % 360 - 180
    regressor = FingerprintRegressor("knn", coordinates="lonlat").fit(SURVEY.rss, degrees)
    ((longitude, latitude),) = regressor.predict(np.full((1, 20), np.nan))
    assert (abs(longitude), latitude) == pytest.approx((180, -16.8), abs=1e-3)
