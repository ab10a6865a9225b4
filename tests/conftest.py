import pytest
from hypothesis import settings

import vtrs_fast as vf
from tests.support.sites import data_dir

__all__ = ["data_dir"]

MOST_PROCESSES = 4  # each imports the large libraries, and may compile the same kernels

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """A plain `pytest` uses several processes, unless `-n` says otherwise.

    The slow tests keep to one, since some of them measure how many cores a call keeps busy.
    """
    option = config.option
    plain = config.args_source == config.ArgsSource.TESTPATHS and option.markexpr == "not slow"
    undecided = config.pluginmanager.hasplugin("xdist") and option.numprocesses is None
    processes = min(vf.build_info()["max_threads"], MOST_PROCESSES)
    is_worker = hasattr(config, "workerinput")
    if plain and undecided and processes > 1 and not is_worker and not option.usepdb:
        option.numprocesses = processes
        option.dist = "worksteal"  # neighbouring tests stay together, and share their fixtures
    return (yield)


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, but every process must give a test the same name."""
    return argname if isinstance(val, bytes) else None
