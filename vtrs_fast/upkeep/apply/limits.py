"""What follows from how much a model rests on logs: its radius, and what it may hold."""

import numpy as np

from vtrs_fast.arrays import Bools, Ints
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.sample import ranks_in_groups

WIDENING = 1.0  # of the radius, once every map is learnt
JOINING_SHARE = 0.4  # from this learnt share, a log's own scans join the model
MOST_READINGS = 2  # times the survey's, in a layer


def learnt_share(scans: Readings, learnt: Bools) -> float:
    """The share of the scans' signal that comes from the `learnt` radios."""
    signal = strengths(scans.rss)
    return float(signal[learnt[scans.aps]].sum() / max(signal.sum(), 1))


def radius_factor(share: float) -> float:
    """A learnt map is less sharp than a surveyed one, and its errors are those of the fixes."""
    return 1 + WIDENING * share


def within_size(scans: Readings, learnt: Bools, n_surveyed: int) -> Readings:
    """The scans, without as many of the weakest learnt radios as the layer's limit demands."""
    excess = len(scans.rss) - MOST_READINGS * n_surveyed
    if excess <= 0:
        return scans
    counts = scans.times_heard()
    signal = np.bincount(scans.aps, strengths(scans.rss), scans.n_aps)
    weakest_first = np.flatnonzero(learnt)[np.argsort(signal[learnt])]
    n_dropped = np.searchsorted(np.cumsum(counts[weakest_first]), excess) + 1
    kept = np.ones(scans.n_aps, np.bool_)
    kept[weakest_first[:n_dropped]] = False
    return scans.where(kept[scans.aps])


def joining_scans(
    logged: Readings, place: Ints, corrected: Readings, share: float, n_surveyed: int
) -> Ints:
    """The logged scans that join the `corrected` ones, evenly over their places, as space allows.

    They hold detail that a learnt map lacks. Where surveyed maps give the detail, they add nothing.
    """
    if share < JOINING_SHARE:
        return np.zeros(0, np.int64)
    usable = np.flatnonzero((place >= 0) & (logged.counts > 0))
    priorities = np.random.default_rng(0).random(len(usable))
    in_turns = usable[np.argsort(ranks_in_groups(place[usable], priorities) + priorities)]
    space = MOST_READINGS * n_surveyed - len(corrected.rss)
    return np.sort(in_turns[np.cumsum(logged.counts[in_turns]) <= space])
