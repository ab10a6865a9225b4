"""Models that each format version wrote open whole, and give the answers that they gave then.

Run this module to write the fixtures of a new format version, or of a new method. It leaves
existing ones alone.
"""

import json
import subprocess
import sys

import numpy as np
import pytest

import vtrs_fast as vf
from tests.locator.sample import site
from tests.locator.saved import FOLDER, SAVED, SITES, SITES_OF_VERSION_2, unpack
from vtrs_fast.locator.container import FORMAT_VERSION
from vtrs_fast.methods.registry import METHODS
from vtrs_fast.survey.geo import distances

SCANS = site(scans=1, seed=1)[::7]


def recorded(version):
    """The answers that each method of a format version gave."""
    path = FOLDER / f"v{version}.json"
    return json.loads(path.read_text()) if version < FORMAT_VERSION or path.exists() else {}


def answers(locator):
    return {"info": locator.info(), "fixes": [fix.to_dict() for fix in locator.locate_many(SCANS)]}


@pytest.mark.parametrize(
    ("version", "method"),
    [(1, method) for method in ("vtrs", "dnn-knn", "knn", "wknn", "mahalanobis")]
    + [(version, method) for version in range(2, FORMAT_VERSION) for method in recorded(version)]
    + [(FORMAT_VERSION, method) for method in METHODS],
)
def test_a_saved_model_answers_as_it_did(version, method):
    found = answers(vf.load(FOLDER / f"v{version}-{method}.vtrs"))
    expected = recorded(version)[method]
    assert found["info"] == expected["info"]
    for fix, then in zip(found["fixes"], expected["fixes"], strict=True):
        assert {field: fix[field] for field in then} == pytest.approx(then, abs=1e-3)


@pytest.mark.parametrize(("name", "method"), [each for each in SAVED if each[1] != "graded"])
def test_a_saved_model_of_a_richer_site_answers_as_it_did(name, method, tmp_path):
    saved = unpack(name, method, tmp_path)
    locator = vf.load(saved.path)
    assert locator.info() == saved.info
    found = locator.locate_many(saved.test).to_dict()
    for field, then in saved.fixes.items():
        close = 1e-8 if name == "degrees" and field in ("x", "y") else 1e-3
        assert found[field] == pytest.approx(then, abs=close), field


@pytest.mark.parametrize(
    ("version", "name"), [(2, name) for name in SITES_OF_VERSION_2] + [(3, "updated")]
)
def test_an_updated_or_walked_model_answers_as_it_did(version, name, tmp_path):
    saved = unpack(name, "graded", tmp_path, version)
    locator = vf.load(saved.path)
    assert locator.info() == saved.info
    found = locator.locate_many(saved.test).to_dict()
    for field, then in saved.fixes.items():
        close = 1e-7 if name == "walked" and field in ("x", "y") else 1e-2
        assert found[field] == pytest.approx(then, abs=close), field


def test_a_version_1_model_gains_probabilities_and_ignores_strangers(tmp_path):
    old = vf.load(FOLDER / "v1-wknn.vtrs")
    old.save(tmp_path / "again.vtrs")
    fixes, again = (each.locate_many(SCANS) for each in (old, vf.load(tmp_path / "again.vtrs")))
    assert again.to_dict() == fixes.to_dict()
    assert 0.5 < fixes.floor_probability.min() <= fixes.floor_probability.max() < 1
    assert old.model.out_of_site.few_known == 0


@pytest.mark.parametrize("name", SITES)
def test_a_graded_model_of_format_1_opens_whole_and_errs_no_more(name, tmp_path):
    """Its answers move, so the mean of 200 scans may differ by its standard error."""
    path, test, info, then = unpack(name, "graded", tmp_path)
    locator = vf.load(path)
    assert {**locator.info(), "chosen": None} == {**info, "chosen": None}
    now = locator.locate_many(test).to_dict()
    assert now["unknown_aps"] == then["unknown_aps"]
    for field in ("floor", "building", "label"):
        if (truth := getattr(test, field)) is not None:
            assert np.sum(truth == now[field]) >= np.sum(truth == then[field]) - len(test) // 100
    if test.xy is not None:
        after, before = (
            distances(np.column_stack([each["x"], each["y"]]), test.xy, test.coordinates)
            for each in (now, then)
        )
        assert after.mean() <= before.mean() + np.std(after - before) / np.sqrt(len(test))
        assert np.mean(after <= now["radius"]) >= 0.85
    assert np.mean(np.equal(now["status"], "ok")) >= 0.9
    locator.save(tmp_path / "again.vtrs")
    assert vf.load(tmp_path / "again.vtrs").locate_many(test).to_dict() == now


def test_a_graded_model_of_format_1_loads_without_what_its_fit_needs(tmp_path):
    code = "import sys, vtrs_fast as vf; vf.load(sys.argv[1]); print(*sys.modules)"
    path = unpack("small", "graded", tmp_path).path
    imported = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert "vtrs_fast.methods.graded.version1" in imported
    assert not {"numba", "scipy.spatial"} & set(imported)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    by_method = recorded(FORMAT_VERSION)
    for method in METHODS:
        if method not in by_method:
            locator = vf.fit(site(scans=3), method)
            locator.save(FOLDER / f"v{FORMAT_VERSION}-{method}.vtrs")
            by_method[method] = answers(locator)
    (FOLDER / f"v{FORMAT_VERSION}.json").write_text(json.dumps(by_method, indent=1))
