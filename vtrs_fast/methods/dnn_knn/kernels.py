"""In Numba: the network's forward pass, and the improved KNN (steps 5 and 6)."""

import math

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast._util.unpacking import borrow, unpack, unpack_rows
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.dnn_knn.network import HIDDEN
from vtrs_fast.methods.dnn_knn.zone_index import LIFT, SETTINGS, Part
from vtrs_fast.methods.protocol import FLOOR_PROBABILITY, LABEL_PROBABILITY, MISMATCH
from vtrs_fast.methods.ranking.answers import add_candidates, set_match
from vtrs_fast.methods.ranking.arguments import borrow_batch, readings_of, unpack_fitted
from vtrs_fast.methods.ranking.best import keep_best, pop_lowest
from vtrs_fast.methods.ranking.products import shared_rows, sum_rows
from vtrs_fast.methods.ranking.tiles import WIDTH

_FIRST_HIDDEN, _SECOND_HIDDEN = HIDDEN
_ANY_DISTANCE = 1e30
_MAX_LOGIT_GAP = 7.0  # a zone whose logit is this far below the best gets a probability of 0
_MIN_ZONE_PROBABILITY = 0.01  # less probable zones are not searched for more candidates
_ROUNDING = 1e-9  # so that 0.28 of 25 APs is 7


@njit
def _apply_layer(layer: Array, active: Array, inputs: Array, count: int, outputs: Array) -> None:
    """Apply a layer to the `count` inputs that `active` lists. Its last row is its bias."""
    active[count] = len(layer) - 1
    inputs[count] = 1
    sum_rows(layer, active, inputs, count + 1, outputs)


@njit
def _relu(outputs: Array, active: Array, inputs: Array) -> int:
    """List the outputs above 0 as the next layer's inputs, and count them."""
    count = 0
    for unit in range(len(outputs)):
        active[np.uint64(count)] = unit
        inputs[np.uint64(count)] = outputs[unit]
        count += int(outputs[unit] > 0)
    return count


@njit
def _likeliest(logits: Array) -> int:
    zone = 0
    for other in range(len(logits)):
        if logits[other] > logits[zone]:
            zone = other
    return zone


@njit
def _softmax(logits: Array, probabilities: Floats) -> None:
    top = logits[_likeliest(logits)]
    total = 0.0
    for zone in range(len(logits)):
        probabilities[zone] = 0.0
        if logits[zone] >= top - _MAX_LOGIT_GAP:
            probabilities[zone] = math.exp(logits[zone] - top)
            total += probabilities[zone]
    for zone in range(len(logits)):
        probabilities[zone] /= total


@njit_inline
def _square_if_heard(cell: float, value: float) -> float:
    return (cell - value) ** 2 if cell > 0 else 0.0


@njit
def _compare(
    cells: Floats, rows: Array, values: Floats, count: int, squares: Floats, matched: Ints
) -> int:
    """For a tile's places, sum the squared gaps over the APs that both heard, and count those.

    Returns the largest count.
    """
    for column in range(len(squares)):
        squares[column] = 0
        matched[column] = 0
    # Two rows at a time, so that the sums go to and from memory less often.
    for step in range(count // 2):
        first_row, first_value = rows[2 * step], values[2 * step]
        second_row, second_value = rows[2 * step + 1], values[2 * step + 1]
        for column in range(len(squares)):
            first, second = cells[first_row, column], cells[second_row, column]
            square = squares[column] + _square_if_heard(first, first_value)
            squares[column] = square + _square_if_heard(second, second_value)
            matched[column] += int(first > 0) + int(second > 0)
    if count % 2:
        row, value = rows[count - 1], values[count - 1]
        for column in range(len(squares)):
            squares[column] += _square_if_heard(cells[row, column], value)
            matched[column] += int(cells[row, column] > 0)
    most = 0
    for column in range(len(squares)):
        most = max(most, matched[column])
    return most


@njit
def _rank(squares: Floats, matched: Ints, too_few: float, best: Ints, scores: Floats) -> int:
    """List the nearest places that share enough APs, by their slots in the tiles. Count them."""
    found = 0
    limit = _ANY_DISTANCE
    for tile in range(len(squares)):
        distances = squares[tile]
        for column in range(len(distances)):
            count = matched[tile, column]
            distances[column] = distances[column] / count if count > too_few else np.inf
        while True:
            column, distance = pop_lowest(distances, limit)
            if column < 0:
                break
            found = keep_best(best, scores, found, tile * WIDTH + column, distance)
            if found == len(best):
                limit = scores[-1]
    return found


@njit
def _discount_other_zones(
    targets: Array,
    zone_tiles: Ints,
    members: Indices,
    zone_probabilities: Floats,
    best: int,
    match: Floats,
) -> None:
    """Lower a match's probabilities by those of the other zones with another floor or label."""
    same_floor = 1.0
    same_label = 1.0
    for zone in range(len(zone_probabilities)):
        if zone_probabilities[zone] > 0 and zone_tiles[zone] < zone_tiles[zone + 1]:
            first = targets[members[zone_tiles[zone] * WIDTH]]
            same_floor -= zone_probabilities[zone] * (first["floor"] != targets[best]["floor"])
            same_label -= zone_probabilities[zone] * (first["label"] != targets[best]["label"])
    match[FLOOR_PROBABILITY] *= max(same_floor, 0.0)
    match[LABEL_PROBABILITY] *= max(same_label, 0.0)


@njit
def match_scans(
    buffer: Array,
    mean_aps: Array,
    powers: Array,
    cells: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    matches: Floats,
    places: Indices,
    probabilities: Array,
) -> None:
    """Match scans, as `MatchingKernel` describes. `cells` has the lifted means in tiles."""
    batch = borrow_batch(offsets, aps, rss, matches, places, probabilities)
    packed, cells = borrow(buffer), borrow(cells)
    fitted = unpack_fitted(packed, borrow(mean_aps), borrow(powers))
    settings = unpack(packed, Part.SETTINGS, SETTINGS)[0]
    neighbors, most_tiles = settings["neighbors"], settings["most_tiles"]
    zone_tiles = unpack(packed, Part.ZONE_TILES, np.int64)
    members = unpack(packed, Part.MEMBERS, np.int32)
    spans = unpack(packed, Part.SPANS, np.int64)
    tile_aps = unpack(packed, Part.APS, np.uint32)
    n_aps, ranking, n_zones = fitted.n_aps, fitted.ranking, len(zone_tiles) - 1
    first_layer = unpack_rows(packed, Part.FIRST_LAYER, np.float32, _FIRST_HIDDEN)
    second_layer = unpack_rows(packed, Part.SECOND_LAYER, np.float32, _SECOND_HIDDEN)
    last_layer = unpack_rows(packed, Part.LAST_LAYER, np.float32, n_zones)

    strengths = np.zeros(n_aps)
    lifted = np.zeros(n_aps)
    rows = np.empty(max(n_aps, _FIRST_HIDDEN) + 1, np.uint64)
    inputs = np.empty(len(rows), np.float32)
    row_values = np.empty(n_aps + 1)
    first_outputs = np.empty(_FIRST_HIDDEN, np.float32)
    second_outputs = np.empty(_SECOND_HIDDEN, np.float32)
    logits = np.empty(n_zones, np.float32)
    zone_probabilities = np.empty(n_zones)
    squares = np.empty((most_tiles, WIDTH))
    matched = np.empty((most_tiles, WIDTH), np.int64)
    best = np.empty(max(neighbors, ranking.rivals, batch.places.shape[1]), np.int64)
    scores = np.empty(len(best))
    weights = np.empty(len(best))

    for scan in range(len(batch.offsets) - 1):
        heard, dbm = readings_of(batch, scan)
        if not len(heard):
            continue
        for reading in range(len(heard)):
            strength = dbm[reading] - fitted.unheard_dbm
            strengths[heard[reading]] = strength
            lifted[heard[reading]] = strength + LIFT
            rows[reading] = heard[reading]
            inputs[reading] = strength
        _apply_layer(first_layer, rows, inputs, len(heard), first_outputs)
        _apply_layer(second_layer, rows, inputs, _relu(first_outputs, rows, inputs), second_outputs)
        _apply_layer(last_layer, rows, inputs, _relu(second_outputs, rows, inputs), logits)
        _softmax(logits, zone_probabilities)

        match = batch.matches[scan]
        match[MISMATCH] = np.inf
        answered = False
        probability = 0.0
        # A zone that shares no AP with the scan is skipped, and its probability goes to the next.
        for _ in range(n_zones):
            zone = _likeliest(logits)
            if answered and zone_probabilities[zone] < _MIN_ZONE_PROBABILITY:
                break
            probability += zone_probabilities[zone]
            zone_probabilities[zone] = 0.0
            logits[zone] = -np.inf

            first_tile = zone_tiles[zone]
            n_tiles = zone_tiles[zone + 1] - first_tile
            most = 0
            for tile in range(n_tiles):
                count = shared_rows(spans, tile_aps, first_tile + tile, lifted, rows, row_values)
                most_here = _compare(cells, rows, row_values, count, squares[tile], matched[tile])
                most = max(most, most_here)
            too_few = max(settings["min_overlap"] * most - _ROUNDING, 0.0)
            found = _rank(squares[:n_tiles], matched, too_few, best, scores)
            if not found:
                continue
            for rank in range(found):
                weights[rank] = matched[best[rank] // WIDTH, best[rank] % WIDTH]
                best[rank] = members[first_tile * WIDTH + best[rank]]

            if not answered:
                used = min(found, neighbors)
                rivals = min(found, max(neighbors, ranking.rivals))
                set_match(fitted, best, scores, weights, used, rivals, strengths, heard, match)
                _discount_other_zones(
                    fitted.targets, zone_tiles, members, zone_probabilities, best[0], match
                )
                answered = True
            if not batch.places.shape[1]:
                break
            add_candidates(fitted, best, scores, found, probability, batch, scan)
            probability = 0.0
        for ap in heard:
            strengths[ap] = 0
            lifted[ap] = 0
