"""Mean errors and hit rates, beside the best peer's."""

import numpy as np
from scipy.stats import gmean
from sklearn.ensemble import RandomForestClassifier

import vtrs_fast as vf
from benchmarks import peers
from benchmarks.accuracy.honesty import radius_figures
from benchmarks.alterations import few_aps, in_rooms, revisit
from benchmarks.derive.constants import derive, first_look, in_force
from benchmarks.derive.tasks import all_tasks
from tests.support.sites import STANDING, WALKED, labelled, rtt, site
from vtrs_fast.survey.places import median_positions
from vtrs_fast.validation.splits import folds


def _best(scores):
    """The name and the error of the best peer, and the best floor rate of any."""
    name = min(scores, key=scores.get)
    return name, scores[name][0], max(rate for _, rate in scores.values())


def _means(ratios):
    for kind, members in (("standing", STANDING), ("walked", WALKED)):
        if some := [ratio for name, ratio in ratios.items() if name in members]:
            yield f"{kind}, geometric mean", f"{gmean(some):.3f}"


def sites(names, method):
    """Mean error"""
    yield "Site", "Ratio", method, "5-NN", "Best peer", "Which", "Floor", "Best peer's floor"
    ratios = {}
    for name in names:
        (train, test), scores = site(name), peers.peers_of(name)
        best, error, floor_rate = _best(scores)
        ours = vf.evaluate(vf.fit(train, method), test)
        ratios[name] = ours.mean / error
        figures = (f"{x:.3f}" for x in (ratios[name], ours.mean, scores[peers.USUAL][0], error))
        yield name, *figures, best, f"{ours.floor_rate or 1:.3f}", f"{floor_rate:.3f}"
    yield from ((*row, *[""] * 6) for row in _means(ratios))


def left_out(names, _):
    """graded at each site, with its constants derived without that site"""
    yield "Site", "Ratio", "Floor", "Within radius", "Median radius / P90", "Good fixes not ok"
    ratios, first = {}, first_look(list(all_tasks()))
    for name in names:
        train, test = site(name)
        with in_force(derive([each for each in first if each.task.site != name])):
            locator = vf.fit(train)
        report = vf.evaluate(locator, test)
        ratios[name] = report.mean / _best(peers.peers_of(name))[1]
        within, size, _, alarms = radius_figures(locator, test)
        yield name, f"{ratios[name]:.3f}", f"{report.floor_rate or 1:.3f}", within, size, alarms
    yield from ((*row, *[""] * 4) for row in _means(ratios))


def _hard_trials(names):
    yield "rtt, 3 APs", *rtt()
    for name in (each for each in ("library", "dsi", "sod-cetc331", "sod-hcxy") if each in names):
        yield f"{name}, 6 APs", *few_aps(*site(name))
    yield "rtt, revisit", *revisit(rtt()[0])
    for name in (each for each in ("ble", "library", "dsi", "sod-hcxy") if each in names):
        yield f"{name}, revisit", *revisit(site(name)[0])


def hard(names, method):
    """Few APs, and later scans of the surveyed points"""
    yield "Trial", "Ratio", method, "Best peer", "Which"
    for name, train, test in _hard_trials(names):
        task = peers.Task(train)
        best, error, _ = _best(peers.scores(task, peers.all_peers(task, test), test))
        ours = vf.evaluate(vf.fit(train, method), test).mean
        yield name, f"{ours / error:.3f}" if error else "", f"{ours:.3f}", f"{error:.3f}", best


def _room_trials(names):
    for name, survey in labelled().items():
        yield name, [[survey[rows] for rows in fold] for fold in folds(survey)]
    for name in (each for each in STANDING if each in names):
        train, test = site(name)
        rooms, visit = in_rooms(train, test)
        yield f"{name} in squares", [(rooms, visit)]
        room = rooms.places
        middles = median_positions(train.xy, room.of_scan, room.sizes, "planar")
        yield "the same, with a position each", [(rooms.replace(xy=middles[room.of_scan]), visit)]


def rooms(names, method):
    """The share of right labels"""
    yield "Survey", "Labels", "Test scans", method, "Random forest"
    for name, trials in _room_trials(names):
        hits = []
        for train, test in trials:
            task = peers.Task(train)
            forest = RandomForestClassifier(random_state=0).fit(task.rss, train.label)
            answers = (
                vf.fit(train, method).locate_many(test).label,
                forest.predict(task.scans(test)),
            )
            hits.append([np.ma.filled(answer == test.label, False) for answer in answers])
        hits = np.hstack(hits)
        yield name, len(set(train.label)), hits.shape[1], *(f"{x:.3f}" for x in hits.mean(axis=1))
