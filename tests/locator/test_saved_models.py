"""Models that each format version wrote open whole, and give the answers that they gave then.

Run this module to write the fixtures of a new format version. It leaves existing ones alone.
"""

import json

import pytest

import vtrs_fast as vf
from tests.locator.sample import site
from tests.locator.saved import FOLDER, SAVED, unpack
from vtrs_fast.locator.container import FORMAT_VERSION
from vtrs_fast.methods.registry import METHODS

SCANS = site(scans=1, seed=1)[::7]


def answers(locator):
    return {"info": locator.info(), "fixes": [fix.to_dict() for fix in locator.locate_many(SCANS)]}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_answers_as_it_did(version, method):
    found = answers(vf.load(FOLDER / f"v{version}-{method}.vtrs"))
    expected = json.loads((FOLDER / f"v{version}.json").read_text())[method]
    assert found["info"] == expected["info"]
    for fix, then in zip(found["fixes"], expected["fixes"], strict=True):
        assert {field: fix[field] for field in then} == pytest.approx(then, abs=1e-3)


@pytest.mark.parametrize(("name", "method"), SAVED)
def test_a_saved_model_of_a_richer_site_answers_as_it_did(name, method, tmp_path):
    saved = unpack(name, method, tmp_path)
    locator = vf.load(saved.path)
    assert locator.info() == saved.info
    found = locator.locate_many(saved.test).to_dict()
    for field, then in saved.fixes.items():
        close = 1e-8 if name == "degrees" and field in ("x", "y") else 1e-3
        assert found[field] == pytest.approx(then, abs=close), field


def test_a_version_1_model_gains_probabilities_and_ignores_strangers(tmp_path):
    old = vf.load(FOLDER / "v1-wknn.vtrs")
    old.save(tmp_path / "again.vtrs")
    fixes, again = (each.locate_many(SCANS) for each in (old, vf.load(tmp_path / "again.vtrs")))
    assert again.to_dict() == fixes.to_dict()
    assert 0.5 < fixes.floor_probability.min() <= fixes.floor_probability.max() < 1
    assert old.model.strangers.few_known == 0


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    locators = {method: vf.fit(site(scans=3), method) for method in METHODS}
    with open(FOLDER / f"v{FORMAT_VERSION}.json", "x") as file:
        for method, locator in locators.items():
            locator.save(FOLDER / f"v{FORMAT_VERSION}-{method}.vtrs")
        json.dump({method: answers(each) for method, each in locators.items()}, file, indent=1)
