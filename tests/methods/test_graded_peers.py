"""The peers in the accuracy tables are what they are said to be."""

import numpy as np
import pytest

import vtrs_fast as vf

neighbors = pytest.importorskip("sklearn.neighbors")
peers = pytest.importorskip("benchmarks.peers")


@pytest.mark.parametrize(
    ("name", "metric", "convert"),
    [
        ("5-NN positive Euclidean", "euclidean", lambda rss, low: rss),
        ("5-NN powed cosine", "cosine", lambda rss, low: (rss / -low) ** np.e),
        ("13-NN powed Sørensen", "braycurtis", lambda rss, low: (rss / -low) ** np.e),
        ("1-NN exponential Sørensen", "braycurtis", lambda rss, low: np.exp((rss + low) / 24)),
    ],
)
def test_the_neighbours_agree_with_scikit_learn(name, metric, convert):
    train, test = (vf.simulate(fractional=True, visit=visit) for visit in (0, 1))
    task = peers.Task(train)
    scans = task.scans(test[::10])
    count = int(name.partition("-")[0])
    theirs = neighbors.KNeighborsRegressor(count, weights="distance", metric=metric)
    theirs.fit(convert(task.rss, task.low), train.xy)
    ours = peers.neighbors(task, scans, metrics=(*peers.METRICS, "cosine"))[name]
    np.testing.assert_allclose(ours.xy, theirs.predict(convert(scans, task.low)), atol=1e-6)
    assert task.right_storey(ours.storey, test[::10]).mean() > 0.95
