"""Step 3, plan: which APs the updated model uses, and where each one's map comes from."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Bools, Indices, Ints, is_among
from vtrs_fast.upkeep.comparison import MOSTLY, Comparison
from vtrs_fast.upkeep.detect import Findings, moved_aps
from vtrs_fast.upkeep.maps import CellMap
from vtrs_fast.upkeep.similarity import find_predecessors
from vtrs_fast.upkeep.site import ApList
from vtrs_fast.upkeep.sparse import ratio

LEARNT = -1  # the source of an AP whose map comes from logs alone
LEARNING_SCANS = 3.0  # that must hear a new AP before it is learnt
MANY_GONE = 0.2  # share of the expected signal
FEW_MISSES = 1.0


class SurveyedMap(NamedTuple):
    aps: ApList
    map: CellMap  # with a column for each radio

    def of_aps(self, sources: Array) -> CellMap:
        """With a column for each of these APs, which is empty for LEARNT."""
        return self.map.columns(self.radios_of(sources))

    def radios_of(self, sources: Array) -> Indices:
        return np.append(self.aps.radios, np.int32(LEARNT))[sources]


@dataclass(frozen=True, eq=False)
class Plan:
    """The APs of the updated model. Each array has an entry for each."""

    aps: tuple[str, ...]
    sources: Ints  # the surveyed AP whose map it has, or LEARNT
    previous: Ints  # the AP of the current model whose corrections it keeps, or -1
    radio_keys: Ints  # a number that the BSSIDs of one radio share

    @lazy
    def radios(self) -> Ints:
        """The same, from 0."""
        return np.unique(self.radio_keys, return_inverse=True)[1]

    @lazy
    def leaders(self) -> Ints:
        """An AP for each radio: one that keeps its corrections, if any does."""
        order = np.argsort(self.previous < 0, kind="stable")
        return order[np.unique(self.radio_keys[order], return_index=True)[1]]

    @property
    def learnt(self) -> Bools:
        """For each radio."""
        return np.asarray(self.sources[self.leaders] == LEARNT)

    def only(self, kept: Bools) -> "Plan":
        aps = tuple(compress(self.aps, kept))
        return Plan(aps, self.sources[kept], self.previous[kept], self.radio_keys[kept])


def plan(findings: Findings, current: ApList, sources: Indices, surveyed: SurveyedMap) -> Plan:
    """`sources` are those of the `current` model's APs."""
    index = np.arange(len(findings.log.aps))
    unchanged = (index < len(sources)) & ~_forgotten(findings) & ~findings.moved
    source_of = np.append(sources, LEARNT)

    # An AP keeps its own map, or takes over that of its predecessor.
    previous = np.where(unchanged, index, findings.predecessor)
    source = _with_returned_aps(findings, surveyed, source_of[previous])
    source = _with_unused_maps(findings, surveyed, source)
    previous[source != source_of[previous]] = -1  # corrections belong to one map

    # Or it shares the map of another BSSID of its radio.
    sibling = _heard_sibling(findings, (previous >= 0) | (source >= 0))
    shares = findings.new & (previous < 0) & (source < 0) & (sibling >= 0)
    previous[shares] = previous[sibling[shares]]
    source[shares] = source[sibling[shares]]

    has_map = (previous >= 0) | (source >= 0)
    to_learn = (findings.new | findings.moved | unchanged) & can_be_learnt(findings.comparison)
    learnt_keys = np.where(previous >= 0, current.radios[previous], len(index) + findings.radios)
    radio_keys = np.where(source >= 0, surveyed.radios_of(source), -1 - learnt_keys)
    return Plan(findings.log.aps, source, previous, radio_keys).only(has_map | to_learn)


def _forgotten(findings: Findings) -> Bools:
    """The APs that are gone and, where many are, those that were missed a few times.

    Kept, those would count against the parts of the site that the log did not reach.
    """
    comparison = findings.comparison
    signal = comparison.weight @ comparison.expected_strengths
    if signal[findings.gone].sum() < MANY_GONE * signal.sum() or findings.out_of_band.any():
        return findings.gone
    missed = (comparison.heard == 0) & (comparison.expected_detections >= FEW_MISSES)
    return np.asarray(findings.gone | missed)


def can_be_learnt(comparison: Comparison) -> Bools:
    """The APs that were heard often enough, by a log that covers their surroundings.

    An AP that is learnt on one floor alone would draw the next floor's scans there.
    """
    signal = comparison.strengths
    around_scan = ratio(signal @ comparison.coverage, signal @ comparison.mapped)
    around_ap = ratio(comparison.sum_by_ap(around_scan[comparison.scan]), comparison.heard)
    return (comparison.heard >= LEARNING_SCANS) & (around_ap >= MOSTLY)


def _with_returned_aps(findings: Findings, surveyed: SurveyedMap, source: Ints) -> Ints:
    """A surveyed AP that is heard again gets its surveyed map back, unless it has moved."""
    comparison = findings.comparison
    namesake = surveyed.aps.columns(findings.log.aps)
    returned = (namesake >= 0) & (comparison.heard > 0) & ~comparison.mapped
    if not returned.any():
        return source
    returned &= ~moved_aps(_compared(findings, surveyed, np.where(returned, namesake, source)))
    # An AP that was taken for its successor was none, unless the two are one radio.
    displaced = is_among(source, namesake[returned])
    displaced &= ~is_among(findings.radios, findings.radios[returned])
    return np.where(returned, namesake, np.where(displaced, LEARNT, source))


def _with_unused_maps(findings: Findings, surveyed: SurveyedMap, source: Ints) -> Ints:
    """An AP that was put up some time after its predecessor went, or put back, finds that map."""
    was_surveyed = surveyed.aps.columns(findings.log.aps) >= 0
    seeking = (source == LEARNT) & (findings.new | findings.moved | was_surveyed)
    seeking &= (findings.comparison.heard > 0) & (findings.predecessor < 0)
    every_map = np.arange(len(surveyed.aps.names))
    unused = every_map[~is_among(every_map, source)]
    unused = unused[~is_among(unused, surveyed.aps.columns(findings.log.aps)[findings.gone])]
    if not seeking.any() or not len(unused):
        return source

    # The unused maps follow the log's APs, as if they were APs that it did not hear.
    maps = np.concatenate([source, unused])
    is_unused = np.arange(len(maps)) >= len(source)
    appeared = np.append(seeking, np.zeros(len(unused), np.bool_))
    comparison = _compared(findings, surveyed, maps)
    fitting = find_predecessors(comparison, is_unused, appeared)[: len(source)]
    return np.where(fitting >= 0, maps[fitting], source)


def _compared(findings: Findings, surveyed: SurveyedMap, sources: Ints) -> Comparison:
    """The log beside the surveyed maps of these sources."""
    current = findings.comparison
    log = current.log.renumber(np.arange(current.log.n_aps, dtype=np.int32), len(sources))
    return Comparison(current.cells, surveyed.of_aps(sources), log, current.in_cells)


def _heard_sibling(findings: Findings, has_map: Bools) -> Ints:
    """For each AP, a BSSID of its radio that has a map and was heard, or -1."""
    donors = np.flatnonzero(has_map & (findings.comparison.heard > 0))
    of_radio = np.full(len(has_map), -1)
    of_radio[findings.radios[donors]] = donors
    return of_radio[findings.radios]
