"""What a log heard, held against what the model expects where each of its scans was taken."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Bools, Floats, Indices
from vtrs_fast.locator.upkeep import _passes
from vtrs_fast.locator.upkeep.placing import Placed
from vtrs_fast.locator.upkeep.site import Site
from vtrs_fast.survey.radio_map import NOISE_DBM
from vtrs_fast.survey.readings import Readings

_FAINT_SHARE = 0.05  # of the log's readings lie under what its phones can be trusted to hear
_USUAL_RATE = 0.2  # a place that hears an AP less often than this does not expect a level
_WIDEST_GAP = 24.0  # dB, in a mean
_BY_READING = "scan", "rate", "expected", "foreseen", "rss", "gap"
_RARE = 0.05  # a reading with a smaller chance is not due
_A_VISIT = 0.25  # of a scan
_FEW_PATCHES, _MOST_OF_A_MAP = 2.5, 0.6
_GAIN_DOUBT = 2  # imaginary readings that vote for no gain


def blend(
    scans: Readings, heard: Indices, rows: Array, shares: Floats, least: float
) -> tuple[Readings, Floats]:
    """For each line of `rows`, the levels and rates of the APs whose rate reaches `least`."""
    offsets, aps, rss, rates = _passes.blend(
        *scans.arrays, heard, scans.n_aps, rows.astype(np.int64), shares, least
    )
    return Readings(offsets, aps, rss, scans.n_aps), rates


class Evidence:
    """`log` has fresh readings, and numbers the model's APs in use first.

    Arrays named `due_*` have an entry for each AP that a scan could have heard where it was.
    """

    def __init__(self, site: Site, log: Readings, placed: Placed, trusted: Bools) -> None:
        self.site, self.placed, self.n_known = site, placed, len(site.aps)
        self.trusted = trusted = trusted & placed.shares.any(1)
        self.log = log = log.where(np.repeat(trusted, log.counts))
        self.scan = log.rows()
        self.faint = float(np.quantile(log.rss, _FAINT_SHARE)) if len(log.rss) else NOISE_DBM

        places = site.model.radio_map
        shares = placed.shares_of(trusted) / places.scans[placed.places]
        means = replace(places.means, n_aps=log.n_aps)
        self.due, self.due_rate = blend(means, places.heard, placed.places, shares, _RARE)
        self.due_scan = self.due.rows()

        at = _passes.meet(log.offsets, log.aps, self.due.offsets, self.due.aps, log.n_aps)
        met = at >= 0
        self.due_heard = np.zeros(len(self.due_rate), np.bool_)
        self.due_heard[at[met]] = True
        self.rate = np.append(self.due_rate, 0)[at]  # for each reading of the log
        self.expected: Floats = np.append(self.due.rss, self.faint)[at]
        self.foreseen = self.rate >= _USUAL_RATE

        gaps = np.clip(log.rss - self.expected, -_WIDEST_GAP, _WIDEST_GAP) * self.foreseen
        self.gain = self.by_scan(gaps) / (self.by_scan(self.foreseen) + _GAIN_DOUBT)
        self.rss: Floats = log.rss - self.gain[self.scan]  # as the survey's phones would read it
        self.gap: Floats = self.rss - self.expected

    def narrowed(self, scans: Bools) -> "Evidence":
        """The same, trusting only these of its scans."""
        if not (self.trusted & ~scans).any():
            return self
        other = object.__new__(Evidence)
        heard, due = scans[self.scan], scans[self.due_scan]
        vars(other).update(
            {name: vars(self)[name] for name in ("site", "placed", "n_known", "faint", "gain")},
            **{name: vars(self)[name][heard] for name in _BY_READING},
            **{name: vars(self)[name][due] for name in ("due_scan", "due_rate", "due_heard")},
            trusted=self.trusted & scans,
            log=self.log.where(heard),
            due=self.due.where(due),
        )
        return other

    @lazy
    def weight(self) -> Floats:
        """Of each scan. Those at one place repeat each other, and a phone's copies add nothing."""
        place = self.placed.places[:, 0]
        _, scan, copies = np.unique(self.log.hashes(), return_inverse=True, return_counts=True)
        own = self.trusted / copies[scan]
        return np.asarray(own / np.sqrt(np.bincount(place, own)[place].clip(1)))

    @lazy
    def heard_weight(self) -> Floats:
        return self.weight[self.scan]

    @lazy
    def due_weight(self) -> Floats:
        return self.due_rate * self.weight[self.due_scan]

    @property
    def mean_gain(self) -> float:
        gaps = (self.log.rss - self.expected)[self.foreseen].clip(-_WIDEST_GAP, _WIDEST_GAP)
        return float(gaps.sum() / max(len(gaps), 1))

    def by_scan(self, values: Array) -> Floats:
        return np.bincount(self.scan, values, len(self.log)).astype(np.float64)

    def by_ap(self, values: Array | float = 1.0) -> Floats:
        """The weighted sum over each AP's readings."""
        return np.bincount(self.log.aps, values * self.heard_weight, self.log.n_aps).astype(float)

    def due_by_ap(self, values: Array | float = 1.0) -> Floats:
        """The same over the readings that were due, each by its chance."""
        return np.bincount(self.due.aps, values * self.due_weight, self.log.n_aps).astype(float)

    @lazy
    def visits(self) -> Floats:
        """For each place, how many trusted scans were taken in its patch."""
        patch, shares = self.site.patch, self.placed.shares * self.trusted[:, None]
        visits = np.bincount(patch[self.placed.places.ravel()], shares.ravel(), len(patch))
        return visits[patch].astype(np.float64)

    @property
    def covered(self) -> Bools:
        return self.visits >= _A_VISIT

    @lazy
    def reached(self) -> Floats:
        """For each AP, the share of its map's strength that lies in covered patches; 1 if none."""
        means = self.site.model.radio_map.means
        covered = self.covered.view(np.uint8)
        apart, within = _passes.outline(*means.arrays, self.log.n_aps, covered, NOISE_DBM)
        return np.asarray(1 - apart / (apart + within).clip(1))

    def witnessed(self, aps: Bools) -> Bools:
        """Those of these APs that were heard or due in several patches, or on most of their map.

        One spot may lie in an AP's shadow, however long a device stays there.
        """
        if not (doubted := aps & (self.reached < _MOST_OF_A_MAP)).any():
            return aps
        patch, count = self.site.patch[self.placed.places[:, 0]], len(self.log)
        by_patch = csr_array((self.weight, (patch, np.arange(count))), (self.site.n_places, count))
        due, heard = (
            by_patch @ replace(each, rss=rate).where(doubted[each.aps]).sparse()
            for each, rate in ((self.due, self.due_rate), (self.log, np.ones(len(self.scan))))
        )
        mass = due.maximum(heard)
        several = mass.sum(0) ** 2 > _FEW_PATCHES * mass.power(2).sum(0)
        return np.asarray(aps & (several | ~doubted))
