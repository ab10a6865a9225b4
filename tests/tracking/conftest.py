import pytest

import vtrs_fast as vf

SITE = {"aps_per_floor": 20, "labels": True}


@pytest.fixture(scope="session")
def visit():
    """`visit(number, **keywords)`: scans of the one simulated site."""
    return lambda number, **keywords: vf.simulate(visit=number, **SITE | keywords)


@pytest.fixture(scope="session")
def survey(visit):
    return visit(0, walks_per_floor=25)


@pytest.fixture(scope="session")
def locator(survey):
    return vf.fit(survey)


@pytest.fixture(scope="session")
def walks(visit):
    return visit(1, walks_per_floor=10)


@pytest.fixture(scope="session")
def stops(visit):
    """Devices that stand still."""
    scans = visit(1, places_per_floor=20, scans_per_place=25)
    return scans.replace(device=scans.places.of_scan)


@pytest.fixture(scope="session")
def walk(walks):
    """One walk's scans, times and ages, as `Tracker.update` takes them."""
    return [(walks.scan(row), float(walks.time[row]), walks.ages(row)) for row in range(30)]
