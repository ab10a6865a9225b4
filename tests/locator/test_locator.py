import json
import pickle
from collections import OrderedDict
from functools import cache
from types import MappingProxyType

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vtrs_fast as vf
from tests.locator.sample import APS, EVERY_METHOD, site
from vtrs_fast.survey.geo import distances

TRAIN, TEST = site(), site(scans=1, seed=1)
STRANGER = "02:ff:ff:ff:ff:ff"


@cache
def fitted(method="wknn"):
    return vf.fit(TRAIN.replace(label=None), method)


@pytest.mark.parametrize("method", EVERY_METHOD)
class TestEveryMethod:
    def test_it_finds_the_position_and_the_floor(self, method):
        fixes = fitted(method).locate_many(TEST)
        errors = distances(fixes.xy, TEST.xy, "planar")
        assert errors.mean() < 3
        assert_array_equal(fixes.floor, TEST.floor)
        assert np.mean(errors <= fixes.radius) >= 0.8
        assert fixes.label is None

    def test_one_scan_and_a_batch_agree(self, method):
        locator = fitted(method)
        alone = [locator.locate(TEST.scan(row)) for row in range(len(TEST))]
        assert alone == list(locator.locate_many(TEST))
        assert alone[:3] == list(locator.locate_many(TEST[:3]))

    def test_a_copy_gives_the_same_answers(self, method, tmp_path):
        locator = fitted(method)
        locator.save(tmp_path / "site.vtrs")
        for copy in (vf.load(tmp_path / "site.vtrs"), pickle.loads(pickle.dumps(locator))):
            assert list(copy.locate_many(TEST)) == list(locator.locate_many(TEST))
            assert copy.info() == locator.info()
            assert copy.explain(TEST.scan(0)) == locator.explain(TEST.scan(0))

    def test_labels_alone_give_no_position(self, method):
        locator = vf.fit(TRAIN.replace(xy=None), method)
        fixes = locator.locate_many(TEST)
        assert fixes.xy is fixes.radius is locator.locate(TEST.scan(0)).x is None
        assert np.mean(fixes.label == TEST.label) >= 0.85

    @pytest.mark.parametrize("scans", [1, 6])
    def test_one_place(self, method, scans):
        fix = vf.fit(TRAIN[:scans], method).locate(TEST.scan(0))
        assert fix[:5] == (0, 0, -1, "B", "west")
        assert 0 < fix.radius < np.inf

    def test_one_scan_a_place(self, method):
        fixes = vf.fit(site(scans=1).replace(label=None), method).locate_many(TEST)
        assert distances(fixes.xy, TEST.xy, "planar").mean() < 4

    def test_the_explanation_names_places_near_the_answer(self, method):
        scan = TEST.scan(7)
        explanation = fitted(method).explain(scan)
        best = explanation.places[0]
        assert np.hypot(best.x - explanation.fix.x, best.y - explanation.fix.y) <= 6
        assert {ap.ap: ap.rss for ap in explanation.aps if ap.rss is not None} == scan
        assert abs(explanation.aps[0].rss - explanation.aps[0].expected) < 10
        assert APS[0] in str(explanation)
        json.dumps(explanation.to_dict(), allow_nan=False)


def test_every_form_of_one_scan_agrees():
    locator, scan, row = fitted(), TEST.scan(3), TEST.rss[3]
    forms = [
        {name.upper().replace(":", "-"): int(rss) for name, rss in reversed(scan.items())},
        {f" {name}": np.float32(rss) for name, rss in scan.items()},
        dict(zip(APS, row, strict=True)),
        MappingProxyType(scan),
        OrderedDict(scan),
        row,
        row.tolist(),
        row.astype(np.float32),
        np.repeat(row, 2)[::2],
        pd.Series(row),
        pd.Series(row, index=APS)[::-1],
        pd.DataFrame([scan]),
        TEST[3],
    ]
    assert [locator.locate(form) for form in forms] == [locator.locate(scan)] * len(forms)


def test_every_form_of_batch_agrees():
    locator = fitted()
    frame = pd.DataFrame(TEST.rss, columns=[name.upper() for name in APS]).iloc[:, ::-1]
    scans = [TEST.scan(row) for row in range(len(TEST))]
    forms = [
        TEST.rss,
        TEST.rss.tolist(),
        TEST.readings.sparse(),
        vf.Survey(TEST.rss),
        frame,
        frame.assign(room="lab", time=1.7e9, floor=-1),
        pa.table(frame),
        [row for _, row in frame.iterrows()],
        vf.Survey(frame),
        scans,
        iter(scans),
        pd.Series(scans),
    ]
    expected = list(locator.locate_many(TEST))
    for form in forms:
        assert list(locator.locate_many(form)) == expected, type(form)


def test_unknown_aps_are_ignored_and_counted():
    locator, scan = fitted(), TEST.scan(0)
    expected = locator.locate(scan)._replace(unknown_aps=2)
    crowded = {**scan, STRANGER: -40, "guest": -50}
    assert locator.locate(crowded) == expected
    for batch in ([crowded], pd.DataFrame([crowded]), vf.Survey.from_scans([crowded])):
        assert locator.locate_many(batch)[0] == expected


def test_a_scan_of_no_known_ap_has_no_answer():
    locator = vf.fit(TRAIN, "knn")
    assert locator.locate({STRANGER: -40}) == (*[None] * 6, "no_known_ap", 1, None, None)
    fixes = locator.locate_many([{}, TEST.scan(0)])
    assert np.isnan(fixes.xy[0]).all()
    assert np.isnan(fixes.radius[0])
    assert fixes.floor.tolist() == [None, -1]
    assert fixes.label.tolist() == [None, "west"]
    assert fixes[0] == locator.locate({})
    frame = fixes.to_frame()
    assert str(frame["floor"].dtype) == "Int64"
    assert frame["label"].isna().tolist() == [True, False]
    assert len(locator.locate_many([])) == 0


def test_an_ap_that_training_never_heard_is_unknown():
    silent = vf.Survey(np.column_stack([np.full(len(TRAIN), np.nan), TRAIN.rss]), xy=TRAIN.xy)
    locator = vf.fit(silent, "wknn")
    assert locator.locate({"AP1": -40}).status == "no_known_ap"
    assert locator.locate(np.r_[-40, TEST.rss[0]]).unknown_aps == 1


def test_a_table_that_shares_no_ap_shows_both_sides():
    strange = pd.DataFrame({"WAP001": [-50]})
    for scans in (strange, vf.Survey(strange)):
        with pytest.raises(vf.InputError, match=f"'WAP001'.*'{APS[0]}'"):
            fitted().locate_many(scans)
        assert fitted().locate_many(scans, strict=False).status.tolist() == ["no_known_ap"]


def test_a_unique_prefix_matches_either_way():
    short = [f"AP{number}" for number in range(8)]
    long = [f"{name}: router" for name in short]
    for ours, theirs in ((short, long), (long, short)):
        locator = vf.fit(vf.Survey(TRAIN.rss, ours, xy=TRAIN.xy), "knn")
        scan = dict(zip(theirs, TEST.rss[0], strict=True))
        assert locator.locate(scan) == locator.locate(TEST.rss[0])
        assert locator.locate_many(pd.DataFrame([scan]))[0] == locator.locate(TEST.rss[0])
        with pytest.raises(vf.InputError, match="same AP"):
            locator.locate({short[0]: -50, long[0]: -51})
        with pytest.raises(vf.InputError, match="same AP"):
            locator.locate_many(pd.DataFrame({short[0]: [-50], long[0]: [-51]}))


def test_a_prefix_of_two_names_is_an_error():
    locator = vf.fit(vf.Survey([[-50, -60]], ["AP1: a", "AP1: b"], label=["lab"]), "knn")
    with pytest.raises(vf.InputError, match="could be 'AP1: a' or 'AP1: b'"):
        locator.locate({"AP1": -50})


@pytest.mark.parametrize(
    ("scan", "error", "message"),
    [
        ({APS[0]: 80}, vf.InputError, "reading 80 .*percentage"),
        ({STRANGER: np.inf}, vf.InputError, "reading inf"),
        ({APS[0]: -(10**400)}, vf.InputError, "too large"),
        ({APS[0]: "-50"}, TypeError, "number in dBm"),
        ({APS[0]: False}, TypeError, "number in dBm"),
        ({None: -50}, TypeError, "name must be a string"),
        (np.full(8, 100), vf.InputError, "reading 100"),
        (np.zeros(7), vf.InputError, "8 APs"),
        (np.zeros((2, 8)), vf.InputError, "locate_many"),
        ("BSS 02:00:00:00:00:01", TypeError, "parse_scan"),
        (None, TypeError, "numbers"),
    ],
)
def test_a_bad_scan_is_named(scan, error, message):
    with pytest.raises(error, match=message):
        fitted().locate(scan)


def test_the_surveys_marker_holds_for_its_scans():
    for marker in (100, -110):
        train = vf.Survey(np.nan_to_num(TRAIN.rss, nan=marker), APS, TRAIN.xy, unheard=marker)
        locator = vf.fit(train, "wknn")
        marked = np.nan_to_num(TEST.rss, nan=marker)
        assert list(locator.locate_many(marked)) == list(locator.locate_many(TEST))
        records = [dict(zip(APS, row, strict=True)) for row in [*marked, [marker] * len(APS)]]
        *fixes, silent = locator.locate_many(records)
        assert fixes == list(locator.locate_many(TEST))
        assert silent.status == "no_known_ap"
        with pytest.raises(vf.InputError, match="percentage"):
            locator.locate({APS[0]: 100})


def test_rarer_forms_of_scans_give_the_same_fixes():
    expected, rss = list(fitted().locate_many(TEST)), TEST.rss
    sparse = TEST.readings.sparse()
    masked = list(np.ma.array(np.nan_to_num(rss, nan=-1), mask=np.isnan(rss)))
    mixed = [rss[0], *(row[::-1] for _, row in pd.DataFrame(rss[1:], columns=APS).iterrows())]
    for form in (sparse.todok(), masked, mixed):
        assert list(fitted().locate_many(form)) == expected
    assert fitted().locate(sparse[[3]].todok()) == fitted().locate(sparse[3]) == expected[3]
    with pytest.raises(vf.InputError, match="BSR"):
        fitted().locate_many(sparse.tobsr((2, 2)))


def test_numbered_columns_are_names_if_the_models_are():
    locator = vf.fit(vf.Survey(pd.DataFrame(TRAIN.rss).iloc[:, ::-1], xy=TRAIN.xy), "knn")
    expected = list(locator.locate_many(TEST.rss[:, ::-1]))
    assert list(locator.locate_many(pd.DataFrame(TEST.rss))) == expected
    assert locator.locate(pd.Series(TEST.rss[4])) == expected[4]


def test_unnamed_columns_keep_their_identity_when_one_is_dropped():
    locator = vf.fit(vf.Survey(TRAIN.rss, xy=TRAIN.xy).drop(aps="AP1"), "knn")
    scans = vf.Survey(TEST.rss).drop(aps="AP8")
    by_name = [scans.scan(row) for row in range(len(scans))]
    assert list(locator.locate_many(scans)) == list(locator.locate_many(by_name))


def test_the_average_is_over_the_scans_that_heard_each_ap():
    scans = [{APS[0]: -40, APS[1]: -70}, {APS[0]: -45}, {}]
    assert fitted().locate_average(scans) == fitted().locate({APS[0]: -42.5, APS[1]: -70})
    with pytest.raises(vf.InputError, match="at least one scan"):
        fitted().locate_average([])


@pytest.mark.parametrize("longitude", [23.85, 179.9999])
def test_degrees_come_back_as_degrees_with_a_radius_in_metres(longitude):
    def in_degrees(xy):
        lonlat = np.array([longitude, 60]) + xy / (111_195 * np.array([0.5, 1]))
        return np.where(lonlat > 180, lonlat - 360, lonlat)

    train = TRAIN.replace(xy=in_degrees(TRAIN.xy), coordinates="lonlat", label=None)
    locator = vf.fit(train, "wknn")
    fixes, planar = locator.locate_many(TEST), fitted().locate_many(TEST)
    assert distances(fixes.xy, in_degrees(planar.xy), "lonlat").max() < 0.01
    assert_allclose(fixes.radius.mean(), planar.radius.mean(), rtol=0.3)
    assert locator.locate(TEST.scan(9)) == fixes[9]


def test_the_ap_filter_serves_every_method():
    flicker = np.where(np.arange(len(TRAIN)) % 6 == 0, -60, np.nan)
    survey = vf.Survey(np.column_stack([TRAIN.rss, flicker]), [*APS, "flicker"], xy=TRAIN.xy)
    assert vf.fit(survey, "knn").info()["aps_in_use"] == 9
    filtered = vf.fit(survey, "knn", min_detection=0.5)
    assert filtered.locate({"flicker": -60}).status == "no_known_ap"


def test_refit_keeps_the_settings_and_forgets_a_dropped_room():
    locator = vf.fit(TRAIN, "wknn", neighbors=2).refit(TRAIN.drop(label="east"))
    assert (locator.method, locator.settings["neighbors"]) == ("wknn", 2)
    assert set(locator.locate_many(TEST).label) == {"west"}


@pytest.mark.parametrize(
    ("survey", "arguments", "error", "message"),
    [
        (TRAIN.rss, {}, TypeError, "must be a Survey"),
        (vf.Survey(TRAIN.rss), {}, vf.InputError, "neither positions nor labels"),
        (TRAIN[[]], {}, vf.InputError, "empty"),
        (vf.Survey([[np.nan]], label=["a"]), {}, vf.InputError, "no scan .* hears an AP"),
        (TRAIN, {"method": "best"}, vf.InputError, "choose from graded"),
        (TRAIN, {"method": 3}, TypeError, "name or a scikit-learn estimator"),
        (TRAIN, {"method": "knn", "k": 3}, TypeError, "no setting 'k'; it takes neighbors"),
        (TRAIN, {"min_detection": 2}, vf.InputError, "from 0 to 1"),
        (TRAIN, {"threads": 0}, vf.InputError, "threads"),
    ],
)
def test_a_fit_that_cannot_be_done_says_why(survey, arguments, error, message):
    with pytest.raises(error, match=message):
        vf.fit(survey, **arguments)


def test_a_locator_never_changes():
    locator = fitted()
    before = locator.locate(TEST.scan(0))
    with pytest.raises(AttributeError):
        locator.model = None
    locator.settings["neighbors"] = 99
    locator.locate_many(TEST).floor[:] = 99
    assert locator.settings["neighbors"] != 99
    assert locator.locate(TEST.scan(0)) == before
