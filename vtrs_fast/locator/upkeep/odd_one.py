"""Among few APs, one that has moved takes the fixes with it, and so never seems out of place.

It shows by how much better the others fit the map without it.
"""

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats
from vtrs_fast.locator.upkeep.placing import Placed
from vtrs_fast.locator.upkeep.site import CANDIDATES, Site
from vtrs_fast.survey.nearby import probes
from vtrs_fast.survey.readings import Readings

_MOST_APS, _LEAST_OTHERS, _LEAST_PLACES, _LEAST_SCANS = 24, 3, 8, 60
_ONE_BOX = 0.9  # maps that correlate this well are of one router's bands
_GAIN_SHARE = 0.9  # of a scan's squared offset from a place is put down to its phone
_UNHEARD_DB = 3.0  # the most that a missing reading is off
_FITTED = 1.5  # of a scan's readings are spent on finding its place
_ODD, _ODD_AMONG_MANY = 0.1, 0.5  # a fall in the misfit; the second is divided by the boxes


def odd_one_out(site: Site, log: Readings, placed: Placed) -> tuple[Bools, Placed] | None:
    """The APs of the box that fits worst, if one stands out, and the scans placed without them."""
    if len(site.aps) > _MOST_APS or site.n_places < _LEAST_PLACES:
        return None
    means, rows = site.model.radio_map.means, probes(np.flatnonzero(placed.sound))
    heard = np.flatnonzero(log.take(rows).times_heard()[: len(site.aps)] >= _LEAST_SCANS)
    if len(heard) <= _LEAST_OTHERS:
        return None
    column = np.full(log.n_aps, -1, np.int32)
    column[heard] = np.arange(len(heard))
    places, faint = probes(np.arange(site.n_places)), float(np.quantile(log.rss, 0.01))
    scans, maps = (
        each.renumber(column[: each.n_aps], len(heard)).dense(faint, np.float32) - faint
        for each in (log, means.take(places))
    )
    shapes = maps - maps.mean(0)
    shapes /= np.linalg.norm(shapes, axis=0).clip(1)
    boxes = np.unique((shapes.T @ shapes > _ONE_BOX) | np.eye(len(heard), dtype=np.bool_), axis=0)
    boxes = boxes[(~boxes).sum(1) >= _LEAST_OTHERS]
    misfits = [np.sqrt(_misfits(scans[rows], maps, ~box).min(1)).mean() for box in boxes]
    fall = min(_ODD, _ODD_AMONG_MANY / max(len(boxes), 1))
    if not misfits or min(misfits) >= (1 - fall) * np.median(misfits):
        return None
    box, odd = boxes[np.argmin(misfits)], np.zeros(log.n_aps, np.bool_)
    odd[heard[box]] = True
    apart = _misfits(scans, maps, ~box)
    best = np.argsort(apart, axis=1)[:, :CANDIDATES]
    apart = np.take_along_axis(apart, best, 1).astype(np.float64)
    shares = np.exp((apart[:, :1] - apart) / (min(misfits) ** 2 + 1))
    return odd, Placed(places[best], shares / shares.sum(1)[:, None], placed.sound, placed.where)


def _misfits(scans: Array, maps: Array, aps: Bools) -> Floats:
    """From each scan to each place, in squared dB for each of these APs. A level of 0 is unheard.

    Phones drop readings at random. If those counted in full, the loudest AP would seem the odd one.
    """
    scans, maps = scans[:, aps], maps[:, aps].T
    heard = (scans != 0).astype(np.float32)
    squares = (scans**2).sum(1)[:, None] + heard @ maps**2 - 2 * scans @ maps
    offsets = scans.sum(1)[:, None] - heard @ maps
    squares -= _GAIN_SHARE * offsets**2 / heard.sum(1)[:, None].clip(1)
    squares += (1 - heard) @ maps.clip(0, _UNHEARD_DB) ** 2
    return np.asarray(squares.clip(0) / (int(aps.sum()) - _FITTED))
