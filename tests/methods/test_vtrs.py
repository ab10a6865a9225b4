import numpy as np
import pytest
from numpy.testing import assert_array_equal

import vtrs_fast as vf
from tests.support.sites import HUNAN_K
from vtrs_fast.arrays import StoredArrays
from vtrs_fast.methods import vtrs

pytestmark = pytest.mark.filterwarnings("ignore:.*match no rule")

ROOM = {"floors": 1, "aps_per_floor": 5, "places_per_floor": 30, "scans_per_place": 12}
CAMPUS = {"buildings": 6, "aps_per_floor": 6, "places_per_floor": 6, "scans_per_place": 4}


@pytest.mark.parametrize("no_match", ["nearest", "paper"])
@pytest.mark.parametrize(("site", "sparse"), [(ROOM, False), (CAMPUS, True)])
def test_it_answers_as_the_reference_does(site, sparse, no_match, tmp_path):
    survey = vf.simulate(**site)
    train, test = survey[np.arange(len(survey)) % 4 > 0], survey[::4][:60]
    heard = train.readings.times_heard() > 0
    k = np.linspace(4, 9, len(heard))
    vf.fit(train, "vtrs", k=k, no_match=no_match, unheard_dbm=-98).save(tmp_path / "model.vtrs")
    locator = vf.load(tmp_path / "model.vtrs")
    assert ("rules.conditions.offsets" in locator.model.matcher.arrays()) == sparse

    table, scans = (np.nan_to_num(part.rss[:, heard], nan=-98) for part in (train, test))
    rules = vf.build_rules(table, train.classes.of_scan, k[heard])
    fixes = locator.locate_many(test)
    assert_array_equal(fixes.xy, train.classes.xy[rules.classify(scans, "reference", no_match)])
    matched = np.array([rules.explain(scan).matched for scan in scans])
    assert 0 < matched.sum() < len(scans)
    assert (fixes.status[~matched] == "poor_match").all()


def test_thresholds_follow_the_users_aps_past_one_that_is_never_heard():
    survey = vf.Survey([[np.nan, -50, -50], [np.nan, -60, -70]], label=["a", "b"])
    locator = vf.fit(survey, "vtrs", k=[1, 2, 9])
    assert "largest degree" in locator.explain(np.array([np.nan, -50, -55])).note
    assert "no rule matches" in locator.explain(np.array([np.nan, -55, -50])).note


def test_auto_widens_k_with_the_noise_and_is_not_fooled_by_copies():
    def chosen(noise, repeats):
        rng = np.random.default_rng(0)
        room = np.repeat(np.arange(4), 40)
        rss = rng.uniform(-80, -40, (4, 8))[room] + rng.normal(0, noise, (len(room), 8))
        survey = vf.Survey(np.repeat(rss.round(), repeats, axis=0), label=np.repeat(room, repeats))
        return vf.fit(survey, "vtrs").model.chosen["k"]

    assert chosen(0.8, 1) <= 3
    assert chosen(4, 1) >= 8
    assert chosen(4, 5) >= 8


def test_a_very_uneven_survey():
    rss = np.random.default_rng(0).normal(-50, 2, (2002, 3))
    rss[-2:] = [-70, -50, -80], [-80, -75, -40]
    survey = vf.Survey(rss, label=["big"] * 2000 + ["b", "c"])
    assert vf.fit(survey, "vtrs").locate_many(rss[-3:] + 1).label.tolist() == ["big", "b", "c"]


def test_fit_warns_when_most_scans_match_no_rule():
    with pytest.warns(vf.SurveyWarning, match="match no rule"):
        vf.fit(vf.simulate(), "vtrs", k=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": "best"}, 'k must be "auto"'),
        ({"k": [1, 2]}, "one per AP: it has 2 values, for 5 APs"),
        ({"k": -1}, "k must be positive"),
        ({"no_match": "skip"}, "no_match must be"),
        ({"unheard_dbm": 100}, "unheard_dbm must be"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(vf.InputError, match=message):
        vf.fit(vf.simulate(**ROOM), "vtrs", **settings)


def test_limits(monkeypatch):
    rss = np.random.default_rng(0).uniform(-90, -30, (200_000, 3))
    survey = vf.Survey(rss, label=np.arange(len(rss)) // 1000)
    with pytest.raises(vf.LimitError, match=r"pairs of scans must be compared.*smaller k"):
        vf.fit(survey, "vtrs", k=100)
    monkeypatch.setattr(vtrs, "MAX_SCANS", 1000)
    with pytest.raises(vf.LimitError, match="at most 1,000 scans"):
        vf.fit(survey, "vtrs")


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("rules.conditions.columns", np.flip),
        ("rules.means.columns", np.zeros_like),
        ("rules.means.background", lambda levels: levels + 1),
        ("rules.labels", lambda labels: labels + 1),
        ("rules.class_support", lambda support: support[1:]),
        ("rules.k", np.zeros_like),
    ],
)
def test_sparse_rules_that_do_not_fit_together_are_refused(name, spoil):
    model = vf.fit(vf.simulate(**CAMPUS), "vtrs", k=6).model
    arrays = model.matcher.arrays()
    sizes = int(model.kept.sum()), len(model.places.xy)
    vtrs.restore(StoredArrays(arrays), *sizes)
    with pytest.raises(vf.ModelFileError, match="damaged"):
        vtrs.restore(StoredArrays({**arrays, name: spoil(arrays[name])}), *sizes)


def test_the_papers_headline(data_dir):
    train, test = (vf.read_survey(data_dir / f"hunan/{n}.xlsx") for n in ("Training_Data", "Case1"))
    report = vf.evaluate(vf.fit(train, "vtrs", k=HUNAN_K), test)
    assert (round(report.hit_rate, 4), round(report.mean, 3)) == (0.9805, 0.033)
