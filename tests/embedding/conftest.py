import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import vtrs_fast as vf
from tests.embedding import subjects

SECONDS = 300  # only a hang takes this long, even with every kernel to compile
_CALL = "import runpy, sys; runpy.run_path(sys.argv[1])[sys.argv[2]](*sys.argv[3:])"
# NumPy's idle BLAS threads spin as they start, which would count as threads of ours.
_THREADS = {"OMP_NUM_THREADS": None, "OMP_THREAD_LIMIT": None, "OPENBLAS_NUM_THREADS": 1}


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder with each method's model. Making them fills the kernels' cache for the hosts."""
    folder = tmp_path_factory.mktemp("models")
    for name in subjects.SUBJECTS:
        model = subjects.fit(name, subjects.site())
        subjects.answers(model)
        if name != subjects.RULES:
            model.save(folder / f"{name}.vtrs")
    return folder


@pytest.fixture
def host(tmp_path):
    """`host(function or code, *arguments, **environment)` runs it in a new interpreter.

    That must end in time, succeed and print nothing. A variable given as None is unset.
    """

    def run(work, *arguments, package=Path(vf.__file__).parent, **variables):
        code = (
            [work] if isinstance(work, str) else [_CALL, work.__code__.co_filename, work.__name__]
        )
        path = os.pathsep.join(map(str, (package.parent, Path(__file__).parents[2])))
        variables = {**os.environ, **_THREADS, "PYTHONPATH": path, **variables}
        with subprocess.Popen(
            [sys.executable, "-X", "faulthandler", "-c", *code, *map(str, arguments)],
            cwd=tmp_path,
            env={name: str(value) for name, value in variables.items() if value is not None},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                output, _ = process.communicate(timeout=SECONDS)
            except subprocess.TimeoutExpired:
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
                pytest.fail(f"the host hung:\n{process.communicate()[0]}", pytrace=False)
        if process.returncode or output:
            pytest.fail(f"the host gave {process.returncode} and printed:\n{output}", pytrace=False)

    return run
