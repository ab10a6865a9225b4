"""Old scans, as they would be heard today."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.locator.upkeep import _passes
from vtrs_fast.locator.upkeep.evidence import blend
from vtrs_fast.locator.upkeep.sample import turns
from vtrs_fast.survey.radio_map import NOISE_DBM, strengths
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

_HEARD_BY, _SURELY_HEARD_BY = 0.35, 0.6  # of its donors; the second where it need give no detail
_FLATTEN = 0.3  # the power of the donors' shares, so that their noise averages out
# Scans of one square share donors. Its side in usual errors, and about how many more are asked.
_FINE, _COARSE = (0.5, 4096), (1.0, 1024)
_MOST_READINGS = 100_000  # of those
_COVERED = 0.6  # a scan that shares this much of its best donor's strength lies beside it

_NOTHING = Readings(np.zeros(2, np.int64), np.zeros(0, np.int32), np.zeros(0), 0)


class Donors(NamedTuple):
    """Scans of the log, from which old scans take the APs that they could not have heard."""

    readings: Readings
    search: Callable[[Readings], tuple[Indices, Array]]  # to the likest donors and their shares
    faint: float
    fine: bool  # whether their APs must give the detail


class Mending(NamedTuple):
    """Each array has an entry for each AP of the log."""

    source: Ints  # the AP whose old readings it has: itself, its predecessor, or -1 for none
    shift: Floats  # dB, added to those
    learnt: Bools  # it takes its readings from the donors
    withheld: Bools  # it is new, and left out until more is known of it
    radios: Array  # a number that the BSSIDs of one radio share
    donors: Donors | None

    def without_withheld(self, scans: Survey) -> Survey:
        return scans.with_readings(scans.readings.where(~self.withheld[scans.readings.aps]))

    def changes(self, n_known: int) -> bool:
        """Whether it would change anything of the scans that hear the first APs only."""
        same = np.where((own := np.arange(len(self.source))) < n_known, own, -1)
        return bool(self.donors or self.shift.any() or (self.source != same).any())


def mended(
    old: Readings, columns: Array, squares: Callable[[float], Array], mending: Mending
) -> Readings:
    """`old` has the log's known APs at `columns`. `squares(side)` gives its scans' squares."""
    source = np.append(columns, -1)[mending.source].astype(np.int64)

    def now(scans: Readings, gifts: Readings, gift_of: Ints) -> Readings:
        offsets, aps, rss, ages = _passes.mend(scans, source, mending.shift, gifts, gift_of)
        return Readings(offsets, aps, rss, len(source), ages=ages)

    gifts, gift_of = _NOTHING, np.zeros(len(old), np.int64)
    if mending.donors is not None and len(old):
        side, most = _FINE if mending.donors.fine else _COARSE
        most = min(most, _MOST_READINGS * len(old) // (len(old.aps) + 1) + 1)
        asked, stands_for = _standing_for(squares(side), most)
        gifts = _gifts(now(old.take(asked), gifts, gift_of), mending.learnt, mending.donors)
        gift_of = stands_for
    return now(old, gifts, gift_of)


def _standing_for(square: Array, most: int) -> tuple[Ints, Ints]:
    """Some scans of each square, and the one among them that stands for each scan."""
    order = np.argsort(square, kind="stable")
    leads = turns(square, order)[order] % -(-len(square) // most) == 0
    stands_for = np.empty(len(square), np.int64)
    stands_for[order] = np.cumsum(leads) - 1
    return order[leads], stands_for


def _gifts(scans: Readings, learnt: Bools, donors: Donors) -> Readings:
    """The learnt APs that each scan's donors mostly hear. Away from the log, they fade."""
    rows, shares = donors.search(scans)
    weights = shares.astype(np.float64) ** _FLATTEN
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-30)
    given = donors.readings.where(learnt[donors.readings.aps])
    once = np.ones(len(given.aps), np.int32)
    least = _HEARD_BY if donors.fine else _SURELY_HEARD_BY
    gifts = blend(given, once, rows, weights, least)[0]

    best = donors.readings.where(~learnt[donors.readings.aps]).take(rows[:, 0])
    at = _passes.meet(best.offsets, best.aps, scans.offsets, scans.aps, scans.n_aps)
    shared, theirs = (
        np.bincount(best.rows(), strengths(each), len(best))
        for each in (np.minimum(best.rss, np.append(scans.rss, NOISE_DBM)[at]), best.rss)
    )
    fading = np.sqrt(np.minimum(shared / theirs.clip(1) / _COVERED, 1))[gifts.rows()]
    rss = gifts.rss - np.sqrt(strengths(gifts.rss)) * (1 - fading)
    return replace(gifts, rss=rss).where(rss >= donors.faint)
