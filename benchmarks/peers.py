"""The fingerprinting methods that `graded` is measured against.

Each predictor takes dense readings, as dB above the weakest training reading less 1 with 0 for
unheard, and gives positions and storeys.
"""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

import vtrs_fast as vf
from benchmarks.sites import WALKED, site
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.places import group_rows

NEIGHBORS = (1, 5, 13)
METRICS = ("Euclidean", "Sørensen")
USUAL = "5-NN positive Euclidean"
AGES = (3, 10)  # seconds
_USUAL_LOW = -100  # dBm
_CHUNK = 256
_TINY = 1e-12
_HORUS_DB = 5.0  # added to each spread, in quadrature: a place's own scans understate it


class Answers(NamedTuple):
    xy: np.ndarray
    storey: np.ndarray


class Task:
    """A training survey in the peers' form."""

    def __init__(self, train, low=None):
        self.survey = train
        self.heard = train.readings.times_heard() > 0
        self.low = low or train.readings.rss.min() - 1
        self.storey, self._first = group_rows((train.building, train.floor), len(train))

    @cached_property
    def rss(self):
        return self.scans(self.survey)

    def scans(self, survey):
        """A survey's readings in this form, with its APs matched by name."""
        columns = ApNames(np.array(self.survey.aps)[self.heard].tolist()).match(survey.aps)
        table = survey.readings.renumber(columns, self.heard.sum()).dense(self.low)
        table -= self.low
        return table.clip(min=0, out=table)

    def positive(self, rss):
        return np.nan_to_num(rss[:, self.heard] - self.low).clip(min=0)

    def right_storey(self, storey, test):
        right = np.ones(len(test), bool)
        for field in ("building", "floor"):
            if (known := getattr(self.survey, field)) is not None:
                right &= known[self._first[storey]] == getattr(test, field)
        return right


@njit
def _overlaps(scans, by_ap, least, found):
    """For each scan and training scan, sum each shared AP's lesser reading, or their product."""
    (offsets, aps, values), (starts, rows, others) = scans, by_ap
    for scan in range(len(found)):
        for at in range(offsets[scan], offsets[scan + 1]):
            for other in range(starts[aps[at]], starts[aps[at] + 1]):
                a, b = values[at], others[other]
                found[scan, rows[other]] += min(a, b) if least else a * b


def _distances(scans, by_ap, metric, unheard):
    """Between sparse tables of what each reading adds to the `unheard` value."""
    shared = np.zeros((scans.shape[0], by_ap.shape[1]))
    tables = ((table.indptr, table.indices, table.data) for table in (scans, by_ap))
    _overlaps(*tables, metric == "Sørensen", shared)
    if metric == "Sørensen":
        total = scans.sum(axis=1)[:, None] + by_ap.sum(axis=0)
        return (total - 2 * shared) / np.maximum(total + 2 * unheard * by_ap.shape[0], _TINY)
    own, other = scans.power(2).sum(axis=1)[:, None], by_ap.power(2).sum(axis=0)
    if metric == "cosine":
        return 1 - shared / np.maximum(np.sqrt(own * other), _TINY)
    return np.sqrt(np.maximum(own + other - 2 * shared, 0))


def nearest(rules, scans, metric, count, convert=lambda rss: rss):
    """The distances and rows of each scan's nearest training scans, nearest first."""
    by_ap, scans, parts = csr_array(csr_array(rules).T, copy=True), csr_array(scans, copy=True), []
    for table in (by_ap, scans):
        table.data = convert(table.data) - convert(0.0)
    for start in range(0, scans.shape[0], _CHUNK):
        far = _distances(scans[start : start + _CHUNK], by_ap, metric, convert(0.0))
        rows = np.argpartition(far, count - 1, axis=1)[:, :count]
        rows = np.take_along_axis(rows, np.take_along_axis(far, rows, 1).argsort(axis=1), 1)
        parts.append((np.take_along_axis(far, rows, 1), rows))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _blend(weights, xy, storeys):
    """The weighted mean position and the storey with the most weight, for rows of candidates."""
    votes = np.zeros((len(weights), storeys.max() + 1))
    np.add.at(votes, (np.arange(len(weights))[:, None], storeys), weights)
    mean = (weights[..., None] * xy).sum(axis=1) / weights.sum(axis=1)[:, None]
    return Answers(mean, votes.argmax(axis=1))


def _weighted(task, far, rows):
    return _blend(1 / np.maximum(far, _TINY), task.survey.xy[rows], task.storey[rows])


def usual(task, scans):
    """Distance-weighted 5-NN on dBm."""
    return _weighted(task, *nearest(task.rss, scans, "Euclidean", 5))


def neighbors(task, scans, forms=("positive", "powed", "exponential"), metrics=METRICS):
    """k-NN in the representations and metrics of Torres-Sospedra et al. (2015)."""
    converters = {
        "positive": lambda rss: rss,
        "powed": lambda rss: (rss / -task.low) ** np.e,
        "exponential": lambda rss: np.exp((rss + task.low) / 24),
    }
    answers, rules, scans = {}, csr_array(task.rss), csr_array(scans)
    for form in forms:
        for metric in metrics:
            far, rows = nearest(rules, scans, metric, max(NEIGHBORS), converters[form])
            for k in NEIGHBORS:
                answers[f"{k}-NN {form} {metric}"] = _weighted(task, far[:, :k], rows[:, :k])
    return answers


def forest(task, scans, regressor, classifier):
    """A hundred trees for the position, and a hundred for the storey."""
    xy = task.survey.xy
    origin, options = xy.mean(axis=0), {"random_state": 0, "max_features": "sqrt"}
    position = regressor(**options).fit(task.rss, xy - origin).predict(scans) + origin
    return Answers(position, classifier(**options).fit(task.rss, task.storey).predict(scans))


def horus(task, scans):
    """A Gaussian for each AP at each place, and the places' mean under their likelihoods."""
    places = task.survey.places
    groups = np.split(task.rss[np.argsort(places.of_scan)], np.cumsum(places.sizes)[:-1])
    mean = np.array([group.mean(axis=0) for group in groups])
    variance = np.array([group.var(axis=0) for group in groups]) + _HORUS_DB**2
    cost = scans**2 @ (1 / variance).T - 2 * scans @ (mean / variance).T
    cost += (mean**2 / variance + np.log(variance)).sum(axis=1)
    rows = np.argsort(cost, axis=1)[:, :64]
    weights = softmax(-np.take_along_axis(cost, rows, 1) / 4, axis=1)
    return _blend(weights, places.xy[rows], task.storey[places.first_scan][rows])


def all_peers(task, scans):
    """The answers of all 22, by name."""
    answers = neighbors(task, scans)
    answers["random forest"] = forest(task, scans, RandomForestRegressor, RandomForestClassifier)
    answers["extra trees"] = forest(task, scans, ExtraTreesRegressor, ExtraTreesClassifier)
    answers["Horus"] = horus(task, scans)
    members = [answers[name] for name in ("5-NN powed Sørensen", "random forest", "Horus")]
    medians = (np.median(each, axis=0) for each in zip(*members, strict=True))
    answers["median ensemble"] = Answers(next(medians), next(medians).astype(int))
    return answers


def walked_peers(train, test):
    """The answers of k-NN and extra trees, by name: on all readings, and on the fresher ones.

    k-NN counts its readings from the weakest and from -100 dBm, as neither is best everywhere.
    """
    answers = {}
    for limit in (None,) if train.readings.ages is None else (None, *AGES):
        fresher = f", under {limit} s" if limit else ""
        for low in (None, _USUAL_LOW):
            task = Task(_younger(train, limit), low)
            scans = task.scans(_younger(test, limit))
            found = neighbors(task, scans, ("positive", "powed"), (*METRICS, "cosine"))
            if low is None:
                found["extra trees"] = forest(
                    task, scans, ExtraTreesRegressor, ExtraTreesClassifier
                )
            kind = fresher + (f", from {low} dBm" if low else "")
            answers |= {name + kind: each for name, each in found.items()}
    return answers


def _younger(survey, seconds):
    if seconds is None:
        return survey
    readings = survey.readings.where(survey.readings.ages < seconds)
    return vf.Survey(readings, survey.aps, survey.xy, survey.floor, survey.building)


def scores(task, answers, test):
    """Each peer's mean error and floor rate, by name."""
    return {
        peer: (np.hypot(*(xy - test.xy).T).mean(), task.right_storey(storey, test).mean())
        for peer, (xy, storey) in answers.items()
    }


@cache
def peers_of(name):
    """The `scores` at a public site."""
    train, test = site(name)
    task = Task(train)
    answers = walked_peers(train, test) if name in WALKED else all_peers(task, task.scans(test))
    return scores(task, answers, test)
