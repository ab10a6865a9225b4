"""The APs that a log should have heard and did not. Scans count by `Comparison.weight`."""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, distinct_values
from vtrs_fast.survey.places import in_order
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.maps import CellMap
from vtrs_fast.upkeep.common.site import Site
from vtrs_fast.upkeep.common.sparse import entry_rows, normalise_rows, with_values

# An AP is gone if enough scans missed it, and it was heard at most at this share of its rate.
GONE_MISSES = 3.0
GONE_RATE = 0.05
RECENT_MISSES = 16.0  # or, in a log with times, if so many missed it since it was last heard,
RECENT_SHARE = 1 / 3  # and they are this share of all that should have heard it
AUDIBLE_DB = -6.0, 6.0  # a miss counts from 0 to 1 over this range, around the faintest readings
PEAK_DB = 12.0
DISTANT_MISS = 0.4  # the weight of a miss where the AP is over PEAK_DB below its peak

# A log's devices may lack a band if more radios than one router's fall silent, with this signal.
ROUTER_RADIOS = 2
BAND_SHARE = 0.35
REPLACED_SHARE = 0.5  # unless new APs make up for over this share of that signal


def silent_aps(
    comparison: Comparison, times: Floats | None, least_recent: float = RECENT_MISSES
) -> Bools:
    """The APs that should clearly have been heard, and were not, or not since some time."""
    rate = comparison.expected.rate
    scan = entry_rows(rate)
    expected_height = comparison.expected.height.data
    audible = np.interp(expected_height - comparison.faint_height, AUDIBLE_DB, (0, 1))
    peak = comparison.map.height.max(axis=0).toarray().ravel()
    near_its_peak = expected_height >= peak[rate.indices] - PEAK_DB
    clearly_expected = rate.data * audible * np.where(near_its_peak, 1, DISTANT_MISS)
    misses = comparison.weight @ with_values(rate, clearly_expected)
    silent = misses >= GONE_MISSES
    silent &= comparison.heard <= GONE_RATE * comparison.expected_detections

    if times is not None and not np.isnan(times).any():
        turn = np.argsort(in_order(len(times), times))
        last_heard = np.full(len(silent), -1)
        np.maximum.at(last_heard, comparison.log.aps, turn[comparison.scan])
        since = turn[scan] > last_heard[rate.indices]
        recent_misses = comparison.weight @ with_values(rate, clearly_expected * since)
        silent |= recent_misses >= np.maximum(least_recent, RECENT_SHARE * misses)
    return np.asarray(silent & comparison.widely_seen)


def stopped_aps(comparison: Comparison, new: Bools, times: Floats | None) -> Bools:
    """The new APs that fell silent again during the log, going by the map that it gives them.

    Fewer misses keep an AP out than put one out, so that none comes and goes with each log.
    """
    if times is None or not new.any():
        return np.zeros_like(new)
    log, in_cells = comparison.log, comparison.in_cells
    own_map = CellMap.of_scans(log).only(new).mixed(normalise_rows(in_cells.T.tocsr()))
    with_own_map = Comparison(comparison.cells, own_map, log, in_cells)
    return silent_aps(with_own_map, times, least_recent=GONE_MISSES)


def out_of_band_aps(site: Site, comparison: Comparison, silent: Bools, new: Bools) -> Bools:
    """The silent APs, if they are so many that the log's devices more likely lack their band."""
    n_known = len(site.aps.names)
    # A device that hears one BSSID of a radio has its band.
    heard = (comparison.heard * ~silent)[:n_known]
    unheard = silent[:n_known] & (np.bincount(site.aps.radios, heard)[site.aps.radios] == 0)
    expected = (comparison.weight @ comparison.expected_strengths)[:n_known]
    expected /= np.bincount(site.aps.radios)[site.aps.radios]
    lost_share = expected[unheard].sum() / max(expected.sum(), 1)
    signal = comparison.weight @ comparison.strengths
    new_share = signal[new].sum() / max(signal.sum(), 1)

    out_of_band = np.zeros_like(silent)
    many = len(distinct_values(site.aps.radios[unheard])) > ROUTER_RADIOS
    if many and lost_share >= BAND_SHARE and new_share <= REPLACED_SHARE * lost_share:
        out_of_band[:n_known] = unheard
    return out_of_band
