"""`changes`, `rename_aps`, `rank_aps` and their commands."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import vtrs_fast as vf
from tests.upkeep.sites import blind, error, model, renamed, visit, with_hotspot
from vtrs_fast.cli import main

APS = visit(0).aps
GONE, REPLACED, SWAPPED = APS[3], APS[20], (APS[8], APS[40])


def changed(scans):
    swap = dict(zip(SWAPPED, SWAPPED[::-1], strict=True))
    return scans.drop(aps=GONE).rename_aps({REPLACED: "successor\x1b"} | swap)


@pytest.mark.parametrize("method", ["graded", "wknn"])
@pytest.mark.parametrize("log", [blind, lambda scans: scans], ids=["log", "survey"])
def test_planted_changes_are_found(method, log):
    changes = vf.fit(visit(0), method).changes(log(changed(visit(1))))
    assert set(changes.gone) == {GONE, REPLACED}
    assert changes.new == ["successor\x1b"]
    assert set(changes.moved) == set(SWAPPED)
    told = {change.ap: change for change in changes.aps}
    assert told["successor\x1b"].replaces == REPLACED
    assert (told[GONE].heard, told[GONE].was.floor) == (0, 0)
    assert told[GONE].expected > 100
    assert (told[SWAPPED[0]].was.floor, told[SWAPPED[0]].now.floor) == (0, 2)


def test_an_unchanged_site_has_no_changes():
    changes = model().changes(blind(visit(1)))
    assert (changes.aps, changes.areas, changes.hotspots) == ([], [], [])
    assert changes.coverage > 0.8


def test_the_areas_are_where_the_aps_changed():
    changes = model().changes(blind(renamed(visit(1), APS[32:44])))
    assert changes.areas
    assert changes.areas[0].floor == 2


def test_it_prints_and_exports_and_draws(tmp_path):
    changes = model().changes(blind(changed(renamed(visit(1), APS[32:38]))))
    assert str(changes).startswith("APs: 8 gone, 7 new, 2 moved")
    assert "\x1b" not in str(changes)
    assert json.loads(json.dumps(changes.to_dict(), allow_nan=False))["gone"] == changes.gone
    pytest.importorskip("matplotlib")
    figure = changes.plot(tmp_path / "changes.png")
    assert {"gone", "new", "moved"} <= {text.get_text() for text in figure.legends[0].get_texts()}


@pytest.mark.parametrize("method", ["graded", "knn"])
def test_an_installer_renames_aps(method):
    locator = vf.fit(visit(0), method)
    names = {APS[0].upper(): "hall", APS[1]: APS[2], APS[2]: APS[1]}
    test = visit(2)
    moved = locator.rename_aps(names).locate_many(test.rename_aps(names))
    assert np.array_equal(moved.xy, locator.locate_many(test).xy)
    with pytest.raises(vf.InputError, match="no AP 'x'"):
        locator.rename_aps({"x": "y"})
    with pytest.raises(vf.InputError, match="two APs"):
        locator.rename_aps({APS[0]: APS[1]})


def test_the_first_ranked_aps_beat_the_most_heard():
    survey, test = (visit(n, siblings=3) for n in (0, 2))
    ranked = vf.rank_aps(survey)
    assert sorted(ranked) == sorted(survey.aps)
    most_heard = [survey.aps[ap] for ap in np.argsort(-survey.readings.times_heard())]
    ours, theirs = (vf.fit(survey.select(aps=aps[: len(aps) // 4])) for aps in (ranked, most_heard))
    assert error(ours, test) < 0.7 * error(theirs, test)


def test_a_hotspot_ranks_last_and_any_survey_is_ranked():
    assert vf.rank_aps(with_hotspot(visit(0), rows=slice(500)))[-1] == "hotspot"
    assert sorted(vf.rank_aps(blind(visit(0)))) == sorted(APS)
    assert vf.rank_aps(visit(0)[:0]) == list(APS)


@pytest.fixture
def vtrs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model().save("site.vtrs")
    scans = visit(1).rename_aps({REPLACED: "successor"})
    blind(scans).save("log.csv")
    scans.save("survey.csv")
    return lambda line, **given: CliRunner().invoke(main, line.split(), **given)


def test_the_commands(vtrs, tmp_path):
    assert f"seems to replace {REPLACED}" in vtrs("changes site.vtrs log.csv").stdout
    assert json.loads(vtrs("changes site.vtrs survey.csv --json").stdout)["gone"] == [REPLACED]
    told = json.loads(vtrs("update site.vtrs log.csv -o new.vtrs --json").stdout)
    assert (told["learnt"], told["forgotten"]) == (["successor"], [REPLACED])
    assert told["checksum"] == hashlib.sha256((tmp_path / "new.vtrs").read_bytes()).hexdigest()
    assert told["checksum"] == vf.load("new.vtrs").checksum


@pytest.mark.parametrize(
    ("scans", "grows"), [("survey.csv", True), ("-", True), ("survey.csv --as-log", False)]
)
def test_positions_are_used_unless_told_otherwise(vtrs, tmp_path, scans, grows):
    piped = (tmp_path / "survey.csv").read_bytes()
    told = json.loads(vtrs(f"update site.vtrs {scans} -o new.vtrs --json", input=piped).stdout)
    assert (told["places"] > model().info()["places"]) == grows


@pytest.mark.parametrize("scans", ["survey.csv log.csv", "log.csv survey.csv"])
def test_a_log_beside_a_survey_does_not_hide_its_positions(vtrs, scans):
    assert "log.csv has none" in vtrs(f"update site.vtrs {scans} -o new.vtrs").stderr


def test_update_writes_over_its_input_only_when_told_to(vtrs, tmp_path):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for output in ("", "-o site.vtrs", "-o log.csv", "-o survey.csv", "-o new.vtrs --in-place"):
        assert vtrs(f"update site.vtrs log.csv {output}").exit_code == 2
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert vtrs("update site.vtrs log.csv --in-place").exit_code == 0
    assert "successor" in vf.load("site.vtrs").aps


@pytest.mark.filterwarnings("ignore::vtrs_fast.SurveyWarning")
def test_update_says_what_it_did_and_what_it_refused(vtrs):
    told = vtrs("update site.vtrs survey.csv -o new.vtrs").stdout
    assert "APs: 1 learnt, 1 forgotten, 0 moved" in told
    assert "Surveyed scans: 1,080 added" in told
    visit(1).replace(floor=visit(1).floor + 1).save("wrong.csv")
    refused = vtrs("update site.vtrs wrong.csv -o wrong.vtrs")
    assert refused.exit_code == 1
    assert refused.stderr.count("counts floors from 1") == 1
    assert not Path("wrong.vtrs").exists()
    assert "counts floors from 1" in vtrs("changes site.vtrs wrong.csv").stdout
