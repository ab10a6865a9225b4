"""The second paper's experiments. Its data are not public, so they run on SODIndoorLoc's HCXY."""

from functools import cache
from typing import NamedTuple

import numpy as np

import vtrs_fast as vf
from benchmarks.markdown import paragraph, table
from tests.support.sites import site
from vtrs_fast.errors import import_extra

SITE = "sod-hcxy"
SCANS_AVERAGED = 5  # as in the paper
NEIGHBORS = (1, 2, 3, 4, 5)
AS_PRINTED = {"min_overlap": 0, "border": 0}
BOUNDS = (1, 2, 3, 5)  # metres


class Result(NamedTuple):
    single: vf.Report
    averaged: np.ndarray  # the error of each group of scans


def bursts(test):
    """The rows of each place, in whole groups of consecutive scans."""
    for place in range(len(test.places)):
        rows = np.flatnonzero(test.places.of_scan == place)
        yield from rows[: len(rows) - len(rows) % SCANS_AVERAGED].reshape(-1, SCANS_AVERAGED)


def measure(locator, test):
    """Errors without and with the average filter."""
    errors = []
    for rows in bursts(test):
        fix = locator.locate_average(test[rows])
        errors.append(np.hypot(*(test.xy[rows[0]] - (fix.x, fix.y))))
    return Result(vf.evaluate(locator, test), np.array(errors))


@cache
def result(method, **settings):
    train, test = site(SITE)
    return measure(vf.fit(train, method, **settings), test)


def rivals():
    """The paper names no settings for them, so these are mostly scikit-learn's own."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    network = MLPClassifier((256, 128), early_stopping=True, random_state=0)
    return {
        "decision tree": DecisionTreeClassifier(random_state=0),
        "Gaussian naive Bayes": GaussianNB(),
        "KNN": KNeighborsClassifier(),
        "DNN": make_pipeline(StandardScaler(), network),
        "SVM": SVC(),
        "random forest": RandomForestClassifier(random_state=0),
    }


def _means(outcome):
    interval = "{:.2f} to {:.2f}".format(*outcome.single.intervals["mean"])
    return [f"{outcome.single.mean:.2f}", interval, f"{outcome.averaged.mean():.2f}"]


def blocks():
    for module, extra in (("torch", "dnn"), ("sklearn", "sklearn")):
        import_extra(module, extra, "the second paper")
    train, test = site(SITE)
    yield "## DNN + improved KNN"
    yield paragraph(
        f"The paper's data are not public, so these are its experiments on `{SITE}`: "
        f"{len(train):,} training scans of {len(train.places)} places, and {len(test)} test scans "
        f"of {len(test.places)}. Errors are in metres. The average filter joins {SCANS_AVERAGED} "
        "scans of one spot. In its own room, with K = 4, the paper reports 1.67 m for single scans "
        "and 1.39 m averaged; figures from different buildings cannot be compared."
    )
    yield "### Mean error for each K"
    rows = []
    for k in NEIGHBORS:
        forms = (result("dnn-knn", neighbors=k), result("dnn-knn", neighbors=k, **AS_PRINTED))
        means = [mean for form in forms for mean in (form.single.mean, form.averaged.mean())]
        rows.append([k, *(f"{mean:.2f}" for mean in means)])
    header = ["K", "Single", "Averaged", "Single, paper's form", "Averaged, paper's form"]
    yield table(header, rows)

    results = {
        "dnn-knn": result("dnn-knn", neighbors=4),
        "dnn-knn, paper's form": result("dnn-knn", neighbors=4, **AS_PRINTED),
        **{name: result(estimator) for name, estimator in rivals().items()},
    }
    yield "### Against the six rivals, with K = 4"
    header = ["Method", "Single", "95% interval", "Averaged", *(f"≤ {m} m" for m in BOUNDS)]
    rows = [
        [name, *_means(each), *(f"{np.mean(each.single.errors <= m):.0%}" for m in BOUNDS)]
        for name, each in results.items()
    ]
    yield table(header, rows)
