"""Locating and tracking a log of any size as a Dask DataFrame. See docs/integrations.md."""

import os
import re
import warnings
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import Any
from uuid import uuid4

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import InputError, SurveyWarning, import_extra
from vtrs_fast.locator.fixes import FIELDS, Fixes
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey._names import mac_number
from vtrs_fast.survey.tables import column_names
from vtrs_fast.survey.types import TimeUnit
from vtrs_fast.text import quoted, some_of
from vtrs_fast.tracking.checks import MixedDevicesError

for _module in ("dask", "dask.dataframe", "fsspec"):
    import_extra(_module, "dask", "vtrs_fast.dask")

import dask.dataframe as dd  # noqa: E402
import fsspec  # noqa: E402
import pandas as pd  # noqa: E402
from dask import delayed  # noqa: E402
from dask.utils import natural_sort_key  # noqa: E402
from pyarrow import parquet  # noqa: E402

__all__ = ["locate", "track"]

# Matches the path of a hidden or temporary file: a part of it starts with "." or "_". A folder of
# a partitioned data set, such as `_part=1`, does not count.
_HIDDEN = re.compile(r"/(\.|_[^/=]*(/|$))")
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")  # These are the files that Dask reads in a folder.
# While scans and ages are in one frame, the names of the ages' columns start with this.
_AGE_PREFIX = "age of "

_Renaming = dict[Hashable, Hashable]


def locate(
    locator: Locator,
    scans: dd.DataFrame | StrPath,
    keep: Sequence[str] | None = None,
    ages: dd.DataFrame | StrPath | None = None,
) -> dd.DataFrame:
    """Locate each scan of a log that may be larger than memory.

    Parameters
    ----------
    locator : Locator
        The model.
    scans : Dask DataFrame, str or path
        A table with a row for each scan and a column for each AP, or the path of Parquet files
        that hold one. The files may have different columns.
    keep : sequence of str, optional
        The columns to copy into the result. By default these are all that are neither the model's
        APs nor other MAC addresses. One that is named like a field of a fix gets the prefix
        `input_`.
    ages : Dask DataFrame, str or path, optional
        The seconds since each AP was heard, with the same rows and partitions as `scans`.

    Returns
    -------
    Dask DataFrame
        The kept columns and then the fields of a `Fix`, with the index and partitions of `scans`.
        Nothing is computed until it is used.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> import pandas as pd
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.dask import locate
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["AP1", "AP2"], label=["kitchen", "study"])
    >>> log = pd.DataFrame({"badge": ["a", "b"], "AP1": [-78, -43], "AP2": [-41, -77]})
    >>> fixes = locate(vf.fit(survey), dd.from_pandas(log, npartitions=2)).compute()
    >>> fixes[["badge", "label"]].values.tolist()
    [['a', 'study'], ['b', 'kitchen']]
    """
    scans, ages = _checked_inputs(locator, scans, ages)
    kept = _kept_columns(locator, scans, keep)
    # Locating an empty partition gives the dtypes. It also refuses wrong APs before work starts.
    meta = _locate_partition(scans._meta, locator, kept)
    return scans.map_partitions(_locate_partition, _as_task(locator), kept, ages, meta=meta)


def track(
    locator: Locator,
    scans: dd.DataFrame | StrPath,
    keep: Sequence[str] | None = None,
    ages: dd.DataFrame | StrPath | None = None,
    *,
    smooth: bool = False,
    device: str = "device",
    time: str = "time",
    time_unit: TimeUnit | None = None,
) -> dd.DataFrame:
    """Follow each device through a log that may be larger than memory, as `Locator.track` does.

    All rows of a device are first moved into one partition, which must fit in memory.

    Parameters
    ----------
    locator, scans, keep, ages
        As for `locate`. `scans` must also have columns of devices and times.
    smooth : bool, default False
        Whether each fix also uses the device's later scans.
    device : str, default "device"
        The name of the column of devices.
    time : str, default "time"
        The name of the column of times.
    time_unit : str, optional
        The unit of numeric times, such as "s" or "ms", as for `Locator.track`.

    Returns
    -------
    Dask DataFrame
        The kept columns and then the fields of a `Fix`. Rows keep their index, but not their order.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> import pandas as pd
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.dask import track
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["AP1", "AP2"], label=["kitchen", "study"])
    >>> log = pd.DataFrame({"badge": "a", "time": [0, 5], "AP1": [-42, -43], "AP2": [-79, -77]})
    >>> fixes = track(vf.fit(survey), dd.from_pandas(log, npartitions=2), device="badge").compute()
    >>> fixes.sort_index()["label"].tolist()
    ['kitchen', 'kitchen']
    """
    scans, ages = _checked_inputs(locator, scans, ages)
    for keyword, name in (("device", device), ("time", time)):
        if name not in scans.columns:
            raise InputError(f"the scans have no column {quoted(name)}: name it with {keyword}=")
    kept = _kept_columns(locator, scans, keep)
    age_columns = {}
    if ages is not None:
        age_columns = {f"{_AGE_PREFIX}{name}": str(name) for name in ages.columns}
        scans = scans.map_partitions(_join_ages, ages, meta=_join_ages(scans._meta, ages._meta))
    arguments = (kept, age_columns, device, time, time_unit, smooth)
    meta = _track_partition(scans._meta, locator, *arguments)
    by_device = scans.shuffle(device)
    return by_device.map_partitions(_track_partition, _as_task(locator), *arguments, meta=meta)


def _checked_inputs(
    locator: Locator, scans: object, ages: object
) -> tuple[dd.DataFrame, dd.DataFrame | None]:
    if not isinstance(locator, Locator):
        raise TypeError(
            f"locator must be a Locator, not {type(locator).__name__}: "
            "vtrs_fast.load opens a model file"
        )
    scans_frame = _as_frame("scans", scans)
    if ages is None:
        return scans_frame, None
    ages_frame = _as_frame("ages", ages)
    if ages_frame.npartitions != scans_frame.npartitions:
        raise InputError(
            f"ages has {ages_frame.npartitions} partitions, and scans {scans_frame.npartitions}: "
            "give both the same rows and partitions"
        )
    return scans_frame, ages_frame


def _as_frame(name: str, table: object) -> dd.DataFrame:
    if isinstance(table, str | os.PathLike):
        return _read_parquet(os.fspath(table))
    if not isinstance(table, dd.DataFrame):
        raise TypeError(
            f"{name} must be a Dask DataFrame or a Parquet path, not {type(table).__name__}: "
            "for a table that fits in memory, use Locator.locate_many"
        )
    return table


def _as_task(locator: Locator) -> Any:
    """Make the locator a task, so that it is sent to a worker once and not with each partition."""
    return delayed(locator, name=f"locator-{uuid4().hex}", traverse=False)


def _read_parquet(path: str) -> dd.DataFrame:
    """Read Parquet files that may have different columns.

    Dask alone would use the first file's columns for all, and lose an AP that appears later.
    """
    filesystem, _, roots = fsspec.get_fs_token_paths(path)
    files, has_hidden_files = _list_parquet_files(filesystem, roots)
    if has_hidden_files and not files:
        raise InputError(f"{path} has only hidden or temporary Parquet files")

    def columns_of(file: str) -> set[str]:
        return set(parquet.read_schema(file, filesystem=filesystem).names)

    groups = []  # of consecutive files that have the same columns
    for _, group in groupby(files, columns_of):
        groups.append([filesystem.unstrip_protocol(file) for file in group])
    if len(groups) <= 1:
        return dd.read_parquet(groups[0] if has_hidden_files else path)

    frames = [dd.read_parquet(group) for group in groups]
    # `concat` also keeps only the first frame's columns if one of them is categorical. So every
    # frame gets all columns first.
    names: dict[Hashable, None] = {}
    for frame in frames:
        names |= dict.fromkeys(frame.columns)
    return dd.concat([frame.map_partitions(_with_columns, list(names)) for frame in frames])


def _list_parquet_files(filesystem: Any, roots: list[str]) -> tuple[list[str], bool]:
    """The files to read, in Dask's order, and whether any hidden ones were left out."""
    files = set()
    has_hidden_files = False
    for root in roots:
        for file in filesystem.find(root):
            if file != root and not file.endswith(_PARQUET_SUFFIXES):
                continue
            if _HIDDEN.search(file, len(root)):
                has_hidden_files = True
            else:
                files.add(file)
    return sorted(sorted(files), key=natural_sort_key), has_hidden_files


def _with_columns(partition: pd.DataFrame, names: list[Hashable]) -> pd.DataFrame:
    return partition.reindex(columns=names)


def _kept_columns(locator: Locator, scans: dd.DataFrame, keep: Sequence[str] | None) -> _Renaming:
    """The columns to copy into the result, each with its name there."""
    if keep is None:
        keep = _columns_other_than_aps(locator, scans)
    elif isinstance(keep, str):
        keep = [keep]
    missing = [name for name in keep if name not in scans.columns]
    if missing:
        raise InputError(f"the scans have no column {some_of(missing)} to keep")
    kept: _Renaming = {}
    for name in keep:
        new_name = name
        if name in FIELDS:
            while new_name in keep:
                new_name = f"input_{new_name}"
        kept[name] = new_name
    return kept


def _columns_other_than_aps(locator: Locator, scans: dd.DataFrame) -> list[str]:
    names = column_names(scans) or []
    is_known_ap = locator.model.aps.match(names) >= 0
    others = []
    for name, is_known in zip(names, is_known_ap, strict=True):
        is_mac = mac_number(str(name).strip()) >= 0
        if not (is_known or is_mac):
            others.append(name)
    return others


def _locate_partition(
    scans: pd.DataFrame, locator: Locator, kept: _Renaming, ages: pd.DataFrame | None = None
) -> pd.DataFrame:
    fixes = locator.locate_many(scans, threads=1, ages=ages)  # Dask already uses every core.
    return _result_frame(scans, kept, fixes)


def _join_ages(scans: pd.DataFrame, ages: pd.DataFrame) -> pd.DataFrame:
    """Put scans and ages in one frame, row by row, so that a shuffle keeps them together."""
    ages = ages.reset_index(drop=True).add_prefix(_AGE_PREFIX)
    return scans.reset_index(drop=True).join(ages).set_axis(scans.index)


def _track_partition(
    scans: pd.DataFrame,
    locator: Locator,
    kept: _Renaming,
    age_columns: dict[str, str],
    device: str,
    time: str,
    time_unit: TimeUnit | None,
    smooth: bool,
) -> pd.DataFrame:
    """Track one partition. `age_columns` maps each column that `_join_ages` added to its AP."""
    # A shuffle leaves rows in any order. Sorting gives scans with equal times a fixed one.
    scans = scans.sort_index(kind="stable")
    ages = scans[list(age_columns)].rename(columns=age_columns) if age_columns else None
    readings = scans.drop(columns=[device, time, *age_columns])
    try:
        fixes = locator.track(
            readings,
            smooth,
            threads=1,
            device=scans[device].astype(str),
            time=scans[time],
            time_unit=time_unit,
            ages=ages,
        )
    except MixedDevicesError as error:
        # One name seems to stand for several devices. That is detected only if the name happens to
        # be alone in its partition, so it must not fail the whole job.
        warnings.warn(str(error), SurveyWarning, stacklevel=1)
        fixes = locator.locate_many(readings, threads=1, ages=ages)
    return _result_frame(scans, kept, fixes)


def _result_frame(scans: pd.DataFrame, kept: _Renaming, fixes: Fixes) -> pd.DataFrame:
    # Plain arrays are assigned by position. A Series would be aligned with the scans' index.
    frame = fixes.without_device_and_time().to_frame()  # `kept` decides on the log's own columns.
    fields = {name: column.array for name, column in frame.items()}
    return scans[list(kept)].rename(columns=kept).assign(**fields)
