"""Change copies of the surveyed scans to what would be heard today."""

from dataclasses import replace

import numpy as np

from vtrs_fast.arrays import Array, Floats
from vtrs_fast.survey.group_by import ranks_in_groups
from vtrs_fast.survey.radio_map import NOISE_DBM
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.common.columns import as_readings
from vtrs_fast.upkeep.common.maps import CellMap
from vtrs_fast.upkeep.common.sparse import entry_rows, ratio, sorted_table, values_at

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_WEAKEST_DBM = -199.0
_HALF_A_SCAN = 0.5


def apply(scans: Readings, cell: Array, surveyed: CellMap, corrections: CellMap) -> Readings:
    """Change scans whose map is `surveyed`, so that their map gains the corrections.

    Each reading moves with its cell's level, and so keeps its own detail. Readings are dropped
    or added until each radio is heard at its new rate.
    """
    if corrections.is_empty:
        return scans
    target = surveyed + corrections
    quantiles = _Quantiles(cell)

    scan = scans.rows()
    old_rate, old_height = surveyed.at(cell[scan], scans.aps)
    new_rate, new_height = target.at(cell[scan], scans.aps)
    moved = replace(scans, rss=within_range(scans.rss + new_height - old_height))
    kept = moved.where(quantiles.of(scan, scans.aps) * old_rate < new_rate)

    added = _added(cell, target, corrections, quantiles)
    was_heard = values_at(scans.sparse(np.ones(len(scan))), added.rows(), added.aps) > 0
    return kept.merge_with(added.where(~was_heard))


class _Quantiles:
    """For each radio, numbers from 0 to 1 that are spread evenly over the scans of each cell.

    A rate is met by taking the scans below it, which unlike a random draw adds no noise.
    """

    def __init__(self, cell: Array) -> None:
        self._size = np.bincount(cell)[cell]
        self._rank = ranks_in_groups(cell, np.arange(len(cell)))

    def of(self, scans: Array, radios: Array) -> Floats:
        size = self._size[scans]
        # Each radio starts at another scan, or the first scan would hear them all.
        start = (radios * _GOLDEN_RATIO % 1 * size).astype(np.int64)
        return np.asarray(((self._rank[scans] + start) % size + _HALF_A_SCAN) / size)


def _added(cell: Array, target: CellMap, corrections: CellMap, quantiles: _Quantiles) -> Readings:
    """Make the readings to add where a radio's rate has risen. A scan may have them already."""
    rises = sorted_table(corrections.rate)
    row = entry_rows(rises)
    rate, height = target.at(row, rises.indices)
    chance = ratio(rises.data, 1 - rate + rises.data)
    sizes = np.bincount(cell, minlength=rises.shape[0])
    possible = chance * sizes[row] > _HALF_A_SCAN
    chances = as_readings(rises, chance).where(possible).take(cell)
    levels = as_readings(rises, within_range(height + NOISE_DBM)).where(possible).take(cell)
    return levels.where(quantiles.of(chances.rows(), chances.aps) < chances.rss)


def within_range(rss: Floats) -> Floats:
    """Clip levels to the range of a valid reading."""
    return rss.clip(_WEAKEST_DBM, 0)
