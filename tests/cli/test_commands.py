import json
import os
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.cli import options
from vtrs_fast.cli.compare import SPLITS
from vtrs_fast.methods import registry
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.validation import splits

FIT = ("fit", "survey.csv", "-m", "knn")


def strict(result):
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_the_flags_keep_step_with_the_library():
    assert SPLITS == splits.SPLITS
    assert set(options.READING) == {field.name for field in fields(ReadOptions)}
    settings = {name for method in registry.METHODS for name in registry.default_settings(method)}
    assert set(options.SETTINGS) == settings


def test_demo_says_that_it_is_simulated(vtrs, folder):
    before = set(folder.iterdir())
    report, text = strict(vtrs("demo", "--json")), vtrs("demo").stdout
    assert report["simulated"]
    assert report["leaked"] == 0
    assert 0 < report["mean"] < 3
    assert "simulated" in text.splitlines()[0]
    assert f"{report['mean']:.3f}" in text
    assert set(folder.iterdir()) == before


@pytest.mark.slow
def test_the_first_papers_case_1(vtrs, data_dir):
    k = "1.97,1.98,1.96,1.95,1.99"
    hunan = data_dir / "hunan"
    vtrs("fit", hunan / "Training_Data.xlsx", "-o", "room.vtrs", "--method", "vtrs", "--k", k)
    text = vtrs("evaluate", "room.vtrs", hunan / "Case1.xlsx").stdout
    assert "98.05%" in text
    assert "0.033" in text
    assert text.startswith("Warning: 204 of 205")


class TestFit:
    def test_settings_reach_the_method(self, vtrs, survey, later):
        info = strict(
            vtrs(*FIT, "-o", "new.vtrs", "--neighbors", 4, "--unheard-dbm", -99, "--json")
        )
        assert info["bytes"] == os.path.getsize("new.vtrs")
        expected = vf.fit(survey, "knn", neighbors=4, unheard_dbm=-99)
        assert info["settings"] == expected.settings
        assert list(vf.load("new.vtrs").locate_many(later)) == list(expected.locate_many(later))

    def test_several_files_are_joined_and_a_model_is_replaced(self, vtrs):
        assert "Saved site.vtrs" in vtrs(*FIT, "test.csv", "-o", "site.vtrs").stdout
        assert vf.load("site.vtrs").info()["scans"] == 280

    def test_joined_files_need_the_same_fields_of_place(self, vtrs, later, write_survey):
        write_survey("timed.csv", later, ("floor", "building", "label", "time"))
        vtrs(*FIT, "timed.csv", "-o", "new.vtrs")
        write_survey("bare.csv", later, ("floor", "building"))
        result = vtrs(*FIT, "bare.csv", "-o", "new.vtrs", code=1)
        assert "survey.csv has labels and bare.csv has none" in result.stderr
        vtrs(*FIT, "bare.csv", "-o", "new.vtrs", "--ignore", "label")

    def test_reader_flags_name_the_columns(self, vtrs):
        text = "-40\t0\thall\n0\t-45\tlab\n"
        flags = ("--columns", "a,b,where", "--label", "where", "--unheard", 0)
        vtrs("fit", "-", "-o", "new.vtrs", "-m", "knn", *flags, input=text)
        assert vf.load("new.vtrs").locate({"b": -50}).label == "lab"

    def test_another_methods_setting_is_refused(self, vtrs):
        result = vtrs("fit", "survey.csv", "-o", "new.vtrs", "--k", 2, code=2)
        assert "--method vtrs" in result.stderr

    def test_the_readers_warnings_are_shown(self, vtrs, later):
        records = [{"l": label, "s": {"wifi": later.scan(0)}} for label in ("hall", "lab", "")]
        text = "\n".join(map(json.dumps, records))
        assert "left out 1" in vtrs("fit", "-", "-o", "new.vtrs", "-m", "knn", input=text).stderr

    def test_a_warning_is_one_line(self, vtrs):
        result = vtrs("fit", "survey.csv", "-o", "new.vtrs", "-m", "vtrs", "--k", 0.5)
        (line,) = result.stderr.splitlines()
        assert line.startswith("Warning: ")
        assert "match no rule" in line

    @pytest.mark.parametrize("output", ["survey.csv", "./survey.csv", "link"])
    def test_even_force_spares_the_input(self, vtrs, output):
        os.link("survey.csv", "link")
        before = Path("survey.csv").read_bytes()
        assert "also an input" in vtrs(*FIT, "-o", output, "--force", code=2).stderr
        assert Path("survey.csv").read_bytes() == before

    def test_another_kind_of_file_needs_force(self, vtrs):
        before = Path("test.csv").read_bytes()
        assert "--force" in vtrs(*FIT, "-o", "test.csv", code=2).stderr
        assert Path("test.csv").read_bytes() == before
        vtrs(*FIT, "-o", "test.csv", "--force")
        assert vf.load("test.csv").method == "knn"

    @pytest.mark.parametrize("output", ["absent/new.vtrs", ".", "absent/", "test.csv/new.vtrs"])
    def test_the_output_is_checked_before_the_survey_is_read(self, vtrs, output):
        result = vtrs("fit", "-", "-o", output, input="no survey", code=4)
        assert result.stderr.startswith(f"Error: {output}: ")


class TestInspect:
    def test_a_survey_with_its_layout_and_flaws(self, vtrs, survey, write_survey):
        rss = survey.rss.copy()
        rss[7] = np.nan
        write_survey("flawed.csv", vf.Survey(rss, survey.aps, xy=survey.xy, floor=survey.floor))
        facts = strict(vtrs("inspect", "flawed.csv", "--json"))
        assert (facts["kind"], facts["scans"], facts["floors"]) == ("survey", 240, [-1, 0])
        assert (facts["layout"]["shape"], facts["layout"]["unheard"]) == ("wide", [100])
        assert [(each["kind"], each["scans"]) for each in facts["findings"]] == [
            ("empty_scans", [7])
        ]
        text = vtrs("inspect", "flawed.csv").stdout
        assert "a row for each scan" in text
        assert "no AP is heard in 1 scan" in text

    def test_a_model(self, vtrs, locator):
        assert strict(vtrs("inspect", "site.vtrs", "--json")) == {"kind": "model", **locator.info()}
        assert "neighbors=3" in vtrs("inspect", "site.vtrs").stdout

    def test_control_characters_are_spelled_out(self, vtrs, survey, write_survey):
        write_survey("odd.csv", survey.replace(building="\x1b]0;title\x07"))
        for command in (["inspect"], ["fit", "-m", "knn", "-o", "odd\x07.vtrs"]):
            text = vtrs(*command, "odd.csv").stdout
            assert "\\x1b]0;title\\x07" in text
            assert text.replace("\n", "").isprintable()


class TestEvaluateAndCompare:
    def test_evaluate_prints_the_report(self, vtrs, locator, later):
        report = vf.evaluate(locator, later)
        assert vtrs("evaluate", "site.vtrs", "test.csv").stdout == f"{report}\n"
        assert strict(vtrs("evaluate", "site.vtrs", "test.csv", "--json")) == report.to_dict()

    def test_json_does_not_hide_a_leak(self, vtrs):
        result = vtrs("evaluate", "site.vtrs", "survey.csv", "--json")
        assert strict(result)["leaked"] == 240
        assert result.stderr.startswith("Warning: 240 of 240")

    def test_each_setting_goes_to_the_methods_that_take_it(self, vtrs, survey, later):
        flags = ("-m", "wknn,mahalanobis", "--neighbors", 2, "--json")
        first, second = strict(vtrs("compare", "survey.csv", "test.csv", *flags))["methods"]
        assert (first["name"], second["name"]) == ("wknn neighbors=2", "mahalanobis")
        assert (
            first["report"]["mean"] == vf.evaluate(vf.fit(survey, "wknn", neighbors=2), later).mean
        )

    def test_one_survey_is_split(self, vtrs):
        result = vtrs("compare", "survey.csv", "-m", "knn", "--by", "later", "--test-share", 0.5)
        assert result.stdout.startswith("120 training scans; 120 test scans")

    def test_compare_fails_if_no_method_runs(self, vtrs):
        result = vtrs("compare", "survey.csv", "-m", "knn", "--neighbors", 0, code=1)
        assert "neighbors must be" in result.stdout


@pytest.mark.parametrize(
    "command",
    [
        ("inspect", "survey.csv"),
        ("inspect", "site.vtrs", "--ap", "02-00-00-00-00-03"),
        ("evaluate", "site.vtrs", "test.csv"),
        ("compare", "survey.csv", "-m", "knn"),
    ],
    ids=" ".join,
)
class TestPlots:
    def test_a_picture_is_written(self, vtrs, command):
        pytest.importorskip("matplotlib")
        strict(vtrs(*command, "--json", "--plot", "picture.png"))
        assert Path("picture.png").read_bytes().startswith(b"\x89PNG")

    def test_a_missing_extra_is_named_before_the_work(self, vtrs, command, monkeypatch):
        monkeypatch.setitem(sys.modules, "matplotlib", None)
        result = vtrs(*command, "--plot", "picture.png", code=5)
        assert "'plot' extra" in result.stderr
        assert result.stdout == ""


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        ("fit absent.csv -o new.vtrs", 2, "does not exist"),
        ("fit survey.csv -o -", 2, "file's name"),
        ("fit survey.csv -o new.vtrs -m vtrs --k 1;2", 2, "not a number"),
        ("fit survey.csv -o new.vtrs -m vtrs --k 1,2", 1, "20"),
        ("fit survey.csv -o new.vtrs -m knn --min-detection nan", 1, "min_detection"),
        ("fit survey.csv -o new.vtrs --label absent", 1, "survey.csv: "),
        ("fit site.vtrs -o new.vtrs", 2, "is a model"),
        ("inspect empty", 1, "empty: "),
        ("inspect noise", 1, "noise: "),
        ("inspect cut.vtrs", 3, "truncated"),
        ("inspect survey.csv --aps A1..A999999", 6, "limit"),
        ("inspect survey.csv --ap A1", 2, "--plot"),
        ("locate test.csv site.vtrs", 3, "not a vtrs_fast model"),
        ("locate site.vtrs test.csv --json --jsonl", 2, "one of"),
        ("evaluate site.vtrs test.csv --plot survey.csv", 2, ".png"),
        ("compare survey.csv -m knn,best", 2, "'best'"),
        ("compare survey.csv test.csv --by time", 2, "TEST"),
        ("compare survey.csv -m knn --by device", 1, "no devices"),
    ],
)
def test_slips_get_a_cause_and_an_exit_code(vtrs, command, code, cause):
    Path("empty").touch()
    Path("noise").write_bytes(np.random.default_rng(0).bytes(5000))
    Path("cut.vtrs").write_bytes(Path("site.vtrs").read_bytes()[:-9])
    message = vtrs(*command.split(), code=code).stderr.splitlines()[-1]
    assert message.startswith("Error: ")
    assert cause in message
    assert not Path("new.vtrs").exists()
