"""Which old scans give way to new ones that were taken at the same spot."""

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints, distinct_values, is_among
from vtrs_fast.locator.upkeep.site import within
from vtrs_fast.locator.upkeep.study import Study
from vtrs_fast.survey.nearby import place_points, squares
from vtrs_fast.survey.places import in_order
from vtrs_fast.survey.survey import Survey

_SAME_POINT, _SPOT, _BESIDE, _AREA = 0.1, 0.5, 1.5, 6.0  # in usual errors


def contradicted(both: Survey, is_new: Bools, found: Study) -> Bools:
    """The old scans of the places whose map the new ones defy."""
    if not found.defied.any():
        return np.zeros(len(both), np.bool_)
    away, nearest = found.evidence.site.near(both.places, 1, _SAME_POINT)
    return np.asarray(~is_new & (np.isfinite(away) & found.defied[nearest])[both.places.of_scan, 0])


def superseded(both: Survey, is_new: Bools, found: Study) -> Bools:
    """A few scans cannot displace many that agree with them, and repeated surveys add up to few."""
    site, place = found.evidence.site, both.places.of_scan
    outdated = contradicted(both, is_new, found)
    if both.xy is None:
        return np.asarray(~is_new & (outdated | _displaced(both, is_new, place)))
    (xy, storey), new = place_points(both), distinct_values(place[is_new])
    away = within(xy[new], storey[new], xy, storey, site.error, 1, _BESIDE)[0][place, 0]
    if both.label is not None:
        # A name that no new scan has, at a point that one has, is a room's old name.
        outdated |= (away < _SAME_POINT) & ~is_among(both.label, both.label[is_new])
    spot, area = (squares(xy, storey, size * site.error)[0][place] for size in (_SPOT, _AREA))
    out = ~is_new & (outdated | _displaced(both, is_new, spot))
    return np.asarray(out | _crowded_out(is_new, out, area, away))


def _displaced(both: Survey, is_new: Bools, spot: Array) -> Bools:
    """All of a spot's old scans, unless the new are far fewer: then as many."""
    old, added = (np.bincount(spot, each) for each in (~is_new, is_new))
    turn = _turns(spot, in_order(len(both), spot, is_new))
    return np.asarray(turn < np.where(2 * added < old, added, old)[spot])


def _crowded_out(is_new: Bools, out: Bools, area: Array, away: Floats) -> Bools:
    """The nearest old scans make room, so an area grows to at most twice its new scans."""
    stays = ~(is_new | out)
    old, added, left = (np.bincount(area, each) for each in (~is_new, is_new, stays))
    surplus = left - np.maximum(old - added, added)
    turn = _turns(area, np.lexsort((away, ~stays, area)))
    return np.asarray(stays & np.isfinite(away) & (turn < surplus[area]))


def _turns(group: Array, order: Array) -> Ints:
    """Each scan's rank within its group, in an order that sorts the groups."""
    turn = np.empty(len(group), np.int64)
    turn[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return turn
