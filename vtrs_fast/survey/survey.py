"""`Survey`: scans, and where they were taken."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Array, Bools, Floats, Ints, frozen, is_among, row_numbers
from vtrs_fast.errors import InputError
from vtrs_fast.survey import fields, saving, tables
from vtrs_fast.survey._mappings import Encoder
from vtrs_fast.survey._names import NameIndex
from vtrs_fast.survey.ages import per_scan, with_ages
from vtrs_fast.survey.contents import SCAN_FIELDS, Contents, checked, joined_field, named_table
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.places import Groups, Whereabouts, find_classes, find_places, ranked
from vtrs_fast.survey.readings import Readings, columns_of, is_dbm
from vtrs_fast.survey.time_units import converted_to_seconds
from vtrs_fast.survey.unheard import drop_fill_values
from vtrs_fast.text import quoted, some_of

_PLACE_NOUNS = {"xy": "positions", "floor": "floors", "building": "buildings", "label": "labels"}
_FILTERS = ("floor", "building", "label", "device", "place")


class Survey(Contents):
    """Wi-Fi scans in dBm, each with an optional position, floor, building, label, device and time.

    `rss` is a 2-D array or DataFrame with NaN (or `unheard`) where an AP was not heard, or a SciPy
    sparse matrix of the heard readings. `coordinates` is "planar", or "lonlat" for degrees. One
    value for a field serves every scan. A survey never changes: its editing methods return another.

    Without `unheard`, a fill value such as -100 or 0 is recognised and left out, and becomes
    `survey.unheard`. With `unheard=numpy.nan`, every number is a reading.

    `time_unit` is "s", "ms", "us" or "ns", for times on a clock that does not count from 1970.
    `ages` has the seconds since each AP was heard, as a table like `rss` or a list of mappings.
    """

    def __init__(
        self,
        rss: Any,
        aps: Iterable[str] | None = None,
        xy: Any = None,
        floor: Any = None,
        building: Any = None,
        label: Any = None,
        device: Any = None,
        time: Any = None,
        unheard: float | None = None,
        coordinates: str = "planar",
        *,
        ages: Any = None,
        time_unit: str | None = None,
    ) -> None:
        marker = tables.unheard_marker(unheard)
        table, names, named = named_table(rss, aps)
        if isinstance(table, Readings):
            readings = table
        elif unheard is None:
            readings, marker = tables.encode_filled_table(table, names)
        else:
            readings = tables.encode_table(table, names, marker)
        vars(self).update(
            readings=with_ages(readings, names, ages),
            aps=names,
            named=named,
            unheard=None if np.isnan(marker) else marker,
            unheard_is_stated=unheard is not None,
            coordinates=coordinates,
        )
        values = dict(zip(SCAN_FIELDS, (xy, floor, building, label, device, time), strict=True))
        vars(self).update(checked(values, len(readings), coordinates))
        vars(self)["time_is_seconds"] = fields.are_datetimes(time)
        vars(self).update(self._time_in_seconds(time_unit))

    @classmethod
    def from_scans(
        cls, scans: Iterable[Mapping[str, float]], unheard: float | None = None, **known: Any
    ) -> "Survey":
        """A survey of `{bssid: dBm}` mappings. The keywords are the constructor's."""
        if isinstance(scans, Mapping | str):
            raise TypeError("scans must be a list of {bssid: dBm} mappings, not a single one")
        names = ApNames(() if (aps := known.pop("aps", None)) is None else aps)
        marker = tables.unheard_marker(unheard)
        encoder = Encoder(NameIndex((), {}, names.add, growing=True), ApNames, marker)
        scans = list(scans)
        given = None if (ages := known.pop("ages", None)) is None else per_scan(ages, len(scans))
        arrays, _, seconds = encoder.mappings(scans, given)
        readings = Readings(*arrays, len(names.names), ages=seconds)
        return cls(readings, names.names, unheard=unheard, **known).without_fill_values()

    def __repr__(self) -> str:
        known = ", ".join(name for name in SCAN_FIELDS if getattr(self, name) is not None)
        return f"<Survey of {len(self):,} scans and {len(self.aps):,} APs{known and ': '}{known}>"

    @cached_property
    def rss(self) -> Floats:
        """The readings as a dense, read-only table, with NaN where unheard."""
        return frozen(self.readings.dense())

    @cached_property
    def places(self) -> Groups:
        """The distinct combinations of building, floor, label and position."""
        return find_places(self._whereabouts(), len(self))

    @cached_property
    def classes(self) -> Groups:
        """Each label of each building and floor, at its median position; else the places."""
        if self.label is None:
            return self.places
        return find_classes(self._whereabouts(), len(self), self.coordinates)

    def _whereabouts(self) -> Whereabouts:
        return Whereabouts(self.xy, self.floor, self.building, self.label)

    def scan(self, row: int) -> dict[str, float]:
        """One scan as a `{bssid: dBm}` mapping."""
        aps, rss = self.readings.scan(range(len(self))[row])
        return {self.aps[ap]: value for ap, value in zip(aps.tolist(), rss.tolist(), strict=True)}

    def ages(self, row: int) -> dict[str, float] | None:
        """One scan's ages as a `{bssid: seconds}` mapping; None if the survey has no ages."""
        if self.readings.ages is None:
            return None
        row = range(len(self))[row]
        seconds = self.readings.ages[slice(*self.readings.offsets[row : row + 2])]
        return dict(zip(self.scan(row), seconds.tolist(), strict=True))

    def fresh(self) -> "Survey":
        """The same scans, without their stale readings and without ages."""
        return self if self.readings.ages is None else self._with(readings=self.readings.fresh())

    def without_fill_values(self) -> "Survey":
        """The same scans, without numbers that plainly stand for unheard APs.

        If the user has stated what marks an unheard AP, nothing is inferred.
        """
        if self.unheard_is_stated:
            return self
        readings, marker = drop_fill_values(self.readings, self.unheard is not None)
        if np.isnan(marker):
            return self
        return self._with(
            readings=readings, unheard=marker if self.unheard is None else self.unheard
        )

    def _time_in_seconds(self, time_unit: str | None) -> dict[str, Any]:
        """The fields that change when the user states the unit of `time`."""
        if time_unit is None or self.time is None:
            return {}
        seconds = converted_to_seconds(self.time, time_unit, self.time_is_seconds)
        return {"time": frozen(seconds), "time_is_seconds": True}

    def _with(self, **changes: Any) -> "Survey":
        survey = object.__new__(Survey)
        vars(survey).update(self.__getstate__(), **changes)
        return survey

    def with_readings(self, readings: Readings, aps: Iterable[str] | None = None) -> "Survey":
        """The same rows, with other readings and, if given, other APs."""
        names = {} if aps is None else {"aps": tuple(aps), "named": True}
        return self._with(readings=readings, **names)

    def with_ids(self, ids: Any) -> "Survey":
        """The same scans, with labels that only tell them apart. Some may be blank."""
        ids = fields.categories("label", ids, len(self), complete=False)
        return self._with(label=ids, label_is_id=True)

    def replace(self, **changes: Any) -> "Survey":
        """The same scans with other values, or None, for some fields.

        It also takes `coordinates`; `unheard`, which drops the readings that equal it; and
        `time_unit`, which converts the times from "ms", "us" or "ns", or confirms them as "s".
        """
        if "time_unit" in changes:
            time_unit = changes.pop("time_unit")
            changed = self.replace(**changes)
            return changed._with(**changed._time_in_seconds(time_unit))
        if "unheard" in changes:
            stated = changes.pop("unheard")
            marker = tables.unheard_marker(stated)
            marked = self._with(
                readings=self.readings.without(marker),
                unheard=None if np.isnan(marker) else marker,
                unheard_is_stated=stated is not None,
            )
            return marked.replace(**changes)
        coordinates = changes.pop("coordinates", self.coordinates)
        if unknown := changes.keys() - set(SCAN_FIELDS):
            raise TypeError(f"replace takes {', '.join(SCAN_FIELDS)}, not {some_of(unknown)}")
        if coordinates != self.coordinates:
            changes.setdefault("xy", self.xy)
        values = checked(changes, len(self), coordinates)
        is_id = self.label_is_id and "label" not in changes
        is_seconds = (
            fields.are_datetimes(changes["time"]) if "time" in changes else self.time_is_seconds
        )
        return self._with(
            coordinates=coordinates, label_is_id=is_id, time_is_seconds=is_seconds, **values
        )

    def save(self, path: StrPath) -> None:
        """Write a `.csv`, `.csv.gz` or `.parquet` file, from which `read_survey` gives this survey.

        If that fails, a file already there stays whole.
        """
        saving.save(self, path)

    def rename_aps(self, names: Mapping[str, str]) -> "Survey":
        """Rename APs, as `{old: new}`. Two APs given one name become one."""
        self._marked_aps(list(names))
        new_name = dict(zip(ApNames(self.aps).match(list(names)), names.values(), strict=True))
        aps = ApNames()
        columns = [aps.add(new_name.get(at, name)) for at, name in enumerate(self.aps)]
        readings = self.readings.merged(np.array(columns, np.int32), len(aps.names))
        return self._with(readings=readings, aps=tuple(aps.names), named=True)

    def timed(self, purpose: str) -> Floats:
        """Every scan's time, for work that cannot do without."""
        if self.time is None or np.isnan(self.time).any():
            cause = self.time_fault if self.time is None else ""
            raise InputError(f"cannot {purpose}: {cause or 'not every scan has a time'}")
        return self.time

    def relabel(self, names: Mapping[Any, Any]) -> "Survey":
        """Rename labels, as `{old: new}`. Two labels given one name become one."""
        self._matching("label", list(names))
        labels = self._field("label").tolist()
        return self.replace(label=[names.get(label, label) for label in labels])

    def __getitem__(self, rows: Any) -> "Survey":
        """The scans that row numbers, a slice or a mask picks, in that order."""
        picked = self._rows(rows)
        present = {
            name: value for name in SCAN_FIELDS if (value := getattr(self, name)) is not None
        }
        taken = {name: frozen(value[picked]) for name, value in present.items()}
        return self._with(readings=self.readings.take(picked), **taken)

    def select(self, rows: Any = None, *, aps: Any = None, **filters: Any) -> "Survey":
        """Keep the given APs, and the scans among `rows` that pass every filter.

        A filter is `floor`, `building`, `label`, `device` or `place` (a row of `places`), with one
        value or a list. `aps` is a name, a list of names or a mask.
        """
        survey = self
        if rows is not None or filters:
            picked = self._given_rows(rows)
            survey = self[picked[self._passing(filters)[picked]]]
        return survey if aps is None else survey._keep_aps(self._marked_aps(aps))

    def drop(self, rows: Any = None, *, aps: Any = None, **filters: Any) -> "Survey":
        """Leave out the scans, and the APs, that `select` would keep for the same arguments."""
        survey = self
        if rows is not None or filters:
            among = np.zeros(len(self), np.bool_)
            among[self._given_rows(rows)] = True
            survey = self[~(among & self._passing(filters))]
        return survey if aps is None else survey._keep_aps(~self._marked_aps(aps))

    def join(self, *others: "Survey") -> "Survey":
        """These scans and then the others', with their APs matched by name.

        Of their unheard markers, it keeps one that no scan has as a reading.
        """
        parts = (self, *others)
        if not all(isinstance(part, Survey) for part in parts):
            raise TypeError("join takes surveys: survey.join(second, third)")
        if any(part.coordinates != self.coordinates for part in others):
            raise InputError("cannot join a planar survey and one in degrees")
        alike = all(part.aps == self.aps for part in others)
        names, readings = ApNames(() if alike else self.aps), [self.readings]
        for part in others:
            if part.aps == self.aps:
                readings.append(part.readings)
                continue
            if not (self.named and part.named):
                raise InputError("cannot join surveys whose APs differ, unless all are named")
            columns = names.match(part.aps)
            new = np.flatnonzero(columns < 0)
            columns[new] = [names.append(part.aps[column]) for column in new]
            readings.append(part.readings.renumber(columns, len(names.names)))
        whole = Readings.concatenate(readings)
        markers = [part.unheard for part in parts if part.unheard is not None]
        # A marker such as -100 goes first: once forgotten, it would pass for a reading.
        markers.sort(key=lambda marker: not is_dbm(marker))
        unheard = next((marker for marker in markers if not whole.holds(marker)), None)
        joined = self._with(
            readings=whole,
            aps=tuple(names.names) or self.aps,
            unheard=unheard,
            unheard_is_stated=all(part.unheard_is_stated for part in parts),
        )
        joined = joined.replace(**{name: joined_field(name, parts) for name in SCAN_FIELDS})
        return joined._with(time_is_seconds=all(part.time_is_seconds for part in parts))

    def _rows(self, rows: Any) -> Ints:
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
            if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iub"):
                raise TypeError("scans are picked by row numbers, a slice or a mask")
        return row_numbers(rows, len(self))

    def _given_rows(self, rows: Any) -> Ints:
        try:
            return self._rows(slice(None) if rows is None else rows)
        except IndexError as error:
            raise InputError(f"rows do not fit a survey of {len(self):,} scans: {error}") from None

    def _field(self, name: str) -> Array:
        values: Array | None = self.places.of_scan if name == "place" else getattr(self, name)
        if values is None:
            raise InputError(f"the survey has no {name}")
        return values

    def _matching(self, name: str, wanted: Any) -> Bools:
        """The scans whose field has a wanted value. A value that none has is surely a slip."""
        distinct, codes = ranked(self._field(name))
        code_of = {value: code for code, value in enumerate(distinct.tolist())}
        wanted = [wanted] if np.isscalar(wanted) else list(wanted)
        if absent := [value for value in wanted if value not in code_of]:
            raise InputError(f"no scan has {name} {some_of(absent)}; there are {some_of(code_of)}")
        return is_among(codes, [code_of[value] for value in wanted])

    def _passing(self, filters: Mapping[str, Any]) -> Bools:
        passing = np.ones(len(self), np.bool_)
        for name, wanted in filters.items():
            if name not in _FILTERS:
                raise TypeError(f"scans are filtered by {', '.join(_FILTERS)}, not {quoted(name)}")
            passing &= self._matching(name, wanted)
        return passing

    def _marked_aps(self, aps: Any) -> Bools:
        wanted = [aps] if isinstance(aps, str) else list(aps)
        if wanted and all(isinstance(value, bool | np.bool_) for value in wanted):
            if len(wanted) != len(self.aps):
                raise InputError(f"aps marks {len(wanted)} APs, but there are {len(self.aps)}")
            return np.array(wanted)
        columns = ApNames(self.aps).match(wanted)
        if absent := [name for name, column in zip(wanted, columns, strict=True) if column < 0]:
            raise InputError(f"the survey has no AP {some_of(absent)}; it has {some_of(self.aps)}")
        return is_among(np.arange(len(self.aps)), columns)

    def _keep_aps(self, kept: Bools) -> "Survey":
        aps = tuple(name for name, keep in zip(self.aps, kept, strict=True) if keep)
        readings = self.readings.renumber(columns_of(kept), len(aps))
        # Once a column has gone, only its name tells which of the others is which.
        return self._with(readings=readings, aps=aps, named=self.named or not kept.all())


def joined(parts: Sequence[tuple[str, Survey]]) -> Survey:
    """Files' surveys, by name, as one. They may differ in what a model can do without."""
    names, surveys = zip(*parts, strict=True)
    for field, noun in _PLACE_NOUNS.items():
        if len(set(has := [getattr(survey, field) is not None for survey in surveys])) > 1:
            raise InputError(
                f"{names[has.index(True)]} has {noun} and {names[has.index(False)]} has none: "
                "add them there, or leave the columns out with ignore= (--ignore)"
            )
    # A short file cannot show that -100, say, is a marker, but another file may.
    shared = {"unheard": next((each.unheard for each in surveys if each.unheard is not None), None)}
    for field, blank in (("device", ""), ("time", np.nan)):
        shared |= {field: blank} if any(getattr(s, field) is not None for s in surveys) else {}
    lacking = ({f: v for f, v in shared.items() if getattr(s, f) is None} for s in surveys)
    return Survey.join(*(s.replace(**known) for s, known in zip(surveys, lacking, strict=True)))


def require_survey(name: str, value: object) -> None:
    if not isinstance(value, Survey):
        raise TypeError(f"{name} must be a Survey, not {type(value).__name__}: see read_survey")
