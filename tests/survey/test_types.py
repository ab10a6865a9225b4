"""What a user's type checker accepts and refuses."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import vtrs_fast as vf

PROGRAM = """
import numpy as np
import pandas as pd  # type: ignore[import-untyped, import-not-found, unused-ignore]
from scipy import sparse  # type: ignore[import-untyped, import-not-found, unused-ignore]

import vtrs_fast as vf
from vtrs_fast.survey.types import Ages, Scan, ScanAges, Scans

def one(scan: Scan, ages: ScanAges | None = None) -> None: ...
def many(scans: Scans, ages: Ages | None = None) -> None: ...

whole: dict[str, int] = {"a": -50}
frame = pd.DataFrame({"a": [-50.0]})
survey = vf.Survey(frame, xy=frame[["a", "a"]], floor=frame["a"], label=["hall"], time=1)
vf.Survey([[-50, None]], ["a", "b"], [(1, 2.5)], floor=np.zeros(1), ages=[{"a": 3}])
vf.Survey(sparse.csr_array(np.ones((1, 1))), xy=(1, 2), device=[np.int64(1)])
vf.Survey.from_scans([whole], label="hall").relabel({"hall": "lab"}).select([0], floor=[1, 2])
survey[np.arange(1)][0:1].drop(aps=["a"]).replace(xy=None, time_unit="ms")
one({"a": -50, "b": -60.5}, ages={"a": 2})
one(whole)
one(survey.scan(0), survey.ages(0))
one(np.zeros(3, np.float32))
one([-50, None])
one(frame.iloc[0])
many([whole, {"b": -60.5}], ages=[whole, None])
many(survey.scan(row) for row in range(3))
many([[-50, -60]])
many(survey.rss)
many(frame)
many(sparse.csr_matrix(np.ones((1, 1))))
many(survey)

one(42)  # refused
one("scan.txt")  # refused
one({"a": "loud"})  # refused
many(42)  # refused
many("log.csv")  # refused
many(whole)  # refused
vf.Survey(42)  # refused
vf.Survey(frame, coordinates="degrees")  # refused
survey.replace(lable="hall")  # refused
survey.select(flor=1)  # refused
vf.split(survey, by="room")  # refused
"""


@pytest.mark.slow
def test_mypy_refuses_exactly_the_wrong_calls(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    environment = os.environ | {"MYPYPATH": str(Path(vf.__file__).parents[1])}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    found = set(map(int, re.findall(r"^program.py:(\d+): error", result.stdout, re.M)))
    lines = enumerate(PROGRAM.splitlines(), start=1)
    assert found == {number for number, line in lines if "# refused" in line}, result.stdout
