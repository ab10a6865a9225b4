"""Old scans, as they would be heard today."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

_HEARD_BY = 0.4  # of its donors
_FLATTEN = 0.3  # the power of the donors' shares, so that their noise averages out
_MOST_ASKED = 8192  # of more scans, those of one place share their donors
_COVERED = 0.6  # a scan that shares this much of its best donor's strength lies beside it

Search = Callable[[Readings], tuple[Indices, Array]]


class Donors(NamedTuple):
    """Scans of the log, from which old scans take the APs that they could not have heard."""

    readings: Readings
    search: Search  # from scans to their likest donors and those's shares
    faint: float


class Mending(NamedTuple):
    """Each array has an entry for each AP of the log."""

    source: Ints  # the AP whose old readings it has: itself, its predecessor, or -1 for none
    shift: Floats  # dB, added to those
    learnt: Bools  # it takes its readings from the donors
    withheld: Bools  # it is new, and left out until more is known of it
    radios: Array  # a number that the BSSIDs of one radio share
    donors: Donors | None

    def without_withheld(self, scans: Survey, aps: Sequence[str]) -> Survey:
        """These scans of any APs, where this mending is of `aps`."""
        out = np.append(self.withheld, False)[ApNames(aps).match(scans.aps)]
        return scans.with_readings(scans.readings.where(~out[scans.readings.aps]))

    def changes(self, n_known: int) -> bool:
        """Whether it would change anything of the scans that hear the first APs only."""
        same = np.where((own := np.arange(len(self.source))) < n_known, own, -1)
        return bool(self.donors or self.shift.any() or (self.source != same).any())


def mended(old: Readings, place: Array, mending: Mending) -> Readings:
    """`old` numbers its APs as the log does. Scans of one `place` are alike."""
    now = old.spread(mending.source)
    now = replace(now, rss=np.clip(now.rss + mending.shift[now.aps], -199.5, 0))
    if mending.donors is None or not mending.learnt.any():
        return now
    asked, stands_for = _standing_for(place)
    return now.beside(_gifts(now.take(asked), mending.learnt, mending.donors).take(stands_for))


def _standing_for(place: Array) -> tuple[Ints, Ints]:
    """Some scans of each place, and the one among them that stands for each scan."""
    order, stride = np.argsort(place, kind="stable"), -(-len(place) // _MOST_ASKED)
    turn = np.arange(len(place)) - np.searchsorted(place[order], place[order])
    leads = turn % stride == 0
    stands_for = np.empty(len(place), np.int64)
    stands_for[order] = np.cumsum(leads) - 1
    return order[leads], stands_for


def _gifts(scans: Readings, learnt: Bools, donors: Donors) -> Readings:
    """The learnt APs that each scan's donors mostly hear. Away from the log, they fade."""
    rows, shares = donors.search(scans)
    weights = shares.astype(np.float64) ** _FLATTEN
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-30)
    starts = np.arange(len(scans) + 1) * rows.shape[1]
    blend = csr_array((weights.ravel(), rows.ravel(), starts), (len(scans), len(donors.readings)))
    given = donors.readings.where(learnt[donors.readings.aps])
    both = blend @ given.sparse(1 + 1j * given.rss)
    both.sort_indices()
    rate = both.data.real
    gifts = Readings(
        both.indptr.astype(np.int64),
        both.indices.astype(np.int32),
        both.data.imag / rate,
        scans.n_aps,
    )

    best = donors.readings.where(~learnt[donors.readings.aps]).take(rows[:, 0])
    theirs, ours = (each.sparse(strengths(each.rss)) for each in (best, scans))
    shared = theirs.minimum(ours).sum(1) / np.maximum(theirs.sum(1), 1)
    fading = np.sqrt(np.minimum(shared / _COVERED, 1))[gifts.rows()]
    rss = gifts.rss - np.sqrt(strengths(gifts.rss)) * (1 - fading)
    return replace(gifts, rss=rss).where((rate >= _HEARD_BY) & (rss >= donors.faint))
