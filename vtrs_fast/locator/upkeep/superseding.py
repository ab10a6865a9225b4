"""Which old scans give way to new ones that were taken at the same spot."""

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, distinct_values, is_among
from vtrs_fast.locator.upkeep.sample import turns
from vtrs_fast.locator.upkeep.site import within
from vtrs_fast.locator.upkeep.study import Study
from vtrs_fast.survey.nearby import place_points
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
    """Where nothing has changed, old scans only make room, so repeated surveys add up to few."""
    site, place = found.evidence.site, both.places.of_scan
    out, away = contradicted(both, is_new, found), np.zeros(len(both))
    if both.xy is not None:
        (xy, storey), new = place_points(both), distinct_values(place[is_new])
        away = within(xy[new], storey[new], xy, storey, site.error, 1, _BESIDE)[0][place, 0]
        if both.label is not None:
            # A name that no new scan has, at a point that one has, is a room's old name.
            out |= (away < _SAME_POINT) & ~is_among(both.label, both.label[is_new])
    if found.aps_changed:
        out |= _displaced(both, is_new, site.squares(both.places, _SPOT)[place])
    out &= ~is_new
    return np.asarray(
        out | _crowded_out(is_new, out, site.squares(both.places, _AREA)[place], away)
    )


def _displaced(both: Survey, is_new: Bools, spot: Array) -> Bools:
    """All of a spot's old scans, unless the new are far fewer: then as many."""
    old, added = (np.bincount(spot, each) for each in (~is_new, is_new))
    turn = turns(spot, in_order(len(both), spot, is_new))
    return np.asarray(turn < np.where(2 * added < old, added, old)[spot])


def _crowded_out(is_new: Bools, out: Bools, area: Array, away: Floats) -> Bools:
    """The nearest old scans make room, so their part grows to at most twice its new scans."""
    added = np.bincount(area, is_new)
    there = ~is_new & (added[area] > 0)
    surplus = min(added.sum(), there.sum() - added.sum()) - out.sum()
    beside = there & np.isfinite(away)
    turn = turns(area, np.lexsort((away, ~out, ~beside, area)))
    # No area pays for much more than it got.
    spare = np.flatnonzero(beside & ~out & (turn < 2 * added[area]))
    spare = spare[np.lexsort((away[spare], turn[spare] >= added[area[spare]]))]
    crowded = np.zeros_like(out)
    crowded[spare[: max(int(surplus), 0)]] = True
    return crowded
