"""From files, folders and lists of them to surveys."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError, NoScansError, SurveyWarning
from vtrs_fast.readers import limits
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.fields import survey_of
from vtrs_fast.readers.formats import position_chunks, scan_chunks
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FIELD_ROLES, STREAMED_ROLES, File, ReadOptions, option
from vtrs_fast.survey.names import MAX_TEXT
from vtrs_fast.survey.survey import Survey, joined
from vtrs_fast.survey.waypoints import placed
from vtrs_fast.survey.windows import Windows
from vtrs_fast.text import counted, printable

_NO_DATA = {".png", ".jpg", ".jpeg", ".svg", ".pdf", ".md", ".html", ".py", ".ipynb", ".vtrs"}
_MOST_WARNINGS = 8


def read_survey(path: File | Sequence[File], **options: Any) -> Survey:
    """Read a table (CSV, Excel, Parquet), JSON, a walk log or a scanner's output as a survey.

    `path` may be a binary file object, a folder or a list. No option is needed unless a file is
    ambiguous, and then the error names the one to give:

    - `x`, `y`, `floor`, `building`, `label`, `device`, `time`: the column that has this role.
    - `scan`, `bssid`, `rssi`: the same, for a table with a row for each reading.
    - `aps`, `ignore`: the AP columns, and columns to leave out; `AP1..AP7` and `*` work.
    - `columns`: a name for each column of a file that has no header.
    - `positions`: a second file with the scans' positions, or with waypoints and their times.
    - `window`: the seconds of packets that make a scan.
    - `unheard`: the number or numbers that mean unheard; NaN if only blank cells do.
    - `units`: "dbm", "unsigned" or "percent". `coordinates`: "planar" or "lonlat".
    - `decimal`: "." or ",". `time_format`: as for `strptime`.
    - `sheet`: its name, or its number from 1. `encoding`: for text that is not Unicode.
    """
    survey, layout = read_with_layout(path, **options)
    for warning in layout.warnings:
        warnings.warn(warning, SurveyWarning, stacklevel=2)
    return survey


def read_with_layout(path: File | Sequence[File], **options: Any) -> tuple[Survey, Layout]:
    """`read_survey`, with how its first file was understood. Warnings go to `layout.warnings`."""
    stated, files = ReadOptions(**options), _files_in(path)
    positions = [file for file, _ in _files_in(stated.positions or [])]
    if len(positions) not in (0, 1, len(files)):
        raise InputError(f"{len(files)} files of scans cannot have {len(positions)} of positions")
    parts: list[tuple[str, Survey, Layout]] = []
    notes: list[str] = []
    scans = readings = 0
    for at, (file, is_found) in enumerate(files):
        with _skipping(notes.append, is_found):
            survey, ids = _read(file, stated, layout := Layout())
            if len(positions) == len(files):
                survey = _with_positions(survey, ids, positions[at], stated, layout)
            parts.append((_name(file), survey, layout))
            notes += [f"{_name(file)}: " * (len(files) > 1) + each for each in layout.warnings]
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
    for file, is_found in _files_in(path):
        layout, warned = Layout(streamed=True), 0
        with _skipping(layout.warn, is_found), _chunks(file, stated, layout) as chunks:
            chunks = chain(list(islice(chunks, 1)), chunks)  # the first shows the format
            surveys = (_unplaced(chunk, stated, layout) for chunk in chunks if len(chunk.lines))
            window = stated.window or layout.window
            for survey in Windows(window).stream(surveys) if window else surveys:
                for warning in layout.warnings[warned : (warned := len(layout.warnings))]:
                    warnings.warn(warning, SurveyWarning, stacklevel=2)
                yield survey
        for warning in layout.warnings[warned:]:
            warnings.warn(warning, SurveyWarning, stacklevel=2)


def _unplaced(chunk: Chunk, options: ReadOptions, layout: Layout) -> Survey:
    wanted = {role: each for role, each in chunk.columns.items() if role in STREAMED_ROLES}
    # What cannot be read is no news here.
    aside = replace(layout, warnings=[], ignored=[], roles={}, guessed=set())
    survey = survey_of(replace(chunk, columns=wanted), options, aside)
    has_ids = layout.shape == "long" and not options.window
    return survey.replace(label=_scan_ids(chunk)) if has_ids else survey


def _read(path: File, options: ReadOptions, layout: Layout) -> tuple[Survey, Array | None]:
    """One file's survey, and its scans' ids if a second file may need them."""
    with _chunks(path, options, layout) as chunks:
        whole = _whole(chunks)
        if layout.format == "json" and layout.roles.get("label") == "l":
            whole = _training_scans(whole, layout)
        survey = survey_of(whole, options, layout)
        if window := options.window or layout.window:
            survey = Windows(window).scans(survey)
        if layout.waypoints is not None and options.positions is None:
            survey = placed(survey, layout.waypoints, layout.warn)
        has_ids = options.positions and "scan" in layout.roles and not window
        return survey, _scan_ids(whole) if has_ids else None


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
    found = [
        str(file)
        for file in Path(path).rglob("*")
        if file.is_file() and file.suffix.lower() not in _NO_DATA
        if not any(part.startswith((".", "_", "~$")) for part in file.relative_to(path).parts)
    ]
    found.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return [(file, True) for file in found]


def _name(path: File) -> str:
    name = path if isinstance(path, str | os.PathLike) else getattr(path, "name", None)
    return printable(os.fspath(name)) if isinstance(name, str | os.PathLike) else ""


@contextmanager
def _skipping(warn: Callable[[str], object], is_found: bool) -> Iterator[None]:
    try:
        yield
    except NoScansError as error:
        if not is_found:
            raise
        warn(f"skipped {error}")


@contextmanager
def _opened(path: Any) -> Iterator[BinaryIO]:
    """The open file, whose name then starts each error's message."""
    try:
        with nullcontext(path) if hasattr(path, "read") else open(path, "rb") as file:
            yield file
    except InputError as error:
        error.args = (f"{_name(path)}: {error}",) if _name(path) else error.args
        raise


@contextmanager
def _chunks(path: File, options: ReadOptions, layout: Layout) -> Iterator[Any]:
    walk = Path(_name(path).removesuffix(".gz")).stem.replace("<stdin>", "")
    with _opened(path) as file, closing(scan_chunks(file, walk, options, layout)) as chunks:
        yield chunks


def _whole(chunks: Iterable[Chunk]) -> Chunk:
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


def _training_scans(whole: Chunk, layout: Layout) -> Chunk:
    """FIND3's scans with a location. Those without are for tracking, and teach nothing."""
    if (tracking := whole.columns["label"].numbered() < 0).all() or not tracking.any():
        return whole
    layout.warn(
        f"left out {counted(int(tracking.sum()), 'tracking scan')} with no location 'l', first on "
        f"line {whole.lines[tracking.argmax()]}; iter_scans and `vtrs locate` take all "
        f"{len(tracking):,} scans, and so does {option('ignore', 'l')}"
    )
    return whole.take(~tracking)
