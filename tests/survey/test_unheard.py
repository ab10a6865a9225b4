"""A fill value means unheard in every kind of input, and real readings stay."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import vtrs_fast as vf
from tests.support.sites import site
from vtrs_fast.survey.siblings import find_radios

FILL_VALUES = [-100, -110, -99, -105, 0, -1]
TRAIN, TEST = (vf.simulate(buildings=4, places_per_floor=20, visit=visit) for visit in (0, 1))
LOCATOR = vf.fit(TRAIN)


def filled(survey, value):
    return np.nan_to_num(survey.rss, nan=value)


def as_mappings(table):
    return [dict(zip(TRAIN.aps, row, strict=True)) for row in table.tolist()]


def as_frame(table):
    return pd.DataFrame(table, columns=TRAIN.aps)


def placed(survey):
    return survey.replace(xy=TRAIN.xy, floor=TRAIN.floor, building=TRAIN.building, time=TRAIN.time)


def from_file(table, path):
    as_frame(table).to_csv(path / "scans.csv", index=False)
    return vf.read_survey(path / "scans.csv")


def from_long_file(table, path):
    rows = as_frame(table).rename_axis("scan").reset_index()
    rows = rows.melt("scan", var_name="bssid", value_name="rssi")
    rows.to_parquet(path / "scans.parquet")
    return vf.read_survey(path / "scans.parquet")


SURVEY_MAKERS = {
    "array": lambda table, _: vf.Survey(table, TRAIN.aps),
    "int8": lambda table, _: vf.Survey(table.astype(np.int8), TRAIN.aps),
    "frame": lambda table, _: vf.Survey(as_frame(table)),
    "mappings": lambda table, _: vf.Survey.from_scans(as_mappings(table)),
    "wide file": from_file,
    "long file": from_long_file,
}


@pytest.mark.parametrize("value", FILL_VALUES)
@pytest.mark.parametrize("form", SURVEY_MAKERS)
def test_a_filled_survey_equals_the_marked_one(form, value, tmp_path):
    survey = SURVEY_MAKERS[form](filled(TRAIN, value), tmp_path)
    assert survey.unheard == value
    np.testing.assert_array_equal(survey.rss, TRAIN.rss)


def test_a_large_table_is_judged_by_a_sample():
    table = np.tile(filled(TRAIN, -100), (4, 1))
    assert table.size > 200_000
    np.testing.assert_array_equal(vf.Survey(table).rss, np.tile(TRAIN.rss, (4, 1)))


@pytest.mark.parametrize("form", SURVEY_MAKERS)
def test_a_few_weaker_readings_do_not_hide_the_fill_value(form, tmp_path):
    table = filled(TRAIN, -100)
    table[:3, 0] = [-101, -104, -102]
    survey = SURVEY_MAKERS[form](table, tmp_path)
    assert survey.unheard == -100
    assert survey.rss[:3, 0].tolist() == [-101, -104, -102]


def test_a_table_filled_just_under_its_weakest_reading():
    marked = np.where(TRAIN.rss < -85, np.nan, TRAIN.rss)
    np.testing.assert_array_equal(vf.Survey(np.nan_to_num(marked, nan=-86)).rss, marked)


def test_a_table_may_have_two_fill_values_and_gaps():
    table = np.vstack([filled(TRAIN, -100), filled(TRAIN, 0), TRAIN.rss])
    np.testing.assert_array_equal(vf.Survey(table).rss, np.tile(TRAIN.rss, (3, 1)))


@pytest.mark.parametrize("value", FILL_VALUES)
def test_filled_scans_get_the_fixes_of_marked_ones(value):
    expected = LOCATOR.locate_many(TEST)
    table = filled(TEST, value)
    unjudged = vf.Survey(table, TEST.aps, unheard=np.nan)
    forms = table, table.astype(np.float32), as_frame(table), as_mappings(table), unjudged
    for scans in forms:
        assert LOCATOR.locate_many(scans).to_dict() == expected.to_dict()
    for scan in (table[5], as_mappings(table)[5], as_frame(table).iloc[5]):
        assert LOCATOR.locate(scan) == expected[5]
        assert vf.Tracker(LOCATOR).update(scan, 0) == vf.Tracker(LOCATOR).update(TEST.scan(5), 0)
    assert LOCATOR.locate(np.full(len(TEST.aps), value)).status == "no_known_ap"


@pytest.mark.parametrize(("trained_with", "asked_with"), [(-100, np.nan), (-100, 0), (0, -110)])
def test_a_survey_and_its_scans_may_be_filled_differently(trained_with, asked_with, tmp_path):
    vf.fit(placed(vf.Survey(filled(TRAIN, trained_with), TRAIN.aps))).save(tmp_path / "m.vtrs")
    fixes = vf.load(tmp_path / "m.vtrs").locate_many(filled(TEST, asked_with))
    assert fixes.to_dict() == LOCATOR.locate_many(TEST).to_dict()


def test_a_filled_ap_that_the_model_does_not_know_is_not_counted():
    table = np.column_stack([filled(TEST, -100), np.full(len(TEST), -100.0)])
    table[0, -1] = -60
    frame = pd.DataFrame(table, columns=[*TEST.aps, "02:ff:00:00:00:01"])
    expected = LOCATOR.locate_many(TEST).unknown_aps + (np.arange(len(TEST)) == 0)
    for scans in (frame, frame.to_dict("records")):
        np.testing.assert_array_equal(LOCATOR.locate_many(scans).unknown_aps, expected)


def test_one_odd_scan_changes_no_other_in_its_batch():
    table = TEST.rss[:4].copy()
    table[1] = filled(TEST, 0)[1]
    table[2] = filled(TEST, -100)[2]
    assert LOCATOR.locate_many(table).to_dict() == LOCATOR.locate_many(TEST[:4]).to_dict()


def test_one_zero_in_a_scan_is_unheard_at_a_site_that_is_never_that_loud():
    scan = TEST.scan(0)
    missing = next(ap for ap in TEST.aps if ap not in scan)
    assert LOCATOR.locate(scan | {missing: 0}) == LOCATOR.locate(scan)


@pytest.mark.parametrize("value", [-100, -99, 0, -1])
def test_one_extreme_reading_of_a_small_site_does_not_hide_the_fill_value(value):
    site = vf.simulate(floors=1, aps_per_floor=5)
    table = site.rss.copy()
    table[:2, 0] = [-102, 0]
    locator = vf.fit(vf.Survey(table, xy=site.xy, unheard=100))
    scan = np.array([-50, np.nan, -60, -70, -65])
    assert locator.locate(np.nan_to_num(scan, nan=value)) == locator.locate(scan)
    assert locator.locate(np.full(5, value)).status == "no_known_ap"


def test_zeros_in_a_small_survey_with_loud_readings():
    rng = np.random.default_rng(0)
    marked = rng.integers(-80, -30, (500, 5)).astype(float)
    marked[:11, 0] = -12
    marked[100:200, 1] = np.nan
    np.testing.assert_array_equal(vf.Survey(np.nan_to_num(marked)).rss, marked)


@pytest.mark.parametrize("values", [(-99.9,), (-98,), (-100, -110)])
def test_odd_fill_values_in_a_table_with_a_gap(values):
    table = np.vstack([filled(TRAIN, value) for value in values])
    marked = np.tile(TRAIN.rss, (len(values), 1))
    table[0, 0] = marked[0, 0] = np.nan
    np.testing.assert_array_equal(vf.Survey(table).rss, marked)


def test_ages_may_be_filled_like_their_readings():
    ages = np.where(np.isnan(TEST.rss), -100, 1)
    fixes = LOCATOR.locate_many(filled(TEST, -100), ages=ages)
    assert fixes.to_dict() == LOCATOR.locate_many(TEST.rss, ages=ages).to_dict()


@pytest.mark.parametrize("offset", [-5, -10, -20])
def test_a_device_that_reads_low_keeps_its_readings(offset):
    rng = np.random.default_rng(0)
    table = rng.normal(-82, 5, (60, 400)).round().clip(-95, None)
    table[table == -95] = np.nan
    locator = vf.fit(vf.Survey(table[:40], xy=rng.uniform(0, 50, (40, 2))), "knn")
    kept = locator.encode(table[40:] + offset).counts.sum()
    assert kept > 0.999 * np.count_nonzero(~np.isnan(table[40:]))


def test_a_site_that_really_reaches_zero_keeps_its_zeros():
    loud = np.minimum(TRAIN.rss + 45, 0)
    zeros = np.count_nonzero(loud == 0)
    assert zeros > 30
    for table in (loud, np.nan_to_num(loud, nan=-100)):
        survey = placed(vf.Survey(table, TRAIN.aps))
        assert np.count_nonzero(survey.rss == 0) == zeros
        assert np.count_nonzero(vf.fit(survey, "knn").encode(table).rss == 0) == zeros


def test_a_large_site_whose_survey_has_a_few_zeros_keeps_them():
    table = TRAIN.rss.copy()
    table[:3, 0] = 0
    locator = vf.fit(placed(vf.Survey(table, TRAIN.aps, unheard=100)), "knn")
    assert np.count_nonzero(locator.encode(table).rss == 0) == 3
    assert locator.encode(filled(TEST, 0)).counts.tolist() == TEST.readings.counts.tolist()


def test_a_weak_ap_that_never_varies_is_no_fill_value():
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.integers(-70, -50, (100, 3)), np.full((100, 2), -91)])
    np.testing.assert_array_equal(vf.Survey(table).rss, table)


def test_a_stored_zero_of_a_small_sparse_matrix_is_heard():
    matrix = csr_array(([0.0, -50, -60], ([0, 0, 1], [0, 1, 1])), shape=(2, 2))
    assert vf.Survey(matrix).scan(0) == {"AP1": 0, "AP2": -50}


def test_nan_as_the_marker_keeps_every_number():
    table = filled(TRAIN, -100)
    survey = placed(vf.Survey(table, TRAIN.aps, unheard=np.nan))
    np.testing.assert_array_equal(survey.rss, table)
    np.testing.assert_array_equal(vf.fit(survey, "knn").encode(table).dense(), table)


def test_a_fill_value_in_a_saved_survey_is_found_by_fit(tmp_path):
    placed(vf.Survey(filled(TRAIN, -100), TRAIN.aps, unheard=np.nan)).save(tmp_path / "s.parquet")
    survey = vf.read_survey(tmp_path / "s.parquet")
    np.testing.assert_array_equal(survey.rss, filled(TRAIN, -100))
    assert vf.fit(survey).locate_many(TEST).to_dict() == LOCATOR.locate_many(TEST).to_dict()


@pytest.mark.parametrize("noise_db", [0, 1])
def test_aps_at_the_noise_floor_are_not_one_radio(noise_db):
    site = vf.simulate(buildings=6, places_per_floor=20, siblings=2)
    floor = np.random.default_rng(0).normal(-97, noise_db, site.rss.shape).round()
    table = np.where(np.isnan(site.rss), floor, site.rss)
    radios = find_radios(vf.Survey(table, site.aps, site.xy, site.floor, unheard=np.nan))
    true_radios = np.array([ap[:-1] for ap in site.aps])
    for radio in np.unique(radios):
        assert len(set(true_radios[radios == radio])) == 1
    assert len(np.unique(radios)) < 0.6 * len(site.aps)


def test_ujiindoorloc_filled_is_as_accurate_as_marked(data_dir):
    train, test = site("ujiindoorloc")

    def mean_error(locator, scans):
        return np.hypot(*(locator.locate_many(scans).xy - test.xy).T).mean()

    survey = vf.Survey(filled(train, -100), train.aps, train.xy, train.floor, train.building)
    assert np.count_nonzero(survey.rss == 0) == np.count_nonzero(train.rss == 0) > 0
    marked = vf.fit(train)
    expected = mean_error(marked, test)
    assert mean_error(vf.fit(survey), filled(test, -100)) < 1.1 * expected
    assert mean_error(marked, filled(test, -100)) < 1.1 * expected
    assert mean_error(marked, filled(test, 0)) < 1.1 * expected
