"""Checking whether files without places have them in their names, or in other files nearby."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.assembly.positions_file import with_positions
from vtrs_fast.readers.files.paths import Input
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FILE_NAME, FOLDER_NAME, ReadOptions
from vtrs_fast.survey.survey import Survey

# Names such as `x3_y12` or `(3, 12)`, and names of logs, such as `walk2` or `2024-03-01`.
_POSITION_NAME = re.compile(r"(?i)[a-z_ (]*-?\d{1,4}(\.\d+)?[y_, ]+-?\d{1,4}(\.\d+)?\)?")
_LOG_NAME = re.compile(r"(?i)\d{6}|\d{4}-\d\d|^(log|part|walk|trace|track|day|run)")
_MOST_PAIRED_FILES = 200  # each one's name is compared with every other's
_MOST_SIMILAR_NAMES = 4  # that are tried for each file of scans
_MOST_ATTEMPTS = 3  # to read one file of positions
_CAUSE = "no file of scans gives a position or a label"


class Part(NamedTuple):
    """The scans of one file."""

    file: Input
    survey: Survey
    layout: Layout


def require_places(
    survey: Survey,
    parts: Sequence[Part],
    without_scans: Sequence[str],
    options: ReadOptions,
    layout: Layout,
) -> None:
    """Refuse a survey without places, if they seem to be in the files' names or in other files.

    `survey` is all the `parts` joined. `without_scans` has the paths of the files that were
    skipped.
    """
    if not {FILE_NAME, FOLDER_NAME}.isdisjoint([*options.names("ignore"), options.bssid]):
        return
    if positions := _files_of_positions(parts, without_scans, options):
        stated = positions[0] if len(positions) == 1 else positions
        advice = [
            Advice("If these are their positions", {"positions": stated}),
            Advice("If the scans have none", {"ignore": FILE_NAME}),
        ]
        raise InputError(_CAUSE, advice)
    if len(parts) > 1:
        _require_no_places_in_names(survey, parts, layout)


def _files_of_positions(
    parts: Sequence[Part], candidates: Sequence[str], options: ReadOptions
) -> list[str]:
    """Find a similarly named file of positions for every part, or else return none."""
    if not len(parts) <= len(candidates) <= _MOST_PAIRED_FILES:
        return []
    found = []
    for part in parts:
        similar = get_close_matches(part.file.name, candidates, n=_MOST_SIMILAR_NAMES, cutoff=0)
        fitting = next(
            (path for path in similar if _gives_positions(path, part.survey, options)), None
        )
        if fitting is None or fitting in found:
            return []
        found.append(fitting)
    return found


def _gives_positions(path: str, scans: Survey, options: ReadOptions) -> bool:
    """Whether a file gives the scans positions, when its first suggestions are followed."""
    for _ in range(_MOST_ATTEMPTS):
        try:
            return with_positions(scans, None, path, options, Layout()).xy is not None
        except InputError as error:
            if not error.advice:
                break
            options = replace(options, **error.suggestions[0])
    return False


def _require_no_places_in_names(survey: Survey, parts: Sequence[Part], layout: Layout) -> None:
    """Refuse if the names of the files or folders seem to be places, and otherwise warn."""
    origins = [part.file.origin() for part in parts]
    if not all(origins):
        return
    has_folders = len({origin[FOLDER_NAME] for origin in origins}) > 1
    kind = "folder" if has_folders else "file"
    key = FOLDER_NAME if has_folders else FILE_NAME
    names, codes = np.unique([origin[key] for origin in origins], return_inverse=True)
    advice = [Advice(f"If each {kind} is one place", {"label": key})]
    are_positions = all(map(_POSITION_NAME.fullmatch, names))
    if are_positions:
        advice.insert(0, Advice(f"If each {kind}'s name has its x and y", {"xy": key}))

    are_from_a_folder = all(part.file.is_found for part in parts)
    may_be_places = are_from_a_folder and not any(map(_LOG_NAME.search, names))
    groups = np.repeat(codes, [len(part.survey) for part in parts]).astype(np.int32)
    if may_be_places and (are_positions or patterns.explains_readings(survey.readings, groups)):
        raise InputError(_CAUSE, [*advice, Advice("If the scans have none", {"ignore": key})])
    layout.warn(f"{_CAUSE}. {advice[0]}")
