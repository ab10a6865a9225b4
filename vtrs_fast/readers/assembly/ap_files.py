"""Reading a survey that has a file for each AP, with the option `bssid="@file"`."""

from collections.abc import Sequence

import numpy as np

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.assembly.windows import Windows, gathered
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.grouping.numbering import split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FILE_NAME, ReadOptions, option
from vtrs_fast.survey.group_by import ranks_in_groups
from vtrs_fast.survey.survey import Survey


def require_one_source(
    survey: Survey, parts: Sequence[Survey], options: ReadOptions, layout: Layout
) -> None:
    """Refuse files that seem to share a single AP, but cover the same times or places.

    Each probably holds a different AP, under the same column name.
    """
    if len(survey.aps) != 1 or len(parts) < 2 or FILE_NAME in options.names("ignore"):
        return
    by_files: dict[str, object] = {"bssid": FILE_NAME}
    is_nameless = role_of(survey.aps[0]) == "rssi" or "columns" in layout.options
    if _overlap_in_time(parts):
        by_files["window"] = options.window or 1
    elif not (is_nameless and _share_places(survey, parts)):
        return
    advice = [
        Advice("If each file holds a different AP", by_files),
        Advice("If all hold the same AP", {"ignore": FILE_NAME}),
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
    """Whether a place is in at least two of the files, on average."""
    if survey.xy is None and survey.label is None:
        return False
    return 2 * len(survey.places) <= sum(len(part.places) for part in parts)


def named_after_file(survey: Survey, name: str) -> Survey:
    """Rename a survey's only AP to the name of its file."""
    if len(survey.aps) != 1:
        count = len(survey.aps)
        raise InputError(f"{option('bssid', FILE_NAME)} needs one AP a file; {name} has {count}")
    return survey.rename_aps({survey.aps[0]: name})


def as_whole_scans(
    survey: Survey, sizes: Sequence[int], options: ReadOptions, layout: Layout
) -> Survey:
    """Join the files' readings into scans. `sizes` has the number of rows from each file.

    With a window, they are joined by time. Otherwise the nth reading of each file at a place goes
    into the nth scan there.
    """
    if options.window is not None:
        return Windows(options.window, options, layout).scans(survey)
    if survey.xy is None and survey.label is None:
        advice = [Advice("To join them by time", {"window": 1})]
        raise InputError("the files give no places by which to join their readings", advice)
    places = survey.places.of_scan.astype(np.int32)
    files = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    earlier_readings = ranks_in_groups(split_by(places, files), np.arange(len(survey)))
    return gathered(survey, split_by(places, earlier_readings))
