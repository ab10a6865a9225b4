"""Which APs the updated model uses, and where each one's map comes from.

An AP has a number in up to three lists: the survey's, the current model's and the log's. The log's
list begins with the current model's. The arrays here have an entry for each AP of the log, and
their values are numbers of the survey (`sources`) or of the current model (`previous`).
"""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Bools, Indices, Ints, is_among
from vtrs_fast.upkeep.common.columns import picked
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.maps import CellMap
from vtrs_fast.upkeep.common.site import ApList
from vtrs_fast.upkeep.common.sparse import ratio
from vtrs_fast.upkeep.detect.findings import Findings
from vtrs_fast.upkeep.detect.gone import silent_aps
from vtrs_fast.upkeep.detect.moved import moved_aps
from vtrs_fast.upkeep.detect.successors import find_predecessors

LEARNT = -1  # the source of an AP whose map comes from logs alone
LEARNING_SCANS = 3.0  # that must hear a new AP before it is learnt
LEARNING_COVERAGE = 0.6  # of the maps of the APs around it, which the log must have come near
MANY_GONE = 0.2  # share of the expected signal
FEW_MISSES = 1.0


class SurveyedMap(NamedTuple):
    """The surveyed APs, and their map."""

    aps: ApList
    map: CellMap  # with a column for each radio

    def of_aps(self, sources: Array) -> CellMap:
        """With a column for each of these APs, which is empty for LEARNT."""
        return self.map.columns(self.radios_of(sources))

    def radios_of(self, sources: Array) -> Indices:
        return picked(self.aps.radios, sources)


@dataclass(frozen=True, eq=False)
class Plan:
    """The APs of the updated model. Each array has an entry for each."""

    aps: tuple[str, ...]
    sources: Ints  # the surveyed AP whose map it has, or LEARNT
    previous: Ints  # the AP of the current model whose corrections it keeps, or -1
    radio_keys: Ints  # a number that the BSSIDs of one radio share

    @lazy
    def radios(self) -> Ints:
        """The radio of each AP, numbered from 0."""
        return np.unique(self.radio_keys, return_inverse=True)[1]

    @lazy
    def _ap_of_radio(self) -> Ints:
        """An AP for each radio: one that keeps its corrections, if any does."""
        order = np.argsort(self.previous < 0, kind="stable")
        return order[np.unique(self.radio_keys[order], return_index=True)[1]]

    @property
    def n_radios(self) -> int:
        return len(self._ap_of_radio)

    @property
    def sources_of_radios(self) -> Ints:
        return self.sources[self._ap_of_radio]

    @property
    def previous_of_radios(self) -> Ints:
        return self.previous[self._ap_of_radio]

    @property
    def learnt(self) -> Bools:
        """For each radio, whether its map comes from logs alone."""
        return np.asarray(self.sources_of_radios == LEARNT)

    def leaves_alone(self, current: ApList) -> bool:
        """Whether the current model's APs all stay, each with its map, and no others come."""
        keep_their_maps = np.array_equal(self.previous, np.arange(len(self.aps)))
        return self.aps == current.names and keep_their_maps

    def only(self, kept: Bools) -> "Plan":
        aps = tuple(compress(self.aps, kept))
        return Plan(aps, self.sources[kept], self.previous[kept], self.radio_keys[kept])


def plan(
    findings: Findings, current: ApList, current_sources: Indices, surveyed: SurveyedMap
) -> Plan:
    """`current_sources` says whose map each AP of the `current` model has."""
    aps = np.arange(len(findings.log.aps))
    unchanged = (aps < len(current_sources)) & ~_forgotten(findings) & ~findings.moved

    # An AP keeps its own map, or takes over that of its predecessor.
    previous = np.where(unchanged, aps, findings.predecessor)
    inherited = picked(current_sources, previous)

    # Or it finds a surveyed map that is out of use. Corrections belong to the map that it had.
    returned, still_gone = _heard_again(findings, surveyed, inherited)
    sources = _with_returned_aps(findings, surveyed, inherited, returned)
    sources = _with_unused_maps(findings, surveyed, sources)
    previous[sources != inherited] = -1
    has_map = (previous >= 0) | (sources != LEARNT)

    # Or it shares the map of another BSSID of its radio.
    sibling = _heard_sibling(findings, has_map)
    shares = findings.new & ~has_map & (sibling >= 0)
    previous[shares] = previous[sibling[shares]]
    sources[shares] = sources[sibling[shares]]
    has_map |= shares

    # Or its map is learnt, if the log allows.
    to_learn = (findings.new | findings.moved | unchanged) & findings.can_teach_maps
    to_learn &= can_be_learnt(findings.comparison)

    radio_keys = _radio_keys(findings, current, surveyed, sources, previous)
    in_use = (has_map | to_learn) & ~still_gone
    return Plan(findings.log.aps, sources, previous, radio_keys).only(in_use)


def _radio_keys(
    findings: Findings, current: ApList, surveyed: SurveyedMap, sources: Ints, previous: Ints
) -> Ints:
    """An AP's radio is as the survey has it, or else the current model, or else the log.

    Each of the three numbers its radios from 0, so they are given ranges that do not overlap.
    """
    of_log = len(findings.radios) + findings.radios
    of_model_or_log = np.where(previous >= 0, picked(current.radios, previous), of_log)
    return np.where(sources == LEARNT, -1 - of_model_or_log, surveyed.radios_of(sources))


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
    return (comparison.heard >= LEARNING_SCANS) & (around_ap >= LEARNING_COVERAGE)


def _heard_again(findings: Findings, surveyed: SurveyedMap, sources: Ints) -> tuple[Bools, Bools]:
    """Of the surveyed APs that are out of use but heard, those that are back and those still gone.

    They are judged as if they were in use, so a stray reading brings none back. One that is heard
    unlike its surveyed map has moved, and is neither.
    """
    namesake = surveyed.aps.columns(findings.log.aps)
    heard = (namesake >= 0) & (findings.comparison.heard > 0) & ~findings.comparison.mapped
    if not heard.any():
        return heard, heard
    comparison = _compared(findings, surveyed, np.where(heard, namesake, sources))
    in_place = heard & ~moved_aps(comparison)
    silent = silent_aps(comparison, findings.log.time)
    return in_place & ~silent, in_place & silent


def _with_returned_aps(
    findings: Findings, surveyed: SurveyedMap, sources: Ints, returned: Bools
) -> Ints:
    """The `returned` APs get their surveyed maps back."""
    namesake = surveyed.aps.columns(findings.log.aps)
    # An AP that was taken for the successor of one of them was none, unless the two are one radio.
    displaced = is_among(sources, namesake[returned])
    displaced &= ~is_among(findings.radios, findings.radios[returned])
    return np.where(returned, namesake, np.where(displaced, LEARNT, sources))


def _with_unused_maps(findings: Findings, surveyed: SurveyedMap, sources: Ints) -> Ints:
    """An AP that was put up some time after its predecessor went, or put back, finds that map."""
    namesake = surveyed.aps.columns(findings.log.aps)
    seeking = (sources == LEARNT) & (findings.new | findings.moved | (namesake >= 0))
    seeking &= (findings.comparison.heard > 0) & (findings.predecessor < 0)
    every_map = np.arange(len(surveyed.aps.names))
    is_taken = is_among(every_map, sources) | is_among(every_map, namesake[findings.gone])
    unused = every_map[~is_taken]
    if not seeking.any() or not len(unused):
        return sources

    # The unused maps follow the log's APs, as if they were APs that it did not hear.
    maps = np.concatenate([sources, unused])
    is_unused = np.arange(len(maps)) >= len(sources)
    appeared = np.append(seeking, np.zeros(len(unused), np.bool_))
    comparison = _compared(findings, surveyed, maps)
    fitting = find_predecessors(comparison, is_unused, appeared)[: len(sources)]
    return np.where(fitting >= 0, maps[fitting], sources)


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
