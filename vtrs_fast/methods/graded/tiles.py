"""The form in which the kernel reads a model. It is packed anew in each process, and never stored.

Spots that share a small square make a *cell*. Cells lie in *slots*, ordered so that neighbours are
close. Sixteen slots of one storey make a *tile*, which one vector instruction compares with a
reading. Four tiles make a *block*, and sixteen blocks a *region*.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from vtrs_fast._util.memory import aligned
from vtrs_fast._util.parallel import run_blocks
from vtrs_fast.arrays import Array, Floats, Indices, Ints, distinct_values
from vtrs_fast.methods.graded import _packing
from vtrs_fast.methods.graded.model import FEATURES, FULL_WEIGHT, Knowledge
from vtrs_fast.survey.nearby import nearest
from vtrs_fast.survey.places import group_rows

TILE, BLOCK, STACK = 16, 4, 4
FIXED_FEATURES = FEATURES[FEATURES.index("density") : FEATURES.index("scans") + 1]
# The traits of a slot: its fixed features, and then these.
OWN_PRIOR, OWN_EAST, OWN_NORTH, ROOM, LOUDNESS, TRAITS = range(
    len(FIXED_FEATURES), len(FIXED_FEATURES) + 6
)
# While a scan is matched, each chosen tile has a table of lanes: its features, and then these.
LOG_PRIOR, EAST, NORTH, PHONE_GAIN, NAMING, SHARE, TABLE = range(len(FEATURES), len(FEATURES) + 7)
VISITS = 2 * TILE  # a search has room for so many blocks, of which it ranks the tiles of half
VACANT = -1e4  # the log prior of an empty slot

_LEAST_SHARE = 0.01  # a neighbour with less than this of a cell's own share is left out of its area
_RULE_BYTES = 64  # for each reading, at most: rules of many rare radios would be mostly zeros
_CURVE_BITS = 30
_CELLS_A_PART = 1 << 14


class Tiles(NamedTuple):
    # Radio r has an *entry* for each region that hears it, in order, from `first_entry[r]` on. An
    # entry has a *link* for each block. The first of each kind is blank, as is the last radio.
    first_entry: Ints
    entry_regions: Array  # float32, to compare sixteen at once, and so with that many to spare
    entry_peaks: Array  # uint8 [entry, block, tile of the block]: the largest of its strengths
    entry_links: Array  # [entry, block]
    link_strengths: Array  # uint8 [link, cell, tile of the block], of the cells' means
    link_rows: Array  # [link, tile of the block], counted from the tile's first
    masses: Array  # float32 by slot: the sum of its mean's strengths
    mass_ranges: Array  # float32 [region, tile of the block, (least, greatest), block]
    # A tile has a blank row, and then one for each radio that its cells' areas hear: four bytes for
    # each cell, which `_packing.pyx` lays out as `integers.py` unpacks them.
    first_row: Ints
    rows: Array
    # Its layer n has the rule n of each cell, and four layers make a *stack*. A row's strengths
    # there are at `rules[rule_base[tile] + row * stacks of the tile + stack]`. A tile whose cells
    # have one scan each has no stack: their means are their rules.
    first_stack: Ints
    layers: Array  # float32 [layer, (mass, share of its cell's scans), TILE]
    rule_base: Ints
    rules: Array  # uint8 [any, TILE, STACK]
    traits: Array  # float32 [tile, TRAITS, TILE]; positions count from the origin, in errors
    origins: Floats  # by tile
    storeys: Indices  # by tile
    buildings: Indices  # by tile
    places: Indices  # by slot: the row of `survey.places` in the middle of its cell


class Cells(NamedTuple):
    """In the order of their slots."""

    of_scan: Indices
    scans: Floats
    xy: Floats
    spot: Ints  # the one nearest to `xy`


def find_cells(known: Knowledge, rows: Ints) -> Cells:
    """The cells of these rows of the stored scans."""
    spots, spot_of_scan = known.spots, known.scans.spot[rows]
    scans = np.bincount(spot_of_scan, known.scans.copies[rows])
    used = np.flatnonzero(scans)
    xy, storey, scans = spots.xy[used], spots.storey[used], scans[used]
    corners = np.full((2, storey.max() + 1), np.inf)
    for corner, axis in zip(corners, xy.T, strict=True):
        np.minimum.at(corner, storey, axis)
    xy = xy - corners.T[storey]
    side = known.constants.cell_side * known.site.error
    squares = np.minimum(xy / side, 2**_CURVE_BITS - 1).astype(np.int64)
    turn = _packing.hilbert_keys(squares, int(squares.max()).bit_length())
    cell, first = group_rows((storey, turn, spots.room[used]), len(used))
    sizes = np.asarray(np.bincount(cell, scans), np.float64)
    middle = np.column_stack([np.bincount(cell, scans * axis) / sizes for axis in xy.T])
    away = (np.hypot(*(xy - middle[cell]).T) / side).round(4)  # two spots tie
    least = np.full(len(first), np.inf)
    np.minimum.at(least, cell, away)
    central = np.flatnonzero(away == least[cell])[::-1]
    first[cell[central]] = central
    cell_of_spot = np.zeros(len(spots.xy), np.int32)
    cell_of_spot[used] = cell
    return Cells(cell_of_spot[spot_of_scan], sizes, middle + corners.T[storey[first]], used[first])


def slots_of(storey: Indices) -> Ints:
    """The slot of each cell, given their storeys, each of which starts a tile."""
    vacancies = -np.bincount(storey) % TILE
    return np.arange(len(storey)) + (np.cumsum(vacancies) - vacancies)[storey]


def pack(known: Knowledge, rows: Ints, cells: Cells, threads: int | None) -> Tiles:
    """The tiles of these rows of the stored scans."""
    spots, site, constants = known.spots, known.site, known.constants
    storey = spots.storey[cells.spot]
    slot = slots_of(storey)
    n_tiles, n_radios = int(slot[-1]) // TILE + 1, known.n_radios

    *areas, density = _areas(known, cells, slot, threads)
    slot_of_scan = slot[cells.of_scan]
    scans_by_slot = np.bincount(slot_of_scan, minlength=n_tiles * TILE)
    packer = _packing.Packer(
        known.scans,
        rows[np.argsort(slot_of_scan, kind="stable")],
        _starts(scans_by_slot),
        areas[0],
        areas[1],
        n_radios,
        1 / FULL_WEIGHT,
        site.strength_scale,
        constants.seldom,
    )
    over_tiles = partial(run_blocks, n_tiles, threads=threads, first=8)
    counts = np.empty(n_tiles * TILE, np.int64)
    over_tiles(partial(packer.count_means, counts))
    packer.first_mean = _starts(counts)
    packer.means = np.empty(counts.sum() + 1, _packing.MEAN)
    over_tiles(packer.average)
    counts = np.empty(n_tiles, np.int64)
    over_tiles(partial(packer.count_rows, counts))

    readings = np.bincount(slot_of_scan // TILE, np.diff(known.scans.offsets)[rows], n_tiles)
    deepest = scans_by_slot.reshape(-1, TILE).max(1)
    affordable = np.maximum(_RULE_BYTES * readings // (STACK * TILE * counts), 1)
    wanted = -(-np.minimum(deepest, constants.most_rules) // STACK) * (deepest > 1)
    stacks = np.minimum(wanted, affordable).astype(np.int64)
    first_row, first_rule = _starts(counts), _starts(counts * stacks)
    body = _Body(
        first_row,
        aligned((first_row[-1], 4 * TILE), np.uint8),
        _starts(stacks),
        aligned((STACK * stacks.sum() + 1, 2, TILE), np.float32),
        first_rule[:-1] - first_row[:-1] * stacks,
        aligned((first_rule[-1] + 1, TILE, STACK), np.uint8),
    )
    row_radios = np.empty(first_row[-1], np.int32)
    row_strengths = np.zeros((first_row[-1], TILE), np.uint8)
    totals = np.zeros((3, -(-n_tiles // (TILE * BLOCK)) * TILE * BLOCK * TILE), np.float32)
    over_tiles(partial(packer.fill, body, row_radios, row_strengths, totals))
    del packer, areas
    loudness, distinct = totals[1:, slot]

    leader = np.flatnonzero(slot % TILE == 0)
    origins = cells.xy[leader]
    scans = np.minimum(cells.scans, constants.most_rules)
    fixed = np.log([density, distinct + constants.nearest, scans])
    east, north = ((cells.xy - origins[slot // TILE]) / site.error).clip(-1e9, 1e9).T
    traits = aligned((n_tiles, TRAITS, TILE), np.float32)
    traits[:, OWN_PRIOR] = VACANT
    named = (spots.log_prior[cells.spot], east, north, spots.room[cells.spot], loudness)
    for trait, values in enumerate((*fixed, *named)):
        traits[slot // TILE, trait, slot % TILE] = values
    index = _packing.index_by_radio(first_row, row_radios, row_strengths, n_radios, aligned)
    by_tile = origins, storey[leader], spots.building[cells.spot[leader]]
    places = np.zeros(n_tiles * TILE, np.int32)
    places[slot] = spots.place[cells.spot]
    masses = totals[0].copy()
    return Tiles._make((*index, masses, _ranges(masses), *body, traits, *by_tile, places))


def _ranges(masses: Array) -> Array:
    by_tile = masses.reshape(-1, TILE, BLOCK, TILE)
    greatest = by_tile.max(3)
    least = np.where(by_tile > 0, by_tile, greatest[..., None]).min(3)
    return np.ascontiguousarray(np.stack([least, greatest], 3).transpose(0, 2, 3, 1))


class _Body(NamedTuple):
    first_row: Ints
    rows: Array
    first_stack: Ints
    layers: Array
    rule_base: Ints
    rules: Array


def _starts(sizes: Array) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)], dtype=np.int64)


def _areas(known: Knowledge, cells: Cells, slot: Ints, threads: int | None) -> tuple[Array, ...]:
    """Each slot's neighbours and their shares of its area, and each cell's density."""
    storey, slots = known.spots.storey[cells.spot], (slot[-1] // TILE + 1) * TILE
    near = np.full((slots, int(known.constants.neighbors) + 1), -1, np.int32)
    shares, density = np.zeros(near.shape, np.float32), np.empty(len(slot))
    # Whole storeys, in parts that are small enough to work on side by side.
    ends = distinct_values([*np.searchsorted(storey, storey[::_CELLS_A_PART]), len(storey)])

    def blend(first: int, stop: int) -> None:
        for part in map(slice, ends[first:stop], ends[first + 1 : stop + 1]):
            others, bell = neighbors(cells.xy[part], storey[part], known)
            density[part], columns = bell.sum(1), slice(bell.shape[1])
            near[slot[part], columns] = np.append(slot[part], -1)[others]
            shares[slot[part], columns] = bell / density[part, None]

    run_blocks(len(ends) - 1, blend, threads, first=1)
    return near, shares, density


def neighbors(xy: Floats, storey: Indices, known: Knowledge) -> tuple[Ints, Floats]:
    """Each cell and then its nearest on its storey (-1 for none), and their weights in its area."""
    own = np.arange(len(xy))
    if not (xy.any() or known.spots.xy.any()):
        return own[:, None], np.ones((len(xy), 1))
    # Labels may share a position by the thousand, which a tree cannot split.
    apart = xy - xy[0] + (1e-9 * (np.ptp(xy) + known.site.error) / len(xy)) * own[:, None]
    distances, near = nearest(apart, storey, own, np.arange(int(known.constants.neighbors) + 1))
    near = np.where(np.isfinite(distances) & (near != own[:, None]), near, -1)
    near[:, 0] = own
    # Where the survey is sparse, an area still reaches the nearest cells.
    spacing = np.nan_to_num(distances[:, 1:5].mean(1, keepdims=True), posinf=0)
    width = known.constants.area_width * spacing.clip(known.site.error, 3 * known.site.error)
    bell = np.exp(-0.5 * np.minimum(distances / width, 10) ** 2) * (near >= 0)
    return near, np.where(bell < _LEAST_SHARE, 0, bell)
