"""What a user's type checker and editor see of the package."""

import re
from pathlib import Path

import pytest

import vtrs_fast as vf

ROOT = Path(vf.__file__).parent

CORRECT = """\
import io
import zipfile
from datetime import datetime
from pathlib import Path
from typing import assert_type

import numpy as np

import vtrs_fast as vf

path = Path("survey.csv")
survey = vf.read_survey(path, label="room")
train, test = vf.split(survey)
locator = vf.fit(train, "wknn", neighbors=5, threads=2).refit(survey, neighbors=3)
scan = {"a": -50, "b": -61}
fix = locator.locate(scan, ages={"a": 1.5})
if fix.status == "poor_match" and fix.radius is not None:
    print(fix.radius + 1)
locator.locate(np.array([-50.0, np.nan]))
locator.locate([-50, -61])
locator.locate_many([scan, scan])
locator.locate_many(np.zeros((3, 2)))
fixes = locator.track(test, smooth=True, time_unit="ms")
assert_type(fixes[0], vf.Fix)
assert_type(fixes[:5], vf.Fixes)
assert_type(fixes[[0, 2]], vf.Fixes)
assert_type(fixes[np.arange(3)], vf.Fixes)
assert_type(vf.Tracker(locator).update(scan, datetime.now()), vf.Fix)
for part in vf.iter_scans("log.csv"):
    assert_type(vf.Trackers(locator).update(part), vf.Fixes)
locator.update(vf.iter_scans("log.csv")).save(io.BytesIO())
assert_type(vf.load(zipfile.ZipFile("models.zip").open("site.vtrs")), vf.Locator)
print(vf.evaluate(locator, test).mean, locator.explain(scan).places[0].weight)
"""

# Each mistake, and the code of the error that mypy must report for it.
MISTAKES = {
    "vf.no_such_thing()": "attr-defined",
    'vf.read_survey(path, lable="room")': "call-arg",
    "locator.locate(42)": "arg-type",
    'print(fix.status == "poor")': "comparison-overlap",
    "vf.fit(survey, neighbours=3)": "call-arg",
    'locator.track(test, time_unit="minutes")': "arg-type",
    "locator.save(io.StringIO())": "arg-type",
}


@pytest.mark.slow
def test_mypy_reports_each_mistake_and_nothing_else(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    lines = [*CORRECT.splitlines(), *MISTAKES]
    (tmp_path / "program.py").write_text("\n".join(lines))
    monkeypatch.chdir(tmp_path)
    if (ROOT.parent / "pyproject.toml").exists():  # mypy cannot follow an editable install.
        monkeypatch.setenv("MYPYPATH", str(ROOT.parent))

    # As for any installed package, errors inside the library are not the user's to see.
    options = ["--strict", "--follow-imports=silent", "--config-file=", "--no-error-summary"]
    output, failure, _ = api.run([*options, "program.py"])
    errors = re.findall(r"^program\.py:(\d+): error: .*\[([\w-]+)\]$", output, re.M)
    found = [(lines[int(number) - 1], code) for number, code in errors]
    assert found == list(MISTAKES.items()), output + failure


def test_type_checkers_are_told_that_the_package_is_typed():
    assert (ROOT / "py.typed").exists()


def test_dir_shows_only_the_public_names():
    vf.fit(vf.simulate())  # Using the package imports its submodules, which must not show.
    public = re.findall(r"import \w+ as (\w+)", (ROOT / "__init__.pyi").read_text("utf-8"))
    assert dir(vf) == sorted(vf.__all__) == sorted(public)
    assert not [name for name in dir(vf) if name.startswith("_")]
