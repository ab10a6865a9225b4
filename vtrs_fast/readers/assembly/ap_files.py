"""Surveys that keep each AP's readings in a file of its own, which `bssid="@file"` reads."""

from collections.abc import Sequence

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.assembly.windows import Windows, gathered
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.grouping.numbering import split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FILE_NAME, ReadOptions, option
from vtrs_fast.survey.survey import Survey


def require_one_source(
    survey: Survey, parts: Sequence[Survey], options: ReadOptions, layout: Layout
) -> None:
    """Refuse files that seem to have one AP between them, but cover the same times or places."""
    if len(survey.aps) != 1 or len(parts) < 2 or FILE_NAME in options.names("ignore"):
        return
    by_files: dict[str, object] = {"bssid": FILE_NAME}
    is_nameless = role_of(survey.aps[0]) == "rssi" or "columns" in layout.options
    if _overlap_in_time(parts):
        by_files["window"] = options.window or 1
    elif not (is_nameless and _share_places(survey, parts)):
        return
    advice = [
        Advice("If each file is another AP's", by_files),
        Advice("If all are one AP's", {"ignore": FILE_NAME}),
    ]
    raise InputError("each file has one AP, and the files cover the same times or places", advice)


def _overlap_in_time(parts: Sequence[Survey]) -> bool:
    times = [part.time for part in parts if part.time is not None]
    if len(times) < len(parts):
        return False
    latest_start = max(each.min() for each in times)
    earliest_end = min(each.max() for each in times)
    return bool(latest_start < earliest_end)


def _share_places(survey: Survey, parts: Sequence[Survey]) -> bool:
    if survey.xy is None and survey.label is None:
        return False
    return 2 * len(survey.places) <= sum(len(part.places) for part in parts)


def named_after_file(survey: Survey, name: str) -> Survey:
    """A file's survey, with the file's name for its one AP."""
    if len(survey.aps) != 1:
        count = len(survey.aps)
        raise InputError(f"{option('bssid', FILE_NAME)} needs one AP a file; {name} has {count}")
    return survey.rename_aps({survey.aps[0]: name})


def as_whole_scans(
    survey: Survey, sizes: Sequence[int], options: ReadOptions, layout: Layout
) -> Survey:
    """Join the files' readings into scans: by window of time, or else by place and order."""
    if options.window is not None:
        return Windows(options.window, layout, options.time_unit is not None).scans(survey)
    if survey.xy is None and survey.label is None:
        advice = [Advice("To join them by time", {"window": 1})]
        raise InputError("the files give no places by which to join their readings", advice)
    places = survey.places.of_scan.astype(np.int32)
    files = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    turns = _count_earlier(split_by(places, files))
    return gathered(survey, split_by(places, turns))


def _count_earlier(groups: Indices) -> Indices:
    """For each row, how many rows above it are in its group."""
    order = np.argsort(groups, kind="stable")
    in_order = groups[order]
    counts = np.empty(len(groups), np.int32)
    counts[order] = np.arange(len(groups)) - np.searchsorted(in_order, in_order)
    return counts
