"""A log of any size, cut down to a fair sample of bounded size."""

from collections.abc import Iterable, Iterator

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.locator.upkeep.site import Site
from vtrs_fast.survey.places import in_order
from vtrs_fast.survey.survey import Survey, joined

# The sample has at least the first, or half the places; at most the second, or all of the places.
_LEAST, _MOST = 2000, 20_000
_ONE_IN = 10  # studying a scan costs about as much as locating this many
_BLOCK = 1 << 15
_RUN = 8  # scans of one device stay or go together, so that they can still be tracked


def sampled(site: Site, parts: Iterable[Survey]) -> Survey:
    """Runs of scans picked at random. A busy patch of the site gives way to the quiet ones."""
    least, most = max(_LEAST, site.n_places // 2), max(_MOST, site.n_places)
    seen, rng = 0, np.random.default_rng(0)
    kept: list[Survey] = []
    patch, lot = np.zeros(0, np.int32), np.zeros(0)
    for block in _blocks(parts):
        seen += len(block)
        room = min(max(least, seen // _ONE_IN), most)
        if seen <= min(room, _BLOCK - 1):
            return block  # there is no other
        found = site.guess(site.in_step(block), False)
        own = np.where(found.shares[:, 0] > 0, site.patch[found.places[:, 0]], -1) + 1
        patch, lot = np.append(patch, own), np.append(lot, _lots(block, rng))
        stays = _fair(patch, lot, room)
        old = sum(map(len, kept))
        picked = [*(each[stays[:old]] for each in kept), block[stays[old:]]]
        kept, patch, lot = [_heard_only(_joined(picked))], patch[stays], lot[stays]
    return kept[0] if kept else Survey(np.zeros((0, 1)), site.aps[:1])


def _blocks(parts: Iterable[Survey]) -> Iterator[Survey]:
    """Surveys of about one size, but for the last."""
    waiting: list[Survey] = []
    count = 0
    for part in parts:
        for start in range(0, len(part), _BLOCK):
            waiting.append(part if len(part) <= _BLOCK else part[start : start + _BLOCK])
            if (count := count + len(waiting[-1])) >= _BLOCK:
                yield _joined(waiting)
                waiting, count = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(parts: list[Survey]) -> Survey:
    return parts[0] if len(parts) == 1 else joined([("the log", part) for part in parts])


def _heard_only(scans: Survey) -> Survey:
    """Passers-by's hotspots would pile up."""
    return scans.select(aps=scans.readings.times_heard() > 0)


def _lots(block: Survey, rng: np.random.Generator) -> Floats:
    lots = np.empty(len(block))
    runs = rng.random(len(block) // _RUN + 1).repeat(_RUN)
    lots[in_order(len(block), block.device, block.time)] = runs[: len(block)]
    return lots


def _fair(patch: Indices, lot: Floats, room: int) -> Array:
    """The lowest lots of each patch, in turns, until the room is full."""
    order = np.lexsort((lot, patch))
    sizes = np.bincount(patch)
    turn = np.empty(len(patch))
    turn[order] = np.arange(len(patch)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    stays = np.zeros(len(patch), np.bool_)
    stays[np.argsort(turn + lot)[:room]] = True
    return stays
