"""Unknown APs that people carry. A model that learnt one would send its owner astray."""

import numpy as np

from vtrs_fast.arrays import Bools, distinct_values
from vtrs_fast.diagnostics.hotspots import STEADY_DB, moving_aps
from vtrs_fast.survey.places import group_quantiles, group_rows
from vtrs_fast.survey.survey import Survey
from vtrs_fast.upkeep.common.comparison import Comparison

FLAT_DB = 10.0  # between the faint and the loud readings of an AP that most scans hear
SEVERAL_AREAS = 4
_FAINT_AND_LOUD = 0.1, 0.95  # quantiles of an AP's readings


def find_hotspots(placed: Survey, comparison: Comparison, unknown: Bools) -> Bools:
    """Those that peak far apart in the `placed` log, or that never fade as their hearers walk."""
    judged = unknown & (comparison.heard > 0)
    if not judged.any():
        return judged
    return judged & (moving_aps(placed) | _never_fading(comparison, judged))


def _never_fading(comparison: Comparison, judged: Bools) -> Bools:
    log = comparison.log
    own = log.where(judged[log.aps])
    aps, group, sizes = np.unique(own.aps, return_inverse=True, return_counts=True)
    faint, loud = group_quantiles(own.rss, group, sizes, *_FAINT_AND_LOUD)
    always_loud = (faint >= np.median(log.rss)) & (loud - faint <= STEADY_DB)
    heard_by_most = sizes > np.count_nonzero(comparison.used) - sizes
    flat = heard_by_most & (loud - faint <= FLAT_DB)

    area = comparison.cells.area[comparison.cell]
    first_in_area = group_rows((group, area[own.rows()]), len(group))[1]
    visited = len(distinct_values(area[comparison.used]))
    widespread = np.bincount(group[first_in_area]) >= min(SEVERAL_AREAS, visited)

    never_fading = np.zeros_like(judged)
    never_fading[aps] = (always_loud | flat) & widespread
    return never_fading
