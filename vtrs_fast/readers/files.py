"""From files, folders and lists of them to surveys."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import filterfalse, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError, NoScansError, SurveyWarning
from vtrs_fast.readers import limits
from vtrs_fast.readers.chunk import Chunk, Chunks
from vtrs_fast.readers.fields import survey_of
from vtrs_fast.readers.formats import position_chunks, scan_chunks
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FIELD_ROLES, STREAMED_ROLES, File, ReadOptions, option
from vtrs_fast.readers.text import BAD_GZIP, NOT_TEXT, refusing
from vtrs_fast.survey.names import MAX_TEXT
from vtrs_fast.survey.survey import Survey, joined
from vtrs_fast.survey.waypoints import placed
from vtrs_fast.survey.windows import Windows
from vtrs_fast.text import counted, printable

_NO_DATA = {".png", ".jpg", ".jpeg", ".svg", ".pdf", ".md", ".html", ".py", ".ipynb", ".vtrs"}
_HIDDEN = re.compile(r"(^|/)([._]|~\$)").search
_MOST_WARNINGS = 8


def read_survey(path: File | Sequence[File], **options: Any) -> Survey:
    """Read a table (CSV, Excel, Parquet), JSON, a walk log or a scanner's output as a survey.

    `path` may be a binary file object, a folder or a list. No option is needed unless a file is
    ambiguous, and then the error names the one to give. They name columns (`x`, `label`, `bssid`,
    `aps`, `ignore` and so on), say how cells are written (`unheard`, `units`, `decimal`), or add
    `positions` from a second file. docs/input-formats.md lists them all.
    """
    survey, layout = read_with_layout(path, **options)
    _warn(layout, set())
    return survey


def read_with_layout(path: File | Sequence[File], **options: Any) -> tuple[Survey, Layout]:
    """`read_survey`, with how its first file was understood. Warnings go to `layout.warnings`."""
    stated, files = ReadOptions(**options), _files_in(path)
    positions = [file for file, _ in _files_in(stated.positions or [])]
    if len(positions) not in (0, 1, len(files)):
        raise InputError(f"{len(files)} files of scans cannot have {len(positions)} of positions")
    parts, notes = list[tuple[str, Survey, Layout]](), list[str]()
    scans = readings = 0
    for (each, is_found), own in zip_longest(files, positions * (len(positions) == len(files))):
        with _opened(each, notes if is_found else None) as file:
            chunks = scan_chunks(file, _name(each), stated, layout := Layout())
            parts.append((_name(each), survey := _read(chunks, own, stated, layout), layout))
            notes += [f"{_name(each)}: " * (len(files) > 1) + note for note in layout.warnings]
            scans, readings = scans + len(survey), readings + len(survey.readings.rss)
            limits.require_fit(scans, readings)
    if not parts:
        raise InputError("; ".join(["no file holds scans", *notes[:3]]))
    more = [f"and {len(notes) - _MOST_WARNINGS:,} more"] * (len(notes) > _MOST_WARNINGS)
    _, survey, layout = parts[0]
    layout.warnings = notes[:_MOST_WARNINGS] + more
    survey = joined([part[:2] for part in parts]) if len(parts) > 1 else survey
    if len(positions) == 1 < len(files):
        survey = _with_positions(survey, None, positions[0], stated, layout)
    return survey, layout


def iter_scans(path: File | Sequence[File], **options: Any) -> Iterator[Survey]:
    """All of a file's scans in order, as surveys small enough that the file may exceed memory.

    It takes the paths and options of `read_survey`. Devices and times are read where they can be,
    but no positions or labels. In a table with a row for each reading, each scan's `label` is its
    scan id, or else its time.
    """
    stated = ReadOptions(**options)
    for each, is_found in _files_in(path):
        layout, told = Layout(streamed=True), set[str]()
        with _opened(each, layout.warnings if is_found else None) as file:
            chunks = scan_chunks(file, _name(each), stated, layout)
            surveys = (_unplaced(chunk, stated, layout) for chunk in chunks if len(chunk.lines))
            for survey in Windows(stated.window).stream(surveys) if stated.window else surveys:
                _warn(layout, told)
                yield survey
        _warn(layout, told)


def tells_where(path: File | Sequence[File], **options: Any) -> bool:
    """Whether `read_survey` would find positions or labels, going by the first rows."""
    stated = ReadOptions(**options)
    for each, is_found in [] if stated.positions else _files_in(path):
        with _opened(each, [] if is_found else None) as file:
            for chunk in scan_chunks(file, _name(each), stated, layout := Layout()):
                return bool(layout.waypoints or {"x", "label"} & chunk.columns.keys())
    return bool(stated.positions)


def _warn(layout: Layout, told: set[str]) -> None:
    for warning in filterfalse(told.__contains__, layout.warnings):
        warnings.warn(warning, SurveyWarning, stacklevel=3)
        told.add(warning)


def _unplaced(chunk: Chunk, options: ReadOptions, layout: Layout) -> Survey:
    wanted = {role: each for role, each in chunk.columns.items() if role in STREAMED_ROLES}
    # What cannot be read is no news here.
    aside = replace(layout, warnings=[], ignored=[], roles={}, guessed=set())
    survey = survey_of(replace(chunk, columns=wanted), options, aside)
    has_ids = layout.shape == "long" and not options.window
    return survey.with_ids(_scan_ids(chunk)) if has_ids else survey


def _read(chunks: Chunks, positions: File | None, options: ReadOptions, layout: Layout) -> Survey:
    whole = _whole(chunks)
    # FIND3's scans without a location are for tracking, and teach nothing.
    is_find3 = layout.format == "json" and layout.roles.get("label") == "l"
    if is_find3 and 0 < (lost := whole.columns["label"].numbered() < 0).sum() < len(lost):
        layout.warn(
            f"left out {counted(int(lost.sum()), 'tracking scan')} with no location 'l', first on "
            f"line {whole.lines[lost.argmax()]}; iter_scans and `vtrs locate` take all "
            f"{len(lost):,} scans, and so does {option('ignore', 'l')}"
        )
        whole = whole.take(~lost)
    whole = whole.filled_down(layout) if layout.shape == "wide" else whole
    survey = survey_of(whole, options, layout)
    survey = Windows(options.window).scans(survey) if options.window else survey
    if positions is not None:
        ids = _scan_ids(whole) if "scan" in layout.roles and not options.window else None
        return _with_positions(survey, ids, positions, options, layout)
    marks = layout.waypoints
    return survey if marks is None or options.positions else placed(survey, marks, layout.warn)


def _with_positions(
    survey: Survey, ids: Array | None, path: File, options: ReadOptions, layout: Layout
) -> Survey:
    options, own = replace(options, columns=None, sheet=None, aps=None), Layout()
    with _opened(path) as file:
        rows = _whole(position_chunks(file, options, own))
        survey = placed(survey, survey_of(rows, options, own), own.warn, ids, _scan_ids(rows))
    layout.warnings, layout.roles = layout.warnings + own.warnings, layout.roles | own.roles
    layout.coordinates = own.coordinates or layout.coordinates
    for role in FIELD_ROLES:
        if (name := getattr(options, role)) is not None and role not in layout.roles:
            raise InputError(f"{option(role, name)} names no column of either file")
    return survey


def _files_in(path: Any) -> list[tuple[File, bool]]:
    """Each file, and whether it was only found in a folder, which may hold other things too."""
    if isinstance(path, list | tuple):
        return [each for item in path for each in _files_in(item)]
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "read"):
        raise TypeError(f"path must be a path or a binary file, not {type(path).__name__}")
    if hasattr(path, "read") or not os.path.isdir(path):
        return [(path, False)]
    data = (f for f in Path(path).rglob("*") if f.is_file() and f.suffix.lower() not in _NO_DATA)
    found = [str(f) for f in data if not _HIDDEN(f.relative_to(path).as_posix())]
    found.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return [(file, True) for file in found]


def _name(path: File) -> str:
    name = path if isinstance(path, str | os.PathLike) else getattr(path, "name", None)
    return printable(os.fspath(name)) if isinstance(name, str | os.PathLike) else ""


@contextmanager
def _opened(path: Any, skipped: list[str] | None = None) -> Iterator[BinaryIO]:
    """The open file, whose name then starts each error's message. It may be `skipped` instead."""
    try:
        opened = nullcontext(path) if hasattr(path, "read") else open(path, "rb")  # noqa: SIM115
        with opened as file, refusing(*NOT_TEXT), refusing(*BAD_GZIP):
            yield file
    except InputError as error:
        error.args = (f"{_name(path)}: {error}",) if _name(path) else error.args
        if skipped is None or not isinstance(error, NoScansError):
            raise
        skipped.append(f"skipped {error}")


def _whole(chunks: Chunks) -> Chunk:
    kept, scans, readings = [], 0, 0
    for chunk in chunks:
        kept.append(chunk)
        scans, readings = scans + len(chunk.lines), readings + len(chunk.readings.rss)
        limits.require_fit(scans, readings)
    if not scans:
        raise NoScansError("the file has no scans")
    return Chunk.join(kept)


def _scan_ids(chunk: Chunk) -> Array | None:
    if "scan" not in chunk.columns:
        return None
    names, codes = chunk.columns["scan"].distinct()
    return np.array([name[:MAX_TEXT] for name in names])[codes]
