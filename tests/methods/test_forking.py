"""PyTorch and scikit-learn bring OpenMP pools of their own, which a forked child cannot use."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forking is tested on Linux")

SCRIPT = """
import os, signal
import vtrs_fast as vf
{setup}
survey = vf.simulate(places_per_floor=30)
fixes = list(vf.fit(survey, method).locate_many(survey))
if not os.fork():
    signal.alarm(60)
    os._exit(list(vf.fit(survey, method).locate_many(survey)) != fixes)
raise SystemExit(os.wait()[1] != 0)
"""
SETUPS = {
    "torch": "import torch; torch.ones(1 << 20).sum(); method = 'dnn-knn'",
    "sklearn": "from sklearn.neighbors import KNeighborsRegressor as R; "
    "method = R(algorithm='brute')",
}


@pytest.mark.parametrize("library", SETUPS)
@pytest.mark.slow
def test_a_child_fits_and_locates_after_its_parent_used_the_pool(library):
    pytest.importorskip(library)
    command = [sys.executable, "-c", SCRIPT.format(setup=SETUPS[library])]
    subprocess.run(command, env={**os.environ, "OMP_NUM_THREADS": "2"}, timeout=180, check=True)
