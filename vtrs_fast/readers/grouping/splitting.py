"""Ways to cut groups of readings into scans, and the evidence for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices
from vtrs_fast.readers.grouping.numbering import count_groups, number_pairs, split_by
from vtrs_fast.survey import _native

_BURST_RATIO = 5  # of the gaps between scans to those within one


class _Tally(NamedTuple):
    """An entry for each AP of each group."""

    group: Indices
    readings: Array
    differ: Bools


@dataclass(frozen=True)
class GroupedReadings:
    """Readings in the file's order, each in a group that may hold one scan or several."""

    groups: Indices
    aps: Indices
    rss: Floats

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.groups, kind="stable")

    @cached_property
    def _tally(self) -> _Tally:
        entries, firsts = number_pairs(self.groups, self.aps)
        differ = np.bincount(entries, self.rss != self.rss[firsts][entries]) > 0
        return _Tally(self.groups[firsts], np.bincount(entries), differ)

    def regrouped(self, groups: Indices) -> "GroupedReadings":
        return GroupedReadings(groups, self.aps, self.rss)

    def repeats(self) -> int:
        """How many readings are of an AP that their group already has."""
        return len(self.aps) - len(self._tally.group)

    def crowded(self) -> Bools:
        """The groups in which so many APs repeat that they must hold several scans."""
        heard = np.bincount(self._tally.group)
        repeated = np.bincount(self._tally.group, self._tally.differ)
        two_of_few = (repeated == 2) & (heard <= 4)
        a_sixth = (repeated > 2) & (6 * repeated >= heard)
        crowded: Bools = two_of_few | a_sixth
        return crowded

    def fewest_scans(self) -> int:
        """How many scans it takes for no AP to repeat in one."""
        most = np.zeros(count_groups(self.groups), np.int64)
        np.maximum.at(most, self._tally.group, self._tally.readings)
        return int(most.sum())

    def spread_of_repeats(self) -> float:
        """By how many dB a repeated reading differs from its AP's first, on average."""
        entries, firsts = number_pairs(self.groups, self.aps)
        return float(np.abs(self.rss - self.rss[firsts][entries]).sum() / max(self.repeats(), 1))

    def is_settled_by(self, scans: Indices, slack: float = 1.5) -> bool:
        """Whether a split ends the crowding, without cutting much more than it must."""
        are_few = count_groups(scans) <= min(slack * self.fewest_scans(), len(self.aps) / 2)
        return are_few and not self.regrouped(scans).crowded().any()

    def _cut(self, starts: Bools, order: Array | None = None) -> Indices:
        """The groups split before each marked row, where the marks follow `order`."""
        pieces = np.empty(len(starts), np.int32)
        pieces[self._order if order is None else order] = starts.cumsum()
        return split_by(self.groups, pieces)

    def at_repeats(self, only_crowded: bool = False) -> Indices:
        """A new scan wherever an AP comes again. Its first few APs may stay with the one before."""
        groups = self.groups[self._order]
        starts = _native.cut_at_repeats(groups, self.aps[self._order], count_groups(self.aps))
        if only_crowded:
            starts &= self.crowded()[groups]
        return self._cut(starts)

    def are_complete(self, scans: Indices) -> bool:
        """Whether each scan has every AP of its group, so that it cannot have been cut wrongly."""
        aps_of_group = np.bincount(self._tally.group)
        return bool((np.bincount(scans)[scans] == aps_of_group[self.groups]).all())

    def by_turn(self) -> Indices | None:
        """Where each AP's readings stand together, its nth is in the nth scan."""
        entries = split_by(self.groups, self.aps)
        stand_together = not (np.diff(entries) < 0).any()
        if not stand_together or 2 * self.fewest_scans() > len(entries):
            return None
        turns = np.arange(len(entries)) - np.searchsorted(entries, entries)
        return split_by(self.groups, turns)

    def are_rounds(self, scans: Indices) -> bool:
        """Whether APs come again too late for packets in random order.

        Of n APs in random order, one repeats after about the square root of n.
        """
        scan_size = len(self.aps) / count_groups(scans)
        aps_of_group = len(self._tally.group) / count_groups(self.groups)
        return scan_size >= 3 and scan_size**2 >= 3 * aps_of_group

    def at_gaps(self, times: Floats, longest: float) -> Indices:
        order = np.lexsort((times, self.groups))
        return self._cut(np.diff(times[order], prepend=-np.inf) > longest, order)

    def rejoined(self, keys: Indices, times: Floats) -> Indices | None:
        """Groups joined to the one above if it has their key, is a second older and has other APs.

        It is None if there are no such groups.
        """
        starts = np.flatnonzero(np.diff(self.groups)) + 1
        follows = (keys[starts] == keys[starts - 1]) & (times[starts] - times[starts - 1] == 1)
        if not follows.any() or len(starts) >= count_groups(
            self.groups
        ):  # or else rows are in no order
            return None
        is_new = np.zeros(len(keys), np.bool_)
        is_new[starts[~follows]] = True
        joined = is_new.cumsum().astype(np.int32)
        distinct_aps = np.bincount(self.regrouped(joined)._tally.group)
        has_repeats = distinct_aps < np.bincount(joined)
        scans = split_by(joined, np.where(has_repeats[joined], self.groups, 0))
        return scans if count_groups(scans) < len(starts) + 1 else None

    def in_bursts(self, times: Floats) -> Indices | None:
        """Scans whose readings follow each other far sooner than the scans do."""
        order = np.lexsort((times, self.groups))
        within_a_group = np.diff(self.groups[order]) == 0
        gaps = np.sort(np.diff(times[order])[within_a_group])
        gaps = gaps[gaps > 0]
        jumps = gaps[1:] / gaps[:-1]
        largest = np.argsort(-jumps)[:4]
        for longest in sorted(gaps[index] for index in largest if jumps[index] >= _BURST_RATIO):
            scans = self.at_gaps(times, longest)
            if self.is_settled_by(scans, slack=3):
                return scans
        return None

    def by_order(self, names: Sequence[str]) -> Indices | None:
        """Scans that list APs by name, by strength or from one first AP, if every row agrees."""
        aps = self.aps[self._order]
        groups = self.groups[self._order]
        rank_by_name = np.argsort(sorted(range(len(names)), key=names.__getitem__))
        name_restarts = np.diff(rank_by_name[aps], prepend=0) <= 0
        strength_restarts = np.diff(self.rss[self._order], prepend=0) > 0
        is_first_ap = aps == aps[np.searchsorted(groups, groups)]
        for starts in (name_restarts, strength_restarts, is_first_ap):
            scans = self._cut(starts)
            if self.is_settled_by(scans) and not self.regrouped(scans).repeats():
                return scans
        return None
