"""Ways to split a group of readings into scans, and tests of whether a split is right.

A long table may give many scans the same id, time or place. `tables/` tries these splits in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices
from vtrs_fast.readers.grouping.numbering import count_groups, number_pairs, split_by
from vtrs_fast.survey import _native

_BURST_RATIO = 5  # gaps between scans are at least so many times longer than gaps within one
_MOST_GAPS_TRIED = 4
# A split may give so many times the fewest scans that are possible.
_SLACK = 1.5
_BURST_SLACK = 3
# One scan may list an AP twice. A group is crowded, and holds several scans, if two of at most
# four APs repeat, or if more than two repeat and they are at least one in six.
_FEW_APS = 4
_MOST_APS_A_REPEAT = 6
_SMALLEST_ROUND = 3  # readings
_ROUND_MARGIN = 3  # on the square of the scan size that random order would give


class _ApCounts(NamedTuple):
    """An entry for each AP of each group."""

    group: Indices
    readings: Array  # how many the AP has in the group
    differ: Bools  # whether those have different strengths


@dataclass(frozen=True)
class GroupedReadings:
    """Readings in the file's order, each in a group that may hold one scan or several.

    A method that splits the groups returns each reading's scan number, or None if its way of
    splitting does not fit the data.
    """

    groups: Indices
    aps: Indices
    rss: Floats

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.groups, kind="stable")

    @cached_property
    def _ap_counts(self) -> _ApCounts:
        entries, firsts = number_pairs(self.groups, self.aps)
        differ = np.bincount(entries, self.rss != self.rss[firsts][entries]) > 0
        return _ApCounts(self.groups[firsts], np.bincount(entries), differ)

    def regrouped(self, groups: Indices) -> "GroupedReadings":
        return GroupedReadings(groups, self.aps, self.rss)

    def repeats(self) -> int:
        """Count the readings of an AP that their group already has."""
        return len(self.aps) - len(self._ap_counts.group)

    def crowded(self) -> Bools:
        """Mark the groups in which so many APs repeat that they must hold several scans."""
        heard = np.bincount(self._ap_counts.group)
        repeated = np.bincount(self._ap_counts.group, self._ap_counts.differ)
        two_of_few = (repeated == 2) & (heard <= _FEW_APS)
        many = (repeated > 2) & (_MOST_APS_A_REPEAT * repeated >= heard)
        crowded: Bools = two_of_few | many
        return crowded

    def fewest_scans(self) -> int:
        """Return the least number of scans in which no AP would repeat."""
        most = np.zeros(count_groups(self.groups), np.int64)
        np.maximum.at(most, self._ap_counts.group, self._ap_counts.readings)
        return int(most.sum())

    def spread_of_repeats(self) -> float:
        """Return the mean difference, in dB, between a repeated reading and its AP's first."""
        entries, firsts = number_pairs(self.groups, self.aps)
        return float(np.abs(self.rss - self.rss[firsts][entries]).sum() / max(self.repeats(), 1))

    def is_settled_by(self, scans: Indices, slack: float = _SLACK) -> bool:
        """Whether a split leaves no scan crowded, and makes few more scans than it must."""
        are_few = count_groups(scans) <= min(slack * self.fewest_scans(), len(self.aps) / 2)
        return are_few and not self.regrouped(scans).crowded().any()

    def _cut(self, starts: Bools, order: Array | None = None) -> Indices:
        """Split the groups before each row that `starts` marks. The marks are in `order`."""
        pieces = np.empty(len(starts), np.int32)
        pieces[self._order if order is None else order] = starts.cumsum()
        return split_by(self.groups, pieces)

    def at_repeats(self, only_crowded: bool = False) -> Indices:
        """Start a new scan wherever an AP repeats.

        This is not exact: a scan's first few APs may stay with the scan before, if that lacks them.
        """
        groups = self.groups[self._order]
        starts = _native.cut_at_repeats(groups, self.aps[self._order], count_groups(self.aps))
        if only_crowded:
            starts &= self.crowded()[groups]
        return self._cut(starts)

    def are_complete(self, scans: Indices) -> bool:
        """Whether each scan has every AP of its group, which proves that the split is right."""
        aps_of_group = np.bincount(self._ap_counts.group)
        return bool((np.bincount(scans)[scans] == aps_of_group[self.groups]).all())

    def by_turn(self) -> Indices | None:
        """Split a table that is sorted by AP: each AP's nth reading goes to the nth scan."""
        entries = split_by(self.groups, self.aps)
        stand_together = not (np.diff(entries) < 0).any()
        if not stand_together or 2 * self.fewest_scans() > len(entries):
            return None
        turns = np.arange(len(entries)) - np.searchsorted(entries, entries)
        return split_by(self.groups, turns)

    def are_rounds(self, scans: Indices) -> bool:
        """Whether the scans are too large to be chance runs of packets in random order.

        Among n APs in random order, one repeats after about the square root of n packets.
        """
        scan_size = len(self.aps) / count_groups(scans)
        aps_of_group = len(self._ap_counts.group) / count_groups(self.groups)
        return scan_size >= _SMALLEST_ROUND and scan_size**2 >= _ROUND_MARGIN * aps_of_group

    def at_gaps(self, times: Floats, longest: float) -> Indices:
        """Start a new scan after each gap in time that is longer than `longest`."""
        order = np.lexsort((times, self.groups))
        return self._cut(np.diff(times[order], prepend=-np.inf) > longest, order)

    def rejoined(self, keys: Indices, times: Floats) -> Indices | None:
        """Rejoin the scans that were written across two seconds, or return None if there are none.

        A group joins the one above if it has the same key, is one second later, and repeats no AP.
        """
        starts = np.flatnonzero(np.diff(self.groups)) + 1
        follows = (keys[starts] == keys[starts - 1]) & (times[starts] - times[starts - 1] == 1)
        are_groups_contiguous = len(starts) < count_groups(self.groups)
        if not follows.any() or not are_groups_contiguous:
            return None
        is_new = np.zeros(len(keys), np.bool_)
        is_new[starts[~follows]] = True
        joined = is_new.cumsum().astype(np.int32)
        distinct_aps = np.bincount(self.regrouped(joined)._ap_counts.group)
        has_repeats = distinct_aps < np.bincount(joined)
        scans = split_by(joined, np.where(has_repeats[joined], self.groups, 0))
        return scans if count_groups(scans) < len(starts) + 1 else None

    def in_bursts(self, times: Floats) -> Indices | None:
        """Split at the long gaps in time, if the gaps are clearly either short or long."""
        order = np.lexsort((times, self.groups))
        within_a_group = np.diff(self.groups[order]) == 0
        gaps = np.sort(np.diff(times[order])[within_a_group])
        gaps = gaps[gaps > 0]
        jumps = gaps[1:] / gaps[:-1]
        largest = np.argsort(-jumps)[:_MOST_GAPS_TRIED]
        for longest in sorted(gaps[index] for index in largest if jumps[index] >= _BURST_RATIO):
            scans = self.at_gaps(times, longest)
            if self.is_settled_by(scans, slack=_BURST_SLACK):
                return scans
        return None

    def by_order(self, names: Sequence[str]) -> Indices | None:
        """Split wherever the order of the APs restarts.

        Tools list a scan's APs by name, by strength, or starting from the same AP. An order is
        accepted only if it leaves no AP repeated in any scan.
        """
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
