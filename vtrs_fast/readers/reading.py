"""From files, folders and lists of them to surveys: right, or refused with advice that works."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from vtrs_fast.errors import InputError, NoScansError, SurveyWarning
from vtrs_fast.readers import limits
from vtrs_fast.readers.advice import Outcome, Trial, with_tested_advice
from vtrs_fast.readers.assembly import ap_files
from vtrs_fast.readers.assembly.positions_file import with_positions
from vtrs_fast.readers.checks.folders import Part, require_places
from vtrs_fast.readers.checks.spellings import one_spelling_each
from vtrs_fast.readers.explicit_options import pinned_options
from vtrs_fast.readers.files.paths import Input, Inputs
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.layout import Layout, Purpose
from vtrs_fast.readers.one_file import has_places, read_file, stream_file
from vtrs_fast.readers.options import FILE_NAME, File, ReadKeywords, ReadOptions
from vtrs_fast.survey.places import ranked
from vtrs_fast.survey.survey import Survey, joined

Files = File | Sequence[File]

_MOST_WARNINGS = 8  # beside those that name a skipped file


def read_survey(path: Files, **options: Unpack[ReadKeywords]) -> Survey:
    """Read a table (CSV, Excel, Parquet), JSON, a walk log or a scanner's output as a survey.

    Parameters
    ----------
    path : str, path, binary file, or a list of these
        A folder stands for the files in it and in its subfolders.
    **options
        None is needed unless a file is ambiguous. They name columns (`x`, `label`, `bssid`, `aps`,
        `ignore` and so on), say how cells are written (`unheard`, `units`, `decimal`), or add
        `positions` from a second file. docs/input-formats.md lists them all.

    Returns
    -------
    Survey

    Raises
    ------
    InputError
        If a file is damaged or ambiguous. Its `suggestions` are the options that read the file,
        best first: `read_survey(path, **options | error.suggestions[0])`.

    Examples
    --------
    >>> import io
    >>> read_survey(io.BytesIO(b"room,AP1,AP2\\nlab,-51,-70\\nhall,-67,-58\\n"))
    <Survey of 2 scans and 2 APs: label>
    """
    survey, layout = read_with_layout(path, **options)
    _warn(layout.warnings, set())
    return survey


def read_with_layout(path: Files, **options: Unpack[ReadKeywords]) -> tuple[Survey, Layout]:
    """`read_survey`, with how its first file was understood. Warnings go to `layout.warnings`."""
    with _testing_advice(path, options, partial(_try_whole, path)):
        return _read(path, ReadOptions(**options))


def iter_scans(path: Files, **options: Unpack[ReadKeywords]) -> Iterator[Survey]:
    """All of a file's scans in order, as surveys small enough that the file may exceed memory.

    It takes the paths and options of `read_survey`. Devices and times are read where they can be,
    but no positions or labels, so no doubt about those stops it. In a table with a row for each
    reading, each scan's `label` is its scan id, or else its time.

    Examples
    --------
    >>> import io
    >>> [len(scans) for scans in iter_scans(io.BytesIO(b"AP1,AP2\\n-51,-70\\n-67,-58\\n"))]
    [2]
    """
    return _warned_stream(path, options, at_once=False)


def read_logs(path: Files, **options: Unpack[ReadKeywords]) -> list[Survey]:
    """`iter_scans`, but each file is checked whole, so its devices' rows may come in any order."""
    return list(_warned_stream(path, options, at_once=True))


def tells_where(path: Files, **options: Unpack[ReadKeywords]) -> bool:
    """Whether `read_survey` would find positions or labels, going by the first rows."""
    stated = ReadOptions(**options)
    if stated.positions is not None:
        return True
    with _testing_advice(path, options, partial(_try_whole, path)):
        for file in Inputs.of(path).files:
            with _skipping(file, Inputs(), stated):
                return has_places(file, stated)
    return False


def _read(path: Files, options: ReadOptions) -> tuple[Survey, Layout]:
    inputs = Inputs.of(path)
    positions = [each.path for each in Inputs.of(options.positions or []).files]
    inputs.leave_out(positions)
    is_paired = len(positions) > 1 or len(inputs.files) == 1
    are_ap_files = options.bssid == FILE_NAME
    file_options = replace(options, bssid=None, window=None) if are_ap_files else options
    parts = _parts(inputs, positions if is_paired else [], file_options)
    if are_ap_files:
        parts = [_with_ap_named_after_file(part) for part in parts]

    survey, layout = parts[0].survey, parts[0].layout
    if len(inputs.files) > 1:
        layout.warnings = _few_warnings(parts)
        survey = _joined([(part.file.name, part.survey) for part in parts], options, layout)
    if are_ap_files:
        sizes = [len(part.survey) for part in parts]
        survey = ap_files.as_whole_scans(survey, sizes, options, layout)
    else:
        ap_files.require_one_source(survey, [part.survey for part in parts], options, layout)
    if positions and not is_paired:
        survey = with_positions(survey, None, positions[0], options, layout)
    if survey.xy is None and survey.label is None:
        require_places(survey, parts, inputs.without_scans, options, layout)
    layout.warnings = inputs.warnings + layout.warnings
    layout.skipped = inputs.passed_over
    layout.options = pinned_options([part.layout for part in parts], options)
    return survey, layout


def _parts(inputs: Inputs, positions: list[File], options: ReadOptions) -> list[Part]:
    """The files that hold scans. Each takes the next file of `positions`, if there are any."""
    parts: list[Part] = []
    scans = 0
    readings = 0
    for file in inputs.files:
        layout = Layout(purpose=Purpose(one_of_several=len(inputs.files) > 1))
        own_positions = positions[len(parts)] if len(parts) < len(positions) else None
        with _skipping(file, inputs, options):
            survey = read_file(file, own_positions, options, layout)
            parts.append(Part(file, survey, layout))
            scans += len(survey)
            readings += len(survey.readings.rss)
            limits.require_fit(scans, readings)
    if not parts:
        raise InputError("; ".join(["no file holds scans", *inputs.warnings]), inputs.advice)
    if len(positions) not in (0, len(parts)):
        raise InputError(f"{len(parts)} files of scans cannot have {len(positions)} of positions")
    return parts


def _with_ap_named_after_file(part: Part) -> Part:
    name = part.file.origin().get(FILE_NAME, "")
    return part._replace(survey=ap_files.named_after_file(part.survey, name))


def _few_warnings(parts: list[Part]) -> list[str]:
    notes = [f"{part.file.name}: {warning}" for part in parts for warning in part.layout.warnings]
    if len(notes) <= _MOST_WARNINGS:
        return notes
    return [*notes[:_MOST_WARNINGS], f"and {len(notes) - _MOST_WARNINGS:,} more"]


def _joined(parts: list[tuple[str, Survey]], options: ReadOptions, layout: Layout) -> Survey:
    """The files' surveys as one, in which each place has one spelling."""
    survey = joined(parts) if len(parts) > 1 else parts[0][1]
    for role in ("label", "floor", "building"):
        values = getattr(survey, role)
        if values is not None and values.dtype.kind == "U":
            distinct, codes = ranked(values)
            names = one_spelling_each(role, distinct.tolist(), codes, options, layout)
            survey = survey.with_field(role, np.array(names)[codes])
    return survey


def _stream(path: Files, options: ReadOptions, at_once: bool) -> Iterator[Survey | list[str]]:
    """The scans, with the warnings so far before each part and after each file."""
    inputs = Inputs.of(path)
    for file in inputs.files:
        layout = Layout(purpose=Purpose(is_log=True, whole_file=at_once))
        with _skipping(file, inputs, options):
            for survey in stream_file(file, options, layout):
                yield layout.warnings
                yield survey
        yield inputs.warnings + layout.warnings
        inputs.warnings.clear()


def _warned_stream(path: Files, options: Mapping[str, Any], at_once: bool) -> Iterator[Survey]:
    told: set[str] = set()
    with _testing_advice(path, options, partial(_try_stream, path, at_once)):
        for item in _stream(path, ReadOptions(**options), at_once):
            if isinstance(item, Survey):
                yield item
            else:
                _warn(item, told)


def _warn(messages: list[str], told: set[str]) -> None:
    for message in messages:
        if message not in told:
            warnings.warn(message, SurveyWarning, stacklevel=3)
            told.add(message)


@contextmanager
def _skipping(file: Input, inputs: Inputs, options: ReadOptions) -> Iterator[None]:
    """A file that was only found in a folder may hold no scans. It is then named, and skipped."""
    try:
        yield
    except InputError as error:
        if not file.is_found:
            raise
        no_scans = error if isinstance(error, NoScansError) else _lack_of_scans(file, options)
        if no_scans is None:
            raise
        inputs.passed_over.append(file.name)
        inputs.without_scans.append(str(file.path))
        inputs.warnings.append(f"skipped {no_scans}")
        inputs.advice = inputs.advice or no_scans.advice


def _lack_of_scans(file: Input, options: ReadOptions) -> NoScansError | None:
    """A folder's notes fail on the options that name columns. Without those, they show as notes."""
    plain = ReadOptions(units=options.units, encoding=options.encoding)
    try:
        has_places(file, plain)
    except InputError as error:
        if isinstance(error, NoScansError) and not error.advice:
            return error
    return None


@contextmanager
def _testing_advice(path: Files, options: Mapping[str, Any], trial: Trial) -> Iterator[None]:
    every_path = [path, options.get("positions") or []]
    starts = [(file, file.tell()) for file in _seekable_files(every_path)]

    def trial_from_the_start(tried: dict[str, Any]) -> Outcome:
        for file, start in starts:
            file.seek(start)
        return trial(tried)

    try:
        yield
    except InputError as error:
        if not error.advice:
            raise
        size = Inputs.of(every_path).size()
        tested = with_tested_advice(error, options, trial_from_the_start, size)
        for file, start in starts:  # so that the caller can follow a suggestion at once
            file.seek(start)
        raise tested from None


def _seekable_files(path: Any) -> list[Any]:
    if isinstance(path, list | tuple):
        return [file for item in path for file in _seekable_files(item)]
    return [path] if hasattr(path, "seekable") and path.seekable() else []


def _try_whole(path: Files, options: dict[str, Any]) -> Outcome:
    survey, _ = _read(path, ReadOptions(**options))
    is_placed = survey.xy is not None or survey.label is not None
    is_confirmed = False
    if "label" in options and survey.label is not None:
        is_confirmed = patterns.explains_readings(survey.readings, ranked(survey.label)[1])
    return Outcome(is_placed, not patterns.are_scans_of_one_ap(survey.readings), is_confirmed)


def _try_stream(path: Files, at_once: bool, options: dict[str, Any]) -> Outcome:
    items = _stream(path, ReadOptions(**options), at_once)
    parts = (item for item in items if isinstance(item, Survey))
    scattered = [patterns.are_scans_of_one_ap(part.readings) for part in parts]
    return Outcome(has_places=False, has_whole_scans=not (scattered and all(scattered)))
