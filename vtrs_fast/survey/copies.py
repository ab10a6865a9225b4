"""Near copies: a phone that is asked again soon repeats most of its last readings."""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, is_among
from vtrs_fast.survey import _summarise
from vtrs_fast.survey.nearby import LOOKED_AT
from vtrs_fast.survey.places import components, group_rows, in_order
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

APS_PAST_CHANCE = 8  # two places do not give the same scan of this many APs by chance

_COPY_DB, _COPY_SHARE = 1.0, 0.8  # a near copy is this close on this share of the APs
# Chance would put many times more pairs this close or, where there is no noise, this share of all.
_CHANCE_DB, _CHANCE_SHARE = 3.0, 0.6
_WINDOW = 32  # scans of about the same strength, among which to look for a scan's copies
_SAMPLE = LOOKED_AT // 8

Links = tuple[Ints, Ints]


def likeness(readings: Readings, these: Ints, those: Ints, within: float) -> Floats:
    """For pairs of scans, the share of the APs that either heard on which they agree."""
    these, those = (np.ascontiguousarray(rows, np.int64) for rows in (these, those))
    return _summarise.likeness(*readings.arrays, these, those, within)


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
    if _CHANCE_SHARE * len(these) > alike and 2 * copies > alike:
        links += [copies_among(readings, *_pairs(order, place, lag)) for lag in range(1, _WINDOW)]
    return links


def copies_among(readings: Readings, these: Ints, those: Ints) -> Links:
    """The pairs that are near copies."""
    agree = _agree(readings, these, those, _COPY_DB)
    return these[agree], those[agree]


def _agree(readings: Readings, these: Ints, those: Ints, within: float) -> Bools:
    return likeness(readings, these, those, within) >= _COPY_SHARE


def _pairs(order: Ints, place: Indices, lag: int) -> Links:
    """Scans of one place that stand `lag` apart in this order."""
    before, after = order[:-lag], order[lag:]
    together = place[before] == place[after]
    return before[together], after[together]
