import subprocess
import sys

import numpy as np
import pytest

import vtrs_fast as vf
from tests.methods.surveys import random_scans, random_survey
from tests.support.sites import site
from vtrs_fast.errors import LimitError
from vtrs_fast.methods.dnn_knn import method, reference
from vtrs_fast.methods.dnn_knn.network import Layer, layer_shapes

torch = pytest.importorskip("torch", reason="training dnn-knn needs the 'dnn' extra")
training = pytest.importorskip("vtrs_fast.methods.dnn_knn.training")

SITE = {"floors": 2, "aps_per_floor": 8, "places_per_floor": 160}
TRAIN = vf.simulate(scans_per_place=3, **SITE)
TEST = vf.simulate(scans_per_place=1, visit=1, **SITE)


@pytest.fixture(scope="module")
def locator():
    return vf.fit(TRAIN, "dnn-knn")


@pytest.fixture
def untrained(monkeypatch):
    """Random weights name any zone, which tests the matching harder than good ones do."""

    def train(readings, zone, dropout, seed, progress):
        rng = np.random.default_rng(seed)
        return tuple(
            Layer(*(rng.standard_normal(part, np.float32) for part in (shape, shape[1])))
            for shape in layer_shapes(readings.n_aps, zone.max() + 1)
        )

    monkeypatch.setattr(training, "train", train)


def check_against_reference(locator, scans):
    matcher = locator.model.matcher
    network = [(layer.weights.tolist(), layer.bias.tolist()) for layer in matcher.network]

    def strengths(readings, row, level):
        aps, rss = readings.scan(row)
        return dict(zip(aps.tolist(), (rss - level).tolist(), strict=True))

    places = [
        reference.Place(*matcher.targets.xy[row], zone, strengths(matcher.means, row, 0))
        for row, zone in enumerate(matcher.zone.tolist())
    ]
    encoded, settings = locator.encode(scans), locator.settings
    rules = settings["neighbors"], settings["min_overlap"]
    expected = [
        reference.locate(network, places, strengths(encoded, row, -105), *rules)
        for row in range(len(encoded))
    ]
    np.testing.assert_allclose(locator.locate_many(scans).xy, expected, atol=1e-9)


def test_a_trained_model_agrees_with_the_reference(locator):
    check_against_reference(locator, TEST[::8])


@pytest.mark.usefixtures("untrained")
@pytest.mark.parametrize(
    ("places", "aps", "heard", "fractional", "zones", "neighbors", "min_overlap"),
    [
        (1, 1, 1.0, False, 4, 4, 0.8),
        (200, 2, 0.7, False, 2, 4, 0.8),
        (150, 25, 0.5, True, 1, 1, 0.0),
        (150, 25, 0.5, False, 3, 40, 1.0),
        (300, 60, 0.02, False, 170, 4, 0.8),
        (90, 50, 0.9, True, 33, 5, 0.56),
    ],
)
def test_matching_agrees_with_the_reference(
    places, aps, heard, fractional, zones, neighbors, min_overlap
):
    rng = np.random.default_rng(places)
    readings = {"heard": heard, "fractional": fractional, "low": -110}
    survey = random_survey(rng, places, aps, **readings)
    locator = vf.fit(survey, "dnn-knn", zones=zones, neighbors=neighbors, min_overlap=min_overlap)
    check_against_reference(locator, random_scans(rng, 20, aps, **readings))


@pytest.mark.usefixtures("untrained")
def test_an_example_worked_by_hand():
    rss = [[-50, -60, -70], [-52, -62, np.nan], [np.nan, np.nan, -71], [-80, -80, -80]]
    survey = vf.Survey(rss, xy=[(0, 0), (10, 0), (20, 0), (30, 0)])
    scan = [-51, -61, -71]  # mean squares 1, 1, 0 and 428, over 3, 2, 1 and 3 APs

    def x(**settings):
        return vf.fit(survey, "dnn-knn", zones=1, **settings).locate(scan).x

    assert x(neighbors=1, min_overlap=0) == 20
    assert x(neighbors=3, min_overlap=0) == pytest.approx((3 * 0 + 2 * 10 + 1 * 20) / 6)
    assert x(neighbors=2) == 15


def test_the_compiled_network_names_the_zone_that_torch_names():
    side = np.where(TRAIN.xy[:, 0] < np.median(TRAIN.xy[:, 0]), "west", "east")
    locator = vf.fit(TRAIN.replace(label=side), "dnn-knn", zones=side, min_detection=0)
    values = torch.tensor(np.nan_to_num(TEST.rss + 105), dtype=torch.float32)
    for number, (weights, bias) in enumerate(locator.model.matcher.network):
        values = (values.relu() if number else values) @ torch.tensor(weights) + torch.tensor(bias)
    named = locator.locate_many(TEST).label
    assert named.tolist() == [("east", "west")[zone] for zone in values.argmax(1)]
    assert np.mean((named == "west") == (TEST.xy[:, 0] < np.median(TRAIN.xy[:, 0]))) > 0.85


def test_the_gradients_are_those_of_autograd():
    rng = np.random.default_rng(0)

    def normal(*shape):
        return torch.tensor(rng.normal(size=shape))

    layers = [(normal(a, b), normal(b)) for a, b in ((5, 7), (7, 6), (6, 3))]
    inputs, mask, zones = normal(9, 5), 2.0 * (normal(9, 7) > 0), torch.arange(9) % 3
    found = [tuple(map(torch.empty_like, layer)) for layer in layers]
    training.backpropagate(layers, inputs, mask, zones, found)
    w1, b1, w2, b2, w3, b3 = parts = [part.requires_grad_() for layer in layers for part in layer]
    logits = (((inputs @ w1 + b1).relu() * mask) @ w2 + b2).relu() @ w3 + b3
    expected = torch.autograd.grad(torch.nn.functional.cross_entropy(logits, zones), parts)
    torch.testing.assert_close([part for layer in found for part in layer], list(expected))


def test_the_seed_alone_decides_and_torch_is_left_as_it_was():
    def weights(seed, threads):
        fitted = vf.fit(TRAIN[:3], "dnn-knn", zones=[0, 1, 2], seed=seed, threads=threads)
        return fitted.model.matcher.network[0].weights

    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first = weights(1, 1)
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads
    assert torch.tensor(1e-40).mul(1).item() > 0
    with torch.inference_mode():
        np.testing.assert_array_equal(first, weights(1, 2))
    assert not np.array_equal(first, weights(2, 1))


def test_each_floor_has_its_zones_and_they_overlap(locator):
    matcher = locator.model.matcher
    assert [layer.weights.shape for layer in matcher.network] == [(16, 256), (256, 128), (128, 8)]
    assert len(set(zip(matcher.zone, matcher.targets.floor, strict=True))) == 8
    assert set(matcher.targets.place) == set(range(320))
    assert 320 < len(matcher.zone) < 640


@pytest.mark.usefixtures("untrained")
def test_the_papers_form_searches_each_place_in_one_zone_only():
    locator = vf.fit(TRAIN, "dnn-knn", border=0, min_overlap=0)
    assert sorted(locator.model.matcher.targets.place) == list(range(320))
    check_against_reference(locator, TEST.rss[::40])


@pytest.mark.usefixtures("untrained")
def test_compare_splits_given_zones_with_their_scans():
    comparison = vf.compare(TRAIN, methods=[("dnn-knn", {"zones": TRAIN.floor})])
    train, test = vf.split(TRAIN)
    expected = vf.evaluate(vf.fit(train, "dnn-knn", zones=train.floor), test)
    assert comparison["dnn-knn zones=(960 values)"].report.mean == expected.mean


@pytest.mark.usefixtures("untrained")
def test_given_zones_follow_their_scans_past_an_empty_one():
    survey = vf.Survey([[np.nan], [-50], [-60], [-70]], xy=[(0, 0), (1, 0), (2, 0), (3, 0)])
    matcher = vf.fit(survey, "dnn-knn", zones=list("cbab")).model.matcher
    assert matcher.zone.tolist() == [1, 0, 1]


def test_rooms_without_positions_are_zones():
    rooms = TRAIN.replace(xy=None, floor=None, label=TRAIN.floor)
    assert np.mean(vf.fit(rooms, "dnn-knn").locate_many(TEST).label == TEST.floor) > 0.95


def test_a_saved_model_needs_no_torch_and_a_fit_says_what_to_install(locator, tmp_path):
    locator.save(tmp_path / "model")
    script = f"""
import sys
sys.modules["torch"] = None
import vtrs_fast as vf
print(vf.load(sys.argv[1]).locate({TEST.scan(0)}))
try:
    vf.fit(vf.Survey([[-50]], xy=[(0, 0)]), "dnn-knn")
except ImportError as error:
    print(error)
"""
    command = [sys.executable, "-c", script, tmp_path / "model"]
    fix, message = subprocess.check_output(command, text=True, timeout=120).splitlines()
    assert fix == str(locator.locate(TEST.scan(0)))
    assert "'dnn' extra" in message


@pytest.mark.parametrize(
    ("setting", "value", "error"),
    [
        ("zones", 0, ValueError),
        ("zones", [0, 1], ValueError),
        ("zones", [np.nan] * len(TRAIN), ValueError),
        ("zones", "four", TypeError),
        ("zones", [[0], [0, 1]], ValueError),
        ("border", -1, ValueError),
        ("seed", -1, ValueError),
        ("dropout", 1, ValueError),
        ("min_overlap", 80, ValueError),
    ],
)
def test_a_bad_setting_is_named(setting, value, error):
    with pytest.raises(error, match=setting):
        vf.fit(TRAIN, "dnn-knn", **{setting: value})


@pytest.mark.parametrize("limit", ["MAX_SCANS", "MAX_PLACES", "MAX_APS"])
def test_refuses_past_a_limit(monkeypatch, limit):
    monkeypatch.setattr(method, limit, 3)
    with pytest.raises(LimitError, match="dnn-knn takes at most 3 "):
        vf.fit(TRAIN, "dnn-knn")


def test_refuses_too_many_zones():
    survey = random_survey(np.random.default_rng(0), 2001, 2)
    for settings, floor in (({"zones": np.arange(2001)}, 0), ({}, np.arange(2001))):
        with pytest.raises(LimitError, match="2,000 zones"):
            vf.fit(survey.replace(floor=floor), "dnn-knn", **settings)


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("hunan", 1.37),
        ("ujiindoorloc", 9.34),
        ("tampere", 9.67),
        ("library", 3.38),
        ("dsi", 4.40),
        ("tau", 3.2),
        ("sod-cetc331", 2.39),
        ("sod-hcxy", 2.51),
    ],
)
@pytest.mark.slow
def test_the_error_on_real_sites(name, most):
    train, test = site(name)
    report = vf.evaluate(vf.fit(train, "dnn-knn"), test)
    assert report.unlocated == 0
    assert report.mean <= most
