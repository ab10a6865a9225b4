"""How well the columns that each selector chooses serve: `python -m benchmarks.reducts`."""

import numpy as np
from frlearn.feature_preprocessors import FRFS
from sklearn import datasets
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import vtrs_fast as vf
from benchmarks.markdown import table
from tests.support.sites import site
from vtrs_fast.sklearn import VTRSClassifier

MOST_ROWS = 1000  # FRFS holds a number for each pair of rows and each column


def selections(X, y, size, information):
    return [
        sorted(vf.reduct(X, y, "auto", size)),
        np.flatnonzero(FRFS(n_features=size)(X, y).selection),
        np.argsort(-information, kind="stable")[:size],
        np.arange(X.shape[1]),
    ]


def on_a_survey(name, size=10):
    """A place may have one scan, so mutual information is taken with the coordinates and floor."""
    train, test = site(name)
    X, scans = (part.readings.dense(-105)[:, : len(train.aps)] for part in (train, test))
    few = slice(None, None, -(-len(X) // MOST_ROWS))
    targets = [each for each in (*train.xy[few].T, train.floor[few]) if np.ptp(each)]
    information = sum(mutual_info_regression(X[few], each, random_state=0) for each in targets)
    errors = []
    for columns in selections(X[few], train.classes.of_scan[few], size, information):
        found = KNeighborsRegressor().fit(X[:, columns], train.xy).predict(scans[:, columns])
        errors.append(f"{np.linalg.norm(found - test.xy, axis=1).mean():.2f} m")
    yield f"{name}, {size} of {X.shape[1]}", "5-NN, mean error", *errors


def on_a_table(name, size):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    judges = {
        "5-NN": make_pipeline(StandardScaler(), KNeighborsClassifier()),
        "`VTRSClassifier`": VTRSClassifier(),
    }
    right = np.zeros((len(judges), 4))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        information = mutual_info_classif(X[train], y[train], random_state=0)
        for n, columns in enumerate(selections(X[train], y[train], size, information)):
            for row, judge in zip(right, judges.values(), strict=True):
                judge.fit(X[train][:, columns], y[train])
                row[n] += np.sum(judge.predict(X[test][:, columns]) == y[test])
    for judge, row in zip(judges, right / len(y), strict=True):
        work = f"{name.replace('_', ' ')}, {size} of {X.shape[1]}"
        yield work, f"{judge}, right", *(f"{share:.1%}" for share in row)


if __name__ == "__main__":
    rows = [*on_a_survey("sod-cetc331"), *on_a_survey("sod-hcxy")]
    rows += [*on_a_table("wine", 4), *on_a_table("breast_cancer", 5)]
    print(table(("Columns", "Judge", "`reduct`", "`FRFS`", "Mutual information", "All"), rows))
