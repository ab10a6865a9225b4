"""Which APs matter most."""

import heapq

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.diagnostics.hotspots import moving_aps
from vtrs_fast.survey.radio_map import radio_map, strengths
from vtrs_fast.survey.siblings import find_radios
from vtrs_fast.survey.survey import Survey, require_survey

_FAINT = 100.0  # the strength that every place starts with, so that faint APs count for little
_SIBLING = 0.15  # what another BSSID of a chosen radio adds
_MOST_SCANS = 50_000
_WEIGHED = 2000  # later APs follow by what they would have added to these


def rank_aps(survey: Survey) -> list[str]:
    """All of the survey's APs, in an order of which each prefix is a good set to keep.

    Each adds the most to the sum, over the places, of the log of the signal heard there. So the
    first ones reach every place, and later ones strengthen the weakest. Hotspots come last.
    """
    require_survey("survey", survey)
    if not len(survey.readings.rss):
        return list(survey.aps)
    radio, fixed = find_radios(survey), ~moving_aps(survey)
    rows = np.random.default_rng(0).permutation(len(survey))[:_MOST_SCANS]
    place = np.arange(len(rows))
    if survey.xy is not None or survey.label is not None:
        place = np.unique(survey.places.of_scan[rows], return_inverse=True)[1]
    places = radio_map(survey.readings.take(rows).fresh(), place, place.max() + 1)
    means = places.means
    by_ap = means.sparse(places.detection() * strengths(means.rss) * fixed[means.aps]).tocsc()
    heard, radio_chosen = np.full(len(means), _FAINT), np.zeros(len(radio), np.bool_)

    def signal(ap: int) -> tuple[Indices, Floats]:
        own = slice(*by_ap.indptr[ap : ap + 2])
        return by_ap.indices[own], by_ap.data[own] * (_SIBLING if radio_chosen[radio[ap]] else 1)

    def rank(ap: int) -> tuple[float, int]:
        at, added = signal(ap)
        return -float(np.log1p(added / heard[at]).sum()), ap

    # An AP's worth only falls as others are chosen, so few need weighing again.
    waiting, chosen = sorted(map(rank, range(len(radio)))), list[int]()
    while waiting and len(chosen) < _WEIGHED:
        now = rank(ap := heapq.heappop(waiting)[1])
        if waiting and now > waiting[0]:
            heapq.heappush(waiting, now)
            continue
        at, added = signal(ap)
        heard[at] += added
        radio_chosen[radio[ap]] = True
        chosen.append(ap)
    chosen += sorted((ap for _, ap in waiting), key=rank)
    return [survey.aps[ap] for ap in chosen]
