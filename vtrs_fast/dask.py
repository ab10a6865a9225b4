"""Locating and tracking a log of any size as a Dask DataFrame. See docs/integrations.md."""

import os
import re
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any
from uuid import uuid4

from vtrs_fast.errors import InputError, SurveyWarning, import_extra
from vtrs_fast.locator.fixes import FIELDS, Fixes
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey._names import mac_number
from vtrs_fast.survey.tables import column_names
from vtrs_fast.text import quoted, some_of
from vtrs_fast.tracking.checks import MixedDevicesError

_dask = import_extra("dask", "dask", "vtrs_fast.dask")
_dataframe = import_extra("dask.dataframe", "dask", "vtrs_fast.dask")
_fsspec = import_extra("fsspec", "dask", "vtrs_fast.dask")
_parquet = import_extra("pyarrow.parquet", "dask", "vtrs_fast.dask")

__all__ = ["locate", "track"]

_HIDDEN = re.compile(r"/(\.|_[^/=]*(/|$))")  # a job's temporary files, but not `_part=1`
_AGE = "age of "
_SUFFIXES = (".parquet", ".parq", ".pq")  # what Dask reads in a folder


def locate(
    locator: Locator, scans: Any, keep: Sequence[str] | None = None, ages: Any = None
) -> Any:
    """A lazy Dask DataFrame with a fix for each row of `scans`, under the same index.

    `scans` is a Dask DataFrame, or the path of Parquet files, with a column per AP. The columns in
    `keep` come before the fixes: by default, all but the model's APs and other MACs. One that has
    the name of a fix's field gets the prefix `input_`. `ages` is a frame or path like `scans`, with
    the same rows and partitions, that has the seconds since each AP was heard.
    """
    scans, ages = _frames(locator, scans, ages)
    kept = _kept_columns(locator, scans, keep)
    # An empty partition gives the dtypes, and shows a mismatch of names before any work starts.
    meta = _locate_partition(scans._meta, locator, kept)
    return scans.map_partitions(_locate_partition, _shared(locator), kept, ages, meta=meta)


def track(
    locator: Locator,
    scans: Any,
    keep: Sequence[str] | None = None,
    ages: Any = None,
    *,
    smooth: bool = False,
    device: str = "device",
    time: str = "time",
    time_unit: str | None = None,
) -> Any:
    """As `locate`, with the fixes of `Locator.track`. `device` and `time` name their columns.

    Each device's rows are first gathered in one partition. They keep their index, not their order.
    """
    scans, ages = _frames(locator, scans, ages)
    for option, name in (("device", device), ("time", time)):
        if name not in scans.columns:
            raise InputError(f"the scans have no column {quoted(name)}: name it with {option}=")
    how = _kept_columns(locator, scans, keep), device, time, time_unit, smooth
    if ages is not None:
        scans = scans.map_partitions(_beside, ages, meta=_beside(scans._meta, ages._meta))
    meta = _track_partition(scans._meta, locator, how)
    return scans.shuffle(device).map_partitions(_track_partition, _shared(locator), how, meta=meta)


def _frames(locator: Locator, scans: Any, ages: Any) -> tuple[Any, Any]:
    if not isinstance(locator, Locator):
        raise TypeError(f"locator must be a Locator, not {type(locator).__name__}: see load")
    if isinstance(scans, str | os.PathLike):
        scans = _read_log(os.fspath(scans))
    if not isinstance(scans, _dataframe.DataFrame):
        raise TypeError(
            f"scans must be a Dask DataFrame or a Parquet path, not {type(scans).__name__}: "
            "locate_many takes what fits in memory"
        )
    if isinstance(ages, str | os.PathLike):
        ages = _read_log(os.fspath(ages))
    if ages is not None and not isinstance(ages, _dataframe.DataFrame):
        raise TypeError(
            f"ages must be a Dask DataFrame or a Parquet path, not {type(ages).__name__}"
        )
    if ages is not None and ages.npartitions != scans.npartitions:
        raise InputError(f"ages has {ages.npartitions} partitions, and scans {scans.npartitions}")
    return scans, ages


def _shared(locator: Locator) -> Any:
    """As a task of its own, the locator travels to a worker once, not once with each partition."""
    return _dask.delayed(locator, name=f"locator-{uuid4().hex}", traverse=False)


def _read_log(path: str) -> Any:
    """Dask takes the first file's columns for all, and would drop an AP that appears later."""
    system, _, roots = _fsspec.get_fs_token_paths(path)
    found = {
        file: _HIDDEN.search(file, len(root))
        for root in roots
        for file in system.find(root)
        if file == root or file.endswith(_SUFFIXES)
    }
    files = sorted((file for file in found if not found[file]), key=_dask.utils.natural_sort_key)
    if found and not files:
        raise InputError(f"{path} has only hidden or temporary Parquet files")
    alike = groupby(files, lambda file: set(_parquet.read_schema(file, filesystem=system).names))
    runs = [list(map(system.unstrip_protocol, run)) for _, run in alike]
    if len(runs) < 2:
        return _dataframe.read_parquet(runs[0] if len(files) < len(found) else path)
    frames = list(map(_dataframe.read_parquet, runs))
    # `concat` alone also keeps only the first frame's columns, if one of them is categorical.
    names = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    widen = partial(_dask.utils.M.reindex, columns=names)
    return _dataframe.concat([frame.map_partitions(widen) for frame in frames])


def _kept_columns(locator: Locator, scans: Any, keep: Sequence[str] | None) -> dict[Any, Any]:
    """The columns to carry over, and their names in the result."""
    if keep is None:
        names = column_names(scans) or []
        found = zip(names, locator.model.aps.match(names), strict=True)
        keep = [name for name, ap in found if ap < 0 and mac_number(str(name).strip()) < 0]
    elif isinstance(keep, str):
        keep = [keep]
    if absent := [name for name in keep if name not in scans.columns]:
        raise InputError(f"the scans have no column {some_of(absent)} to keep")
    kept = {}
    for name in keep:
        kept[name] = name
        while kept[name] in FIELDS or (kept[name] != name and kept[name] in keep):
            kept[name] = f"input_{kept[name]}"
    return kept


def _locate_partition(scans: Any, locator: Locator, kept: dict[Any, Any], ages: Any = None) -> Any:
    # Dask has a task on each core already.
    return _with_fixes(scans, kept, locator.locate_many(scans, threads=1, ages=ages))


def _beside(scans: Any, ages: Any) -> Any:
    """One frame, so that a shuffle keeps each scan with its ages."""
    both = scans.reset_index(drop=True).join(ages.reset_index(drop=True).add_prefix(_AGE))
    return both.set_axis(scans.index)


def _track_partition(scans: Any, locator: Locator, how: tuple[Any, ...]) -> Any:
    kept, device, time, time_unit, smooth = how
    scans, ages = scans.sort_index(kind="stable"), None  # so that equal times have one order
    if aged := {name: name[len(_AGE) :] for name in scans.columns if str(name).startswith(_AGE)}:
        scans, ages = scans.drop(columns=list(aged)), scans[list(aged)].rename(columns=aged)
    whose = scans[device].astype(str)
    heard = scans.drop(columns=[device, time])
    try:
        fixes = locator.track(
            heard, smooth, 1, device=whose, time=scans[time], time_unit=time_unit, ages=ages
        )
    except MixedDevicesError as error:
        # Whether such a device has its partition to itself is chance, and must not fail the job.
        warnings.warn(str(error), SurveyWarning, stacklevel=1)
        fixes = locator.locate_many(heard, threads=1, ages=ages)
    return _with_fixes(scans, kept, fixes)


def _with_fixes(scans: Any, kept: dict[Any, Any], fixes: Fixes) -> Any:
    carried = scans[list(kept)].rename(columns=kept)
    return carried.assign(**{name: column.array for name, column in fixes.to_frame().items()})
