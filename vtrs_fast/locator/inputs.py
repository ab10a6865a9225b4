"""Scans in any form that users hold them, encoded for one model's APs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.locator.model import Model
from vtrs_fast.survey import tables
from vtrs_fast.survey._mappings import Encoder
from vtrs_fast.survey.ages import per_scan, with_ages
from vtrs_fast.survey.frames import ages_in
from vtrs_fast.survey.names import ApNames, NumberedAps
from vtrs_fast.survey.radio_map import radio_map
from vtrs_fast.survey.readings import FRESH_SECONDS, Readings, columns_of, is_dbm
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.unheard import fill_filter
from vtrs_fast.text import some_of

_LOUDEST_OTHER = -20  # an unknown column that never goes below this is no AP


OneScan = tuple[Ints, Indices, Floats, int, int, Array | None]


class Encoded(NamedTuple):
    readings: Readings  # of the APs in use
    unknown: Ints  # how many other APs each scan heard, but for stale ones

    def fresh(self) -> "Encoded":
        """What is matched: each scan's fresh readings or, if it has none, its freshest."""
        return Encoded(self.readings.fresh(or_freshest=True), self.unknown)

    def averaged(self) -> "Encoded":
        """One scan, with each AP's mean. Its age is its least, and far older readings are out."""
        readings, least = self.readings, None
        if readings.ages is not None:
            least = np.full(readings.n_aps, np.inf, np.float32)
            np.minimum.at(least, readings.aps, readings.ages)
            oldest = np.where(least > FRESH_SECONDS, least + FRESH_SECONDS, FRESH_SECONDS)
            readings = readings.where(readings.ages <= oldest[readings.aps])
        mean = radio_map(readings, np.zeros(len(readings), np.int64), 1).means
        mean = replace(mean, ages=None if least is None else least[mean.aps])
        return Encoded(mean, self.unknown.max(keepdims=True))


def fresh_scan(scan: OneScan) -> OneScan:
    """`Encoded.fresh` for one scan."""
    _, aps, rss, heard, unknown, ages = scan
    if ages is None or not heard:
        return scan
    kept = (ages <= FRESH_SECONDS).nonzero()[0]
    if not len(kept):
        kept = (ages - ages.min() <= FRESH_SECONDS).nonzero()[0]
    return np.array([0, len(kept)], np.int64), aps[kept], rss[kept], len(kept), unknown, None


class ScanInputs:
    def __init__(self, model: Model) -> None:
        self._aps = aps = model.aps if model.named else NumberedAps(model.aps.names)
        self._columns = columns_of(model.kept)
        self._n_aps = int(model.kept.sum())
        self._unheard = tables.unheard_marker(model.unheard)
        self._fill_filter = fill_filter(model.readings_by_level, self._n_aps)
        self._index = aps.index()
        self.encoder = Encoder(
            self._index, ApNames, self._unheard, self._columns.tolist(), self._fill_filter
        )
        self.quick = self.encoder.one

    def one(self, scan: Any, ages: Any = None) -> OneScan:
        """`offsets, aps, rss, heard, unknown, ages`. `quick` gives the same for the usual forms."""
        if (encoded := self.quick(scan, ages)) is not None:
            return encoded
        if tables.is_named_series(ages):
            ages = dict(ages)
        if tables.is_sparse(scan) and scan.ndim == 1:
            scan = scan.reshape(1, -1)
        if _is_mapping(scan):
            scan = dict(scan)
        elif isinstance(scan, str | bytes):
            raise TypeError("a scan is a {bssid: dBm} mapping or an array; parse_scan reads text")
        elif isinstance(scan, Survey) or hasattr(scan, "columns") or tables.is_sparse(scan):
            return self._only(scan, ages)
        elif ages is None and self._is_own_row(scan):
            scan = scan.to_numpy(np.float64, na_value=np.nan)
        elif tables.is_series(scan) and self._names(row := scan.to_frame().T) is not None:
            return self.one(row.infer_objects(), ages)
        else:
            scan = tables.numbers(scan, "scan").astype(np.float64)
        if (encoded := self.quick(scan, ages)) is not None:
            return encoded
        if scan.shape != self._columns.shape:
            raise InputError(
                f"a scan has one reading for each of the {len(self._columns)} APs, not shape "
                f"{scan.shape}" + ("; locate_many takes several" if scan.ndim == 2 else "")
            )
        return self._only(scan[None], ages)

    def _is_own_row(self, scan: Any) -> bool:
        """Whether this is a Series of numbers with just the model's APs, in their order."""
        is_numbers = tables.is_series(scan) and scan.dtype.kind in "if"
        return is_numbers and tables.axis_names(scan.index) == self._aps.names

    def _only(self, scans: Any, ages: Any) -> OneScan:
        if ages is not None and getattr(ages, "ndim", 1) == 1:
            ages = [ages]
        readings, unknown = self.many(scans, ages=ages)
        if len(readings) != 1:
            raise InputError(f"this holds {len(readings)} scans, not one: use locate_many")
        return *readings.arrays, len(readings.aps), int(unknown[0]), readings.ages

    def many(self, scans: Any, strict: bool = True, ages: Any = None) -> Encoded:
        """With `strict`, named columns of which the model knows none are an error."""
        if isinstance(scans, Survey):
            return self._survey(scans, strict, ages)
        if _is_mapping(scans) or isinstance(scans, str | bytes):
            raise TypeError(
                "scans must be a 2-D array, a DataFrame, a list of mappings or a Survey, "
                f"not {type(scans).__name__}"
            )
        if (names := self._names(scans)) is not None:
            return self._frame(scans, names, strict, ages)
        if isinstance(scans, Iterable) and not hasattr(scans, "shape"):
            scans = list(scans)
            if not scans or _is_mapping(scans[0]):
                given = None if ages is None else per_scan(ages, len(scans))
                arrays, unknown, seconds = self.encoder.mappings(scans, given)
                return Encoded(Readings(*arrays, self._n_aps, ages=seconds), unknown)
            if any(map(_names_its_aps, set(map(type, scans)))):
                return self._each(scans, ages)
        elif _holds_mappings(scans):
            return self.many(list(scans), ages=ages)
        table = tables.as_table(scans, "scans")
        readings = self._encoded_table(table, self._aps.names)
        return self._renumbered(with_ages(readings, self._aps, ages))

    def survey(self, scans: Any) -> Survey:
        """Any form that `many` takes, with all of its APs, and by name."""
        if (names := self._names(scans)) is not None:
            aps = list(compress(names, self._ap_columns(scans, names, self._aps.match(names))))
            table = tables.as_table(tables.pick_columns(scans, aps), "scans")
            readings = tables.encode_table(table, aps, self._unheard)
            scans = Survey(readings, aps, ages=ages_in(scans, names))
        elif _holds_mappings(scans) or (isinstance(scans, list) and all(map(_is_mapping, scans))):
            scans = Survey.from_scans(list(scans), self._unheard)
        elif not isinstance(scans, Survey):
            self.many(scans, strict=False)  # for its errors
            scans = Survey(scans, self._aps.names, unheard=self._unheard)
        if not scans.named:
            self.many(scans[:0])  # refuses a wrong number of columns
        marked = self._survey_readings(scans)
        return Survey.with_readings(scans, marked, scans.aps if scans.named else self._aps.names)

    def _names(self, table: Any) -> list[Any] | None:
        """A table's column names. 0, 1, 2 are positions, unless the model's APs are so named."""
        names = tables.column_names(table)
        if names is None and hasattr(table, "columns"):
            numbered = list(range(len(table.columns)))
            return numbered if set(map(str, numbered)) == set(self._aps.names) else None
        return names

    def _each(self, scans: list[Any], ages: Any) -> Encoded:
        given = [None] * len(scans) if ages is None else per_scan(ages, len(scans))
        encoded = list(map(self.one, scans, given))
        parts = [
            Readings(offsets, aps[:heard], rss[:heard], self._n_aps, ages=seconds)
            for offsets, aps, rss, heard, _, seconds in encoded
        ]
        return Encoded(Readings.concatenate(parts), np.array([each[4] for each in encoded]))

    def _survey(self, survey: Survey, strict: bool, ages: Any) -> Encoded:
        positional = not survey.named and len(survey.aps) == len(self._columns)
        names = self._aps if positional else survey.aps
        readings = with_ages(self._survey_readings(survey), names, ages)
        if survey.named:
            return self._renumbered(readings, self._found(survey.aps, strict))
        if len(survey.aps) != len(self._columns):
            raise InputError(
                f"the scans have {len(survey.aps)} unnamed columns, for {len(self._columns)} APs"
            )
        return self._renumbered(readings)

    def _frame(self, frame: Any, names: list[Any], strict: bool, ages: Any) -> Encoded:
        """The unknown APs are encoded too, since only their fresh, real readings count."""
        found = self._found(names, strict)
        is_ap = self._ap_columns(frame, names, found)
        aps = list(compress(names, is_ap))
        if isinstance(ages, np.ndarray) and ages.shape[1:] == is_ap.shape:
            ages = ages[:, is_ap]
        if ages is None and not is_ap.all():
            ages = ages_in(frame, names)
        readings = Readings(np.zeros(len(frame) + 1, np.int64), *_NO_READINGS, 0)
        if aps:
            picked = frame if is_ap.all() else tables.pick_columns(frame, aps)
            readings = self._encoded_table(tables.as_table(picked, "scans"), aps)
        return self._renumbered(with_ages(readings, aps, ages), found[is_ap])

    def _ap_columns(self, frame: Any, names: list[Any], found: Indices) -> Bools:
        is_ap = found >= 0
        for column in np.flatnonzero(~is_ap):
            is_ap[column] = self._holds_readings(frame[names[column]])
        return is_ap

    def _holds_readings(self, column: Any) -> bool:
        """Whether an unknown column is an AP's, and not something else, such as time."""
        values = np.asarray(column)
        if values.dtype.kind not in "if" or values.ndim != 1:
            return False
        readings = values[~np.isnan(values) & (values != self._unheard)]
        if not len(readings):
            return False
        weakest, loudest = readings.min(), readings.max()
        return bool(is_dbm(weakest) and is_dbm(loudest) and weakest < _LOUDEST_OTHER)

    def _found(self, names: Sequence[Any], strict: bool) -> Indices:
        """Where each name stands among the model's APs, or -1."""
        if list(names) == self._aps.names:
            return np.arange(len(names), dtype=np.int32)
        found = self._index.find_all(names)
        if np.bincount(found + 1, minlength=2)[1:].max() > 1:  # two names lead to one AP
            found = self._aps.match(names)
        if strict and len(names) and (found < 0).all():
            raise no_shared_ap(names, self._aps.names)
        return found

    def _encoded_table(self, table: Any, names: Sequence[str]) -> Readings:
        return self._without_fill_values(tables.encode_table(table, names, self._unheard))

    def _survey_readings(self, survey: Survey) -> Readings:
        readings = survey.readings
        if survey.unheard is None:
            # A short file cannot show that -100, say, is a marker, but the model knows.
            readings = readings.without(self._unheard)
        return self._without_fill_values(readings)

    def _without_fill_values(self, readings: Readings) -> Readings:
        is_real = self._fill_filter.real_readings(readings.offsets, readings.rss)
        return readings if is_real is None else readings.where(is_real)

    def _renumbered(self, readings: Readings, found: Indices | None = None) -> Encoded:
        columns = self._columns if found is None else np.where(found < 0, -1, self._columns[found])
        return Encoded(*readings.renumber_and_count(columns, self._n_aps))


_NO_READINGS = (np.zeros(0, np.int32), np.zeros(0))


def _is_mapping(scan: Any) -> bool:
    return isinstance(scan, Mapping) and not tables.is_sparse(scan)  # a DOK matrix is a dict too


def _names_its_aps(kind: type) -> bool:
    return issubclass(kind, Mapping | Survey) or hasattr(kind, "isna")


def _holds_mappings(scans: Any) -> bool:
    """Whether this is a 1-D array or Series of mappings."""
    return getattr(scans, "ndim", 0) == 1 and isinstance(next(iter(scans), None), Mapping)


def no_shared_ap(theirs: Iterable[Any], ours: Iterable[str]) -> InputError:
    return InputError(
        f"the scans share no AP with the model: they have {some_of(theirs)}; "
        f"the model has {some_of(ours)}"
    )
