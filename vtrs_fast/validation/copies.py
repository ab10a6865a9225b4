"""Near copies: a phone that is asked again soon repeats most of its last readings."""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, is_among
from vtrs_fast.survey import _native
from vtrs_fast.survey.nearby import LOOKED_AT
from vtrs_fast.survey.places import components, group_rows, in_order
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

APS_PAST_CHANCE = 8  # two places do not give the same scan of this many APs by chance

# A near copy is within this many dB of the other scan, on this fraction of their APs.
_COPY_DB = 1.0
_COPY_SIMILARITY = 0.8
# If pairs were copies by chance, many times more of them would be within this many dB.
_CHANCE_DB = 3.0
_NOISELESS_FRACTION = 0.6  # if so many of all pairs are that close, the readings have no noise
_WINDOW = 32  # scans of about the same strength, among which to look for a scan's copies
_SAMPLE = LOOKED_AT // 8

Links = tuple[Ints, Ints]


def scan_similarity(readings: Readings, these: Ints, those: Ints, tolerance_db: float) -> Floats:
    """The Jaccard similarity of pairs of scans.

    It is the fraction of the APs that either heard, which both heard at most `tolerance_db` apart.
    """
    these = np.ascontiguousarray(these, np.int64)
    those = np.ascontiguousarray(those, np.int64)
    return _native.scan_similarities(readings, these, those, tolerance_db)


def copy_groups(survey: Survey, *links: Links) -> Indices:
    """A number for each scan, which it shares with those linked to it, and with its equals.

    Equal scans count if they cannot be equal by chance, or come from the same place.
    """
    readings = survey.readings
    place = np.where(readings.counts >= APS_PAST_CHANCE, 0, survey.places.of_scan + 1)
    keys = readings.hashes() + place.astype(np.uint64)
    ordered = np.sort(keys)
    rows = np.flatnonzero(is_among(keys, ordered[1:][ordered[1:] == ordered[:-1]]))
    equal, first = group_rows((keys[rows],), len(rows))
    ends = zip(*links, (rows, rows[first[equal]]), strict=True)
    return components(len(survey), *map(np.concatenate, ends))


def copied_in_turn(survey: Survey, apart: Indices | None = None) -> Links:
    """Near copies that follow each other on a device; if `apart` is given, where it differs."""
    order = in_order(len(survey), survey.device, survey.time)
    before, after = order[:-1], order[1:]
    if apart is not None:
        differ = apart[before] != apart[after]
        before, after = before[differ], after[differ]
    return copies_among(survey.readings, before, after)


def copied_in_rooms(survey: Survey) -> list[Links]:
    """Near copies among each place's scans, if a table lists its places in turns or in no order."""
    readings, place = survey.readings, survey.places.of_scan
    order = in_order(len(survey), place, survey.device, survey.time)
    links = [copies_among(readings, *_pairs(order, place, 1))]
    if survey.time is not None and not np.isnan(survey.time).any():
        return links
    strength = readings.sparse() @ np.ones(readings.n_aps) + 100 * readings.counts
    order = in_order(len(survey), place, strength)
    start = max(0, (len(order) - _SAMPLE) // 2)
    sample = (_pairs(order[start : start + _SAMPLE], place, lag) for lag in range(1, _WINDOW))
    these, those = map(np.concatenate, zip(*sample, strict=True))
    copies, alike = (_agree(readings, these, those, db).sum() for db in (_COPY_DB, _CHANCE_DB))
    if _NOISELESS_FRACTION * len(these) > alike and 2 * copies > alike:
        links += [copies_among(readings, *_pairs(order, place, lag)) for lag in range(1, _WINDOW)]
    return links


def copies_among(readings: Readings, these: Ints, those: Ints) -> Links:
    """The pairs that are near copies."""
    agree = _agree(readings, these, those, _COPY_DB)
    return these[agree], those[agree]


def _agree(readings: Readings, these: Ints, those: Ints, tolerance_db: float) -> Bools:
    return scan_similarity(readings, these, those, tolerance_db) >= _COPY_SIMILARITY


def _pairs(order: Ints, place: Indices, lag: int) -> Links:
    """Scans of one place that stand `lag` apart in this order."""
    before, after = order[:-lag], order[lag:]
    together = place[before] == place[after]
    return before[together], after[together]
