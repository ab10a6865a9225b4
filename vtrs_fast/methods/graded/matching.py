"""The kernel that matches scans. docs/graded.md and `reference.py` follow the same steps."""

import math
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded import decision, features
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded.floats import exp, lanes, load, log, rounded, totals
from vtrs_fast.methods.graded.hearing import as_bytes, at, f32, hear
from vtrs_fast.methods.graded.search import choose_tiles, find_rows
from vtrs_fast.methods.graded.tiles import NAMING, PHONE_GAIN, SHARE, TABLE, TILE
from vtrs_fast.methods.protocol import MISMATCH, PLACE, SPREAD, X, Y
from vtrs_fast.runtime.jit import step
from vtrs_fast.runtime.lanes import larger, largest, least, smaller, store, total

_FEATURES, _SIGNS = len(m.FEATURES), len(m.SIGNS)
_FINENESS, _MOST_WEIGHT = 128, 2**17  # a weight has 15 bits, and a sum of weighted squares 31
_FEW, _SCARCE, _USUAL = map(math.log, (m.FEW_RADIOS, m.SCARCE_RADIOS, m.USUAL_RADIOS))


@step
def _log(value: Any) -> Any:
    return largest(log(lanes(value)))


@step
def _mean(work: Any, count: int, row: int, shares: int) -> Any:
    """Of one row of the cells' tables, weighted by another."""
    mean = lanes(0)
    for rank in range(at(count)):
        mean += load(work.tables[rank], row) * load(work.tables[rank], shares)
    return total(mean)


@step
def _judge(site: Any, weights: Any, work: Any, count: int, match: Floats) -> None:
    """Fill the mismatch and the expected error from the signs, the first of which it finds."""
    for feature in range(_FEATURES):
        store(work.means, feature, load(work.tables[0], feature) * load(work.tables[0], SHARE))
    for rank in range(at(1), at(count)):
        shares = load(work.tables[rank], SHARE)
        for feature in range(_FEATURES):
            mean = load(work.means, feature) + load(work.tables[rank], feature) * shares
            store(work.means, feature, mean)
    means = totals(work.means, 0)
    store(work.signs, 0, means)
    mismatch = total(means * load(weights.mismatch, 0))
    doubt = total(means * load(weights.doubt, 0))
    for sign in range(_FEATURES, _SIGNS):
        mismatch += work.signs[sign] * weights.mismatch[sign]
        doubt += work.signs[sign] * weights.doubt[sign]
    match[MISMATCH] = largest(exp(lanes(mismatch)))
    match[SPREAD] = largest(exp(lanes(doubt))) * site.error


@step
def _take_off(site: Any, ear: Any, work: Any, heard: int, gain: Any) -> tuple[Any, Any]:
    """Fill the readings as the features take them, less the phone's gain.

    Returns the sum of the strengths, and the scan's sums: of its weights, of its weighted levels,
    and what 1 in `work.weights` is worth. Those and the strengths shrink if a sum could overflow.
    """
    scale, fineness = f32(site.strength_scale / m.FULL_WEIGHT), f32(_FINENESS)
    while True:
        masses = weights = loud = lanes(0)
        for n in range((heard + TILE - 1) >> 4):
            level, weight = larger(load(ear.levels, n) - gain, 1), load(ear.weights, n)
            strength = as_bytes(weight * level * level * scale, weight)
            store(work.strengths, n, strength)
            store(work.weights, n, rounded(weight * fineness) + 1)  # as `part_of` rounds down
            store(work.levels, n, level)
            store(work.heard_levels, n, level)
            masses, weights, loud = masses + strength, weights + weight, loud + weight * level
        mass, weight = total(masses), total(weights)
        if mass > m.MOST_MASS and heard < m.MOST_MASS:
            scale *= f32(m.SHRINKING)
        elif weight * fineness > _MOST_WEIGHT:
            fineness *= f32(0.5)
        else:
            each = f32(1 / m.FULL_WEIGHT)
            return mass, (weight * each, total(loud) * each, each / fineness)


@step
def _score_cells(
    tiles: Any, site: Any, constants: Any, weights: Any, ear: Any, work: Any, heard: int, gain: Any
) -> tuple[int, Any, Any]:
    """Choose tiles, and find their cells' naming shares.

    Returns how many they are, the scan's sums, and the best feature "rule".
    """
    mass, scan = _take_off(site, ear, work, heard, gain)
    count, rules = choose_tiles(tiles, constants, ear, work, heard, mass), lanes(1)
    for rank in range(count):
        find_rows(tiles, work, heard, rank)
    for rank in range(count):
        rules = smaller(features.compare_rules(tiles, constants, work, rank, heard, mass), rules)
        features.compare_areas(tiles, constants, work, rank, heard, scan)
    for rank in range(count):
        features.compare_means(tiles, constants, work, rank, heard, scan)
    weight, loudness, _ = scan
    rule, radios = least(rules), _log(min(max(weight, f32(m.FEW_RADIOS)), f32(m.MANY_RADIOS)))
    work.signs[m.RICHNESS] = radios - f32(_USUAL)
    work.signs[m.SCARCITY] = max(f32(_SCARCE) - radios, f32(0))
    work.signs[m.CLOSENESS] = min(max(site.usual_rule - rule, -1.0), 1.0)
    # With very few radios, some rule is nearly exact by chance.
    exactness = max(f32(m.EXACT_FROM) - rule, f32(0)) * f32(2) * max(radios - f32(_FEW), f32(0))
    work.signs[m.EXACTNESS] = min(exactness, f32(m.MOST_EXACT))
    decision.share_out(work, count, weights.naming, f32(1), NAMING)
    lacking = _mean(work, count, features.AREA_FOREIGN, NAMING) * np.sqrt(weight) / loudness
    excess = lacking * f32(features.FOREIGN_UNIT) - f32(m.STRANGE_FROM)
    work.signs[m.STRANGE] = 10 * max(excess, f32(0))
    return count, scan, rule


@step
def _match_scan(
    tiles: Any,
    site: Any,
    constants: Any,
    weights: Any,
    ear: Any,
    work: Any,
    count: int,
    match: Floats,
) -> int:
    """Match the radios that the ear holds. Returns how many tiles were scored."""
    heard, most_gain = count + (count & 1), f32(constants.most_gain * m.LEVELS_A_DB)
    gain, best_gain, best_rule = f32(0), f32(0), f32(np.inf)
    for turn in range(m.RETAKES + 2):
        count, scan, rule = _score_cells(tiles, site, constants, weights, ear, work, heard, gain)
        left = _mean(work, count, PHONE_GAIN, NAMING)
        if turn and gain == best_gain:
            break
        if not rule < best_rule - constants.retake_worth:  # so it was not the phone after all
            gain = best_gain
            continue
        if turn == m.RETAKES or not abs(left) > constants.retake_from * m.LEVELS_A_DB:
            break
        best_gain, best_rule = gain, rule
        gain = min(max(gain + np.rint(left * f32(constants.retake_by)), -most_gain), most_gain)
    if not count:
        match[X], match[Y], match[PLACE] = tiles.origins[0, 0], tiles.origins[0, 1], tiles.places[0]
        match[MISMATCH] = np.inf
        return 0
    home = decision.choose_storey(tiles, work, count, match)
    features.compare_blend(tiles, work, heard, count, scan, left)
    decision.place_cells(tiles, site, work, count, home)
    # The sharpness was tuned on scans between the survey's places, which close scans are not.
    sharpness = f32(site.sharpness + (1 - site.sharpness) * max(work.signs[m.CLOSENESS], f32(0)))
    sharpness *= f32(1) + f32(weights.exact) * work.signs[m.EXACTNESS]
    decision.share_out(work, count, weights.position, sharpness, SHARE)
    decision.choose_room(tiles, work, count, home, NAMING if site.whole_rooms else SHARE, match)
    spread = decision.find_position(tiles, site, constants, work, count, home, match)
    work.signs[m.SPREAD_SIGN] = _log(spread + f32(0.3))
    _judge(site, weights, work, count, match)
    return count


@step
def match_scans(
    tiles: Any,
    site: Any,
    constants: Any,
    weights: Any,
    ear: Any,
    work: Any,
    trace: Any,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    """A runner. It also fills those of the trace's arrays that have a row for each scan."""
    for scan in range(at(len(offsets) - 1)):
        radios = hear(ear, aps, rss, ages, offsets[scan], offsets[scan + at(1)])
        count = _match_scan(tiles, site, constants, weights, ear, work, radios, matches[scan])
        if count and places.shape[1]:
            decision.list_candidates(tiles, work, count, places[scan], shares[scan])
        if count and scan < at(len(trace.signs)):
            for sign in range(at(len(work.signs))):
                trace.signs[scan, sign] = work.signs[sign]
        for rank in range(at(count if scan < at(len(trace.tiles)) else 0)):
            trace.tiles[scan, rank] = work.chosen[rank]
            for row in range(TABLE):
                store(trace.tables[scan, rank], row, load(work.tables[rank], row))
