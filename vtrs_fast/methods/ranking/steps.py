"""Compiled steps: tiling rows, and turning scored candidates into a match."""

import math

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import FLOOR_SHARE, LABEL_SHARE, PLACE, SPREAD, X, Y
from vtrs_fast.methods.targets import KernelArrays
from vtrs_fast.runtime.jit import inline_step, step


@step
def fill_tiles(
    offsets: Ints,
    aps: Indices,
    values: Floats,
    members: Indices,
    row_of_ap: Ints,
    spans: Ints,
    tile_aps: Array,
    cells: Array,
    first: int,
    stop: int,
) -> None:
    """Set `spans` for some groups, and fill the tiles too if they have been allocated."""
    width = cells.shape[1]
    for group in range(first, stop):
        end = spans[group]
        for lane in range(min(width, len(members) - group * width)):
            member = members[group * width + lane]
            if member < 0:
                continue
            for at in range(offsets[member], offsets[member + 1]):
                ap = aps[at]
                if row_of_ap[ap] < spans[group]:
                    row_of_ap[ap] = end
                    end += 1
                if len(cells):
                    tile_aps[row_of_ap[ap]], cells[row_of_ap[ap], lane] = ap, values[at]
        spans[group + 1] = end


@inline_step
def shared_rows(spans: Ints, aps: Array, group: int, scan: Array, rows: Array) -> int:
    """List the rows of a group's tile whose AP is not 0 in a dense scan, and count them."""
    count = np.uint64(0)
    for row in range(np.uint64(spans[group]), np.uint64(spans[group + 1])):
        rows[count] = row
        count += np.uint64(scan[aps[row]] != 0)
    return int(count)


@inline_step
def mismatch(
    known: KernelArrays, row: int, scan: Floats, heard: Indices, unheard_dbm: float
) -> float:
    """How unlike a mean a dense scan is, from 0 to 1, however many APs they hear.

    It is sqrt(1 - cosine) between their powers, so loud APs count most, and an AP that
    comes and goes at the edge of hearing counts for nothing.
    """
    starts, aps, powers = known.starts, known.aps, known.powers
    quiet = known.ranking.quiet_dbm - unheard_dbm
    product = mean_norm = scan_norm = 0.0
    for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        strength = scan[aps[at]]
        power = np.float64(powers[at])
        product += power * max(strength - quiet, 0.0) ** 2 * (strength != 0)
        mean_norm += power**2
    for ap in heard:
        scan_norm += (max(scan[ap] - quiet, 0.0) ** 2) ** 2
    # The 1s keep scans that hear nothing but faint APs from dividing by 0.
    return math.sqrt(max(1 - (product + 1) / math.sqrt((mean_norm + 1) * (scan_norm + 1)), 0.0))


@inline_step
def offer(best: Ints, distances: Floats, found: int, candidate: int, distance: float) -> int:
    """Keep the nearest candidates in order, the lowest number first in a tie; say how many."""
    at = found
    while at and (
        distance < distances[at - 1] or (distance == distances[at - 1] and candidate < best[at - 1])
    ):
        if at < len(best):
            best[at], distances[at] = best[at - 1], distances[at - 1]
        at -= 1
    if at < len(best):
        best[at], distances[at] = candidate, distance
    return min(found + 1, len(best))


@inline_step
def _likelihood(known: KernelArrays, distances: Floats, at: int) -> float:
    """Of a ranked target, beside the first. A power law needs no scale for the distances."""
    softening = known.ranking.softening
    ratio = (max(distances[0], 0.0) + softening) / (max(distances[at], 0.0) + softening)
    return float(ratio**known.ranking.sharpness)


@inline_step
def share_out(
    known: KernelArrays, best: Ints, distances: Floats, found: int, winner: int, match: Floats
) -> None:
    """Set the shares of the winner's storey and label, among the first `found` of `best`."""
    total = storey = label = 0.0
    for at in range(found):
        weight = _likelihood(known, distances, at)
        total += weight
        storey += weight * (known.storey[best[at]] == known.storey[winner])
        label += weight * (known.label[best[at]] == known.label[winner])
    match[FLOOR_SHARE], match[LABEL_SHARE] = storey / total, label / total


@step
def propose(
    known: KernelArrays,
    best: Ints,
    distances: Floats,
    found: int,
    whole: float,
    places: Indices,
    shares: Array,
) -> None:
    """Add the first `found` of `best` to a scan's candidates, with shares that sum to `whole`."""
    total, filled = 0.0, 0
    for at in range(found):
        total += _likelihood(known, distances, at)
    while filled < len(shares) and shares[filled]:
        filled += 1
    earlier = filled
    for rank in range(found):
        place = known.place[best[rank]]
        share = whole * _likelihood(known, distances, rank) / total
        at = 0 if earlier else filled
        while at < filled and places[at] != place:
            at += 1
        if at < filled:
            share += shares[at]
        elif filled < len(shares):
            filled += 1
        elif share > shares[filled - 1]:
            at = filled - 1
        else:
            continue
        while at and shares[at - 1] < np.float32(share):
            places[at], shares[at] = places[at - 1], shares[at - 1]
            at -= 1
        places[at], shares[at] = place, share


@inline_step
def answer(
    known: KernelArrays,
    best: Ints,
    distances: Floats,
    weights: Floats,
    used: int,
    found: int,
    match: Floats,
    trace: Floats,
) -> None:
    """Average the first `used` of `best`, and measure the spread over the first `found`.

    The best candidate on the storey with the most weight names the answer.
    """
    xy, place, storey = known.xy, known.place, known.storey
    origin_x, origin_y = xy[best[0], 0], xy[best[0], 1]  # so that one candidate gives its own bits
    x = y = total = home = 0.0
    for at in range(used):
        x += weights[at] * (xy[best[at], 0] - origin_x)
        y += weights[at] * (xy[best[at], 1] - origin_y)
        total += weights[at]
        home += weights[at] * (storey[best[at]] == storey[best[0]])
    x, y = origin_x + x / total, origin_y + y / total
    winner, most = 0, home
    if 2 * home < total:
        for at in range(1, used):
            votes = 0.0
            for other in range(at, used):
                votes += weights[other] * (storey[best[other]] == storey[best[at]])
            if votes > most:
                winner, most = at, votes
    squares = 0.0
    for at in range(found):
        squares += (xy[best[at], 0] - x) ** 2 + (xy[best[at], 1] - y) ** 2
    match[X], match[Y], match[PLACE] = x, y, place[best[winner]]
    match[SPREAD] = np.sqrt(squares / found)
    share_out(known, best, distances, found, best[winner], match)
    for at in range(min(used, len(trace))):
        trace[at, 0], trace[at, 1] = place[best[at]], weights[at] / total
