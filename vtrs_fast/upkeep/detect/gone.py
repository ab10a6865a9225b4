"""Which APs are gone.

An AP is gone if it fell silent, unless the log's devices seem to lack its band. It fell silent if
scans in several areas, or over most of its map, should have heard it, and hardly any did. Scans
count by `Comparison.weight`.

An AP that has moved is not gone: `findings.detect` takes those out.
An AP that was gone stays so until `plan/sources.py` finds that it is back.

An update stops using the APs that are gone. If they had OVERHAUL_FRACTION of the signal, it also
stops using those that the log should have heard at least once, and never did.
"""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, distinct_values
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.maps import CellMap
from vtrs_fast.upkeep.common.site import Site
from vtrs_fast.upkeep.common.sparse import with_values
from vtrs_fast.upkeep.common.thresholds import ENOUGH_SCANS, LARGE_GAP_DB, MANY, MOST, RARE

FAINT_MISS = 0.25  # what a miss counts for, where an AP is as faint as devices can hear
RECENT_MISSES = 8  # are needed to call an AP silent from the log's last third alone
ROUTER_RADIOS = 2  # one router has this many, so their silence does not suggest a missing band
OVERHAUL_FRACTION = 0.2  # of the expected signal; so much is gone only if the site was overhauled


def silent_aps(comparison: Comparison, times: Floats | None) -> Bools:
    """The APs that are silent in the whole log or, if it has times, in its last third."""
    silent = are_silent(comparison, comparison.map, comparison.used)
    recent = recent_scans(times)
    if recent is not None:
        silent |= are_silent(comparison, comparison.map, recent, RECENT_MISSES)
    return silent & comparison.widely_seen


def recent_scans(times: Floats | None) -> Bools | None:
    """Select the last third of the scans, keeping ties together. None unless all have times."""
    if times is None or np.isnan(times).any():
        return None
    last_rank = np.searchsorted(np.sort(times), times, side="right") - 1
    return np.asarray(last_rank >= MOST * len(times))


def are_silent(
    comparison: Comparison, map: CellMap, scans: Bools, least_misses: float = ENOUGH_SCANS
) -> Bools:
    """The APs that these scans hardly heard, although the map says that enough of them should."""
    scans_in_cell = (comparison.weight * scans) @ comparison.in_cells
    expected = scans_in_cell @ map.rate
    heard = comparison.sum_by_ap(scans[comparison.scan])

    # Faint APs come and go, so a miss counts in full only well above the faintest readings.
    clarity = np.clip((map.height.data - comparison.faint_height) / LARGE_GAP_DB, FAINT_MISS, 1)
    clearly_expected = scans_in_cell @ with_values(map.rate, map.rate.data * clarity)
    return np.asarray((clearly_expected >= least_misses) & (heard <= RARE * expected))


def out_of_band_aps(site: Site, comparison: Comparison, silent: Bools, new: Bools) -> Bools:
    """Select the silent APs, if they are so many that the log's devices probably lack their band.

    That is not so if new APs make up for much of their signal: then the site itself is changing.
    """
    n_known = len(site.aps.names)
    # A device that hears one BSSID of a radio has its band.
    heard = (comparison.heard * ~silent)[:n_known]
    unheard = silent[:n_known] & (np.bincount(site.aps.radios, heard)[site.aps.radios] == 0)
    expected = (comparison.weight @ comparison.expected_strengths)[:n_known]
    expected /= np.bincount(site.aps.radios)[site.aps.radios]
    lost_fraction = expected[unheard].sum() / max(expected.sum(), 1)
    signal = comparison.weight @ comparison.strengths
    new_fraction = signal[new].sum() / max(signal.sum(), 1)

    out_of_band = np.zeros_like(silent)
    is_several_routers = len(distinct_values(site.aps.radios[unheard])) > ROUTER_RADIOS
    if is_several_routers and lost_fraction >= MANY and new_fraction <= MANY * lost_fraction:
        out_of_band[:n_known] = unheard
    return out_of_band


def probably_gone_aps(comparison: Comparison, gone: Bools) -> Bools:
    """Select the gone APs and, if those are many, each AP that was expected and never heard.

    If such APs were kept, they would count against the parts of the site that the log did not
    reach.
    """
    signal = comparison.weight @ comparison.expected_strengths
    if signal[gone].sum() < OVERHAUL_FRACTION * signal.sum():
        return gone
    missed = (comparison.heard == 0) & (comparison.expected_detections >= 1)
    return np.asarray(gone | missed)
