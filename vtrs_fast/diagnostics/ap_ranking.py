"""Ranking a survey's APs by how much they matter."""

import heapq
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.diagnostics.hotspots import moving_aps
from vtrs_fast.survey.radio_map import radio_map, strengths
from vtrs_fast.survey.siblings import find_radios
from vtrs_fast.survey.survey import Survey, require_survey

_BASE_STRENGTH = 100.0  # Every place starts with this, so that faint APs count for little.
_SIBLING_WEIGHT = 0.15  # for another BSSID of a radio that is already chosen
_MAX_SCANS = 50_000
_MAX_GREEDY_STEPS = 2000  # The remaining APs are ordered by what each would add to these.


def rank_aps(survey: Survey) -> list[str]:
    """Order the APs so that, for any n, the first n are a good set to keep.

    The choice is greedy. Each AP adds the most to the sum, over the places, of the logarithm of
    the signal heard there. So the first APs reach every place, and later ones strengthen the
    weakest places. Hotspots come last.

    Parameters
    ----------
    survey : Survey
        The scans. Without positions or labels, each scan counts as a place.

    Returns
    -------
    list of str
        The names of all the survey's APs, the most useful first.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.simulate()
    >>> survey.select(aps=vf.rank_aps(survey)[:8])
    <Survey of 1,000 scans and 8 APs: xy, floor, building, device, time>
    """
    require_survey("survey", survey)
    if not len(survey.readings.rss):
        return list(survey.aps)
    coverage = _Coverage(_signal_matrix(survey), find_radios(survey))

    # This is lazy greedy selection. An AP's gain only falls as others are chosen, so an old gain
    # is an upper bound, and only the top of the heap has to be computed again.
    heap = sorted(coverage.priority(ap) for ap in range(len(survey.aps)))
    chosen: list[int] = []
    while heap and len(chosen) < _MAX_GREEDY_STEPS:
        _, ap = heapq.heappop(heap)
        priority = coverage.priority(ap)
        if heap and priority > heap[0]:
            heapq.heappush(heap, priority)
        else:
            coverage.add(ap)
            chosen.append(ap)
    chosen += sorted((ap for _, ap in heap), key=coverage.priority)
    return [survey.aps[ap] for ap in chosen]


def _signal_matrix(survey: Survey) -> Any:
    """A sparse matrix, by columns, of each AP's expected strength at each place."""
    rows = np.random.default_rng(0).permutation(len(survey))[:_MAX_SCANS]
    if survey.xy is None and survey.label is None:
        place = np.arange(len(rows))
    else:
        _, place = np.unique(survey.places.of_scan[rows], return_inverse=True)
    places = radio_map(survey.readings.take(rows).fresh(), place, place.max() + 1)
    means = places.means
    signals = places.detection() * strengths(means.rss)
    signals[moving_aps(survey)[means.aps]] = 0
    return means.sparse(signals).tocsc()


class _Coverage:
    """The total signal that each place gets from the APs chosen so far."""

    def __init__(self, signals: Any, radio_of_ap: Indices) -> None:
        self._signals = signals
        self._radio_of_ap = radio_of_ap
        self._totals = np.full(signals.shape[0], _BASE_STRENGTH)
        self._is_radio_chosen = np.zeros(len(radio_of_ap), np.bool_)

    def priority(self, ap: int) -> tuple[float, int]:
        """A key that sorts the AP with the greatest gain first."""
        places, added = self._added_signal(ap)
        gain = float(np.log1p(added / self._totals[places]).sum())
        return -gain, ap

    def add(self, ap: int) -> None:
        places, added = self._added_signal(ap)
        self._totals[places] += added
        self._is_radio_chosen[self._radio_of_ap[ap]] = True

    def _added_signal(self, ap: int) -> tuple[Indices, Floats]:
        """The places that hear an AP, and what it would add to each."""
        column = slice(*self._signals.indptr[ap : ap + 2])
        weight = _SIBLING_WEIGHT if self._is_radio_chosen[self._radio_of_ap[ap]] else 1
        return self._signals.indices[column], self._signals.data[column] * weight
