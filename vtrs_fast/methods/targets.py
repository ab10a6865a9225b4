"""The classes or places that a method ranks, and what an answer needs to know of each."""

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

QUIET_DBM = -100.0  # an AP this faint has no power

_PLANE_EXTENT = 4 * MAX_COORDINATE


class Ranking(NamedTuple):
    """The constants that turn ranked targets into a match. A model keeps its own."""

    rivals: int = 3  # the fewest that are ranked, so that an answer has a spread
    sharpness: int = 4  # a share falls with this power of the squared distance,
    softening: float = 1.0  # plus this, so that an exact match leaves its rivals a share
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
    storey: Indices  # a number for its building and floor
    label: Indices  # a number for its label
    ranking: Ranking = Ranking()

    @classmethod
    def of(cls, survey: Survey, groups: Groups) -> "Targets":
        """From `survey.classes` or `survey.places`."""
        xy = np.zeros((len(groups), 2)) if groups.xy is None else np.ascontiguousarray(groups.xy)
        label, _ = group_rows((groups.label,), len(groups))
        place, storey = _central_places(survey.places, groups), number_floors(groups, len(groups))
        return cls(frozen(xy), frozen(place), frozen(storey), frozen(label))

    def take(self, rows: Indices) -> "Targets":
        columns = self.place, self.storey, self.label
        place, storey, label = (frozen(column[rows]) for column in columns)
        return Targets(frozen(self.xy[rows]), place, storey, label, self.ranking)

    def arrays(self) -> dict[str, Array]:
        columns = self._asdict()
        ranking = scalars(columns.pop("ranking"))
        return {**grouped("candidates", columns), **grouped("ranking", ranking)}

    @classmethod
    def restore(cls, stored: StoredArrays, n_places: int) -> "Targets":
        own = stored.group("candidates")
        place = own.indices("place", None, n_places)
        own.require(len(place), "place", "is empty")
        xy = own.get("xy", np.float64, (len(place), 2), -_PLANE_EXTENT, _PLANE_EXTENT)
        storey = own.indices("storey", len(place), len(place))
        label = own.indices("label", len(place), n_places)
        return cls(xy, place, storey, label, Ranking.restore(stored.group("ranking")))


def _central_places(places: Groups, groups: Groups) -> Indices:
    """Of each group's places, the nearest to its position."""
    if places.xy is None or groups.xy is None or len(places) == len(groups):
        return places.of_scan[groups.first_scan]
    group = groups.of_scan[places.first_scan]
    order = in_order(len(places), group, np.hypot(*(places.xy - groups.xy[group]).T))
    return order[np.searchsorted(group[order], np.arange(len(groups)))].astype(np.int32)


@dataclass(frozen=True, eq=False)
class Means(Readings):
    """Mean scans, with `rss` in dB above the unheard level."""

    powers: Array  # float32, for each entry: (heard mean - QUIET_DBM)^2 times its detection rate

    def __reduce__(self) -> tuple[Any, ...]:
        return Means, (*self.arrays, self.n_aps, self.powers)

    def take(self, rows: Array | slice) -> "Means":
        powers = Readings.take(replace(self, rss=self.powers.astype(np.float64)), rows).rss
        return Means(*super().take(rows).arrays, self.n_aps, frozen(powers.astype(np.float32)))


def mean_strengths(
    readings: Readings, groups: Groups, unheard_dbm: float, heard_only: bool = False
) -> Means:
    """Each group's mean scan. Unless `heard_only`, a scan that missed an AP counts with 0."""
    radio = radio_map(readings, groups.of_scan, len(groups))
    offsets, aps, values = radio.means.arrays
    values.flags.writeable = True  # the map is ours alone, and a copy would be large
    powers = np.empty(len(values), np.float32)
    for first in range(0, len(groups), step := 1 << 12):  # in blocks, for Ctrl-C and for memory
        ends = offsets[first : first + step + 1]
        part = slice(ends[0], ends[-1])
        detection = radio.heard[part] / np.repeat(radio.scans[first : first + step], np.diff(ends))
        powers[part] = np.maximum(values[part] - QUIET_DBM, 0) ** 2 * detection
        values[part] = (values[part] - unheard_dbm) * (1 if heard_only else detection)
    return Means(offsets, aps, values, readings.n_aps, frozen(powers))


def means_arrays(means: Means) -> dict[str, Array]:
    arrays = (*means.arrays, means.powers)
    return grouped("means", dict(zip(("offsets", "aps", "values", "powers"), arrays, strict=True)))


def restore_means(stored: StoredArrays, rows: int, n_aps: int) -> Means:
    """No row is empty. Its APs are in range, but may repeat or be out of order."""
    own = stored.group("means")
    aps = own.indices("aps", None, n_aps)
    values = own.get("values", np.float64, aps.shape, WEAKEST, -WEAKEST)
    powers = own.get("powers", np.float32, aps.shape, 0, QUIET_DBM**2)
    means = Means(own.offsets("offsets", rows, len(aps)), aps, values, n_aps, powers)
    own.require(means.counts.all(), "offsets", "has an empty row")
    return means
