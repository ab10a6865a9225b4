"""Ways to cut groups of readings into scans, and the evidence for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices
from vtrs_fast.survey._cuts import number_pairs, repeat_cuts

_BURST_RATIO = 5  # of the gaps between scans to those within one


def refined(groups: Indices, by: Array) -> Indices:
    """Groups split by another number, and numbered as they first appear."""
    if any((each[1:] > each[:-1]).all() for each in (groups, by)):  # each row stands alone
        return np.arange(len(groups), dtype=np.int32)
    return number_pairs(groups, by.astype(np.int32, copy=False))[0]


def count(groups: Indices) -> int:
    return int(groups.max(initial=-1)) + 1


@dataclass(frozen=True)
class Rows:
    """Readings in the file's order, each in a group."""

    groups: Indices
    aps: Indices
    rss: Floats

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.groups, kind="stable")

    @cached_property
    def _pairs(self) -> tuple[Indices, Array, Bools]:
        """For each AP of each group: the group, its rows, and whether their readings differ."""
        pairs, firsts = number_pairs(self.groups, self.aps)
        differs = np.bincount(pairs, self.rss != self.rss[firsts][pairs]) > 0
        return self.groups[firsts], np.bincount(pairs), differs

    def repeats(self) -> int:
        return len(self.aps) - len(self._pairs[0])

    def crowded(self) -> Bools:
        """The groups in which so many APs repeat that they must hold several scans."""
        groups, _, differs = self._pairs
        heard, again = np.bincount(groups), np.bincount(groups, differs)
        crowded: Bools = (again >= 2) & (np.where(again > 2, 6, 2) * again >= heard)
        return crowded

    def fewest_scans(self) -> int:
        """How many scans it takes for no AP to repeat in one."""
        most = np.zeros(count(self.groups), np.int64)
        np.maximum.at(most, *self._pairs[:2])
        return int(most.sum())

    def is_settled_by(self, scans: Indices, slack: float = 1.5) -> bool:
        """Whether a split ends the crowding, without cutting much more than it must."""
        few = count(scans) <= min(slack * self.fewest_scans(), len(self.aps) / 2)
        return few and not replace(self, groups=scans).crowded().any()

    def cut(self, cuts: Bools, order: Array | None = None) -> Indices:
        """The groups split before each marked row, where the marks follow `order`."""
        pieces = np.empty(len(cuts), np.int32)
        pieces[self._order if order is None else order] = cuts.cumsum()
        return refined(self.groups, pieces)

    def at_repeats(self, only_crowded: bool = False) -> Indices:
        """A new scan wherever an AP comes again. Its first few APs may stay with the one before."""
        order = self._order
        cuts = repeat_cuts(self.groups[order], self.aps[order], count(self.aps))
        return self.cut(cuts & self.crowded()[self.groups[order]] if only_crowded else cuts)

    def by_turn(self) -> Indices | None:
        """Where each AP's readings stand together, its nth is in the nth scan."""
        pairs = refined(self.groups, self.aps)
        if (np.diff(pairs) < 0).any() or 2 * self.fewest_scans() > len(pairs):
            return None
        return refined(self.groups, np.arange(len(pairs)) - np.searchsorted(pairs, pairs))

    def are_rounds(self, scans: Indices) -> bool:
        """Whether APs come again too late for packets in random order, which take root n."""
        size, heard = len(self.aps) / count(scans), len(self._pairs[0]) / count(self.groups)
        return size >= 3 and size**2 >= 3 * heard

    def at_gaps(self, times: Floats, longest: float) -> Indices:
        order = np.lexsort((times, self.groups))
        return self.cut(np.diff(times[order], prepend=-np.inf) > longest, order)

    def in_bursts(self, times: Floats) -> Indices | None:
        """Scans whose readings follow each other far sooner than the scans do."""
        order = np.lexsort((times, self.groups))
        gaps = np.sort(np.diff(times[order])[np.diff(self.groups[order]) == 0])
        gaps = gaps[gaps > 0]
        steps = gaps[1:] / gaps[:-1]
        widest = [gaps[at] for at in np.argsort(-steps)[:4] if steps[at] >= _BURST_RATIO]
        splits = (self.at_gaps(times, gap) for gap in sorted(widest))
        return next((scans for scans in splits if self.is_settled_by(scans, 3)), None)

    def by_order(self, names: Sequence[str]) -> Indices | None:
        """Scans that list APs by name, by strength or from one first AP, if every row agrees."""
        aps, groups, rss = self.aps[self._order], self.groups[self._order], self.rss[self._order]
        ranks = np.argsort(sorted(range(len(names)), key=names.__getitem__))[aps]
        leads = aps == aps[np.searchsorted(groups, groups)]
        for scans in map(
            self.cut, (np.diff(ranks, prepend=0) <= 0, np.diff(rss, prepend=0) > 0, leads)
        ):
            if self.is_settled_by(scans) and not replace(self, groups=scans).repeats():
                return scans
        return None
