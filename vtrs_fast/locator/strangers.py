"""Knowing a scan from elsewhere, which hears a sliver of the model's APs among many strangers."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Array, Bools, StoredArrays
from vtrs_fast.locator import _answers
from vtrs_fast.survey.readings import Readings

_SELDOM = 0.05  # the share of the survey's own scans that may count as hearing few APs
# With half of a site's APs replaced, fewer than one scan in fifty is so outnumbered by chance.
_PER_KNOWN, _SPARE = 4.0, 4.0


class Strangers(NamedTuple):
    """A scan is foreign if `known < few_known` and `unknown > per_known * known + spare`."""

    few_known: float
    per_known: float
    spare: float

    @classmethod
    def learn(cls, fresh: Readings) -> "Strangers":
        seldom, usual = quantile(fresh.counts, [_SELDOM, 0.5]).tolist()
        return cls(max(min(seldom, usual / 2), min(usual, 2.0)), _PER_KNOWN, _SPARE)

    def foreign(self, known: Array, unknown: Array) -> Bools:
        return _answers.are_out_of_site(self, known.astype(np.float64), unknown.astype(np.float64))

    @classmethod
    def restore(cls, stored: StoredArrays) -> "Strangers":
        return cls(*(stored.number(name, np.float64, 0, 1e9) for name in cls._fields))
