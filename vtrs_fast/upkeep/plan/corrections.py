"""How a located log says that the maps have changed, as corrections to the surveyed ones.

Corrections are always measured from the surveyed map, so their errors do not add up over time.
"""

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.maps import FAINTEST_SHARE, CellMap, heights
from vtrs_fast.upkeep.common.sparse import (
    Sparse,
    entry_rows,
    normalise_rows,
    scale_rows,
    with_values,
)

DRIFT_DB = 0.6  # the usual change of power from which levels are corrected; in full from twice it
MOST_OF_THE_SITE = 0.6  # of its cells, which a log must cover to show that all levels have changed
SITE_LEVEL_WEIGHT = 0.5  # of such a change, which may still be that of the devices
LARGE_DRIFT_DB = 2.5  # from this, each cell's own changes are followed in full
PRIOR_SCANS = 3.0  # imaginary scans in each cell that agree with the survey
PRIOR_SCANS_OF_RADIO = 10.0  # and for each radio, that say that its power is the same
REPLACING_SCANS = 2.0  # so many in an area replace the drift that earlier logs showed there
RELEARNING_SCANS = 10.0  # so many in a cell count as much as its earlier learnt map
SMOOTHING = 0.1  # the weight of the neighbouring cells' scans in a learnt map
SHARPENING = 2  # the power to which the cells' probabilities are raised for a learnt map
BALANCING = 0.85  # from 0 for none, to 1 for the same number of scans in every cell
_BALANCING_STEPS = 8
_LEAST_RATE = 0.02


def drift_of(comparison: Comparison, device_db: float) -> float:
    """From 0, if the radios' levels are as surveyed, to 1 if they have clearly changed.

    Where they have not, a log's errors of position would only blur the map.
    """
    usual_change = _usual_change(comparison)
    if comparison.covered.mean() >= MOST_OF_THE_SITE:
        site_change = abs(comparison.mean_offset - device_db)
        usual_change = max(usual_change, SITE_LEVEL_WEIGHT * site_change)
    return float(np.clip(usual_change / DRIFT_DB - 1, 0, 1))


def corrections(
    comparison: Comparison, learnt: Bools, earlier: CellMap, drift: float, device_db: float = 0.0
) -> CellMap:
    """The corrections to `comparison.map`. Where the log was not, the `earlier` ones stay.

    The `learnt` radios have no surveyed map. The log's devices read `device_db` too high.
    """
    log = comparison.log
    height = np.maximum(heights(log.rss) - device_db, 1)
    scans = CellMap.of_entries(log.sparse(), np.ones(len(height)), height)
    replaced = revisited(comparison)

    result = earlier.only(~learnt).scaled(1 - replaced)
    if drift:
        drifted = _drifted_map(comparison, scans.only(~learnt), height) - comparison.map
        result += drifted.only(comparison.widely_seen & ~learnt).scaled(drift * replaced)
    if learnt.any():
        result += _learnt_map(comparison, scans.only(learnt), earlier.only(learnt))
    return result


def revisited(comparison: Comparison) -> Floats:
    """For each cell, the share of what earlier logs showed there that this one replaces."""
    return np.minimum(comparison.scans_nearby / REPLACING_SCANS, 1)


def device_offset(comparison: Comparison, surveyed_rss: Floats) -> float:
    """The part of a log's mean offset, in dB, that is its devices' and not the site's.

    A device that reads high or low shifts its faintest readings too. A site does not.
    """
    if not len(comparison.log.rss):
        return 0.0
    faintest = quantile(comparison.log.rss, FAINTEST_SHARE)
    faintest_shift = faintest - quantile(surveyed_rss, FAINTEST_SHARE)
    offset = comparison.mean_offset
    return float(np.clip(faintest_shift, min(offset, 0), max(offset, 0)))


def _learnt_map(comparison: Comparison, scans: CellMap, earlier: CellMap) -> CellMap:
    """The mean of the scans in and around each cell, blended with any earlier map."""
    cells = comparison.cells
    in_cell = normalise_rows(comparison.in_cells.power(SHARPENING)).T.tocsr()
    weights = in_cell + SMOOTHING * cells.neighbours @ in_cell
    new = scans.mixed(normalise_rows(weights))
    is_known = earlier.rate.sum(axis=0) > 0
    kept = np.exp2(-weights.sum(axis=1) / RELEARNING_SCANS)
    return new.only(~is_known) + new.only(is_known).scaled(1 - kept) + earlier.scaled(kept)


def _balanced(comparison: Comparison) -> Sparse:
    """Cells that resemble many scans draw more than their due, so they give some to the others."""
    in_cells = comparison.in_cells
    if comparison.cells.places.xy is None:  # unlike cells, rooms differ in size
        return in_cells
    factors = np.ones(in_cells.shape[1])
    balanced = in_cells
    for _ in range(_BALANCING_STEPS):
        factors = (factors / (balanced.sum(axis=0) + 1)) ** BALANCING
        balanced = normalise_rows(with_values(in_cells, in_cells.data * factors[in_cells.indices]))
    return balanced


def _usual_change(comparison: Comparison) -> float:
    """The root mean square of the radios' changes of power, apart from their devices' offsets."""
    counts = comparison.sum_by_ap(comparison.is_expected)
    changes = _power_changes(comparison, comparison.height - comparison.expected_height)
    return float(np.sqrt((counts * changes**2).sum() / max(counts.sum(), 1)))


def _power_changes(comparison: Comparison, gaps: Floats) -> Floats:
    """Each radio's mean gap from its map, in dB, shrunk toward 0."""
    is_expected = comparison.is_expected
    counts = comparison.sum_by_ap(is_expected) + PRIOR_SCANS_OF_RADIO
    return comparison.sum_by_ap(gaps * is_expected) / counts * comparison.widely_seen


def _drifted_map(comparison: Comparison, scans: CellMap, height: Floats) -> CellMap:
    """The surveyed map plus each cell's mean residuals, in rate and in level."""
    # A cell's own residuals count in full only if the site has changed much, and if most cells have
    # scans of their own. Otherwise they are mostly the log's errors of position.
    visited = np.mean(comparison.in_cells.sum(axis=0)[comparison.covered] >= 1)
    detail = (visited * min(_usual_change(comparison) / LARGE_DRIFT_DB, 1)) ** 2
    comparison = Comparison(comparison.cells, comparison.map, comparison.log, _balanced(comparison))
    surveyed, log, is_expected = comparison.map, comparison.log, comparison.is_expected
    weights = comparison.in_cells.T.tocsr()
    logged = scans.mixed(weights)

    rate_residuals = logged.rate - weights @ comparison.expected.rate
    rate = surveyed.rate + scale_rows(rate_residuals, detail / (weights.sum(axis=1) + PRIOR_SCANS))
    rate = with_values(rate, np.where(rate.data > _LEAST_RATE, np.minimum(rate.data, 1), 0))
    rate.eliminate_zeros()
    cell, radio = entry_rows(rate), rate.indices

    gaps = height - comparison.expected_height
    power_change = _power_changes(comparison, gaps)
    local_gaps = CellMap.of_entries(log.sparse(), is_expected, gaps - power_change[log.aps])
    count, mean_gap = local_gaps.mixed(weights).at(cell, radio)
    local_change = detail * mean_gap * count / (count + PRIOR_SCANS)

    surveyed_rate, surveyed_height = surveyed.at(cell, radio)
    corrected_height = surveyed_height + power_change[radio] + local_change
    level = np.where(surveyed_rate > 0, corrected_height, logged.at(cell, radio)[1])
    return CellMap.of_entries(rate, rate.data, level)
