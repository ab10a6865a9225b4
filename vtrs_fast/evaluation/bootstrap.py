"""Percentile bootstrap intervals that resample walks or places, whose scans err together."""

from collections.abc import Callable

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.survey.grouping import Grouping, grouping, whole_groups
from vtrs_fast.survey.survey import Survey

MIN_GROUPS = 5
_RESAMPLES = 1000
_TAIL = 0.025
# Past this many, groups are dealt at random into bundles that are resampled whole. The bundles are
# as independent as the groups, so the intervals keep their width, and the cost stops growing.
_BUNDLES = 400
_STEPS = 2000  # in which a resample's own quantile is found

Interval = tuple[float, float]


def independent_groups(test: Survey) -> Grouping:
    """What to resample: whole walks, stops or places, or stretches if the walks are too few."""
    whole = whole_groups(test)
    sizes = np.bincount(whole.of_scan)
    if whole.kind == "walk" and (len(sizes) < MIN_GROUPS or 2 * sizes.max() > len(test)):
        return grouping(test)
    return whole


def middle(values: Floats) -> Interval:
    """Where 95% of the resamples' values lie."""
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL]).tolist()
    return low, high


class Resamples:
    """Seeded resamples of some scans' groups, each held as a count of draws for every bundle."""

    def __init__(self, group: Indices) -> None:
        rng = np.random.default_rng(0)
        present = np.bincount(group) > 0
        self.groups = int(present.sum())
        bundles = self._bundles = max(1, min(self.groups, _BUNDLES))
        self._bundle = rng.permutation(self.groups)[np.cumsum(present)[group] - 1] % bundles
        draws = rng.integers(bundles, size=(_RESAMPLES, bundles))
        draws += np.arange(_RESAMPLES)[:, None] * bundles
        counts = np.bincount(draws.ravel(), minlength=draws.size)
        self._draws = counts.reshape(draws.shape).astype(np.float64)
        self._scans = self._totals(self._bundle)

    def _totals(self, bundle: Array, values: Array | None = None) -> Floats:
        sums = np.bincount(bundle, values, self._bundles).astype(np.float64)
        totals: Floats = np.einsum("ij,j", self._draws, sums)  # too small to wake BLAS's threads
        return totals

    def mean(self, values: Array) -> Interval:
        return middle(self._totals(self._bundle, values) / self._scans)

    def each_quantile(self, values: Floats, share: float) -> Floats:
        """A quantile in each resample, for pairing with another method's."""
        order, steps = np.argsort(values), min(_STEPS, len(values))
        step = np.arange(len(values)) * steps // len(values)
        counts = np.bincount(self._bundle[order] * steps + step, minlength=self._bundles * steps)
        through = self._draws @ counts.reshape(self._bundles, steps).cumsum(axis=1)
        reached = (through > share * (self._scans[:, None] - 1)).argmax(axis=1)
        return np.asarray(values[order[np.searchsorted(step, reached)]])

    def quantiles(self, values: Floats) -> Callable[[float], Interval]:
        """A function from a share, such as 0.75, to the interval of that quantile."""
        order = np.argsort(values)
        bundle = self._bundle[order]

        def first_value(rank: Floats, share_of_resamples: float) -> float:
            # Bisect for the least value that this share of the resamples have at `rank` or later.
            low, high, below = 0, len(order) - 1, np.zeros(_RESAMPLES)
            while low < high:
                half = (low + high) // 2
                through = below + self._totals(bundle[low : half + 1])
                if np.mean(through > rank) >= share_of_resamples:
                    high = half
                else:
                    low, below = half + 1, through
            return float(values[order[low]])

        def interval(share: float) -> Interval:
            rank = share * (self._scans - 1)
            return first_value(np.floor(rank), _TAIL), first_value(np.ceil(rank), 1 - _TAIL)

        return interval
