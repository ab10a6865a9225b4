"""95% intervals by the percentile cluster bootstrap.

The scans of one walk or place have correlated errors. So whole groups of scans are resampled, since
resampling single scans would give intervals that are too narrow.
"""

from collections.abc import Callable

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.grouping import Grouping, grouping, whole_groups

MIN_GROUPS = 5
"""With fewer groups than this, no interval is given."""

_RESAMPLES = 1000
_TAIL_PROBABILITY = 0.025
# If there are more groups, they are dealt at random into this many clusters. The clusters are as
# independent as the groups, so the intervals keep their width while the cost stops growing.
_MAX_CLUSTERS = 400
_MAX_QUANTILE_BINS = 2000  # The quantile of a single resample is found to within one bin.

Interval = tuple[float, float]


def independent_groups(test: Survey) -> Grouping:
    """What to resample: whole walks, stops or places, or stretches if the walks are too few."""
    whole = whole_groups(test)
    sizes = np.bincount(whole.of_scan)
    if whole.kind == "walk" and (len(sizes) < MIN_GROUPS or 2 * sizes.max() > len(test)):
        return grouping(test)
    return whole


def percentile_interval(estimates: Floats) -> Interval:
    """The range of the central 95% of the resamples' estimates."""
    low, high = np.quantile(estimates, [_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY]).tolist()
    return low, high


class Resamples:
    """Seeded resamples of some scans, given the group of each.

    A resample is stored as the number of times that it draws each cluster. Every method takes an
    array with a value for each scan.
    """

    def __init__(self, group: Indices) -> None:
        rng = np.random.default_rng(0)
        is_present = np.bincount(group) > 0
        self.group_count = int(is_present.sum())
        self._cluster_count = clusters = max(1, min(self.group_count, _MAX_CLUSTERS))
        consecutive_group = np.cumsum(is_present)[group] - 1
        self._cluster = rng.permutation(self.group_count)[consecutive_group] % clusters

        draws = rng.integers(clusters, size=(_RESAMPLES, clusters))
        # Each resample gets its own range of numbers, so that one call counts them all.
        draws += np.arange(_RESAMPLES)[:, None] * clusters
        counts = np.bincount(draws.ravel(), minlength=draws.size)
        self._times_drawn = counts.reshape(draws.shape).astype(np.float64)
        self._sizes = self._totals(self._cluster)

    def _totals(self, cluster: Array, values: Array | None = None) -> Floats:
        """For each resample, the sum of the values of these scans, or else their number."""
        sums = np.bincount(cluster, values, self._cluster_count).astype(np.float64)
        # `@` would start BLAS's threads, which costs more than this small product.
        totals: Floats = np.einsum("ij,j", self._times_drawn, sums)
        return totals

    def mean(self, values: Array) -> Interval:
        """The interval of the mean."""
        return percentile_interval(self._totals(self._cluster, values) / self._sizes)

    def each_quantile(self, values: Floats, level: float) -> Floats:
        """The quantile in each resample, so that it can be paired with another method's."""
        order = np.argsort(values)
        bins = min(_MAX_QUANTILE_BINS, len(values))
        bin_of_rank = np.arange(len(values)) * bins // len(values)
        cells = self._cluster[order] * bins + bin_of_rank
        counts = np.bincount(cells, minlength=self._cluster_count * bins)
        cumulative = self._times_drawn @ counts.reshape(self._cluster_count, bins).cumsum(axis=1)
        quantile_bin = (cumulative > level * (self._sizes[:, None] - 1)).argmax(axis=1)
        return np.asarray(values[order[np.searchsorted(bin_of_rank, quantile_bin)]])

    def quantiles(self, values: Floats) -> Callable[[float], Interval]:
        """A function from a level, such as 0.75, to the interval of that quantile.

        The values are sorted once, for all the levels.
        """
        order = np.argsort(values)
        sorted_clusters = self._cluster[order]

        def interval(level: float) -> Interval:
            rank = level * (self._sizes - 1)
            low = self._bisect(sorted_clusters, np.floor(rank), _TAIL_PROBABILITY)
            high = self._bisect(sorted_clusters, np.ceil(rank), 1 - _TAIL_PROBABILITY)
            return float(values[order[low]]), float(values[order[high]])

        return interval

    def _bisect(self, sorted_clusters: Array, rank: Floats, probability: float) -> int:
        """The first sorted scan by which this fraction of the resamples have passed their rank."""
        low = 0
        high = len(sorted_clusters) - 1
        count_before_low = np.zeros(_RESAMPLES)
        while low < high:
            middle = (low + high) // 2
            count_to_middle = count_before_low + self._totals(sorted_clusters[low : middle + 1])
            if np.mean(count_to_middle > rank) >= probability:
                high = middle
            else:
                low = middle + 1
                count_before_low = count_to_middle
        return low
