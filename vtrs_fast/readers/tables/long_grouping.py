"""Decides which rows of a long table make up each scan.

Rows are one scan if they agree in device, in scan id or else time, and in place (`long_keys.py`).
Where that would cut scans into pieces, their times join them again (`long_times.py`). Where it
would merge several scans, the repeats of their APs separate them (`long_repeats.py`).
"""

from dataclasses import replace

import numpy as np

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.assembly.missing_places import fill_merged_cells
from vtrs_fast.readers.checks.devices import separate_packets
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.columns.vocabulary import DEVICE_WORDS, ID_WORDS, has_word
from vtrs_fast.readers.grouping.numbering import count_groups, split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.tables.long_keys import NAME_THE_SCAN, PARAGRAPH, RowGrouping
from vtrs_fast.readers.tables.long_repeats import separate_repeats
from vtrs_fast.readers.tables.long_roles import FirstRows
from vtrs_fast.readers.tables.long_times import join_by_times, separate_visits
from vtrs_fast.readers.tables.thresholds import VALUES_OF_A_VARYING_COLUMN
from vtrs_fast.readers.values.cells import Column, NumberStyle
from vtrs_fast.survey.readings import Readings
from vtrs_fast.text import quoted

_FEW_READINGS = 3  # so few may well be a scan each


def group_into_scans(
    runs: Chunk, first_rows: FirstRows, options: ReadOptions, layout: Layout
) -> tuple[Chunk, RowGrouping]:
    """Return the scans in these runs of rows, and the grouping that says which run is in which."""
    id_role = next((role for role in ("scan", "time") if role in runs.columns), None)
    filled = fill_merged_cells(runs, options, layout)
    grouping = RowGrouping(filled, id_role, first_rows, options, layout)
    if not layout.state.is_saved_survey:
        with_devices = separate_packets(filled, _possible_devices(grouping), options, layout)
        if with_devices is not filled:
            grouping = RowGrouping(with_devices, id_role, first_rows, options, layout)

    has_times = "time" in runs.columns
    if has_times and not grouping.is_id_stated:
        join_by_times(grouping)
    _require_whole_scans(grouping)
    if has_times and grouping.id_role == "scan":
        separate_visits(grouping)

    readings = _gathered(grouping)
    has_repeats = len(readings.aps) < len(runs.readings.aps)
    if has_repeats and separate_repeats(grouping, readings):
        readings = _gathered(grouping)
    return _as_chunk(grouping, readings), grouping


def _possible_devices(grouping: RowGrouping) -> list[str]:
    """Return the unassigned columns that may tell devices or receivers apart within a scan."""
    names = list(grouping.runs.unassigned)
    if grouping.is_scattered(grouping.scans):
        return names
    names = list(filter(grouping.varies_within_scans, names))
    # Two devices in one scan would list some AP twice, unless they are far apart.
    if names and not grouping.readings_by(grouping.scans).repeats():
        return [name for name in names if has_word(name, DEVICE_WORDS | ID_WORDS)]
    return names


def _require_whole_scans(grouping: RowGrouping) -> None:
    """Refuse scans of one reading each, or only warn if the caller has named the scan id."""
    runs = grouping.runs
    layout = grouping.layout
    if len(runs.readings.aps) <= _FEW_READINGS or not grouping.is_scattered(grouping.scans):
        return
    cause = f"by {grouping.key_names()}, each row is a scan of its own"
    if grouping.is_id_stated:
        if not layout.state.is_saved_survey and layout.format != "WiGLE":
            layout.warn(cause)
        return
    advice = grouping.first_rows.advice_on_ids() + grouping.advice_on_windows()
    if "device" in runs.columns and runs.columns["device"].varies():
        device = layout.roles["device"]
        aps = layout.roles["bssid"]
        condition = f"If {quoted(device)} names receivers, which hear the tags in {quoted(aps)}"
        advice.append(Advice(condition, {"bssid": device, "device": aps}))
    advice += grouping.first_rows.advice_on_clocks()
    raise InputError(f"{cause}; {NAME_THE_SCAN}", advice)


def _gathered(grouping: RowGrouping) -> Readings:
    """Return each scan's readings, with one for each AP."""
    return grouping.runs.readings.merge_scans(grouping.scans, count_groups(grouping.scans))


def _as_chunk(grouping: RowGrouping, readings: Readings) -> Chunk:
    """Return the scans, each with the place, time and device of its first run."""
    # Scans are numbered as they first appear, so the highest number so far rises at a first run.
    highest_so_far = np.maximum.accumulate(grouping.scans)
    first_runs = np.flatnonzero(np.diff(highest_so_far, prepend=-1))
    chunk = grouping.runs.picked(first_runs, readings).without_role(PARAGRAPH)
    unassigned = {
        name: column
        for name, column in chunk.unassigned.items()
        if _describes_scans(grouping, grouping.runs.unassigned[name])
    }
    chunk = replace(chunk, unassigned=unassigned)
    if grouping.id_role is None:
        return chunk
    return chunk.with_columns({"scan": chunk.columns[grouping.id_role]})


def _describes_scans(grouping: RowGrouping, column: Column) -> bool:
    """Return whether a column of the runs describes whole scans, and not single readings."""
    scan_count = count_groups(grouping.scans)
    values = column.numbered()
    if count_groups(split_by(grouping.scans, values)) < VALUES_OF_A_VARYING_COLUMN * scan_count:
        return True
    # A position may change during a scan, but then it has more values than there are scans.
    is_numeric = column.numbers_or_none(NumberStyle(grouping.layout.decimal)) is not None
    return is_numeric and count_groups(values) > scan_count > 1
