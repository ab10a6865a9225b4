"""A log of any size, cut down to a fair sample of bounded size."""

from collections.abc import Iterable, Iterator

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.locator.upkeep import _passes
from vtrs_fast.locator.upkeep.site import ERRORS_A_PATCH, Site, with_aps
from vtrs_fast.survey.places import in_order
from vtrs_fast.survey.survey import Survey, joined

# A sample grows with the site as a fit's cost does, and with the root of the log's size.
_LEAST, _MOST_FOR_PLACES, _MOST_READINGS, _A_PATCH = 600, 1200, 100_000, 1.5
_A_ROOT, _MOST_FOR_SCANS = 6, 20_000
_BAND_DB = 5.0
_BLOCK = 1 << 15
_RUN = 8  # scans of one device stay or go together, so that they can still be tracked


def sampled(site: Site, parts: Iterable[Survey]) -> Survey:
    """Runs of scans picked at random. Busy spots give way to quiet ones."""
    seen, rng = 0, np.random.default_rng(0)
    kept: list[Survey] = []
    spot, lot = np.zeros(0, np.int64), np.zeros(0)
    for block in _blocks(parts):
        seen += len(block)
        if seen <= min(_room(site, seen), _BLOCK - 1):
            return block  # there is no other
        # A scan's loudest known AP, and about how loud it is, stand for where it was taken.
        spots = _passes.loudest(*block.readings.arrays, site.columns(block.aps), _BAND_DB)
        spot, lot = np.append(spot, spots), np.append(lot, _lots(block, rng))
        stays = _fair(spot, lot, _room(site, seen))
        old = sum(map(len, kept))
        picked = [*(each[stays[:old]] for each in kept), block[stays[old:]]]
        kept, spot, lot = [_heard_only(_joined(picked))], spot[stays], lot[stays]
    return kept[0] if kept else Survey(np.zeros((0, 1)), site.aps[:1])


def sampled_survey(site: Site, scans: Survey) -> Survey:
    """The same, of scans that say where they were taken."""
    if len(scans) <= (room := _room(site, len(scans))):
        return scans
    patch = site.squares(scans.places, ERRORS_A_PATCH)[scans.places.of_scan]
    return scans[_fair(patch, np.random.default_rng(0).random(len(scans)), room)]


def _room(site: Site, seen: int) -> int:
    a_place = len(site.model.radio_map.means.aps) / site.n_places
    by_places = min(site.n_places / 3, _MOST_FOR_PLACES, _MOST_READINGS / a_place)
    by_site = max(_LEAST, by_places, _A_PATCH * site.patch.max())
    return site.effort * int(by_site) + min(int(_A_ROOT * seen**0.5), _MOST_FOR_SCANS)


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
    return with_aps(scans, scans.readings.times_heard() > 0)


def _lots(block: Survey, rng: np.random.Generator) -> Floats:
    lots = np.empty(len(block))
    runs = rng.random(len(block) // _RUN + 1).repeat(_RUN)
    lots[in_order(len(block), block.device, block.time)] = runs[: len(block)]
    return lots


def _fair(spot: Array, lot: Floats, room: int) -> Bools:
    """The lowest lots of each spot, in turns, until the room is full."""
    stays = np.zeros(len(spot), np.bool_)
    stays[np.argsort(turns(spot, np.lexsort((lot, spot))) + lot)[:room]] = True
    return stays


def turns(group: Array, order: Array) -> Ints:
    """Each scan's rank within its group, in an order that sorts the groups."""
    turn = np.empty(len(group), np.int64)
    turn[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return turn
