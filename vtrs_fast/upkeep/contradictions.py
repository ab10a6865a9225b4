"""Surveyed scans whose positions, floors or rooms contradict a model."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, distinct_values
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import some_of
from vtrs_fast.upkeep.cells import Cells, numbered_alike, whereabouts_of
from vtrs_fast.upkeep.site import Located

RULED_OUT = 0.05  # a floor or room with less probability contradicts a fix
FAR_RADII = 2.0  # and so does a position this far from it
FEW_SCANS = 25  # so few may all be corrections of wrong fixes
WHOLESALE = 0.5  # share of the scans
SEVERAL_ROOMS = 3  # fewer may have been renamed, swapped or divided

FOREIGN = "the scans do not match this site"


class Contradictions(NamedTuple):
    """Each marks the scans that sound like another part of the site than they are said to be."""

    floor: Bools  # or building
    position: Bools
    label: Bools
    inside: Bools  # whether the scan is said to be in the surveyed part of the site

    def any(self) -> Bools:
        return self.floor | self.position | self.label


def contradictions(cells: Cells, scans: Survey, located: Located) -> Contradictions:
    where = whereabouts_of(scans)
    inside = np.isfinite(cells.nearest(cells.places, where)[0][:, 0])
    # A scan from a part that was never surveyed must get some fix, so it has to match closely.
    matches = located.ok & (inside | (located.mismatch <= 1))

    def ruled_out(*fields: str) -> Bools:
        ours, theirs = numbered_alike(cells.places, where, *fields)
        agreeing = located.probabilities * (ours[located.places] == theirs[:, None])
        return np.asarray(agreeing.sum(axis=1) < RULED_OUT * located.probabilities.sum(axis=1))

    far = np.zeros(len(scans), np.bool_)
    if scans.xy is not None and located.where.xy is not None and located.radius is not None:
        offsets = cells.on_plane(located.where.xy) - cells.on_plane(scans.xy)
        far = np.hypot(*offsets.T) > FAR_RADII * located.radius
    floor = matches & ruled_out("building", "floor")
    return Contradictions(floor, matches & far, matches & ruled_out("label"), inside)


def refusal(cells: Cells, scans: Survey, located: Located, found: Contradictions) -> str | None:
    """The likely cause, if the scans contradict the model wholesale."""
    if len(scans) < FEW_SCANS:
        return None
    if found.position.mean() > WHOLESALE:
        return (
            f"{found.position.mean():.0%} of the scans sound like places far from their "
            "positions: check that they have the model's origin, axes and unit"
        )
    if found.floor.mean() > WHOLESALE:
        cause = _floor_cause(scans, located, found.floor)
        return f"{found.floor.mean():.0%} of the scans sound like another floor: {cause}"
    if found.label.mean() > WHOLESALE and _spans_rooms(cells, located, found.label):
        assert scans.label is not None
        given = some_of(distinct_values(scans.label[found.label]).tolist())
        return (
            f"{found.label.mean():.0%} of the scans sound like other rooms than their labels, "
            f"{given}: check that these are the model's room names, or leave the labels out"
        )
    return None


def _floor_cause(scans: Survey, located: Located, wrong: Bools) -> str:
    given, heard = scans.floor, located.where.floor
    if given is not None and heard is not None and given.dtype.kind == heard.dtype.kind == "i":
        shift = _commonest(given[wrong] - np.ma.getdata(heard)[wrong])
        if shift:
            direction = "higher" if shift > 0 else "lower"
            return (
                f"their floors are {abs(shift)} {direction} than the model's. Check whether one "
                "counts floors from 1 and the other from 0"
            )
    return "check that their floors and buildings have the model's names"


def _commonest(values: Array) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _spans_rooms(cells: Cells, located: Located, wrong: Bools) -> bool:
    """Whether the scans with a wrong label sound like several rooms, or like all that there are."""
    assert cells.places.label is not None
    assert located.where.label is not None
    counts = np.unique(np.ma.getdata(located.where.label)[wrong], return_counts=True)[1]
    effective_rooms = round(counts.sum() ** 2 / (counts**2).sum())
    n_rooms = len(distinct_values(cells.places.label))
    return bool(n_rooms > 1 and effective_rooms >= min(SEVERAL_ROOMS, n_rooms))
