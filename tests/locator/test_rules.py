import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import vtrs_fast as vf
from tests.locator.saved import FOLDER
from vtrs_fast.cli import main

RSS = [[np.nan, -50, -70], [np.nan, -51, -70], [np.nan, -54, np.nan], [np.nan, -50, -70]]
SURVEY = vf.Survey(
    RSS, ["off", "=a", "b"], xy=[(0, 0), (0, 0), (5, 1), (0, 0)], label=["=h", "=h", "lab", "=h"]
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "site.vtrs"
    vf.fit(SURVEY, "vtrs", k=4).save(path)
    return path


def test_a_model_s_rules_are_its_distinct_scans_in_the_survey_s_names(model):
    frame = pd.DataFrame(vf.rule_table(model)).drop(columns="rule").sort_values("=a")
    assert list(frame) == ["=a", "b", "x", "y", "label", "credibility", "support"]
    assert frame.to_numpy().tolist() == [
        [-54, -105, 5, 1, "lab", 1, 1],
        [-51, -70, 0, 0, "=h", 1, 3],
        [-50, -70, 0, 0, "=h", 1, 3],
    ]


@pytest.mark.filterwarnings("ignore:.*match no rule")
def test_the_rules_of_a_campus_are_those_of_its_table():
    survey = vf.simulate(buildings=6, aps_per_floor=6, places_per_floor=6, scans_per_place=4)
    found = pd.DataFrame(vf.rule_table(vf.fit(survey, "vtrs", k=20)))
    table = pd.DataFrame(survey.readings.dense(-105), columns=survey.aps)
    expected = pd.DataFrame(vf.build_rules(table, survey.classes.of_scan, 20).table())
    expected = expected.assign(x=survey.xy[:, 0], floor=survey.floor).query("credibility > 0")
    shared = [name for name in found if name in expected and name != "rule"]
    assert len(shared) > 30
    assert set(map(tuple, found[shared].to_numpy())) == set(map(tuple, expected[shared].to_numpy()))


def test_a_model_of_the_first_release_has_no_support():
    table = vf.rule_table(FOLDER / "v1-vtrs.vtrs")
    assert list(table)[-1] == "credibility"
    assert 0 < table["credibility"].min() <= 1


def test_other_methods_have_no_rules():
    with pytest.raises(vf.InputError, match=r"only the \"vtrs\" method has rules.*'knn'"):
        vf.rule_table(FOLDER / "v2-knn.vtrs")


def test_the_command_writes_what_python_does_and_spares_other_files(model, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["rules", str(model), *map(str, arguments)])

    rules, other = tmp_path / "rules.csv", tmp_path / "survey.csv"
    vf.export_rules(vf.load(model), rules)
    written = rules.read_bytes()
    assert written.startswith(b"rule,'=a,b,")
    assert b",'=h," in written
    assert run().stdout_bytes == written
    assert json.loads(run("--json").stdout)["=a"] == vf.rule_table(model)["=a"].tolist()
    assert "3 rules" in run("-o", rules).stdout
    other.write_text("x,y\n")
    assert (run("-o", other).exit_code, other.read_text()) == (2, "x,y\n")
    assert (run("-o", other, "--force").exit_code, other.read_bytes()) == (0, written)


@pytest.mark.slow
def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "vtrs_fast", "rules", FOLDER / "v1-vtrs.vtrs"]
    with open(writer, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE).stderr == b""
