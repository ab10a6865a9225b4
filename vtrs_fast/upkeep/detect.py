"""Step 2, detect: which APs are gone, new or moved, and whether the log is from this site at all.

Evidence is counted in scans, each weighted as `Comparison.weight` says.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, distinct_values
from vtrs_fast.survey.places import in_order
from vtrs_fast.survey.siblings import find_radios
from vtrs_fast.survey.survey import Survey
from vtrs_fast.upkeep import few_aps
from vtrs_fast.upkeep.cells import rows_of
from vtrs_fast.upkeep.comparison import Comparison, cells_by_fix, cells_by_position
from vtrs_fast.upkeep.contradictions import FEW_SCANS, FOREIGN, contradictions, refusal
from vtrs_fast.upkeep.hotspots import find_hotspots
from vtrs_fast.upkeep.similarity import find_predecessors, own_similarity
from vtrs_fast.upkeep.site import Located, Site
from vtrs_fast.upkeep.sparse import Sparse, entry_rows, ratio, with_values

# An AP is gone if enough scans missed it, and it was heard at most at this share of its rate.
GONE_MISSES = 3.0
GONE_RATE = 0.05
RECENT_MISSES = 16.0  # or, in a log with times, if so many missed it since it was last heard
AUDIBLE_DB = 12.0  # a miss counts from 0 to 1 over this range, around the faintest readings
PEAK_DB = 12.0
DISTANT_MISS = 0.4  # the weight of a miss where the AP is over PEAK_DB below its peak

# An AP is new if it has this weight of scans, and this many readings.
NEW_SCANS = 1.5
NEW_READINGS = 3

# An AP has moved if enough scans hear it loudly, unlike its map, and mostly at a surprising level.
MOVED_SCANS = 5.0
LOUD_DB = 15.0  # above the faintest readings
MOVED_SIMILARITY = 0.65  # to its own map, as a share of the usual AP's
SURPRISE_DB = 8.0
MOVED_SURPRISE = 0.6  # share of its loud readings
ODD_SURPRISE = 0.4  # the same, for the router that fits worst among few

# A log is another site's if at most this share of its scans match, or if more signal has moved.
LEAST_OK = 0.25
MOST_MOVED = 0.5

# A log's devices may lack a band if more radios than one router's fall silent, with this signal.
ROUTER_RADIOS = 2
BAND_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class Findings:
    """The arrays have an entry for each AP of the log."""

    log: Survey  # aligned with the site
    located: Located
    comparison: Comparison
    refusal: str | None  # why the scans cannot be believed, in which case nothing is found
    gone: Bools
    out_of_band: Bools  # silent, but perhaps only to the log's devices
    new: Bools
    moved: Bools
    hotspots: Bools
    predecessor: Ints  # the gone or moved AP whose place it took, or -1
    radios: Indices  # a number that the BSSIDs of one radio share


class _Placement(NamedTuple):
    """Where a log's scans were taken, and what shows before they are compared in full."""

    located: Located
    comparison: Comparison
    moved: Bools
    refusal: str | None


def detect(site: Site, scans: Survey, surveyed: bool) -> Findings:
    """Compare scans with a site. `surveyed` scans say where they were taken."""
    log = site.aligned(scans)
    unknown = np.arange(len(log.aps)) >= len(site.aps.names)
    located, comparison, moved, refusal = (_by_position if surveyed else _by_fix)(site, log)
    if refusal is not None:
        comparison = _compare(site, log, csr_array(comparison.in_cells.shape))
        moved = np.zeros_like(moved)

    silent = silent_aps(comparison, log.time) & ~moved
    placed = _at_cells(site, log, comparison)
    hotspots = find_hotspots(placed, comparison, unknown)
    new = unknown & ~hotspots & (comparison.heard >= NEW_SCANS)
    new &= comparison.log.times_heard() >= NEW_READINGS
    out_of_band = _out_of_band(site, comparison, silent, new)
    gone = silent & ~out_of_band
    radios = np.arange(len(log.aps), dtype=np.int32)
    if new.any() or moved.any():
        radios = find_radios(placed)
    return Findings(
        log=log,
        located=located,
        comparison=comparison,
        refusal=refusal,
        gone=gone,
        out_of_band=out_of_band,
        new=new,
        moved=moved,
        hotspots=hotspots,
        predecessor=find_predecessors(comparison, gone | moved, new | moved),
        radios=radios,
    )


def _by_fix(site: Site, log: Survey) -> _Placement:
    located = site.locate(log)
    comparison = _compare(site, log, cells_by_fix(site.cells, log, located, located.ok))
    moved = moved_aps(comparison)
    signal = comparison.weight @ comparison.strengths
    mostly_moved = signal[moved].sum() > MOST_MOVED * signal.sum()
    if len(log) and (_seldom(located.ok, ~located.out_of_site) or mostly_moved):
        return _Placement(located, comparison, moved, FOREIGN)

    odd = np.zeros_like(moved)
    levels = few_aps.levels_of(site, log.readings.fresh())
    if levels is not None:
        odd[few_aps.odd_router(levels)] = True
    if moved.any() or odd.any():
        # An AP that has moved draws the fixes after it, so the scans are located without it.
        located = site.locate(log, ignored=moved | odd)
        trusted = ~located.out_of_site if odd.any() else located.ok
        comparison = _compare(site, log, cells_by_fix(site.cells, log, located, trusted))
        moved = moved_aps(comparison) | (odd & (surprise(comparison) >= ODD_SURPRISE))

    if levels is not None and not silent_aps(comparison, log.time).any():
        mismatch = float(np.median(located.mismatch[~located.out_of_site]))
        if few_aps.is_another_site(levels, moved | odd, mismatch):
            return _Placement(located, comparison, moved, FOREIGN)
    return _Placement(located, comparison, moved, None)


def _by_position(site: Site, scans: Survey) -> _Placement:
    located = site.locate(scans)
    found = contradictions(site.cells, scans, located)
    cause = refusal(site.cells, scans, located, found)
    if np.count_nonzero(found.inside) >= FEW_SCANS and _seldom(located.ok, found.inside):
        cause = f"{FOREIGN}: if most of its APs have changed, fit a new model"
    # A scan that sounds like another place shows that its own has changed, and not the APs.
    in_cells = cells_by_position(site.cells, scans, ~found.any())
    comparison = _compare(site, scans, in_cells)
    return _Placement(located, comparison, moved_aps(comparison), cause)


def _compare(site: Site, log: Survey, in_cells: Sparse) -> Comparison:
    return Comparison(site.cells, site.map.widened(len(log.aps)), log.readings.fresh(), in_cells)


def _seldom(ok: Bools, among: Bools) -> bool:
    return bool(np.count_nonzero(ok & among) <= LEAST_OK * np.count_nonzero(among))


def silent_aps(comparison: Comparison, times: Floats | None) -> Bools:
    """The APs that should clearly have been heard, and were not, or not since some time."""
    rate = comparison.expected.rate
    scan = entry_rows(rate)
    expected_height = comparison.expected.height.data
    audible = ((expected_height - comparison.faint_height) / AUDIBLE_DB + 0.5).clip(0, 1)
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
        silent |= recent_misses >= np.maximum(RECENT_MISSES, misses / 3)
    return np.asarray(silent & comparison.widely_seen)


def moved_aps(comparison: Comparison) -> Bools:
    """The APs that are heard loudly, in a pattern unlike their map."""
    similarity, usual = own_similarity(comparison)
    loud = comparison.sum_by_ap(comparison.height >= comparison.faint_height + LOUD_DB)
    unlike = comparison.mapped & (similarity < MOVED_SIMILARITY * usual)
    unlike &= surprise(comparison) >= MOVED_SURPRISE
    return np.asarray(unlike & (loud >= MOVED_SCANS) & comparison.widely_seen)


def surprise(comparison: Comparison) -> Floats:
    """For each AP, the share of its loud readings that are far from the expected level."""
    louder = np.maximum(comparison.height, comparison.expected_height)
    loud = louder >= comparison.faint_height + LOUD_DB
    far_off = np.abs(comparison.height - comparison.expected_height) > SURPRISE_DB
    return ratio(comparison.sum_by_ap(loud & far_off), comparison.sum_by_ap(loud))


def _out_of_band(site: Site, comparison: Comparison, silent: Bools, new: Bools) -> Bools:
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
    if many and lost_share >= BAND_SHARE and new_share <= lost_share / 2:
        out_of_band[:n_known] = unheard
    return out_of_band


def _at_cells(site: Site, log: Survey, comparison: Comparison) -> Survey:
    """The scans that were used, as a survey of their likeliest cells."""
    where = rows_of(site.cells.whereabouts, comparison.cell)
    placed = log.with_readings(comparison.log).replace(
        xy=where.xy,
        floor=where.floor,
        building=where.building,
        label=where.label,
        coordinates=site.cells.coordinates,
    )
    return placed[comparison.used]
