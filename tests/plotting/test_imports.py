import subprocess
import sys

import pytest


@pytest.mark.slow
def test_only_drawing_imports_matplotlib():
    pytest.importorskip("vtrs_fast.live.app", exc_type=ImportError)
    script = """
import sys
import vtrs_fast as vf
import vtrs_fast.evaluation.site_report, vtrs_fast.live.app
survey = vf.simulate(places_per_floor=20)
locator = vf.fit(survey)
print(locator.locate(survey.scan(0)), vf.evaluate(locator, survey), locator.changes(survey))
print(vf.Plan(b"GIF89a", (1, 1)))
assert not {"matplotlib", "PIL"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
