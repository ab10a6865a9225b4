import pickle

import numpy as np
import pytest

import vtrs_fast as vf

A, B, C, D = (f"02:00:00:00:00:0{n}" for n in range(1, 5))
SCANS = [{B: -70, A: -40, C: -60}, {C: -45}, {}, {A: -100, B: -50}]
AGES = [{A: 1.5, B: 30}, {C.upper().replace(":", "-"): 12, D: 3}, None, {A: 2, B: 10}]
EXPECTED = [{A: 1.5, B: 30, C: 0}, {C: 12}, {}, {A: 2, B: 10}]


def ages_of(survey):
    return [survey.ages(row) for row in range(len(survey))]


@pytest.fixture
def aged():
    return vf.Survey.from_scans(SCANS, ages=AGES, label=list("abcd"))


def test_every_form_of_ages_gives_the_same_survey(aged):
    frame = pytest.importorskip("pandas").DataFrame(EXPECTED)
    assert ages_of(aged) == EXPECTED
    assert [aged.scan(row) for row in range(4)] == SCANS
    for ages in (AGES, frame, frame[list(aged.aps)].to_numpy()):
        assert ages_of(vf.Survey(aged.rss, aged.aps, ages=ages)) == EXPECTED


def test_ages_follow_their_readings(aged):
    assert ages_of(pickle.loads(pickle.dumps(aged))) == EXPECTED
    assert ages_of(aged[::-1]) == EXPECTED[::-1]
    assert ages_of(aged.select(aps=[A])) == [{A: 1.5}, {}, {}, {A: 2}]
    assert aged.replace(unheard=-100).ages(3) == {B: 10}
    joined = vf.Survey.from_scans([{C: -1, A: -2}], label="e").join(aged)
    assert ages_of(joined) == [{A: 0, C: 0}, *EXPECTED]
    assert joined.scan(1) == SCANS[0]


def test_fresh_keeps_every_scan(aged):
    fresh = aged.fresh()
    assert [fresh.scan(row) for row in range(4)] == [{A: -40, C: -60}, {}, {}, SCANS[3]]
    assert fresh.readings.ages is None
    assert fresh.readings.fresh() is fresh.readings


@pytest.mark.parametrize("age", [-1, np.inf, 1.7e9, "3", True, 10**400])
def test_an_odd_age_is_refused(age):
    with pytest.raises((vf.InputError, TypeError), match="age"):
        vf.Survey.from_scans([{A: -40}], ages=[{A: age}])
    with pytest.raises((vf.InputError, TypeError), match="age"):
        vf.Survey([[-40]], [A], ages=[[age]])


def test_a_long_table_keeps_the_freshest_of_a_repeated_ap(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text(f"scan,bssid,rssi,age\n9,{A},-40,20\n1,{A},-50,\n9,{A},-80,1\n9,{B},-60,30\n")
    survey = vf.read_survey(path)
    assert [survey.scan(0), survey.scan(1)] == [{A: -80, B: -60}, {A: -50}]
    assert ages_of(survey) == [{A: 1, B: 30}, {A: 0}]


def test_stale_readings_do_no_harm():
    scans = [{A: -40, B: -80}, {A: -80, B: -40}, {C: -40, B: -70}] * 3
    locator = vf.fit(vf.Survey.from_scans(scans, label=list("abc") * 3), "knn", neighbors=1)
    scan, ages = {A: -41, B: -80, C: -20, D: -50}, {C: 25, D: 40}
    right = locator.locate({A: -41, B: -80})
    assert locator.locate(scan) != right
    assert locator.locate(scan, ages=ages) == right == locator.explain(scan, ages=ages).fix
    assert locator.locate_many([scan], ages=[ages])[0] == right
    assert locator.locate_average([scan, scan], ages=[ages, ages]) == right
    assert locator.locate(vf.Survey.from_scans([scan], ages=[ages])) == right
    assert locator.locate(np.array([-41.0, -80, -20]), ages=[0, 0, 25]) == right
    all_stale = {A: 30, B: 32, C: 90, D: 90}
    assert locator.locate(scan, all_stale) == right
    assert locator.locate_many([scan], ages=[all_stale])[0] == right
    frame = pytest.importorskip("pandas").DataFrame
    assert locator.locate_many(frame([scan]), ages=frame([ages]))[0] == right

    pytest.importorskip("dask.dataframe")
    from dask.dataframe import from_pandas

    from vtrs_fast.dask import locate

    lazy = locate(
        locator, from_pandas(frame([scan] * 4), 2), ages=from_pandas(frame([ages] * 4), 2)
    )
    assert lazy.compute()[["label", "unknown_aps"]].values.tolist() == [[right.label, 0]] * 4


@pytest.mark.parametrize("method", ["graded", "wknn"])
def test_a_fit_names_ages_that_leave_little_or_nothing(method):
    site = vf.simulate(floors=1, places_per_floor=12, scans_per_place=2)

    def with_stale(scans):
        milliseconds = np.where(np.arange(len(site))[:, None] < scans, 800, 0) + 0 * site.rss
        return vf.Survey(site.rss, xy=site.xy, ages=milliseconds)

    assert vf.fit(with_stale(12), method).info()["scans"] == 12
    with pytest.warns(vf.SurveyWarning, match="13 of 24 scans have only stale") as caught:
        vf.fit(with_stale(13), method)
    assert caught[0].filename == __file__
    with pytest.raises(vf.InputError, match=r"24 of 24 scans .* ages are in seconds"):
        vf.fit(with_stale(24), method)
