"""The matching of `graded` on dense tables, in plain NumPy, to check the C++ and its index.

It works from the model's scans. From the C++ it takes only which spots share a cell or a tile,
which cells are neighbours, and how many rules each keeps. It compares every cell with a scan, where
the C++ skips those that cannot be among the nearest. docs/graded.md follows the same steps.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.parallel import budget
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded._native import (
    CELL_FEATURES,
    CONFIDENCE_FEATURES,
    CONTEXT_FEATURES,
    FLOOR_FEATURES,
    FULL_WEIGHT,
    LEVELS_PER_DB,
    Plan,
)
from vtrs_fast.methods.graded.index import Cells, every_row, find_cells
from vtrs_fast.methods.graded.parameters import Constants, Parameters
from vtrs_fast.methods.graded.position import geometric_median, sharpness_of, softness_of
from vtrs_fast.methods.protocol import MATCH_COLUMNS, MISMATCH

LARGEST_NORM = 2**16 - 1

_TEN_DB = 10 * LEVELS_PER_DB  # the unit of levels in the features
_STEPS = 4  # a device's offset and an expected level are rounded to this many steps a level
_TRUSTED_WEIGHT = 13  # out of FULL_WEIGHT: a cell's mean level is fully trusted from this on
_UNHEARD_RESIDUAL = 0.7  # of its level, for a radio that a cell never hears
_RULES_PER_STACK = 4
_MOST_REMATCHES = 2

Features = dict[str, Floats]  # by name, each with a value for each cell


class Tables(NamedTuple):
    """A model as dense tables. Each has a row for each cell, and most a column for each radio."""

    cells: Cells
    tile: Ints
    level: Floats
    rate: Floats  # how often the cell hears the radio, by the weights of its readings
    strengths: Floats
    area_level: Floats
    area_trust: Floats
    rules: list[Floats]  # the strengths of each
    rule_weights: list[Floats]
    fixed: Features  # those that do not depend on the scan


class FirstPass(NamedTuple):
    """The result of scoring the cells for one scan, from which the floor is chosen."""

    level: Floats  # the scan's, less the offset that this pass took off
    cells: Ints
    features: Features
    of_scan: dict[str, float]  # the features that describe the whole scan
    log_prior: Floats
    probabilities: Floats
    offset_left: float


def similarity(scan: Floats, others: Floats) -> Floats:
    """The Sørensen similarity between the strengths of a scan and those of each other."""
    return np.asarray(2 * np.minimum(scan, others).sum(-1) / (scan.sum() + others.sum(-1)))


def _to_byte(values: Array, is_heard: Array) -> Floats:
    return np.asarray(np.rint(values.astype(np.float32)).clip(1, 255) * is_heard, np.float64)


def _in_steps(levels: Floats) -> Floats:
    return np.rint(levels * _STEPS) / _STEPS


def _strengths(weight: Floats, level: Floats, scale: float) -> Floats:
    return _to_byte(weight * level * level * scale, weight > 0)


def _area_weights(parameters: Parameters, cells: Cells, members: Indices) -> Floats:
    """Weight the members of each cell's area by a Gaussian. The first is the cell itself."""
    distances = np.hypot(*(cells.xy[members] - cells.xy[:, None]).transpose(2, 0, 1))
    distances[members < 0] = np.inf
    if members.shape[1] == 1:
        return np.ones(members.shape)
    error = parameters.site.usual_error
    spacing = np.nan_to_num(distances[:, 1:5].mean(1, keepdims=True), posinf=0)
    width = parameters.constants.area_width * spacing.clip(error, 3 * error)
    weights = np.exp(-0.5 * (distances / width) ** 2)
    return np.where(weights < 0.01, 0, weights)


def tabulate(parameters: Parameters) -> Tables:
    """Compute each cell's mean, area and rules from the stored scans."""
    scans = parameters.scans
    constants = parameters.constants
    scale = parameters.site.strength_scale
    rows = every_row(parameters)
    cells = find_cells(parameters, rows)
    tile_sizes, _, stacks, members = Plan(parameters, rows, budget(1)).layout()
    tile = np.repeat(np.arange(len(tile_sizes)), tile_sizes)
    members = members.reshape(len(tile), -1)

    level, weight = np.zeros((2, len(rows), parameters.n_radios))
    heard = np.repeat(rows, np.diff(scans.offsets)), scans.radios
    level[heard] = scans.levels
    weight[heard] = scans.weights / FULL_WEIGHT

    in_cell = cells.of_scan == np.arange(len(tile))[:, None]
    averaging = in_cell * scans.copies / cells.scans[:, None]
    rate = averaging @ weight
    level_sum = averaging @ (weight * level)
    mean_level = level_sum / np.maximum(rate, 1e-30)

    area_weights = _area_weights(parameters, cells, members)
    density = area_weights.sum(1)
    area_rate = np.einsum("cm,cmr->cr", area_weights, rate[members]) / density[:, None]
    area_sum = np.einsum("cm,cmr->cr", area_weights, level_sum[members]) / density[:, None]
    area_trust = area_rate / (area_rate + constants.half_trust_rate)

    rules = []
    rule_weights = []
    for cell, most in enumerate(np.maximum(_RULES_PER_STACK * stacks, 1)[tile]):
        own = np.flatnonzero(in_cell[cell])
        count = min(len(own), most)
        kept = own[np.arange(count) * len(own) // count]
        rules.append(_strengths(weight[kept], level[kept], scale))
        rule_weights.append(scans.copies[kept] / scans.copies[kept].sum())

    exact_strengths = rate * mean_level**2
    distinctness = np.ones(len(tile))
    for cell, others in enumerate(members[:, 1:]):
        neighbors = exact_strengths[others[others >= 0]]
        if len(neighbors):
            distinctness[cell] = 1 - similarity(exact_strengths[cell], neighbors).mean()

    return Tables(
        cells=cells,
        tile=tile,
        level=_to_byte(mean_level, rate > 0),
        rate=_to_byte(rate * FULL_WEIGHT, rate > 0) / FULL_WEIGHT,
        strengths=_strengths(rate, mean_level, scale),
        area_level=_to_byte(area_sum / np.maximum(area_rate, 1e-30), area_rate > 0),
        area_trust=_to_byte(256 * area_trust, area_rate > 0) / 256,
        rules=rules,
        rule_weights=rule_weights,
        fixed={
            "density": np.log(density),
            "distinctness": np.log(distinctness + constants.least_distance),
            "scan_count": np.log(np.minimum(cells.scans, constants.most_rules)),
        },
    )


def preprocess(
    parameters: Parameters, aps: Indices, rss: Floats, ages: Array | None
) -> tuple[Floats, Floats]:
    """Compute a scan's level and weight for every radio."""
    constants = parameters.constants
    n_radios = parameters.n_radios
    freshness = np.ones(len(aps))
    if ages is not None:
        if ages.min() > constants.fresh_seconds:
            ages = ages - ages.min()
        biweight = (1 - (ages / constants.age_reach) ** 2) ** 2
        freshness = np.where(ages <= constants.fresh_seconds, biweight, 0)
    radios = parameters.radio_of_ap[aps]
    freshest = np.zeros(n_radios)
    np.maximum.at(freshest, radios, freshness)
    total = np.bincount(radios, freshness, n_radios) + 1e-30
    above_noise = rss - parameters.site.noise_floor
    level = np.bincount(radios, freshness * above_noise, n_radios) / total
    weight = freshest**0.75 * total**0.25
    is_heard = freshest > 0
    return (
        _to_byte(level * LEVELS_PER_DB, is_heard),
        _to_byte(weight * FULL_WEIGHT, is_heard) / FULL_WEIGHT,
    )


def _search(tables: Tables, scan: Floats, constants: Constants) -> Ints:
    """Find the tiles with the cells that are most like the scan, and return all their cells."""
    distance = np.ones(tables.tile[-1] + 1)
    np.minimum.at(distance, tables.tile, 1 - similarity(scan, tables.strengths))
    limit = constants.farthest_tile * distance.min() + constants.tile_slack
    count = min(int(constants.tiles), np.count_nonzero((distance <= limit) & (distance < 1)))
    return np.flatnonzero(np.isin(tables.tile, np.argsort(distance, kind="stable")[:count]))


def _rule_features(tables: Tables, cells: Ints, scan: Floats, constants: Constants) -> Features:
    """Compute the features from the Sørensen distance between the scan and each cell's rules."""

    def of_cell(cell: int) -> dict[str, float]:
        rules = tables.rules[cell]
        distances = 1 - similarity(scan, rules) + constants.least_distance
        best = rules[distances.argmin()]
        overlap = np.minimum(scan, best).sum()
        return {
            "best_rule": np.log(distances.min()),
            "all_rules": np.log(tables.rule_weights[cell] @ distances**-4 + 1e-3) / -4,
            "scan_excess": np.log(1.05 - overlap / scan.sum()),
            "rule_excess": np.log(1.05 - overlap / best.sum()),
        }

    by_cell = list(map(of_cell, cells))
    return {name: np.array([each[name] for each in by_cell]) for name in by_cell[0]}


def _area_features(
    tables: Tables, cells: Ints, level: Floats, weight: Floats, constants: Constants
) -> tuple[Features, Floats]:
    """Compute the features from each cell's area, and the device's offset there."""
    largest = constants.largest_residual * LEVELS_PER_DB
    trusted = tables.area_trust[cells] * weight
    residual = (level - tables.area_level[cells]).clip(-largest, largest)
    offset = (trusted * residual).sum(1) / (trusted.sum(1) + constants.offset_prior_weight)
    variance = (trusted * (residual - offset[:, None]) ** 2).sum(1) / (trusted.sum(1) + 0.01)
    features = {
        "device_offset": (2 * offset / _TEN_DB) ** 2,
        "area_variance": np.log(variance / _TEN_DB**2 + 0.04),
        "area_unexpected": (weight - trusted) @ level / (3 * _TEN_DB * np.sqrt(weight.sum())),
    }
    return features, offset


def _trusted_weight(tables: Tables, cells: Ints, weight: Floats) -> Floats:
    """Return the readings' weights, reduced at the cells that seldom hear their radios."""
    return np.asarray(np.minimum(tables.rate[cells] * FULL_WEIGHT / _TRUSTED_WEIGHT, 1) * weight)


def _mean_features(
    tables: Tables, cells: Ints, level: Floats, weight: Floats, offset: Floats, constants: Constants
) -> Features:
    """Compute the features from each cell's own mean, after correcting the device's offset."""
    largest = constants.largest_residual * LEVELS_PER_DB
    trusted = _trusted_weight(tables, cells, weight)
    residual = level - _in_steps(offset[:, None]) - tables.level[cells]
    residual = residual.clip(-largest, largest) / _TEN_DB
    unheard = (weight - trusted) @ level / _TEN_DB
    size = (trusted * abs(residual)).sum(1) + _UNHEARD_RESIDUAL * unheard
    signal = tables.level[cells] * tables.rate[cells]
    root_weight = np.sqrt(weight.sum())
    return {
        "residual": np.log(size / weight.sum() + 0.05),
        "positive_residual": (trusted * residual.clip(min=0) ** 2).sum(1) / root_weight,
        "unexpected_radios": (weight - trusted).sum(1) / root_weight,
        "missed_signal": 1 - signal @ (weight > 0) / (signal.sum(1) + 1 / FULL_WEIGHT),
    }


def _position_features(tables: Tables, first: FirstPass, weight: Floats) -> Features:
    """Compute the features from the fingerprint that the first pass expects."""
    rate = tables.rate[first.cells] * FULL_WEIGHT
    own = tables.level[first.cells]
    expected = _in_steps(first.probabilities @ (rate * own) / (first.probabilities @ rate + 0.1))
    deviation = ((own - expected) / _TEN_DB).clip(-1.5, 1.5)
    residual = (_in_steps(first.level - first.offset_left - expected) / _TEN_DB).clip(-1.2, 1.2)
    trusted = _trusted_weight(tables, first.cells, weight)
    return {
        "alignment": (trusted * deviation) @ residual / np.sqrt(weight.sum()),
        "deviation": np.log((trusted * deviation**2).sum(1) / weight.sum() + 0.03),
    }


def _describe_scan(parameters: Parameters, weight: Floats, best_rule: float) -> dict[str, float]:
    """Compute the features that describe the whole scan, and not one cell."""
    radios = np.clip(weight.sum(), 3, 60)
    return {
        "richness": np.log(radios / 15),
        "scarcity": np.log(max(9 / radios, 1)),
        "closeness": np.clip(parameters.site.usual_best_rule - best_rule, -1, 1),
        "exactness": np.clip((-2.7 - best_rule) * 2 * np.log(radios / 3), 0, 2),
    }


def _scores(
    weights: Array, names: tuple[str, ...], features: Features, of_scan: dict[str, float]
) -> Floats:
    context = np.array([1, *(of_scan[name] for name in CONTEXT_FEATURES)])
    return np.asarray(context @ weights @ [features[name] for name in names])


def _softmax(scores: Floats) -> Floats:
    exponentials = np.exp(scores - scores.max())
    return np.asarray(exponentials / exponentials.sum())


def _score_cells(
    parameters: Parameters, tables: Tables, level: Floats, weight: Floats
) -> FirstPass:
    """Find the cells that are near a scan, and compute their features and probabilities."""
    constants = parameters.constants
    scale = parameters.site.strength_scale
    scan = _strengths(weight, level, scale)
    while scan.sum() > LARGEST_NORM:
        scale *= 0.8
        scan = _strengths(weight, level, scale)
    cells = _search(tables, scan, constants)

    features, offset = _area_features(tables, cells, level, weight, constants)
    features |= _rule_features(tables, cells, scan, constants)
    features |= _mean_features(tables, cells, level, weight, offset, constants)
    features |= {name: values[cells] for name, values in tables.fixed.items()}
    of_scan = _describe_scan(parameters, weight, features["best_rule"].min())

    hears_scan = tables.rate[cells] @ weight > 0
    log_prior = np.where(hears_scan, parameters.spots.log_prior[tables.cells.spot[cells]], -np.inf)
    scores = _scores(parameters.weights.floor, FLOOR_FEATURES, features, of_scan)
    probabilities = _softmax(scores + log_prior)

    signal = weight * level
    unexpected = probabilities @ (1 - tables.area_trust[cells]) @ signal / signal.sum()
    of_scan["unexpected_signal"] = 10 * max(float(unexpected) - 0.5, 0)
    offset_left = float(probabilities @ offset)
    return FirstPass(level, cells, features, of_scan, log_prior, probabilities, offset_left)


def _first_pass(parameters: Parameters, tables: Tables, level: Floats, weight: Floats) -> FirstPass:
    """Score the cells, and match again while correcting the device's offset gives a better rule."""
    constants = parameters.constants
    largest = constants.largest_offset * LEVELS_PER_DB
    best = _score_cells(parameters, tables, level, weight)
    offset = 0.0
    for _ in range(_MOST_REMATCHES):
        if abs(best.offset_left) <= constants.rematch_offset * LEVELS_PER_DB:
            break
        offset += round(best.offset_left * constants.rematch_factor)
        offset = min(max(offset, -largest), largest)
        trial = _score_cells(parameters, tables, np.maximum(level - offset, 1), weight)
        improvement = best.features["best_rule"].min() - trial.features["best_rule"].min()
        if improvement <= constants.rematch_improvement:
            break
        best = trial
    return best


def match(
    parameters: Parameters, tables: Tables, aps: Indices, rss: Floats, ages: Array | None
) -> Floats:
    """Match one scan, and return the columns that `methods/protocol.py` describes."""
    site = parameters.site
    weights = parameters.weights
    spots = parameters.spots
    level, weight = preprocess(parameters, aps, rss, ages)
    weight *= tables.rate.any(0)
    if not weight.any():
        return np.where(np.arange(MATCH_COLUMNS) == MISMATCH, np.inf, np.nan)
    first = _first_pass(parameters, tables, level, weight)
    spot = tables.cells.spot[first.cells]

    by_floor = np.bincount(spots.floor[spot], first.probabilities)
    on_floor = spots.floor[spot] == by_floor.argmax()
    home = spot[on_floor.argmax()]
    in_building = spots.building[spot] == spots.building[home]

    features = first.features | _position_features(tables, first, weight)
    closeness = first.of_scan["closeness"]
    sharpness = sharpness_of(site.sharpness, closeness)
    sharpness *= 1 + weights.exactness * first.of_scan["exactness"]
    scores = sharpness * _scores(weights.position, CELL_FEATURES, features, first.of_scan)
    probabilities = _softmax(scores + np.where(in_building, first.log_prior, -np.inf))

    votes = first.probabilities if site.whole_rooms else probabilities
    by_room = np.bincount(spots.room[spot], votes * on_floor)
    in_room = spots.room[spot] == by_room.argmax()
    place = spots.place[spot[np.argmax(votes * in_room)]]

    xy = (tables.cells.xy[first.cells] - spots.xy[home]) * in_building[:, None] / site.usual_error
    softness = softness_of(parameters.constants, closeness)
    position = np.ravel(geometric_median(xy[:, 0], xy[:, 1], probabilities, softness))
    spread = np.sqrt(probabilities @ ((xy - position) ** 2).sum(1))

    by_name = {name: float(probabilities @ values) for name, values in features.items()}
    by_name |= first.of_scan | {"spread": np.log(spread + 0.3)}
    confidence_features = np.array([by_name[name] for name in CONFIDENCE_FEATURES])
    error = np.exp(weights.error @ confidence_features) * site.usual_error
    mismatch = np.exp(weights.mismatch @ confidence_features)

    x, y = spots.xy[home] + position * site.usual_error
    floor_probability = by_floor.max()
    label_probability = floor_probability * by_room.max() / by_room.sum()
    return np.array([x, y, place, error, mismatch, 0, floor_probability, label_probability])
