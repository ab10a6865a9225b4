"""How large a model may grow, and what follows from how much it rests on logs.

Sizes are in those of the model as first fitted. A layer is stored beside the surveyed scans, which
are then compressed to about a quarter. So the file stays under three times its first size.
"""

import numpy as np

from vtrs_fast.arrays import Bools, Ints, is_among
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.common.thresholds import RARE
from vtrs_fast.upkeep.sample import in_turns

FULL_SIZE = 2.0  # further surveys fill a model up to this
LARGEST_SIZE = 2.25  # a batch that fits whole, like a few corrections, or a layer, may reach this
JOINING_SHARE = 0.4  # from this learnt share, a log's own scans join the model


def largest_size(surveyed_size: int, growth: float) -> int:
    """Of a layer, in bytes, over a surveyed model that has grown by this factor."""
    return int(surveyed_size * max(LARGEST_SIZE / growth, 1))


def reduced_capacity(n_readings: int, fraction: float) -> int:
    """A little under this fraction, since part of a model does not shrink with its readings."""
    return int(n_readings * fraction * (1 - RARE))


def learnt_share(scans: Readings, learnt: Bools) -> float:
    """The share of the scans' signal that comes from the `learnt` radios."""
    signal = strengths(scans.rss)
    return float(signal[learnt[scans.aps]].sum() / max(signal.sum(), 1))


def radius_factor(share: float) -> float:
    """A learnt map is less sharp than a surveyed one, and its errors are those of the fixes."""
    return 1 + share


def within_capacity(scans: Readings, learnt: Bools, capacity: int) -> Readings:
    """The scans, less their weakest learnt radios and then their faintest readings, as needed."""
    excess = len(scans.rss) - capacity
    if excess <= 0:
        return scans
    signal = np.bincount(scans.aps, strengths(scans.rss), scans.n_aps)
    weakest_first = np.flatnonzero(learnt)[np.argsort(signal[learnt])]
    n_dropped = np.searchsorted(np.cumsum(scans.times_heard()[weakest_first]), excess) + 1
    scans = scans.where(~is_among(scans.aps, weakest_first[:n_dropped]))

    kept = np.zeros(len(scans.rss), np.bool_)
    kept[np.argsort(-scans.rss, kind="stable")[:capacity]] = True
    return scans.where(kept)


def joining_scans(logged: Readings, place: Ints, space: int) -> Ints:
    """Logged scans with at most `space` readings in all, chosen evenly over their places."""
    usable = np.flatnonzero((place >= 0) & (logged.counts > 0))
    order = usable[in_turns(place[usable])]
    return np.sort(order[np.cumsum(logged.counts[order]) <= space])
