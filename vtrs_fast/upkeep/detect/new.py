"""Which unknown APs are new, and which are hotspots that people carry.

A model that learnt a hotspot would misplace its owner. Scans count by `Comparison.weight`.
"""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, distinct_values
from vtrs_fast.diagnostics.hotspots import moving_aps, stays_loud
from vtrs_fast.survey.group_by import group_quantiles, group_rows
from vtrs_fast.survey.survey import Survey
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.maps import CellMap
from vtrs_fast.upkeep.common.sparse import normalise_rows
from vtrs_fast.upkeep.common.thresholds import ENOUGH_SCANS, LARGE_GAP_DB, RARE
from vtrs_fast.upkeep.detect.gone import are_silent, recent_scans

HOTSPOT_AREAS = 4  # a fixed AP fades somewhere among this many areas


def new_aps(comparison: Comparison, unknown: Bools, times: Floats | None) -> Bools:
    """The `unknown` APs that enough scans heard, and that did not fall silent again."""
    log = comparison.log
    new = unknown & (log.times_heard() >= ENOUGH_SCANS)
    recent = recent_scans(times)
    if recent is None or not new.any():
        return new
    in_cell = normalise_rows(comparison.in_cells.T.tocsr())
    own_map = CellMap.of_scans(log.where(new[log.aps])).mixed(in_cell)
    return new & ~are_silent(comparison, own_map, recent)


def find_hotspots(placed: Survey, comparison: Comparison, unknown: Bools) -> Bools:
    """Select the unknown APs that peak far apart in the `placed` log, or that never fade."""
    judged = unknown & (comparison.heard > 0)
    if not judged.any():
        return judged
    return judged & (moving_aps(placed) | _never_fading(comparison, judged))


def _never_fading(comparison: Comparison, judged: Bools) -> Bools:
    """Select the `judged` APs that stay loud, or at one level, over several areas."""
    log = comparison.log
    own = log.where(judged[log.aps])
    aps, group, sizes = np.unique(own.aps, return_inverse=True, return_counts=True)
    faint, loud = group_quantiles(own.rss, group, sizes, RARE, 1 - RARE)
    always_loud = stays_loud(faint, loud, float(np.median(log.rss)))
    heard_by_most = sizes > np.count_nonzero(comparison.used) - sizes
    flat = heard_by_most & (loud - faint <= LARGE_GAP_DB)

    area = comparison.cells.area[comparison.cell]
    first_in_area = group_rows((group, area[own.rows()]), len(group))[1]
    visited = len(distinct_values(area[comparison.used]))
    widespread = np.bincount(group[first_in_area]) >= min(HOTSPOT_AREAS, visited)

    never_fading = np.zeros_like(judged)
    never_fading[aps] = (always_loud | flat) & widespread
    return never_fading
