import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import vtrs_fast as vf

SUFFIXES = [".csv", ".csv.gz", ".parquet"]
ODD = ["007", "=1+1", "'a", " b ", "NA", "Total", 'a,"b"\nc', "#REF!", "é;\t|", "1e3", "-1", "nan"]


def assert_same(saved, survey):
    for name in ("aps", "named", "unheard", "coordinates"):
        assert getattr(saved, name) == getattr(survey, name)
    arrays = [
        [*each.readings.arrays, each.readings.ages, each.xy, each.time]
        + [getattr(each, name) for name in ("floor", "building", "label", "device")]
        for each in (saved, survey)
    ]
    for ours, theirs in zip(*arrays, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def odd_survey():
    rss = np.full((len(ODD), 5), np.nan)
    rss[1:-1, 3], rss[2:5, 1], rss[3, 0] = -100, 0, -1 / 3
    aps = ["x", "=AP", "02:00:00:00:00:0a (lab)", "02:00:00:00:00:0a", "12"]
    xy = np.c_[np.arange(len(ODD)) * 1e-5 + 11.5, np.full(len(ODD), 48.1)]  # metres all the same
    time = [np.nan, *(1.7e12 + np.arange(len(ODD) - 1) / 3)]
    known = {"floor": [1.5, -1] * 6, "building": ["1", "2"] * 6, "device": ["", "7"] * 6}
    return vf.Survey(rss, aps, xy, label=ODD, time=time, ages=rss * -0.1, unheard=-105, **known)


SURVEYS = {
    "odd": odd_survey,
    "simulated": lambda: vf.simulate(labels=True, devices=2, fractional=True),
    "degrees": lambda: vf.Survey([[-50], [-60]], ["a"], [[1, 2], [30, 40]], coordinates="lonlat"),
    "unnamed": lambda: vf.Survey([[100, -50], [-60, 100]], label=[2**60 + 1, 3], unheard=100),
    "silent": lambda: vf.Survey.from_scans([{}, {}], label="a"),
}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", SURVEYS)
def test_a_saved_survey_reads_back_the_same(tmp_path, kind, suffix):
    (survey := SURVEYS[kind]()).save(path := tmp_path / f"survey{suffix}")
    assert_same(vf.read_survey(path), survey)
    assert sum(map(len, vf.iter_scans(path))) == len(survey)


def doubtful_survey():
    """Every check of the readers would find fault with this, were it not a saved survey."""
    rss = [[-100, 0 if n % 9 == 0 else -40 - n] for n in range(24)]
    labels = ["lab", "Lab", *(f"p{n}" for n in range(2, 24))]
    xy, time = [[n % 2 * 50, 0] for n in range(24)], [n // 2 for n in range(24)]
    return vf.Survey(rss, ["a", "b"], xy, label=labels, time=time, unheard=np.nan)


@pytest.mark.filterwarnings("ignore:the labels 'lab' and 'Lab'")
@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("saved").iterdir()))
def test_surveys_that_the_second_release_saved_open_whole(path):
    make = {**SURVEYS, "doubtful": doubtful_survey}[path.name.partition(".")[0]]
    assert_same(vf.read_survey(path), make())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("a1 .,;'\"=#-\n\té", min_size=1, max_size=5), min_size=1, max_size=4))
@example(["11;", " \n1", "\n1 ", "a"])
@example(["RSSI: -51", "AP1:-50 AP2:-60"])
def test_any_labels_read_back(tmp_path_factory, labels):
    survey = vf.Survey(np.full((len(labels), 1), -50), label=labels)
    survey.save(path := tmp_path_factory.getbasetemp() / "labels.csv")
    assert_same(vf.read_survey(path), survey)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    odd_survey().save(tmp_path / "a.csv")
    with open(tmp_path / "a.csv", newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {"'007", "'=1+1", "'-1", "'1e3"} <= {row["label"] for row in rows}
    assert rows[1]["ap_name"] == "'=AP"


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(vf.InputError, match=r"carriage return.*\.parquet"):
        vf.Survey([[-50]], label="a\rb").save(path)
    with pytest.raises(vf.InputError, match="must end in"):
        odd_survey().save(tmp_path / "a.xlsx")
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_object_gets_the_same_bytes_and_stays_open(suffix, tmp_path):
    survey = odd_survey()
    survey.save(tmp_path / f"path{suffix}")
    expected = (tmp_path / f"path{suffix}").read_bytes()

    buffer = io.BytesIO()
    survey.save(buffer, format=None if suffix == ".parquet" else suffix[1:])
    assert buffer.getvalue() == expected
    with open(tmp_path / f"opened{suffix}", "wb") as file:
        survey.save(file)
        assert not file.closed
    assert (tmp_path / f"opened{suffix}").read_bytes() == expected


def test_a_text_file_or_an_unknown_format_is_refused():
    with pytest.raises(TypeError, match='opened with "wb", not StringIO'):
        odd_survey().save(io.StringIO())
    with pytest.raises(vf.InputError, match="format is one of"):
        odd_survey().save(io.BytesIO(), format="xlsx")
