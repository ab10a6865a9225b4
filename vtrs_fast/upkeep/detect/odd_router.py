"""Finding a router that has moved, at a site with few APs.

At such a site the fixes follow the moved router, so its readings seem to agree with its map. It is
found instead by how much better the other APs fit the map without it.
"""

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Array, Bools
from vtrs_fast.survey.nearby import subsample
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.common.correlation import correlations
from vtrs_fast.upkeep.common.maps import FAINTEST_QUANTILE, heights
from vtrs_fast.upkeep.common.site import Site
from vtrs_fast.upkeep.common.thresholds import MANY_SCANS

FEW_APS = 24
LEAST_APS = 3  # with fewer, every scan fits some cell
SAME_ROUTER = 0.9  # maps that correlate this well are of one router's bands

_UNHEARD_DB = 3.0  # the most that a missing reading is off by
_FITTED_READINGS = 1.5  # the degrees of freedom that choosing a cell takes


def odd_router(site: Site, log: Readings) -> Bools:
    """Select the APs of the router without which the log fits best. It may not have moved."""
    odd = np.zeros(log.n_aps, np.bool_)
    n_known = len(site.aps.names)
    log = log.take(subsample(np.flatnonzero(log.counts)))
    aps = np.flatnonzero(log.times_heard()[:n_known] >= MANY_SCANS)
    if n_known > FEW_APS or len(aps) <= LEAST_APS:
        return odd

    # Levels count from the faintest readings, so that an unheard AP can be 0.
    faintest = float(quantile(heights(log.rss), FAINTEST_QUANTILE))
    scans = log.sparse(heights(log.rss))[:, aps].toarray()
    scans = (scans - faintest).clip(0)
    cells = site.map.height[subsample(np.arange(len(site.cells)))][:, aps].toarray()
    cells = (cells - faintest).clip(0)

    same_router = correlations(cells, cells) > SAME_ROUTER
    np.fill_diagonal(same_router, True)
    routers = np.unique(same_router, axis=0)
    routers = routers[(~routers).sum(axis=1) >= LEAST_APS]
    if not len(routers):
        return odd
    residuals = [_residual(scans[:, ~router], cells[:, ~router]) for router in routers]
    odd[aps] = routers[np.argmin(residuals)]
    return odd


def _residual(scans: Array, cells: Array) -> float:
    """How far the mean scan is from the cell that fits it best, in dB for each AP.

    Phones drop readings at random. If those counted in full, the loudest AP would seem the odd one.
    """
    heard = (scans > 0).astype(np.float64)
    squares = (scans**2).sum(axis=1)[:, None] + heard @ cells.T**2 - 2 * scans @ cells.T
    # An offset that all readings have is assumed to be the device's.
    offsets = scans.sum(axis=1)[:, None] - heard @ cells.T
    squares -= offsets**2 / heard.sum(axis=1)[:, None].clip(1)
    squares += (1 - heard) @ cells.T.clip(0, _UNHEARD_DB) ** 2
    least = squares.min(axis=1).clip(0)
    return float(np.sqrt(least / (scans.shape[1] - _FITTED_READINGS)).mean())
