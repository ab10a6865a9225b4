"""Which old scans give way to new ones that were taken at the same spot."""

import numpy as np

from vtrs_fast.arrays import Bools
from vtrs_fast.locator.upkeep.site import within
from vtrs_fast.locator.upkeep.study import Study
from vtrs_fast.survey.nearby import place_points, squares
from vtrs_fast.survey.places import in_order
from vtrs_fast.survey.survey import Survey

_SPOT, _SAME_POINT = 0.5, 0.1  # in usual errors


def superseded(both: Survey, is_new: Bools, found: Study) -> Bools:
    """All of a spot's old scans, unless the new are far fewer and agree with them: then as many.

    So a few scans cannot displace many, and surveying again and again grows nothing.
    """
    site, place = found.evidence.site, both.places.of_scan
    spot, error, outdated = place, site.error, np.zeros(len(both), np.bool_)
    if found.defied.any():
        away, nearest = site.near(both.places, 1, _SAME_POINT)
        outdated = (np.isfinite(away) & found.defied[nearest])[place, 0]
    if both.xy is not None:
        xy, storey = place_points(both)
        spot = squares(xy, storey, _SPOT * error)[0][place]
        if both.label is not None:
            # A name that no new scan has, at a point that one has, is a room's old name.
            new = np.unique(place[is_new])
            away = within(xy[new], storey[new], xy, storey, error, 1, _SAME_POINT)[0][:, 0]
            outdated |= np.isfinite(away)[place] & ~np.isin(both.label, both.label[is_new])
    old, added = (np.bincount(spot, each) for each in (~is_new, is_new))
    order = in_order(len(both), spot, is_new)
    turn = np.empty(len(both), np.int64)
    turn[order] = np.arange(len(both)) - np.searchsorted(spot[order], spot[order])
    return np.asarray(~is_new & (outdated | (turn < np.where(2 * added < old, added, old)[spot])))
