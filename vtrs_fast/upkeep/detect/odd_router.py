"""Finding a router that has moved, at a site with few APs.

There it takes the fixes with it, so its readings seem to agree with its map. It shows instead in
how much better the other APs fit the map without it.
"""

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Array, Bools
from vtrs_fast.survey.nearby import probes
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.common.correlation import correlations
from vtrs_fast.upkeep.common.maps import FAINTEST_SHARE, heights
from vtrs_fast.upkeep.common.site import Site

FEW_APS = 24
LEAST_APS = 3  # with fewer, every scan fits some cell
LEAST_SCANS = 60  # that hear an AP
SAME_ROUTER = 0.9  # maps that correlate this well are of one router's bands
LEAST_GAIN = 0.1  # the share by which the residual falls without a moved router,
VERY_FEW_ROUTERS = 5  # among so many or fewer. Among more, one router counts for less.

_DEVICE_SHARE = 0.9  # of a scan's squared mean offset from a cell is put down to its device
_UNHEARD_DB = 3.0  # the most that a missing reading is off by
_FITTED_READINGS = 1.5  # the degrees of freedom that choosing a cell takes


def odd_router(site: Site, log: Readings) -> Bools:
    """The APs of the router without which the log fits far better, if there is one."""
    odd = np.zeros(log.n_aps, np.bool_)
    n_known = len(site.aps.names)
    log = log.take(probes(np.flatnonzero(log.counts)))
    aps = np.flatnonzero(log.times_heard()[:n_known] >= LEAST_SCANS)
    if n_known > FEW_APS or len(aps) <= LEAST_APS:
        return odd

    # Levels count from the faintest readings, so that an unheard AP can be 0.
    faintest = float(quantile(heights(log.rss), FAINTEST_SHARE))
    scans = log.sparse(heights(log.rss))[:, aps].toarray()
    scans = (scans - faintest).clip(0)
    cells = site.map.height[probes(np.arange(len(site.cells)))][:, aps].toarray()
    cells = (cells - faintest).clip(0)

    same_router = correlations(cells, cells) > SAME_ROUTER
    np.fill_diagonal(same_router, True)
    routers = np.unique(same_router, axis=0)
    routers = routers[(~routers).sum(axis=1) >= LEAST_APS]
    if not len(routers):
        return odd
    residuals = [_residual(scans[:, ~router], cells[:, ~router]) for router in routers]
    least_gain = LEAST_GAIN * min(1, VERY_FEW_ROUTERS / len(routers))
    if min(residuals) < (1 - least_gain) * np.median(residuals):
        odd[aps] = routers[np.argmin(residuals)]
    return odd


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
