"""Among few APs, a moved one takes the fixes with it, and almost any scan matches some place.

So a moved router is found by how much better the others fit the map without it, and a log must
pass stricter tests to count as this site's.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Ints
from vtrs_fast.survey.nearby import probes
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.correlation import correlations
from vtrs_fast.upkeep.maps import heights
from vtrs_fast.upkeep.site import Site

FEW_APS = 24
LEAST_APS = 3  # with fewer, every scan fits some cell
LEAST_CELLS = 8
LEAST_SCANS = 60  # that hear an AP
SAME_ROUTER = 0.9  # maps that correlate this well are of one router's bands
ODD_GAIN = 0.1  # the share by which the residual falls without a moved router, among five or fewer
MOST_MISMATCH = 1.0  # of the median scan, as `Located.mismatch` counts it
VERY_FEW_APS = 5  # among so few, half of that is suspect
CORRELATION_GAP = 0.3  # between two APs' correlation in the log and in the map
LEVEL_GAP_DB = 6.0  # and between the difference of their mean levels

_DEVICE_SHARE = 0.9  # of a scan's squared mean offset from a cell is put down to its device
_UNHEARD_DB = 3.0  # the most that a missing reading is off by
_FITTED_READINGS = 1.5  # the degrees of freedom that choosing a cell takes


class Levels(NamedTuple):
    """Samples of a log and of a map, in dB above the faintest readings, with 0 for unheard."""

    aps: Ints  # the columns: those that the log hears often
    scans: Array
    cells: Array


def levels_of(site: Site, log: Readings) -> Levels | None:
    """None if the site has many APs, or if there is too little to judge by."""
    n_known = len(site.aps.names)
    if n_known > FEW_APS or len(site.cells) < LEAST_CELLS:
        return None
    log = log.take(probes(np.flatnonzero(log.counts)))
    aps = np.flatnonzero(log.times_heard()[:n_known] >= LEAST_SCANS)
    if len(aps) <= LEAST_APS:
        return None
    faint = float(np.quantile(heights(log.rss), 0.01))
    scans = log.sparse(heights(log.rss))[:, aps].toarray()
    cells = site.map.height[probes(np.arange(len(site.cells)))][:, aps].toarray()
    return Levels(aps, (scans - faint).clip(0), (cells - faint).clip(0))


def odd_router(levels: Levels) -> Ints:
    """The APs of the router without which the log fits far better, if there is one."""
    same_router = correlations(levels.cells, levels.cells) > SAME_ROUTER
    np.fill_diagonal(same_router, True)
    routers = np.unique(same_router, axis=0)
    routers = routers[(~routers).sum(axis=1) >= LEAST_APS]
    if not len(routers):
        return levels.aps[:0]
    residuals = [_residual(levels.scans[:, ~each], levels.cells[:, ~each]) for each in routers]
    least_gain = ODD_GAIN * min(1, VERY_FEW_APS / len(routers))
    if min(residuals) >= (1 - least_gain) * np.median(residuals):
        return levels.aps[:0]
    return np.asarray(levels.aps[routers[np.argmin(residuals)]])


def is_another_site(levels: Levels, moved: Bools, mismatch: float) -> bool:
    """For a log that hears all of the site's APs, and has this median mismatch without `moved`."""
    if mismatch > MOST_MISMATCH:
        return True
    stayed = ~moved[levels.aps]
    if len(levels.aps) > VERY_FEW_APS or (stayed.all() and mismatch <= MOST_MISMATCH / 2):
        return False
    # How loud the APs are, and which are loud together, depends on where they hang.
    scans, cells = levels.scans[:, stayed], levels.cells[:, stayed]
    correlation_gaps = np.abs(correlations(scans, scans) - correlations(cells, cells))
    level_gaps = scans.mean(axis=0) - cells.mean(axis=0)
    return bool(
        (correlation_gaps > CORRELATION_GAP).any()
        or (np.subtract.outer(level_gaps, level_gaps) > LEVEL_GAP_DB).any()
    )


def _residual(scans: Array, cells: Array) -> float:
    """How far the mean scan is from the cell that fits it best, in dB for each AP.

    Phones drop readings at random. If those counted in full, the loudest AP would seem the odd one.
    """
    heard = (scans > 0).astype(np.float64)
    squares = (scans**2).sum(axis=1)[:, None] + heard @ cells.T**2 - 2 * scans @ cells.T
    offsets = scans.sum(axis=1)[:, None] - heard @ cells.T
    squares -= _DEVICE_SHARE * offsets**2 / heard.sum(axis=1)[:, None].clip(1)
    squares += (1 - heard) @ cells.T.clip(0, _UNHEARD_DB) ** 2
    least = squares.min(axis=1).clip(0)
    return float(np.sqrt(least / (scans.shape[1] - _FITTED_READINGS)).mean())
