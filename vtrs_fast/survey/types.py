"""The types of the scans, tables and fields that users pass, for public signatures.

pandas, Arrow and SciPy objects are described by protocols. Their own classes count as `Any`
where their stubs are not installed, and a union with `Any` in it would accept every argument.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Protocol, SupportsFloat, TypeAlias, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from vtrs_fast.survey.readings import Readings


class DataFrameLike(Protocol):
    """A table with named columns, such as a pandas DataFrame or an Arrow table."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> Any: ...


class SeriesLike(Protocol):
    """A pandas Series."""

    @property
    def index(self) -> Any: ...

    def to_frame(self) -> Any: ...


class SparseMatrix(Protocol):
    """A SciPy sparse matrix or sparse array."""

    def tocsr(self) -> Any: ...


class SupportsArray(Protocol):
    """Anything that NumPy can turn into an array, such as a column of a table."""

    def __array__(self) -> Any: ...


class SurveyLike(Protocol):
    """A `Survey`. That class is annotated with this module's types, so it cannot be named here."""

    @property
    def readings(self) -> Readings: ...


Coordinates: TypeAlias = Literal["planar", "lonlat"]
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"]
SurveyFormat: TypeAlias = Literal["csv", "csv.gz", "parquet"]

Number: TypeAlias = float | np.integer[Any] | np.floating[Any]

ScanMapping: TypeAlias = Mapping[str, SupportsFloat | None] | Mapping[int, SupportsFloat | None]
"""A number for each AP, by the AP's name."""

ScanRow: TypeAlias = NDArray[Any] | SeriesLike | Sequence[SupportsFloat | None]
"""A number for each AP, in the order of the APs. A Series with a named index goes by name."""

Table: TypeAlias = NDArray[Any] | DataFrameLike | SparseMatrix | Sequence[ScanRow]
"""A row for each scan and a column for each AP."""

Scan: TypeAlias = ScanMapping | ScanRow | DataFrameLike | SparseMatrix | SurveyLike
"""One scan, in dBm. A table or a survey must have exactly one row."""

Scans: TypeAlias = Table | SurveyLike | Iterable[Scan]
"""A batch of scans, in dBm."""

ScanAges: TypeAlias = ScanMapping | ScanRow | DataFrameLike | SparseMatrix
"""The seconds since each AP of one scan was heard."""

Ages: TypeAlias = Table | Iterable[ScanAges | None]
"""The ages of a batch of scans."""

Positions: TypeAlias = SupportsArray | DataFrameLike | Sequence[ScanRow] | Sequence[Number]
"""An (x, y) for each scan, or one pair for all scans."""

Name: TypeAlias = str | Number
"""A floor, a building, a label or a device."""

Names: TypeAlias = Name | SupportsArray | Sequence[Name | None]
"""A name for each scan, or one name for all scans."""

Time: TypeAlias = Number | str | datetime | np.datetime64
"""A number, a date, or a date as ISO 8601 text."""

Times: TypeAlias = Time | SupportsArray | Sequence[Time | None]
"""A time for each scan, or one time for all scans."""

Rows: TypeAlias = int | slice | SupportsArray | Sequence[int | np.integer[Any] | np.bool_]
"""Some scans of a survey: row numbers, a slice or a mask."""

ApSelection: TypeAlias = str | Iterable[str] | Iterable[bool | np.bool_]
"""Some APs of a survey: a name, several names or a mask."""

OldName = TypeVar("OldName", bound=Name)
"""The key of a renaming. It is a variable because a mapping's key type must match exactly."""


class _FieldKeywords(TypedDict, total=False):
    xy: Positions | None
    floor: Names | None
    building: Names | None
    label: Names | None
    device: Names | None
    time: Times | None
    coordinates: Coordinates
    time_unit: TimeUnit | None


class SurveyKeywords(_FieldKeywords, total=False):
    """The keywords of `Survey.from_scans`."""

    aps: Iterable[str] | None
    ages: Ages | None


class SurveyChanges(_FieldKeywords, total=False):
    """The keywords of `Survey.replace`."""

    unheard: float | None


class Filters(TypedDict, total=False):
    """The filters of `Survey.select` and `Survey.drop`."""

    floor: Name | Iterable[Name]
    building: Name | Iterable[Name]
    label: Name | Iterable[Name]
    device: Name | Iterable[Name]
    place: Name | Iterable[Name]
