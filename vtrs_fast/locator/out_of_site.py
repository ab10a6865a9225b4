"""Detecting a scan from another site, which hears a few known APs among many unknown ones."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Array, Bools, StoredArrays
from vtrs_fast.locator import _answers
from vtrs_fast.survey.readings import Readings

_FEW_APS_QUANTILE = 0.05  # About this fraction of the survey's own scans count as hearing few APs.
_MIN_FEW_KNOWN = 2.0  # So a scan with one known AP has few, unless that is usual at the site.
# With these values, fewer than one scan in fifty has too many unknown APs by chance, even after
# half of the site's APs were replaced.
_UNKNOWN_PER_KNOWN = 4.0
_SPARE_UNKNOWN = 4.0


class OutOfSiteTest(NamedTuple):
    """A scan is from another site if `known < few_known` and `unknown > per_known * known + spare`.

    `known` counts the scan's APs that the model uses, and `unknown` counts the others. The fields'
    names are also their names in a model file.
    """

    few_known: float
    per_known: float
    spare: float

    @classmethod
    def learn(cls, fresh: Readings) -> "OutOfSiteTest":
        """Learn from the survey's fresh readings how few known APs are unusual."""
        low, median = quantile(fresh.counts, [_FEW_APS_QUANTILE, 0.5]).tolist()
        few_known = min(low, median / 2)
        few_known = max(few_known, min(median, _MIN_FEW_KNOWN))
        return cls(few_known, _UNKNOWN_PER_KNOWN, _SPARE_UNKNOWN)

    def holds(self, known: Array, unknown: Array) -> Bools:
        """Mark the scans that are from another site, given their counts of APs."""
        return _answers.are_out_of_site(self, known.astype(np.float64), unknown.astype(np.float64))

    @classmethod
    def restore(cls, stored: StoredArrays) -> "OutOfSiteTest":
        return cls._make(stored.number(name, np.float64, 0, 1e9) for name in cls._fields)
