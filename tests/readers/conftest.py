import io
import shlex
import warnings

import click
import numpy as np
import openpyxl
import pytest

import vtrs_fast as vf
from vtrs_fast.cli import options as cli_options
from vtrs_fast.readers import read_with_layout
from vtrs_fast.text import as_flags


def _described(survey):
    fields = ("xy", "floor", "building", "label", "device", "time")
    known = {name: v.tolist() for name in fields if (v := getattr(survey, name)) is not None}
    return {"scans": [survey.scan(row) for row in range(len(survey))], **known}


def _with_layout(source, options):
    for file in [source, options.get("positions")]:
        if hasattr(file, "seek"):
            file.seek(0)
    return read_with_layout(source, **options)


@click.command()
@cli_options.with_flags(cli_options.READING)
def _parsed(**flags):
    return cli_options.given(flags, cli_options.READING)


def _through_the_command_line(options):
    """The options as the commands get them from their flags."""
    files = {key: value for key, value in options.items() if key == "positions"}
    typed = as_flags({key: value for key, value in options.items() if key not in files})
    return _parsed(shlex.split(typed), standalone_mode=False) | files


def _follow_suggestions(error, source, options):
    for suggestion in error.suggestions:
        assert as_flags(suggestion) in str(error)
        try:
            by_keywords, _ = _with_layout(source, options | suggestion)
            by_flags, _ = _with_layout(source, options | _through_the_command_line(suggestion))
        except vf.InputError as again:
            pytest.fail(f"{suggestion} is refused: {again}")
        np.testing.assert_equal(_described(by_flags), _described(by_keywords))


def _checked_read(source, options):
    """`read_with_layout`, which also holds the file to both promises of the readers.

    Each suggestion of a refusal must read the file. And the options that `vtrs inspect` prints must
    read it the same way, as keywords and as flags.
    """
    try:
        survey, layout = _with_layout(source, options)
    except vf.InputError as error:
        _follow_suggestions(error, source, options)
        raise
    for pinned in (layout.options, _through_the_command_line(layout.options)):
        try:
            again, _ = _with_layout(source, pinned)
        except vf.InputError as error:
            pytest.fail(f"{pinned} are refused: {error}")
        np.testing.assert_equal(_described(again), _described(survey), str(pinned))
        for name in ("aps", "named", "unheard", "coordinates"):
            assert getattr(again, name) == getattr(survey, name), pinned
    return survey, layout


def _source(content):
    data = content.encode() if isinstance(content, str) else content
    return io.BytesIO(data) if isinstance(data, bytes) else data


@pytest.fixture
def read():
    """`read_survey` of text, bytes or a path, with the checks of `_checked_read`."""

    def read(content, **options):
        survey, layout = _checked_read(_source(content), options)
        for warning in layout.warnings:
            warnings.warn(warning, vf.SurveyWarning, stacklevel=2)
        return survey

    return read


@pytest.fixture
def inspected():
    """The same with the layout, and no warnings raised."""
    return lambda content, **options: _checked_read(_source(content), options)


@pytest.fixture
def suggested():
    """The suggestions of a file's refusal."""

    def suggested(content, **options):
        with pytest.raises(vf.InputError) as caught:
            _checked_read(_source(content), options)
        return caught.value.suggestions

    return suggested


@pytest.fixture
def advised(inspected, suggested):
    """The survey that a refusal's first suggestion gives."""

    def advised(content, **options):
        return inspected(content, **options | suggested(content, **options)[0])[0]

    return advised


@pytest.fixture
def stream():
    """All that `iter_scans` gives for a text, as mappings."""

    def stream(content, **options):
        data = content.encode() if isinstance(content, str) else content
        parts = vf.iter_scans(io.BytesIO(data), **options)
        return [part.scan(row) for part in parts for row in range(len(part))]

    return stream


@pytest.fixture(scope="session")
def described():
    """A survey as plain values that compare with ==."""
    return _described


@pytest.fixture(scope="session")
def workbook():
    """The bytes of a workbook with the given `{sheet: rows}`."""

    def workbook(sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(file := io.BytesIO())
        return file.getvalue()

    return workbook
