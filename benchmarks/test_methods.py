"""knn, wknn, mahalanobis and dnn-knn, through `locate` and `locate_many`, beside their peers.

The peers get their input ready made: unheard APs filled in, and in their own precision. They stop
at positions, while ours also check the scans and give a floor, a radius and a status.
"""

from functools import cache

import numpy as np
import pytest

import vtrs_fast as vf

faiss = pytest.importorskip("faiss")
kdtree = pytest.importorskip("pykdtree.kdtree")
neighbors = pytest.importorskip("sklearn.neighbors")

SITES = {
    "5 APs": {"floors": 1, "aps_per_floor": 5, "dropout": 0},
    "1,000 APs": {"buildings": 10, "floors": 4, "aps_per_floor": 25},
    "200 APs in one hall": {"floors": 1, "aps_per_floor": 200, "size": (20, 20)},
}
PLACES_AND_SCANS = {
    "5 APs": (200, 40, 50_000),
    "1,000 APs": (50, 5, 2_000),
    "200 APs in one hall": (1_000, 2, 3_000),
}
SINGLE_SCANS = 100
TARGET = 2

every_case = pytest.mark.parametrize(
    ("size", "batch"), [(size, batch) for size in SITES for batch in (True, False)]
)


@cache
def surveys(size):
    """The survey, the scans to locate, and those scans with -105 for unheard."""
    site, (places, repeats, count) = SITES[size], PLACES_AND_SCANS[size]
    survey = vf.simulate(places_per_floor=places, scans_per_place=repeats, seed=7, **site)
    a_floor = count // (site["floors"] * site.get("buildings", 1))
    scans = vf.simulate(places_per_floor=a_floor, scans_per_place=1, seed=7, visit=1, **site).rss
    scans = np.random.default_rng(0).permutation(scans)
    return survey, scans, np.nan_to_num(scans, nan=-105)


@cache
def fitted(size, method):
    return vf.fit(surveys(size)[0], method, min_detection=0).warmup()


def by_class(survey):
    """The scans as classes by repeats by APs."""
    table = np.nan_to_num(survey.rss, nan=-105)[np.argsort(survey.classes.of_scan, kind="stable")]
    return table.reshape(len(survey.classes), -1, len(survey.aps))


def run(race, method, size, batch, peers):
    """Each peer is its input table and a function from rows of it to positions."""
    locator, scans = fitted(size, method), surveys(size)[1]
    if batch:
        work, count = f"{method}, {size}, batch", len(scans)
        calls = {name: lambda t=table, f=find: f(t) for name, (table, find) in peers.items()}
        ours, theirs = race(work, lambda: locator.locate_many(scans).xy, calls, TARGET, count)
    else:
        work, rows = f"{method}, {size}, one scan", list(scans[:SINGLE_SCANS])
        calls = {
            name: lambda t=tuple(table[:SINGLE_SCANS, None]), f=find: [f(row) for row in t]
            for name, (table, find) in peers.items()
        }
        fixes, theirs = race(
            work, lambda: list(map(locator.locate, rows)), calls, TARGET, len(rows)
        )
        ours = np.array([(fix.x, fix.y) for fix in fixes])
    for name, xy in theirs.items():
        # Ties, and the peers' single precision, may settle a few scans otherwise.
        assert np.mean(np.abs(np.reshape(xy, (-1, 2)) - ours).max(axis=1) < 0.05) > 0.97, name


@every_case
@pytest.mark.parametrize(("method", "k"), [("knn", 1), ("wknn", 3)])
def test_nearest_means(race, method, k, size, batch):
    survey, _, table = surveys(size)
    means, xy = by_class(survey).mean(axis=1), survey.classes.xy

    def position(distances, rows):
        if k == 1:
            return xy.take(rows.ravel(), axis=0)
        weights = 1 / distances
        return np.einsum("sk,skd->sd", weights, xy.take(rows, axis=0)) / weights.sum(1)[:, None]

    flat = faiss.IndexFlatL2(means.shape[1])
    flat.add((means + 105).astype(np.float32))

    def with_faiss(scans):
        squares, rows = flat.search(scans, k)
        return position(np.sqrt(squares), rows)

    regressor = neighbors.KNeighborsRegressor(k, weights="distance").fit(means, xy)
    peers = {
        "Faiss": ((table + 105).astype(np.float32), with_faiss),
        "scikit-learn": (table, regressor.predict),
    }
    if means.shape[1] < 128:  # pykdtree's limit
        tree = kdtree.KDTree(means)
        peers["pykdtree"] = (table, lambda scans: position(*tree.query(scans, k)))
    run(race, method, size, batch, peers)


@pytest.mark.parametrize("batch", [True, False])
def test_mahalanobis_on_full_covariances(race, batch):
    """No library ranks by this distance alone, so the peer is one matrix product."""
    survey, _, table = surveys("5 APs")
    scans = by_class(survey)
    inverses = np.linalg.inv([np.cov(each.T) for each in scans])
    means = scans.mean(axis=1)
    pulls = np.einsum("cij,cj->ci", inverses, means)
    forms = np.column_stack([inverses.reshape(len(means), -1), -2 * pulls]).T
    constants = (pulls * means).sum(axis=1)

    def with_numpy(rows):
        terms = np.column_stack([(rows[:, :, None] * rows[:, None]).reshape(len(rows), -1), rows])
        distances = terms @ forms
        distances += constants
        return survey.classes.xy.take(distances.argmin(axis=1), axis=0)

    run(race, "mahalanobis", "5 APs", batch, {"NumPy": (table, with_numpy)})


@pytest.mark.parametrize("batch", [True, False])
def test_mahalanobis_on_singular_covariances(race, batch):
    """The peer is a matrix product with the same low-rank form."""
    survey, _, table = surveys("1,000 APs")
    scans = by_class(survey) + 105
    means = scans.mean(axis=1)
    _, lengths, axes = np.linalg.svd(scans - means[:, None], full_matrices=False)
    variances = lengths[:, :-1] ** 2 / (scans.shape[1] - 1)
    floor = variances.sum() / np.count_nonzero(means)
    axes = axes[:, :-1] * np.sqrt(1 - floor / np.maximum(variances, floor))[..., None]
    forms = np.concatenate([means[:, None], axes], axis=1).T.reshape(len(survey.aps), -1)
    shifts, norms = np.einsum("crj,cj->rc", axes, means), (means**2).sum(axis=1)

    def with_numpy(rows):
        products = (rows @ forms).reshape(len(rows), -1, len(means))
        distances = norms - 2 * products[:, 0] - ((products[:, 1:] - shifts) ** 2).sum(axis=1)
        return survey.classes.xy.take(distances.argmin(axis=1), axis=0)

    run(race, "mahalanobis", "1,000 APs", batch, {"NumPy": (table + 105, with_numpy)})


@every_case
def test_dnn_knn(race, size, batch):
    """The peer runs our trained network in PyTorch, and each zone's search as matrix products."""
    torch = pytest.importorskip("torch")
    matcher, scans = fitted(size, "dnn-knn").model.matcher, surveys(size)[1]
    (w1, b1), (w2, b2), (w3, b3) = (map(torch.tensor, layer) for layer in matcher.network)
    zones = []
    for zone in range(len(b3)):
        rows = np.flatnonzero(matcher.zone == zone)
        means = torch.tensor(matcher.means.take(rows).dense(0).T, dtype=torch.float32)
        aps = means.any(1).nonzero()[:, 0]
        zones.append((aps, means[aps], torch.tensor(matcher.targets.xy[rows])))

    @torch.inference_mode()
    def with_torch(rows):
        hidden = torch.addmm(b2, torch.addmm(b1, rows, w1).relu_(), w2).relu_()
        named = torch.addmm(b3, hidden, w3).argmax(1)
        answers = torch.empty(len(rows), 2, dtype=torch.float64)
        for zone in named.unique().tolist():
            (aps, means, xy), chosen = zones[zone], named == zone
            own = rows[chosen][:, aps]
            matched = own.sign() @ means.sign()
            squares = own**2 @ means.sign() - 2 * own @ means + own.sign() @ means**2
            too_few = matched < 0.8 * matched.amax(1, keepdim=True) - 1e-4
            distances, best = (squares / matched).masked_fill_(too_few, np.inf).topk(4, 1, False)
            weights = (matched.gather(1, best) * distances.isfinite())[..., None]
            answers[chosen] = (weights * xy[best]).sum(1) / weights.sum(1)
        return answers.numpy()

    table = torch.tensor(np.nan_to_num(scans + 105), dtype=torch.float32)
    run(race, "dnn-knn", size, batch, {"PyTorch": (table, with_torch)})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("size", ["5 APs", "1,000 APs"])
def test_training_the_network(race, size):
    """The same layers, batch size and number of steps. The peer has no dropout."""
    pytest.importorskip("torch")
    from sklearn.neural_network import MLPClassifier

    from vtrs_fast.methods.dnn_knn import training

    survey = surveys(size)[0]
    east = survey.xy[:, 0] > np.median(survey.xy[:, 0])
    zone = np.unique(survey.floor * 2 + east, return_inverse=True)[1].astype(np.int32)
    strengths = np.nan_to_num(survey.rss + 105).astype(np.float32)
    scaled = (strengths - strengths.mean(axis=0)) / 10
    peer = MLPClassifier((256, 128), batch_size=training.BATCH, max_iter=10, random_state=0)
    network, _ = race(
        f"training the zone network, {size}",
        lambda: training.train(survey.readings, zone, 0.5, 0, lambda stage, done: None),
        {"scikit-learn": lambda: peer.fit(scaled, zone)},
        TARGET,
    )
    values = strengths
    for number, (weights, bias) in enumerate(network):
        values = (values.clip(0) if number else values) @ weights + bias
    assert np.mean(values.argmax(axis=1) == zone) > peer.score(scaled, zone) - 0.03
