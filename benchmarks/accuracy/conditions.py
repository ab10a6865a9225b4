"""Errors when APs vanish, a phone reads high or low, or one place has most of the scans."""

import numpy as np
from scipy.stats import gmean

import vtrs_fast as vf
from benchmarks import peers
from tests.support.sites import STANDING, site

_DRAWS = 3  # of the vanished APs, and of the crowded place
_CROWD = 20
_CROWD_DB = 2.0  # the noise on a crowded place's added scans


def _mean_error(xy, truth):
    return np.hypot(*(xy - truth).T).mean()


class _Pair:
    """A method and 5-NN, fitted to one survey."""

    def __init__(self, train, method):
        self.locator, self.task = vf.fit(train, method), peers.Task(train)
        self.usual = self.task.fit("scan-wknn")

    def errors(self, rss, truth):
        """The mean error of each, over the scans that still hear a surveyed AP."""
        ours = self.locator.locate_many(rss).xy
        known = np.isfinite(ours[:, 0])
        theirs = self.usual.locate_many(rss[known]).xy
        return np.array([_mean_error(xy, truth[known]) for xy in (ours[known], theirs)])


def _vanished(rss, heard, share, rng):
    gone = rng.choice(np.flatnonzero(heard), round(share * heard.sum()), replace=False)
    return np.where(np.isin(np.arange(len(heard)), gone), np.nan, rss)


def _crowded(train, rng):
    """The survey with noisy scans added to one place, up to twenty times the usual count."""
    places = train.places
    rows = np.flatnonzero(places.of_scan == rng.integers(len(places)))
    added = train[rng.choice(rows, max(_CROWD * int(np.median(places.sizes)) - len(rows), 1))]
    rss = np.minimum(added.rss + rng.normal(0, _CROWD_DB, added.rss.shape).round(), 0)
    fields = ("xy", "floor", "building", "label", "device", "time")
    return train.join(vf.Survey(rss, train.aps, **{name: getattr(added, name) for name in fields}))


def _condition_errors(name, method):
    """Both methods' errors: as surveyed, and then under each condition."""
    train, test = site(name)
    pair, rng = _Pair(train, method), np.random.default_rng(0)
    rss, draws = test.select(aps=train.aps).rss, range(_DRAWS)
    yield pair.errors(rss, test.xy)
    for share in (0.25, 0.5):
        tables = (_vanished(rss, pair.task.heard, share, rng) for _ in draws)
        yield np.mean([pair.errors(table, test.xy) for table in tables], axis=0)
    for gain in (10, -10):
        yield pair.errors(np.minimum(rss + gain, 0), test.xy)
    yield np.mean([_Pair(_crowded(train, rng), method).errors(rss, test.xy) for _ in draws], axis=0)


def table(names, method):
    """Real conditions: the mean error of the method / 5-NN"""
    yield "Site", "As is", "25% of APs gone", "50% gone", "+10 dB", "-10 dB", "Crowded place"
    growth = []
    for name in (each for each in names if each in STANDING):
        errors = np.array(list(_condition_errors(name, method)))
        growth.append(errors[1:] / errors[0])
        yield name, *(f"{ours:.2f} / {theirs:.2f}" for ours, theirs in errors)
    factors = (f"x{ours:.3f} / x{theirs:.3f}" for ours, theirs in gmean(growth))
    yield "growth, geometric mean", "", *factors
