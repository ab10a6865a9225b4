"""The Numba kernels that turn scans into tiles."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded.model import CURVE_BITS, TILE, Rules, SignalMap
from vtrs_fast.runtime.jit import step


@step
def hilbert_keys(unit_xy: Floats, keys: Ints) -> None:
    """Each point's turn on a curve that fills the unit square and keeps close points close."""
    side = 1 << CURVE_BITS
    for point in range(len(keys)):
        x, y, key = int(unit_xy[point, 0] * (side - 1)), int(unit_xy[point, 1] * (side - 1)), 0
        for bit in range(CURVE_BITS - 1, -1, -1):
            right, up = x >> bit & 1, y >> bit & 1
            key = key << 2 | (3 * right) ^ up
            if not up:
                x, y = (~y, ~x) if right else (y, x)
        keys[point] = key


@step
def loudest_keys(offsets: Ints, aps: Indices, levels: Array, keys: Ints) -> None:
    """For each scan, a key that sorts by its loudest AP and then by that AP's level."""
    for scan in range(len(keys)):
        loudest = offsets[scan]
        for reading in range(offsets[scan], offsets[scan + 1]):
            loudest = reading if levels[reading] > levels[loudest] else loudest
        keys[scan] = aps[loudest] * 256 + levels[loudest]


@step
def pack_pages(
    rules: Rules,
    cell_of: Ints,
    first_page: int,
    mass: Array,
    sizes: Ints,
    aps: Indices,
    cells: Array,
) -> int:
    """Pack as many pages as `sizes` has and zeroed `cells` can hold. Returns how many."""
    n_aps = len(cell_of)
    cell_of[:] = -1
    used = 0
    for done in range(len(sizes)):
        if used + n_aps > len(aps):
            return done
        page, start = first_page + done, used
        for rule in range(page * TILE, min((page + 1) * TILE, len(rules.rows))):
            row, lane, strengths = rules.rows[rule], rule % TILE, 0.0
            for reading in range(rules.offsets[row], rules.offsets[row + 1]):
                ap, level = rules.aps[reading], rules.levels[reading]
                if cell_of[ap] < start:
                    cell_of[ap], aps[used] = used, ap
                    used += 1
                cells[cell_of[ap], lane] = level
                strengths += float(level) ** 2
            mass[page, lane] = strengths
        sizes[done] = used - start
    return len(sizes)


@step
def pack_tiles(
    rules: Rules,
    cell_of: Ints,
    sums: Array,  # zeros, for detections, levels and the place's own strengths
    heard: Indices,
    neighbors: Indices,
    shares: Array,
    first_tile: int,
    traits: Array,
    sizes: Ints,
    aps: Indices,
    cells: Array,
) -> int:
    """Smooth and pack as many tiles as `sizes` has and zeroed `cells` can hold. Returns how many.

    A slot is the blend of its `neighbors`, itself first and -1 for none, in the given `shares`.
    """
    n_aps = len(cell_of)
    cell_of[:] = -1
    used = 0
    for done in range(len(sizes)):
        if used + n_aps > len(aps):
            return done
        tile, start = first_tile + done, used
        for slot in range(tile * TILE, min((tile + 1) * TILE, len(neighbors))):
            count, own_mass, contrast = 0, np.float32(0), np.float32(0)
            for turn in range(neighbors.shape[1]):
                other = neighbors[slot, turn]
                if other < 0:
                    contrast += np.float32(1)
                    continue
                rows = rules.rows[rules.first[other] : rules.first[other + 1]]
                each = np.float32(1 / len(rows))
                share = np.float32(max(shares[slot, turn] * each, 1e-20))
                own = each if turn == 0 else np.float32(0)
                for row in rows:
                    mass = shared = np.float32(0)
                    readings = rules.offsets[row], rules.offsets[row + 1]
                    for reading in range(np.uint64(readings[0]), np.uint64(readings[1])):
                        ap, level = np.uint32(rules.aps[reading]), np.float32(rules.levels[reading])
                        heard[count] = ap
                        count += sums[ap, 0] == 0
                        sums[ap, 0] += share
                        sums[ap, 1] += share * level
                        sums[ap, 2] += own * level * level
                        mass += level * level
                        shared += min(level * level, sums[ap, 2])
                    own_mass += own * mass
                    if turn:
                        contrast += each * (1 - 2 * shared / (mass + own_mass))

            lane, expected = slot % TILE, 0.0
            for ap in heard[:count]:
                rate, usual = np.rint(sums[ap, 0] * m.ALWAYS), np.rint(sums[ap, 1] / sums[ap, 0])
                sums[ap, 0] = sums[ap, 1] = sums[ap, 2] = 0
                if rate:
                    if cell_of[ap] < start:
                        cell_of[ap], aps[used] = used, ap
                        used += 1
                    cells[cell_of[ap], 0, lane], cells[cell_of[ap], 1, lane] = usual, rate
                    expected += usual * rate / m.ALWAYS
            traits[tile, m.EXPECTED, lane] = expected
            others = max(neighbors.shape[1] - 1, 1)
            traits[tile, m.CONTRAST, lane] = np.log(max(contrast / others, 0) + m.NEAREST)
        sizes[done] = used - start
    return len(sizes)


@step
def sort_by_ap(
    first_tile: int, sizes: Ints, aps: Indices, cells: Array, next_cell: Ints, signals: SignalMap
) -> None:
    """Move some tiles' cells to their APs' lists, and add up their mass."""
    cell = 0
    for tile in range(first_tile, first_tile + len(sizes)):
        for _ in range(sizes[tile - first_tile]):
            target = next_cell[aps[cell]]
            next_cell[aps[cell]] += 1
            signals.tiles[target] = tile
            for lane in range(TILE):
                level, rate = cells[cell, 0, lane], cells[cell, 1, lane]
                signals.cells[target, 0, lane], signals.cells[target, 1, lane] = level, rate
                signals.mass[tile, lane] += float(level) ** 2 * rate * (1 / m.ALWAYS)
            cell += 1


@step
def summarise(signals: SignalMap, slots: int, overview: SignalMap, start: int, stop: int) -> None:
    """Append the next APs to a zeroed overview that has as many cells as it could need."""
    for ap in range(start, stop):
        end = overview.offsets[ap]
        for cell in range(signals.offsets[ap], signals.offsets[ap + 1]):
            tile = signals.tiles[cell]
            if end == overview.offsets[ap] or overview.tiles[end - 1] != tile // TILE:
                overview.tiles[end] = tile // TILE
                end += 1
            strength = 0
            for lane in range(TILE):
                strength += (
                    np.int64(signals.cells[cell, 0, lane]) ** 2 * signals.cells[cell, 1, lane]
                )
            level = np.rint(np.sqrt(strength / m.ALWAYS / min(TILE, slots - tile * TILE)))
            overview.cells[end - 1, 0, tile % TILE] = level
            overview.cells[end - 1, 1, tile % TILE] = m.ALWAYS
            overview.mass[tile // TILE, tile % TILE] += level * level
        overview.offsets[ap + 1] = end
