"""Which column has which role: by the caller's word, by its name, or else by its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.columns.contents import ANY_MAC, Sample, are_points, point_in
from vtrs_fast.readers.columns.from_options import (
    find_columns,
    require_stated_columns,
    stated_columns,
)
from vtrs_fast.readers.columns.reading_columns import unclear_aps
from vtrs_fast.readers.columns.vocabulary import (
    GUESS,
    OTHER_MEASURE,
    RECEIVER_WORDS,
    TRUTH_WORDS,
    WEAK_GUESS,
    axis_of,
    has_word,
    is_measurement,
    is_model_name,
    meaning,
    role_of,
    says_position,
    subject_of,
    words_of,
)
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import (
    LONG_ROLES,
    POSITION_ROLES,
    ReadOptions,
    option,
)
from vtrs_fast.readers.values.cells import Column
from vtrs_fast.text import some_of

READING_ROLES = ("bssid", "rssi", "age", "seen", "radio")
_STATED = -1  # the rank of a column that the caller names
_MOST_JUDGED = 40  # columns whose values are looked at
_FEWEST_POINTS = 8  # to show how they move
# What else may tell APs apart, the most telling first.
_AP_WORDS = (
    *("minor", "node", "anchor", "gateway", "ssid", "essid", "network", "name", "major", "uuid"),
    *("sensor", "receiver", "router", *sorted(RECEIVER_WORDS)),
)


class _Claim(NamedTuple):
    rank: int
    column: int


@dataclass
class Roles:
    """Columns by their position in the header."""

    of: dict[str, list[int]]  # most roles have one column; a name may be made of several
    aps: list[int]  # as the caller states them
    rest: list[int]  # those with no role, less the ones to ignore

    def first(self, role: str) -> int:
        return self.of[role][0]

    def give(self, role: str, column: int) -> None:
        self.take_away(role)
        self.of[role] = [column]
        self.rest = [other for other in self.rest if other != column]

    def take_away(self, role: str) -> None:
        self.rest = sorted(self.rest + self.of.pop(role, []))

    def column(self, role: str, read: Callable[[int], Column]) -> Column:
        return Column.combine(list(map(read, self.of[role])))


def assign_roles(
    names: Sequence[str],
    options: ReadOptions,
    layout: Layout,
    sample: Sample | None = None,
    has_readings: bool = False,
    is_complete: bool = True,
) -> Roles:
    """The role of each column.

    Without `has_readings`, the columns only stand beside the readings, as JSON's fields do. Without
    `is_complete`, more columns may follow, so one that an option names need not be there yet.
    """
    if is_complete:
        require_stated_columns(names, options, layout, has_readings)
    return _Assignment(names, options, layout, sample, has_readings).roles()


class _Assignment:
    """Collects each role's claims, and then gives each role to the strongest."""

    def __init__(
        self,
        names: Sequence[str],
        options: ReadOptions,
        layout: Layout,
        sample: Sample | None,
        has_readings: bool,
    ) -> None:
        self._names = names
        self._options = options
        self._layout = layout
        self._sample = sample
        self._has_readings = has_readings
        self._stated = stated_columns(names, options)
        self._claims = {role: [_Claim(_STATED, found[0])] for role, found in self._stated.items()}
        self._unclear: list[int] = []
        self._named_aps: list[int] = []

    def roles(self) -> Roles:
        aps, free = self._aps_and_free_columns()
        self._claim_by_names(free)
        self._claim_position()
        levels = self._claims.pop("level", [])
        is_long = False
        if self._sample and self._has_readings and not aps:
            is_long = self._claim_readings(self._sample, levels)
        self._use_stand_ins(levels, is_long)
        if self._sample and "time" not in self._claims:
            self._claim_time(self._sample)
        if self._sample and len(self._claims.get("time", [])) > 1 and "time" not in self._stated:
            self._prefer_finest_time(self._sample, is_long)
        of = self._strongest_claims(is_long)
        used = set().union(*of.values())
        return Roles(of, aps, [column for column in free if column not in used])

    def _aps_and_free_columns(self) -> tuple[list[int], list[int]]:
        taken = set(find_columns(self._names, self._options, "ignore", required=False))
        for role, columns in self._stated.items():
            # A time that is stated as the scan's id is still the time.
            taken |= {c for c in columns if (role, role_of(self._names[c])) != ("scan", "time")}
        listed = find_columns(self._names, self._options, "aps", required=self._has_readings)
        aps = [column for column in listed if column not in taken]
        return aps, sorted(set(range(len(self._names))) - taken - set(aps))

    def _claim(self, role: str, rank: int, column: int) -> None:
        self._claims.setdefault(role, []).append(_Claim(rank, column))

    def _withdraw(self, column: int) -> None:
        for role, claims in list(self._claims.items()):
            claims[:] = [claim for claim in claims if claim.column != column]
            if not claims:
                del self._claims[role]
        self._unclear = [other for other in self._unclear if other != column]

    def _claim_by_names(self, columns: list[int]) -> None:
        for column in columns:
            role, rank = meaning(self._names[column])
            # A column called `scan` or `rssi` may hold a whole scan in each cell.
            if role in LONG_ROLES and self._sample and self._holds_lists(self._sample, column):
                role = "unknown"
            if role in ("unknown", "other"):
                self._unclear.append(column)
            elif role == "ap":
                self._named_aps.append(column)
            else:
                self._claim(role, rank, column)

    @staticmethod
    def _holds_lists(sample: Sample, column: int) -> bool:
        return sample.kind(column, 20) in ("scan", "list")

    def _claim_position(self) -> None:
        if not self._stated.keys().isdisjoint(("xy", "yx")):
            for axis in {"x", "y"} - self._stated.keys():
                self._claims.pop(axis, None)
        if not self._claims.keys().isdisjoint(POSITION_ROLES):
            return
        labels = [claim for claim in self._claims.get("label", []) if claim.rank != _STATED]
        weak_labels = [claim.column for claim in labels if claim.rank >= WEAK_GUESS]  # `xLabel`
        for family in self._axis_families(sorted(self._unclear + weak_labels)):
            for axis, column in family.items():
                self._withdraw(column)
                self._claim(axis, GUESS, column)
        if self._sample and "x" not in self._claims:
            self._claim_points(self._sample, self._unclear + [claim.column for claim in labels])

    def _axis_families(self, columns: list[int]) -> list[dict[str, int]]:
        """Columns that differ only in `x` and `y`, or in `lon` and `lat`, and hold positions."""
        families: dict[tuple[str, ...], dict[str, int]] = {}
        doubted = set()
        for column in columns:
            if axis := axis_of(self._names[column]):
                families.setdefault(axis.family, {})[axis.axis] = column
                if axis.may_be_sensor:
                    doubted.add(axis.family)
        positions = [
            axes
            for family, axes in families.items()
            if {"x", "y"} <= axes.keys() and self._are_coordinates(axes, family in doubted)
        ]
        true = [axes for axes in positions if has_word(self._names[axes["x"]], TRUTH_WORDS)]
        return true or positions

    def _are_coordinates(self, axes: dict[str, int], may_be_sensor: bool) -> bool:
        sample = self._sample
        if sample is None:
            return not may_be_sensor
        are_readings = all(sample.kind(column) == "rssi" for column in axes.values())
        if self._has_readings and are_readings and not self._named_aps:
            return False  # "Hall X" and "Hall Y" may be networks
        x, y = sample.numbers(axes["x"]), sample.numbers(axes["y"])
        if x is None or y is None:
            return not may_be_sensor
        z = sample.numbers(axes["z"]) if "z" in axes else None
        if may_be_sensor and z is not None:
            return False
        is_named_so = says_position(self._names[axes["x"]]) and not may_be_sensor
        if is_named_so and (z is None or not patterns.is_third_axis(x, y, z)):
            return True
        if len(x) < _FEWEST_POINTS:
            return not may_be_sensor
        return self._looks_like_position(x, y, z)

    def _looks_like_position(self, x: Floats, y: Floats, z: Floats | None) -> bool:
        is_constant = np.ptp(x) == np.ptp(y) == 0
        if is_constant:  # each file may be one place's
            return self._layout.purpose.one_of_several
        return patterns.looks_like_position(x, y, z)

    def _claim_points(self, sample: Sample, columns: list[int]) -> None:
        """A column may hold a whole position in each cell."""
        named = [column for column in columns if not is_measurement(self._names[column])]
        for column in named[:_MOST_JUDGED]:
            name = self._names[column].lower()
            # Under such a name, "3,4" is a point, although it could be a number.
            style = None if re.search("coord|xy|x,y", name) else sample.style
            if not are_points(sample.distinct(column), style):
                continue
            is_named_so = says_position(self._names[column]) or role_of(name) == "label"
            if is_named_so or self._points_look_like_positions(sample.first_rows(column)):
                self._withdraw(column)
                self._claim("yx" if name.startswith("lat") else "xy", GUESS, column)

    def _points_look_like_positions(self, column: Column) -> bool:
        points = [point for point in map(point_in, column.values[column.codes]) if point]
        if len(set(map(len, points))) != 1:
            return False
        x, y, *z = np.array(points).T
        return self._looks_like_position(x, y, z[0] if z else None)

    def _claim_readings(self, sample: Sample, levels: list[_Claim]) -> bool:
        """Find the two columns of a table with a row for each reading. Return whether it is one.

        A `level` that turns out to be the readings is taken out of `levels`.
        """
        is_stated = not self._stated.keys().isdisjoint(("bssid", "rssi"))
        if len(self._named_aps) > 1 and not is_stated:
            return False
        signals = self._claims.get("rssi", []) + levels
        in_dbm = [c for c in signals if c.rank == _STATED or sample.kind(c.column) == "rssi"]
        if in_dbm or (signals and "bssid" in self._claims):
            self._claims["rssi"] = in_dbm or signals  # of `Quality` and `Signal`, the one in dBm
            levels[:] = [claim for claim in levels if claim != min(self._claims["rssi"])]
        if not {"bssid", "rssi"} <= self._claims.keys() and len(self._unclear) <= _MOST_JUDGED:
            self._claim_readings_by_values(sample)
        if {"bssid", "rssi"} <= self._claims.keys():
            return True
        # One heading, such as "Signal", may be merged over all the APs' columns.
        nameless = (column for column in self._unclear if not self._names[column])
        is_wide = self._named_aps or any(sample.kind(column) == "rssi" for column in nameless)
        if is_stated or ("rssi" in self._claims and not is_wide):
            self._refuse_half_a_long_table(sample)
        return False

    def _refuse_half_a_long_table(self, sample: Sample) -> None:
        roles = ("device", "owner", "label", "scan")
        claimed = [c.column for r in roles for c in self._claims.get(r, []) if c.rank != _STATED]
        others = self._unclear + claimed
        if "rssi" in self._claims:
            raise unclear_aps(self._names, sample, min(self._claims["rssi"]).column, others)
        numbers = [c for c in others + self._named_aps if sample.kind(c) in ("rssi", "whole")]
        advice = [
            Advice(f"If {self._names[column]!r} holds them", {"rssi": self._names[column]})
            for column in numbers[:4]
        ]
        raise InputError(f"no column holds the readings, among {some_of(self._names, 8)}", advice)

    def _claim_readings_by_values(self, sample: Sample) -> None:
        """A table with one column of readings is long if another column tells its APs apart."""
        columns = self._unclear + self._named_aps
        has_rssi = "rssi" in self._claims
        readings = [column for column in columns if sample.kind(column) == "rssi"]
        direct = [c for c in readings if subject_of(self._names[c]).directness < OTHER_MEASURE]
        if direct or has_rssi:
            readings = direct
        if not has_rssi and len(readings) != 1:
            return
        if "bssid" not in self._claims:
            macs = [column for column in columns if sample.kind(column) == "bssid"]
            # Where receivers hear one tag, its MAC is the device and theirs are the APs.
            varied = [column for column in macs if len(sample.distinct(column)) > 1]
            for column in varied or macs:
                # A topic or a path may repeat the MAC that another column has alone.
                is_bare = ANY_MAC.fullmatch(str(sample.distinct(column)[0]).strip())
                self._claim("bssid", 0 if is_bare else 1, column)
            if has_rssi and not macs and not readings:
                self._claim_aps_by_words(sample, columns)
        if "bssid" in self._claims and not has_rssi:
            self._claim("rssi", GUESS, readings[0])

    def _claim_aps_by_words(self, sample: Sample, columns: list[int]) -> None:
        # Bluetooth calls what it hears a device.
        device = min(self._claims.get("device", []), default=None)
        worded = [c for word in _AP_WORDS for c in columns if word in words_of(self._names[c])]
        varied = [column for column in worded if len(sample.distinct(column)) > 1]
        if worded:
            self._claim("bssid", GUESS, (varied or worded)[0])
        elif device and device.rank != _STATED:
            is_name = words_of(self._names[device.column]) == ["device", "name"]
            if is_name or sample.kind(device.column) == "bssid":
                del self._claims["device"]
                self._claim("bssid", GUESS, device.column)

    def _use_stand_ins(self, levels: list[_Claim], is_long: bool) -> None:
        claims = self._claims
        if levels and "floor" not in claims:
            claims["floor"] = levels
        if not is_long:
            for role in READING_ROLES:
                claims.pop(role, None)
        owners = claims.pop("owner", [])
        if owners and self._layout.purpose.is_log and self._are_models(claims.get("device", [])):
            claims["device"] = owners  # many people may have one model of phone
        elif owners and "device" not in claims:
            claims["device"] = owners
        if "date" in claims and "time" not in claims and "date" not in self._stated:
            claims["time"] = claims.pop("date")
        if "label" in claims and min(claims["label"]).rank >= WEAK_GUESS:
            self._narrow_weak_labels()

    def _are_models(self, claims: list[_Claim]) -> bool:
        return all(c.rank != _STATED and is_model_name(self._names[c.column]) for c in claims)

    def _narrow_weak_labels(self) -> None:
        claims = self._claims.pop("label")
        if not self._claims.keys().isdisjoint(POSITION_ROLES):
            # Beside a position, `tag_pos` or `grid_cell` only repeats it.
            rooms = frozenset(("room", "zone"))
            claims = [claim for claim in claims if has_word(self._names[claim.column], rooms)]
        true = [claim for claim in claims if has_word(self._names[claim.column], TRUTH_WORDS)]
        if claims:
            self._claims["label"] = true or claims

    def _claim_time(self, sample: Sample) -> None:
        claimed = {claim.column for claims in self._claims.values() for claim in claims}
        columns = [column for column in self._unclear[:_MOST_JUDGED] if column not in claimed]
        times = [column for column in columns if sample.kind(column) == "time"]
        if len(times) == 1 and not is_measurement(self._names[times[0]]):
            self._claim("time", WEAK_GUESS, times[0])

    def _prefer_finest_time(self, sample: Sample, is_long: bool) -> None:
        """The time of an export or of a visit gives way to that of each scan."""
        best, *others = sorted(self._claims["time"])
        if not sample.holds_names(best.column):
            return
        moments = sample.count_distinct(best.column)
        for other in others:
            is_rival = other.rank == best.rank
            # In a long table, the finer time may be each reading's own.
            may_win = (is_rival and moments == 1) if is_long else (is_rival or moments == 1)
            if not may_win or sample.kind(other.column) != "time":
                continue
            if (
                sample.holds_names(other.column)
                and sample.count_distinct(other.column) >= 2 * moments
            ):
                self._claims["time"] = [other]
                moments = sample.count_distinct(other.column)

    def _strongest_claims(self, is_long: bool) -> dict[str, list[int]]:
        of = {}
        self._layout.state.guessed_roles = set()
        for role, claims in self._claims.items():
            best = min(claims)
            of[role] = self._stated.get(role, [best.column])
            if best.rank >= GUESS:
                self._layout.state.guessed_roles.add(role)
            rivals = [claim.column for claim in claims if claim.rank == best.rank]
            if len(rivals) > 1:
                self._judge_rivals(role, rivals, is_long)
            weaker = [claim for claim in claims if _STATED < best.rank < claim.rank < GUESS]
            if role == "label" and weaker:
                of["label_fallback"] = [min(weaker).column]
        return of

    def _judge_rivals(self, role: str, rivals: list[int], is_long: bool) -> None:
        names = [self._names[column] for column in rivals]
        doubt = f"the columns {some_of(names)} could each be the {role}"
        is_place = role in (*POSITION_ROLES, "floor", "building", "label")
        if (is_long and role in LONG_ROLES) or (is_place and not self._layout.purpose.is_log):
            raise InputError(doubt, [self._choice(role, turn) for turn in range(len(names[:4]))])
        if (
            role == "time"
            and not self._layout.purpose.is_log
            and role not in self._layout.state.guessed_roles
        ):
            self._layout.warn(f"{doubt}, and the first is taken; choose with {option(role)}")

    def _choice(self, role: str, turn: int) -> Advice:
        """The advice to take one of a role's rivals. Of several positions, y goes with its x."""
        chosen = {}
        for each in ("x", "y") if role in ("x", "y") else (role,):
            claims = sorted(self._claims.get(each, []))
            rivals = [claim.column for claim in claims if claim.rank == claims[0].rank]
            if len(rivals) > max(turn, 1):
                chosen[each] = self._names[rivals[turn]]
        return Advice(f"For {chosen[role]!r}", chosen)
