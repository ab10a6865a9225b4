"""Where a log's scans were taken, as shares of the model's places."""

from dataclasses import dataclass

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.locator.fixes import Fixes
from vtrs_fast.locator.upkeep.site import CANDIDATES, Site
from vtrs_fast.survey.places import Whereabouts
from vtrs_fast.survey.survey import Survey

_REACH = 2.0  # in usual errors: a farther place says nothing about a scan at a known position
_SAME_SPOT = 0.25
_NEGLIGIBLE = 0.01  # a share
_CHECKED, _SURE, _FAR_RADII = 128, 1.5, 2.0
_OFF_TRACK = 1e-3  # the factor on a candidate that lies on another floor than its track


@dataclass(frozen=True, eq=False)
class Placed:
    places: Ints  # [scan, candidate], the likeliest first
    shares: Floats  # they sum to 1, or to 0 for a scan that lies nowhere
    sound: Bools  # the scans that match the model well, or whose position is known
    where: Whereabouts

    def shares_of(self, scans: Bools) -> Floats:
        """The shares of these scans that are not negligible, and 0 for all others."""
        return np.asarray(self.shares * ((self.shares > _NEGLIGIBLE) & scans[:, None]))


def located(site: Site, log: Survey, without: Bools | None = None) -> Placed:
    """By each scan's candidates, and by its track and its label where the log has those."""
    timed = log.time is not None and not np.isnan(log.time).any()
    fixes, places, shares = site.guess(log, timed, without)
    places, shares = places[:, :CANDIDATES], shares[:, :CANDIDATES].astype(np.float64)
    if timed:
        shares *= _on_track(site, fixes, places)
    if log.label is not None:
        ours, theirs = site.numbered(Whereabouts(None, None, None, log.label), "label")
        shares *= ours[places] == theirs[:, None]
    return _placed(places, shares, fixes.status == "ok", _whereabouts(fixes))


def surveyed(site: Site, scans: Survey) -> Placed:
    """By each scan's own position or room."""
    where = Whereabouts(scans.xy, scans.floor, scans.building, scans.label)
    away, places = site.near(where, CANDIDATES, _REACH)
    return _placed(places, 1 / (away + _SAME_SPOT) ** 2, np.ones(len(scans), np.bool_), where)


def misplaced(site: Site, scans: Survey) -> float:
    """The share of these surveyed scans that match the model well, but far from their positions."""
    some = scans[:: 1 + len(scans) // _CHECKED]
    fixes = site.guess(some, False).fixes
    if some.xy is None or fixes.xy is None or fixes.radius is None:
        return 0.0
    away = np.hypot(*(site.on_plane(fixes.xy) - site.on_plane(some.xy)).T)
    familiar = (fixes.status == "ok") & (fixes.radius <= _SURE * site.model.pace.usual_radius)
    return float(np.mean(familiar & (away > _FAR_RADII * fixes.radius)))


def _placed(places: Array, weights: Floats, sound: Bools, where: Whereabouts) -> Placed:
    total = weights.sum(1, keepdims=True)
    order = np.argsort(-weights, axis=1, kind="stable")
    shares = np.divide(weights, total, np.zeros(weights.shape), where=total > 0)
    places, shares = (np.take_along_axis(each, order, 1) for each in (places, shares))
    return Placed(places, shares, sound & (total[:, 0] > 0), where)


def _whereabouts(fixes: Fixes) -> Whereabouts:
    return Whereabouts(fixes.xy, fixes.floor, fixes.building, fixes.label)


def _on_track(site: Site, track: Fixes, places: Array) -> Floats:
    fields = ("building", "floor", *["label"] * (site.xy is None))
    ours, theirs = site.numbered(_whereabouts(track), *fields)
    factors = np.where(ours[places] == theirs[:, None], 1, _OFF_TRACK)
    if site.xy is not None and track.xy is not None:
        away = (site.xy[places] - site.on_plane(track.xy)[:, None]) / site.error
        factors *= np.exp(-0.5 * np.fmin((away**2).sum(2), 20))
    return factors
