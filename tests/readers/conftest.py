import ast
import io
import re
import shlex

import openpyxl
import pytest

import vtrs_fast as vf


@pytest.fixture
def read():
    """`read_survey` of text or bytes."""

    def read(content, **options):
        data = content.encode() if isinstance(content, str) else content
        return vf.read_survey(io.BytesIO(data), **options)

    return read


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

    def described(survey):
        fields = ("xy", "floor", "building", "label", "device", "time")
        known = {name: v.tolist() for name in fields if (v := getattr(survey, name)) is not None}
        return {"scans": [survey.scan(row) for row in range(len(survey))], **known}

    return described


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


@pytest.fixture(scope="session")
def advice():
    """Each `keyword=value` that a message offers, once its flag is seen to say the same."""

    def advice(message):
        offered = []
        for keyword, value, flag in re.findall(r"(\w+)=('[^']*'|\d+) \((--.*?)\)(?=\W|$)", message):
            offered.append((keyword, ast.literal_eval(value)))
            assert shlex.split(flag) == ["--" + keyword.replace("_", "-"), str(offered[-1][1])]
        return offered

    return advice
