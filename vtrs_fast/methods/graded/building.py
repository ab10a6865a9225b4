"""From a survey to its tiles: choose the rules, order the places and smooth the radio map."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, frozen
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded.model import TILE, Plan, SignalMap, Tiles
from vtrs_fast.runtime.kernels import Scratch, bind
from vtrs_fast.runtime.parallel import run_blocks
from vtrs_fast.survey.places import Groups, group_rows
from vtrs_fast.survey.survey import Survey

NEIGHBORS = 9  # the places that one is smoothed over, itself included
CLOSEST = 4  # the neighbours that measure the spacing
BANDWIDTH = 0.5  # of the smoothing, in spacings
SPARSEST = 10.0  # no place's own spacing counts as more than this many times the usual, or less
RULES_A_PLACE = 128
RULES_A_ROOM = 512  # in a survey without positions
MOST_VOTES = 3.0  # there, no room has more than this many times the votes of the median room
ROOMS_LEEWAY = 20.0  # and poor candidates stay, since they break ties between rooms
ONE_STOREY = 2.0  # unit points nearer than this are on the same one
STRAY_GAP = 10.0  # in radii of the survey: places beyond such a gap count as another building,
STRAY_PRIOR = -10.0  # and have this log prior if they sound like the site itself

_USUAL_FLOOR = -100.0  # dBm
_BLOCK = 1 << 20  # readings or places that one NumPy call may take on
_TREE_PLACES = 1 << 16
_BUFFER_CELLS = 1 << 13


class _Slots(NamedTuple):
    places: Indices
    log_prior: Floats
    rule_rows: Ints
    first_rule: Ints


class _Run(NamedTuple):
    """The cells of consecutive tiles or pages."""

    first: int
    sizes: Ints
    aps: Indices
    cells: Array


class Builder:
    """Builds the tiles of a survey, or of some of its scans."""

    def __init__(self, survey: Survey, threads: int) -> None:
        self._readings, self._threads = survey.readings, threads
        self._hashes = survey.readings.hashes()
        self._noise_floor = _noise_floor(survey.readings.rss)
        self._levels = _levels(survey.readings.rss, self._noise_floor)

        places = survey.places
        xy = np.zeros((len(places), 2)) if places.xy is None else np.ascontiguousarray(places.xy)
        rings = _rings(xy)
        self._log_prior = np.where(self._misplaced(places, rings > 0), STRAY_PRIOR, 0)
        buildings = group_rows((places.building, rings), len(places))[0]
        storeys, first = group_rows((buildings, places.floor), len(places))
        rooms = group_rows((storeys, places.label), len(places))[0]
        self.located = bool((xy != xy[first[storeys]]).any())  # positions tell some places apart
        self._points, self._extent = unit_points(xy, storeys)
        self._loudest = np.zeros(0, np.int64) if self.located else self._loudest_keys()
        # Places go by storey, then along a curve or, without positions, by their loudest AP.
        keys = self._hilbert_keys() if self.located else self._loudest[places.first_scan]
        keys |= storeys.astype(np.int64) << 2 * m.CURVE_BITS
        self._order = np.argsort(keys, kind="stable").astype(np.int32)
        turns = np.empty(len(places), np.int64)
        turns[self._order] = np.arange(len(places))
        self.turn_of_scan = turns[places.of_scan]  # its place's turn in that order
        spacing = _usual(_own_spacing(self._neighbors(self._order[:_TREE_PLACES])[0]))
        self.plan = Plan(
            frozen(xy), frozen(buildings), frozen(storeys), frozen(rooms), spacing * self._extent
        )

    def _misplaced(self, places: Groups, outlying: Bools) -> Bools:
        """The outlying places whose loudest AP and building are those of places in the site."""
        if not outlying.any():
            return outlying
        in_site = self._readings.take(places.first_scan[~outlying]).times_heard() > 0
        loudest = self._loudest_keys()[places.first_scan] // 256
        buildings = group_rows((places.building,), len(places))[0]
        return np.asarray(outlying & in_site[loudest] & np.isin(buildings, buildings[~outlying]))

    def _hilbert_keys(self) -> Ints:
        keys = np.empty(len(self._points), np.int64)
        run_blocks(
            len(keys),
            lambda start, stop: _packing(
                "hilbert_keys", self._points[start:stop], keys[start:stop]
            ),
            self._threads,
        )
        return keys

    def _loudest_keys(self) -> Ints:
        offsets, aps, _ = self._readings.arrays
        keys = np.empty(len(self._readings), np.int64)

        def work(start: int, stop: int) -> None:
            _packing("loudest_keys", offsets[start : stop + 1], aps, self._levels, keys[start:stop])

        run_blocks(len(keys), work, self._threads)
        return keys

    def _neighbors(self, places: Indices) -> tuple[Floats, Indices]:
        """The distances and slots of each place's nearest on its storey: itself, then the rest."""
        count = NEIGHBORS if self.located else 1
        distances = np.zeros((len(places), count))
        slots = np.repeat(np.arange(len(places), dtype=np.int32)[:, None], count, axis=1)
        # A tree for each long stretch of slots keeps each call short, and misses few neighbours.
        for base in range(0, len(places) if self.located else 0, _TREE_PLACES):
            points = self._points[places[base : base + _TREE_PLACES]]
            # Labels may share a position by the thousand, which a tree cannot split.
            points[:, 0] += 1e-13 * np.arange(len(points)) / len(points)
            part = slice(base, base + len(points))
            query = partial(_query, cKDTree(points), base, distances[part], slots[part])
            run_blocks(len(points), query, self._threads, first=1024)
        return distances, slots

    def _slots(self, rows: Ints) -> _Slots:
        """Choose the rules among these scans, and give them slots."""
        salted = self._hashes[rows] + self.turn_of_scan[rows].astype(np.uint64)
        distinct, first = group_rows((salted,), len(rows))
        copies = np.bincount(distinct)
        order = np.argsort(self.turn_of_scan[rows[first]] * len(rows) + first)
        rows, copies = rows[first[order]], copies[order]
        turns = self.turn_of_scan[rows]
        sizes = np.bincount(turns)
        # A place with too many scans keeps evenly spaced ones.
        most = RULES_A_PLACE if self.located else RULES_A_ROOM
        rank = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[turns]
        kept = rank * most % sizes[turns] < most
        rows, copies, turns = rows[kept], copies[kept], turns[kept]
        if self.located:
            starts = np.flatnonzero(np.diff(turns, prepend=-1))
            first_rule = np.append(starts, len(rows))
            places = self._order[turns[starts]]
            return _Slots(places, self._log_prior[places], rows, first_rule)

        # A room's scans come from all over it, so each has a slot, and a vote for each copy.
        votes = np.bincount(turns, copies)
        fair = np.minimum(1, MOST_VOTES * np.median(votes[votes > 0]) / votes[turns])
        order = np.argsort(turns << 32 | self._loudest[rows], kind="stable")
        log_prior = np.log(copies * fair)[order]
        return _Slots(self._order[turns], log_prior, rows[order], np.arange(len(rows) + 1))

    def tiles(self, rows: Ints) -> Tiles:
        places, log_prior, rule_rows, first_rule = self._slots(rows)
        offsets, aps, _ = self._readings.arrays
        rules = m.Rules(offsets, aps, self._levels, rule_rows, first_rule)
        n_aps = self._readings.n_aps
        padding = -len(places) % TILE
        distances, neighbors = self._neighbors(places)
        shares = _smoothing(distances, self.plan.spacing / self._extent)
        del distances

        traits = np.zeros(((len(places) + padding) // TILE, m.TRAITS, TILE), np.float32)
        traits[:, m.LOG_PRIOR] = np.append(log_prior, [m.VACANT] * padding).reshape(-1, TILE)
        cell_of, heard = Scratch(n_aps, np.int64), Scratch(n_aps + 1, np.int32)
        sums = Scratch((n_aps, 3), np.float32, zeroed=True)
        smooth = partial(_packing, "pack_tiles", rules, cell_of, sums, heard, neighbors, shares)
        signals = _by_ap(self._pack(smooth, traits, (2, TILE)), n_aps, len(traits))
        overview = _overview(signals, len(places))

        rule_mass = np.zeros((-(-len(rule_rows) // TILE), TILE), np.float32)
        pages = self._pack(partial(_packing, "pack_pages", rules, cell_of), rule_mass, (TILE,))
        return Tiles(
            self._noise_floor,
            1.0 if self.located else ROOMS_LEEWAY,
            frozen(np.pad(places, (0, padding), "edge")),
            frozen(traits),
            SignalMap._make(frozen(array) for array in signals),
            SignalMap._make(frozen(array) for array in overview),
            frozen(np.pad(first_rule, (0, padding), "edge")),
            frozen(rule_mass),
            frozen(np.cumsum(np.concatenate([[0], *(run.sizes for run in pages)]))),
            frozen(np.concatenate([run.aps for run in pages])),
            frozen(np.concatenate([run.cells for run in pages])),
        )

    def _pack(self, kernel: Callable[..., int], table: Array, cell: tuple[int, ...]) -> list[_Run]:
        """Run a packing kernel over the rows of `table`, which it fills too."""
        runs: list[_Run] = []
        capacity = _BUFFER_CELLS + 2 * self._readings.n_aps

        def work(start: int, stop: int) -> None:
            while start < stop:
                sizes = np.empty(stop - start, np.int64)
                aps, cells = np.empty(capacity, np.int32), np.zeros((capacity, *cell), np.uint8)
                done = kernel(start, table, sizes, aps, cells)
                used = sizes[:done].sum()
                runs.append(
                    _Run(start, sizes[:done].copy(), aps[:used].copy(), cells[:used].copy())
                )
                start += done

        run_blocks(len(table), work, self._threads, first=1)
        return sorted(runs, key=lambda run: run.first)


def _packing(kernel: str, *values: object) -> int:
    return bind(f"vtrs_fast.methods.graded.packing:{kernel}", *values)(release_gil=True)


def unit_points(xy: Floats, storeys: Indices) -> tuple[Floats, float]:
    """The positions in a unit square, with storeys stacked far apart, and the square's side."""
    extent = max(float(np.ptp(xy, axis=0).max()) or 1.0, 1e-30)
    return np.column_stack([(xy - xy.min(axis=0)) / extent, 2 * ONE_STOREY * storeys]), extent


def _rings(xy: Floats) -> Ints:
    """How many wide gaps lie between each position and the middle of the survey.

    A failed fix, recorded as (0, 0), would otherwise drag answers far out of the site.
    """
    middle = np.median(xy[:: 1 + len(xy) // _TREE_PLACES], axis=0)
    away = np.hypot(*(xy - middle).T)
    radius = np.quantile(away, 0.9, method="higher") or np.inf
    outer = np.sort(away[away >= radius])
    return np.asarray(np.searchsorted(outer[:-1][np.diff(outer) > STRAY_GAP * radius], away))


def _noise_floor(rss: Floats) -> float:
    """The usual floor, unless more than a few stray readings lie near it or below."""
    sample = rss[:: 1 + len(rss) // _BLOCK]
    return min(_USUAL_FLOOR, float(np.quantile(sample, 0.02)) - 3)


def _levels(rss: Floats, noise_floor: float) -> Array:
    levels = np.empty(len(rss), np.uint8)
    for start in range(0, len(rss), _BLOCK):
        part = slice(start, start + _BLOCK)
        levels[part] = np.maximum(np.rint((1 - rss[part] / noise_floor) * m.TOP_LEVEL), 1)
    return levels


def _query(
    tree: cKDTree, base: int, distances: Floats, slots: Indices, start: int, stop: int
) -> None:
    found, rows = tree.query(tree.data[start:stop], NEIGHBORS, distance_upper_bound=ONE_STOREY)
    distances[start:stop, 1:] = found[:, 1:]
    slots[start:stop, 1:] = np.where(np.isfinite(found), base + rows, -1)[:, 1:]


def _own_spacing(distances: Floats) -> Floats:
    """The mean distance to a place's closest neighbours; 0 if it has none."""
    closest = distances[:, 1 : 1 + CLOSEST]
    there = np.isfinite(closest)
    return np.asarray(np.sum(closest, axis=1, where=there) / np.maximum(there.sum(1), 1))


def _usual(spacings: Floats) -> float:
    """The median spacing, as a share of the survey's extent."""
    apart = spacings[spacings > 1e-9]
    return float(np.median(apart)) if len(apart) else 1.0


def _smoothing(distances: Floats, usual: float) -> Array:
    """Each neighbour's share of a place's map."""
    shares = np.empty(distances.shape, np.float32)
    for start in range(0, len(distances), _TREE_PLACES):
        part = slice(start, start + _TREE_PLACES)
        own = _own_spacing(distances[part]) / usual
        own = np.where(own > 0, own.clip(1 / SPARSEST, SPARSEST), 1)
        width = BANDWIDTH * usual * np.sqrt(own)
        bell = np.exp(-0.5 * np.minimum(distances[part] / width[:, None], 10) ** 2)
        shares[part] = bell / bell.sum(1, keepdims=True)
    return shares


def _blank_map(offsets: Ints, cells: int, tiles: int) -> SignalMap:
    return SignalMap(
        offsets,
        np.zeros(cells, np.int32),
        np.zeros((cells, 2, TILE), np.uint8),
        np.zeros((tiles, TILE), np.float32),
    )


def _by_ap(runs: list[_Run], n_aps: int, n_tiles: int) -> SignalMap:
    """The map of these runs. It empties the list, to free them as it goes."""
    counts = np.zeros(n_aps + 1, np.int64)
    for run in runs:
        counts[1:] += np.bincount(run.aps, minlength=n_aps)
    signals = _blank_map(np.cumsum(counts), counts.sum(), n_tiles)
    next_cell = signals.offsets.copy()
    runs.reverse()
    while runs:
        _packing("sort_by_ap", *runs.pop(), next_cell, signals)
    return signals


def _overview(signals: SignalMap, slots: int) -> SignalMap:
    n_tiles = -(-len(signals.mass) // TILE)
    most = np.minimum(np.diff(signals.offsets), n_tiles).sum()
    overview = _blank_map(np.zeros_like(signals.offsets), most, n_tiles)
    summarise = partial(_packing, "summarise", signals, slots, overview)
    run_blocks(len(signals.offsets) - 1, summarise, threads=1, first=1)
    used = slice(overview.offsets[-1])
    return overview._replace(tiles=overview.tiles[used].copy(), cells=overview.cells[used].copy())
