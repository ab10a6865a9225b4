"""The matching of `graded` on dense tables, in plain NumPy, to check the kernel and its tiles.

It works from the model's scans, and takes from `tiles.py` only which spots share a cell, which
cells are neighbours, and how many rules each keeps. docs/graded.md follows the same steps.
It always searches every cell, where the kernel skips those that cannot be among the nearest.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded import tiles as t
from vtrs_fast.methods.graded.matcher import GradedMatcher
from vtrs_fast.methods.graded.tuning import geometric_median, sharpness_of, softness_of
from vtrs_fast.methods.protocol import MATCH_COLUMNS, MISMATCH

_TEN_DB = 10 * m.LEVELS_A_DB


class Tables(NamedTuple):
    """A row for each cell, and in most a column for each radio."""

    cells: t.Cells
    tile: Ints
    level: Floats
    rate: Floats
    strengths: Floats
    area_level: Floats
    area_trust: Floats
    rules: list[Floats]  # the strengths of each
    copies: list[Floats]
    fixed: dict[str, Floats]  # the features that do not depend on the scan


def _byte(values: Array, heard: Array) -> Floats:
    return np.asarray(np.rint(values.astype(np.float32)).clip(1, 255) * heard, np.float64)


def _stepped(levels: Floats) -> Floats:
    return np.rint(levels * m.GAP_STEPS) / m.GAP_STEPS


def _strengths(weight: Floats, level: Floats, site: m.Measures) -> Floats:
    return _byte(weight * level * level * site.strength_scale, weight > 0)


def relation(scan: Floats, others: Floats) -> Floats:
    """The graded tolerance between the strengths of a scan and of each other."""
    return np.asarray(2 * np.minimum(scan, others).sum(-1) / (scan.sum() + others.sum(-1)))


def tabulate(matcher: GradedMatcher) -> Tables:
    known = matcher.known
    scans, constants = known.scans, known.constants
    every = np.arange(len(scans.spot))
    cells = t.find_cells(known, every)
    level, weight = np.zeros((2, len(every), known.n_radios))
    at = np.repeat(every, np.diff(scans.offsets)), scans.radios
    level[at], weight[at] = scans.levels, scans.weights / m.FULL_WEIGHT

    members = (cells.of_scan == np.arange(len(cells.xy))[:, None]) * scans.copies
    members /= cells.scans[:, None]
    rate, levels = members @ weight, members @ (weight * level)
    mean = levels / np.maximum(rate, 1e-30)
    near, bell = t.neighbors(cells.xy, known.spots.storey[cells.spot], known)
    area_rate, area_levels = (
        np.einsum("cn,cnr->cr", bell, each[near]) / bell.sum(1)[:, None] for each in (rate, levels)
    )

    tile = t.slots_of(known.spots.storey[cells.spot]) // t.TILE
    rules, copies = [], []
    for cell, depth in enumerate((t.STACK * np.diff(matcher.tiles.first_stack)).clip(1)[tile]):
        own = np.flatnonzero(cells.of_scan == cell)
        own = own[np.arange(min(len(own), depth)) * len(own) // min(len(own), depth)]
        rules.append(_strengths(weight[own], level[own], known.site))
        copies.append(scans.copies[own] / scans.copies[own].sum())

    exact, strengths = rate * mean**2, _strengths(rate, mean, known.site)
    distinct = [
        1 - relation(own, exact[others[others >= 0]]).mean() if (others >= 0).any() else 1
        for own, others in zip(exact, near[:, 1:], strict=True)
    ]
    fixed = {
        "density": bell.sum(1),
        "distinct": np.add(distinct, constants.nearest),
        "scans": np.minimum(cells.scans, constants.most_rules),
    }
    return Tables(
        cells,
        tile,
        _byte(mean, rate > 0),
        _byte(rate * m.FULL_WEIGHT, rate > 0) / m.FULL_WEIGHT,
        strengths,
        _byte(area_levels / np.maximum(area_rate, 1e-30), area_rate > 0),
        _byte(256 * area_rate / (area_rate + constants.seldom), area_rate > 0) / 256,
        rules,
        copies,
        {name: np.log(values) for name, values in fixed.items()},
    )


def hear(known: m.Knowledge, aps: Indices, rss: Floats, ages: Array) -> tuple[Floats, Floats]:
    """A scan's level and weight for every radio."""
    fresh = np.ones(len(aps))
    if len(ages):
        ages = ages - ages.min() * (ages.min() > known.constants.fresh_seconds)
        fresh = (1 - (ages / known.constants.age_reach) ** 2) ** 2
        fresh *= ages <= known.constants.fresh_seconds
    radios, freshest = known.radio_of_ap[aps], np.zeros(known.n_radios)
    np.maximum.at(freshest, radios, fresh)
    sums, heard = np.bincount(radios, fresh, known.n_radios) + 1e-30, freshest > 0
    level = np.bincount(radios, fresh * (rss - known.site.noise_floor), known.n_radios) / sums
    weight = freshest**0.75 * sums**0.25
    return _byte(level * m.LEVELS_A_DB, heard), _byte(weight * m.FULL_WEIGHT, heard) / m.FULL_WEIGHT


def _search(tables: Tables, scan: Floats, constants: m.Constants) -> Ints:
    """All the cells of the tiles that hold those most like the scan."""
    best = np.zeros(tables.tile[-1] + 1)
    np.maximum.at(best, tables.tile, relation(scan, tables.strengths))
    near = 1 - best <= constants.farthest_tile * (1 - best.max()) + constants.tile_slack
    chosen = np.argsort(-best, kind="stable")[: min(int(constants.tiles), sum(near & (best > 0)))]
    return np.flatnonzero(np.isin(tables.tile, chosen))


def _rule_features(tables: Tables, cell: int, scan: Floats, nearest: float) -> dict[str, float]:
    rules = tables.rules[cell]
    distances = 1 - relation(scan, rules) + nearest
    best = rules[distances.argmin()]
    shared = np.minimum(scan, best).sum()
    return {
        "rule": np.log(distances.min()),
        "rules": np.log(tables.copies[cell] @ distances**-4 + 1e-3) / -4,
        "extra": np.log(1.05 - shared / scan.sum()),
        "lack": np.log(1.05 - shared / best.sum()),
    }


def _map_features(
    tables: Tables, cells: Ints, level: Floats, weight: Floats, constants: m.Constants
) -> tuple[dict[str, Floats], Floats]:
    """The features from each cell's area and its mean, and the phone's gain there."""
    widest, root = constants.widest_gap * m.LEVELS_A_DB, np.sqrt(weight.sum())
    trust = tables.area_trust[cells] * weight
    gap = (level - tables.area_level[cells]).clip(-widest, widest)
    gain = (trust * gap).sum(1) / (trust.sum(1) + constants.gain_doubt)
    squares = (trust * (gap - gain[:, None]) ** 2).sum(1) / (trust.sum(1) + 0.01)
    features = {
        "gain": (2 * gain / _TEN_DB) ** 2,
        "area_scatter": np.log(squares / _TEN_DB**2 + 0.04),
        "area_foreign": (weight - trust) @ level / (3 * _TEN_DB * root),
    }
    trust, usual = _trust(tables, cells, weight), tables.level[cells] * tables.rate[cells]
    gap = (level - _stepped(gain[:, None]) - tables.level[cells]).clip(-widest, widest) / _TEN_DB
    sizes = (trust * abs(gap)).sum(1) + m.UNHEARD_GAP * (weight - trust) @ level / _TEN_DB
    return features | {
        "gap": np.log(sizes / weight.sum() + 0.05),
        "louder": (trust * gap.clip(min=0) ** 2).sum(1) / root,
        "foreign": (weight - trust).sum(1) / root,
        "missed": 1 - usual @ (weight > 0) / (usual.sum(1) + 1 / m.FULL_WEIGHT),
    }, gain


def _trust(tables: Tables, cells: Ints, weight: Floats) -> Floats:
    return np.asarray(np.minimum(tables.rate[cells] * m.FULL_WEIGHT / m.OFTEN, 1) * weight)


def _blend_features(
    tables: Tables, cells: Ints, shares: Floats, level: Floats, weight: Floats
) -> dict[str, Floats]:
    """`level` is the scan's, less the phone's gain."""
    rate, own = tables.rate[cells] * m.FULL_WEIGHT, tables.level[cells]
    blend = _stepped(shares @ (rate * own) / (shares @ rate + 0.1))
    gap = ((own - blend) / _TEN_DB).clip(-1.5, 1.5)
    surprise = (_stepped(level - blend) / _TEN_DB).clip(-1.2, 1.2)
    trust = _trust(tables, cells, weight)
    return {
        "toward": (trust * gap) @ surprise / np.sqrt(weight.sum()),
        "novel": np.log((trust * gap**2).sum(1) / weight.sum() + 0.03),
    }


def _softmax(scores: Floats) -> Floats:
    shares = np.exp(scores - scores.max())
    return np.asarray(shares / shares.sum())


def _scores(weights: Array, context: Floats, features: dict[str, Floats]) -> Floats:
    own = weights[0] + context[: m.CONTEXTS] @ weights[1:]
    return np.asarray(own @ [features[name] for name in m.FEATURES[: len(own)]])


class _Scored(NamedTuple):
    level: Floats
    cells: Ints
    features: dict[str, Floats]
    context: Floats  # and then the exactness
    prior: Floats
    naming: Floats
    gain: float


def _score(known: m.Knowledge, tables: Tables, level: Floats, weight: Floats) -> _Scored:
    site = known.site
    while (scan := _strengths(weight, level, site)).sum() > m.MOST_MASS:
        site = site._replace(strength_scale=site.strength_scale * m.SHRINKING)
    cells = _search(tables, scan, known.constants)
    by_rules = [_rule_features(tables, cell, scan, known.constants.nearest) for cell in cells]
    features, gains = _map_features(tables, cells, level, weight, known.constants)
    features |= {name: np.array([each[name] for each in by_rules]) for name in by_rules[0]}
    features |= {name: values[cells] for name, values in tables.fixed.items()}
    rule, radios = features["rule"].min(), np.clip(weight.sum(), m.FEW_RADIOS, m.MANY_RADIOS)
    richness, scarcity = np.log([radios / m.USUAL_RADIOS, max(m.SCARCE_RADIOS / radios, 1)])
    closeness = np.clip(known.site.usual_rule - rule, -1, 1)
    exactness = np.clip((m.EXACT_FROM - rule) * 2 * np.log(radios / m.FEW_RADIOS), 0, m.MOST_EXACT)
    context = np.array([richness, scarcity, closeness, exactness])
    prior = known.spots.log_prior[tables.cells.spot[cells]]
    prior = np.where(tables.rate[cells] @ weight > 0, prior, -np.inf)
    naming = _softmax(_scores(known.weights.naming, context, features) + prior)
    return _Scored(level, cells, features, context, prior, naming, float(naming @ gains))


def match(matcher: GradedMatcher, tables: Tables, aps: Indices, rss: Floats, ages: Array) -> Floats:
    """The match of a scan, as the protocol's columns."""
    known = matcher.known
    site, constants, weights, spots = known.site, known.constants, known.weights, known.spots
    level, weight = hear(known, aps, rss, ages)
    weight *= tables.rate.any(0)
    if not weight.any():
        return np.where(np.arange(MATCH_COLUMNS) == MISMATCH, np.inf, np.nan)
    scored = _score(known, tables, level, weight)
    taken, most_gain = 0.0, constants.most_gain * m.LEVELS_A_DB
    for _ in range(m.RETAKES):
        if abs(scored.gain) <= constants.retake_from * m.LEVELS_A_DB:
            break
        taken = min(max(taken + round(scored.gain * constants.retake_by), -most_gain), most_gain)
        again = _score(known, tables, np.maximum(level - taken, 1), weight)
        if again.features["rule"].min() >= scored.features["rule"].min() - constants.retake_worth:
            break
        scored = again
    level, cells, features, context, prior, naming, gain = scored
    spot, (*_, closeness, exactness) = tables.cells.spot[cells], context

    on_storey = np.bincount(spots.storey[spot], naming)
    there = spots.storey[spot] == on_storey.argmax()
    home = spot[there.argmax()]
    inside = spots.building[spot] == spots.building[home]
    xy = (tables.cells.xy[cells] - spots.xy[home]) * inside[:, None] / site.error
    features |= _blend_features(tables, cells, naming, level - gain, weight)
    sharpness = sharpness_of(site.sharpness, closeness) * (1 + weights.exact * exactness)
    shares = _softmax(
        sharpness * _scores(weights.position, context, features) + np.where(inside, prior, -np.inf)
    )
    votes = naming if site.whole_rooms else shares
    in_room = np.bincount(spots.room[spot], votes * there)
    place = spots.place[spot[np.argmax(votes * (spots.room[spot] == in_room.argmax()))]]
    position = np.ravel(
        geometric_median(xy[:, 0], xy[:, 1], shares, softness_of(constants, closeness))
    )

    spread = np.sqrt(shares @ ((xy - position) ** 2).sum(1))
    lacking = naming @ (1 - tables.area_trust[cells]) @ (weight * level) / (weight @ level)
    signs = [shares @ features[name] for name in m.FEATURES]
    signs += [*context, np.log(spread + 0.3), 10 * np.maximum(lacking - m.STRANGE_FROM, 0)]
    doubt, mismatch = np.exp([weights.doubt @ signs, weights.mismatch @ signs])
    label_share = on_storey.max() * in_room.max() / in_room.sum()
    answer = (*(spots.xy[home] + position * site.error), place)
    return np.array([*answer, doubt * site.error, mismatch, 0, on_storey.max(), label_share])
