"""Targets: the classes, places or scans that a method ranks, and their mean scans."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, StoredArrays, frozen, grouped, scalars
from vtrs_fast.methods.protocol import MOST_CANDIDATES
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.fields import MAX_COORDINATE
from vtrs_fast.survey.group_by import group_rows, in_order
from vtrs_fast.survey.places import Groups, number_floors
from vtrs_fast.survey.radio_map import radio_map
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

# For the mismatch, a reading's "power" is the square of its dB above this level.
QUIET_DBM = -100.0

_PLANE_EXTENT = 4 * MAX_COORDINATE  # the largest coordinate that a model file may hold
_GROUPS_PER_STEP = 1 << 12  # bounds the memory in use, and the time until Ctrl-C is noticed


class Ranking(NamedTuple):
    """The constants that turn ranked targets into a match. Each model stores its own."""

    # At least this many targets are ranked, so that an answer has a spread.
    rivals: int = 3
    # A target's probability is proportional to (squared distance + softening) ** -sharpness.
    # The softening leaves some probability to the other targets, even after an exact match.
    sharpness: int = 4
    softening: float = 1.0
    quiet_dbm: float = QUIET_DBM

    @classmethod
    def restore(cls, stored: StoredArrays) -> "Ranking":
        return cls(
            stored.number("rivals", np.int64, 1, MOST_CANDIDATES),
            stored.number("sharpness", np.int64, 1, 64),
            stored.number("softening", np.float64, 1e-9, 1e9),
            stored.number("quiet_dbm", np.float64, WEAKEST, 0),
        )


class Targets(NamedTuple):
    """What a method chooses between: a row for each class or place."""

    xy: Floats  # zeros if the survey has no positions
    place: Indices  # the row of `survey.places` that stands for it
    floor: Indices  # a number for its building and floor
    label: Indices  # a number for its label
    ranking: Ranking = Ranking()

    @classmethod
    def of(cls, survey: Survey, groups: Groups) -> "Targets":
        """Make a target of each group in `survey.classes` or `survey.places`."""
        xy = np.zeros((len(groups), 2)) if groups.xy is None else np.ascontiguousarray(groups.xy)
        place = _central_places(survey.places, groups)
        floor = number_floors(groups, len(groups))
        label, _ = group_rows((groups.label,), len(groups))
        return cls(frozen(xy), frozen(place), frozen(floor), frozen(label))

    def take(self, rows: Indices) -> "Targets":
        return Targets(
            frozen(self.xy[rows]),
            frozen(self.place[rows]),
            frozen(self.floor[rows]),
            frozen(self.label[rows]),
            self.ranking,
        )

    def arrays(self) -> dict[str, Array]:
        """The arrays of a model file, under the names that its format gives them."""
        columns: dict[str, Array] = {
            "xy": self.xy,
            "place": self.place,
            "storey": self.floor,
            "label": self.label,
        }
        ranking = scalars(self.ranking)
        return {**grouped("candidates", columns), **grouped("ranking", ranking)}

    @classmethod
    def restore(cls, stored: StoredArrays, n_places: int) -> "Targets":
        own = stored.group("candidates")
        place = own.indices("place", None, n_places)
        own.require(len(place), "place", "is empty")
        xy = own.get("xy", np.float64, (len(place), 2), -_PLANE_EXTENT, _PLANE_EXTENT)
        floor = own.indices("storey", len(place), len(place))
        label = own.indices("label", len(place), n_places)
        return cls(xy, place, floor, label, Ranking.restore(stored.group("ranking")))


def _central_places(places: Groups, groups: Groups) -> Indices:
    """For each group, the one of its places that is nearest to the group's position."""
    if places.xy is None or groups.xy is None or len(places) == len(groups):
        return places.of_scan[groups.first_scan]
    group = groups.of_scan[places.first_scan]
    distance = np.hypot(*(places.xy - groups.xy[group]).T)
    order = in_order(len(places), group, distance)
    return order[np.searchsorted(group[order], np.arange(len(groups)))].astype(np.int32)


@dataclass(frozen=True, eq=False)
class Means(Readings):
    """Mean scans, with `rss` in dB above the unheard level."""

    powers: Array  # float32, for each entry: the power of the heard mean, times its detection rate

    def __reduce__(self) -> tuple[Any, ...]:
        return Means, (*self.arrays, self.n_aps, self.powers)

    def take(self, rows: Array | slice) -> "Means":
        powers = Readings.take(replace(self, rss=self.powers.astype(np.float64)), rows).rss
        return Means(*super().take(rows).arrays, self.n_aps, frozen(powers.astype(np.float32)))


def mean_strengths(
    readings: Readings, groups: Groups, unheard_dbm: float, heard_only: bool = False
) -> Means:
    """Compute each group's mean scan, in dB above the unheard level.

    A scan that missed an AP counts as 0 in that AP's mean. With `heard_only`, it is left out.
    """
    radio = radio_map(readings, groups.of_scan, len(groups))
    offsets, aps, values = radio.means.arrays
    values.flags.writeable = True  # Nothing else holds this map, and a copy would be large.
    powers = np.empty(len(values), np.float32)
    for first in range(0, len(groups), _GROUPS_PER_STEP):
        stop = first + _GROUPS_PER_STEP
        ends = offsets[first : stop + 1]
        entries = slice(ends[0], ends[-1])
        detection = radio.heard[entries] / np.repeat(radio.scans[first:stop], np.diff(ends))
        powers[entries] = np.maximum(values[entries] - QUIET_DBM, 0) ** 2 * detection
        values[entries] -= unheard_dbm
        if not heard_only:
            values[entries] *= detection
    return Means(offsets, aps, values, readings.n_aps, frozen(powers))


def means_arrays(means: Means) -> dict[str, Array]:
    """The arrays of a model file that `restore_means` reads."""
    arrays: dict[str, Array] = {
        "offsets": means.offsets,
        "aps": means.aps,
        "values": means.rss,
        "powers": means.powers,
    }
    return grouped("means", arrays)


def restore_means(stored: StoredArrays, rows: int, n_aps: int) -> Means:
    """Read stored means. No row is empty and all APs are in range, but their order is unchecked."""
    own = stored.group("means")
    aps = own.indices("aps", None, n_aps)
    values = own.get("values", np.float64, aps.shape, WEAKEST, -WEAKEST)
    powers = own.get("powers", np.float32, aps.shape, 0, QUIET_DBM**2)
    means = Means(own.offsets("offsets", rows, len(aps)), aps, values, n_aps, powers)
    own.require(means.counts.all(), "offsets", "has an empty row")
    return means
