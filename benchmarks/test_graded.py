"""The default method beside Faiss, scikit-learn's 5-NN and a random forest."""

import faiss
import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

import vtrs_fast as vf
from benchmarks.sites import STANDING, site

_SINGLE_SCANS = 25


def filled(rss, dtype=np.float64):
    return np.nan_to_num(rss, nan=-105).astype(dtype)


def mean_error(xy, truth):
    return np.hypot(*(np.asarray(xy) - truth).T).mean()


def scikit_learn(train):
    return KNeighborsRegressor(5, weights="distance").fit(filled(train.rss), train.xy)


def faiss_index(train):
    index = faiss.IndexFlatL2(len(train.aps))
    index.add(filled(train.rss, np.float32))
    return index


@pytest.mark.parametrize("name", STANDING)
def test_a_batch(race, data_dir, name):
    """The peers get their table with the unheard APs already filled in."""
    train, test = site(name)
    locator, knn, table = vf.fit(train).warmup(), scikit_learn(train), filled(test.rss)
    ours, peers = race(
        f"`locate_many`, {name}",
        lambda: locator.locate_many(test.rss),
        {"scikit-learn 5-NN": lambda: knn.predict(table)},
        target=1,
        per=len(test),
    )
    assert mean_error(ours.xy, test.xy) < mean_error(peers["scikit-learn 5-NN"], test.xy)


@pytest.mark.parametrize("name", STANDING)
def test_one_scan(race, data_dir, name):
    train, test = site(name)
    scans = test.rss[:: len(test) // _SINGLE_SCANS]
    locator, knn, tables = vf.fit(train).warmup(), scikit_learn(train), filled(scans)[:, None]
    ours, peers = race(
        f"`locate`, {name}",
        lambda: [locator.locate(scan) for scan in scans],
        {"scikit-learn 5-NN": lambda: [knn.predict(table) for table in tables]},
        target=10,
        per=len(scans),
    )
    assert [[fix.x, fix.y] for fix in ours] == locator.locate_many(scans).xy.tolist()
    assert np.isfinite(peers["scikit-learn 5-NN"]).all()


def test_a_batch_beside_faiss(race, data_dir):
    train, test = site("ujiindoorloc")
    locator, index, table = vf.fit(train).warmup(), faiss_index(train), filled(test.rss, np.float32)
    ours, peers = race(
        "`locate_many`, ujiindoorloc",
        lambda: locator.locate_many(test.rss),
        {"Faiss `IndexFlatL2`": lambda: index.search(table, 5)[1]},
        target=5,
        per=len(test),
    )
    theirs = train.xy[peers["Faiss `IndexFlatL2`"]].mean(axis=1)
    assert mean_error(ours.xy, test.xy) < mean_error(theirs, test.xy) < 10


def test_one_scan_beside_faiss(race, data_dir):
    train, test = site("ujiindoorloc")
    test = test[:: len(test) // (2 * _SINGLE_SCANS)]
    locator, index = vf.fit(train).warmup(), faiss_index(train)
    tables = filled(test.rss, np.float32)[:, None]
    ours, peers = race(
        "`locate`, ujiindoorloc",
        lambda: [locator.locate(scan) for scan in test.rss],
        {"Faiss `IndexFlatL2`": lambda: [index.search(table, 5)[1][0] for table in tables]},
        target=40,
        per=len(test),
    )
    theirs = train.xy[np.array(peers["Faiss `IndexFlatL2`"])].mean(axis=1)
    assert mean_error([fix[:2] for fix in ours], test.xy) < mean_error(theirs, test.xy) < 15


def test_fit(race, data_dir):
    """The forest runs on all cores, in its quickest usual form: few APs tried at each split."""
    train, test = site("ujiindoorloc")
    table, origin = filled(train.rss, np.float32), train.xy.mean(axis=0)
    forest = RandomForestRegressor(100, max_features="sqrt", n_jobs=-1, random_state=0)
    ours, peers = race(
        "`fit`, tuning included, ujiindoorloc",
        lambda: vf.fit(train.replace()),  # a copy, which has yet to find its places
        {"a random forest of 100 trees": lambda: forest.fit(table, train.xy - origin)},
        target=1,
    )
    theirs = peers["a random forest of 100 trees"].predict(filled(test.rss)) + origin
    assert mean_error(ours.locate_many(test).xy, test.xy) < mean_error(theirs, test.xy)
