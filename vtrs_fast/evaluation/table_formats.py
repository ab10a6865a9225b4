"""Tables as Markdown, LaTeX and CSV, in which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence

from vtrs_fast.plotting.markup import TextTable
from vtrs_fast.text import printable, spreadsheet_safe

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_<>\[\]|$&~]")
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as arguments of the line break before.
        "[": "{[}",
        "*": "{*}",
    }
)


def markdown_table(table: TextTable) -> str:
    header, *rows = table
    rule = "| ---" + " | ---:" * (len(header) - 1) + " |\n"
    return "".join([_markdown_row(header), rule, *map(_markdown_row, rows)])


def _markdown_row(row: Sequence[str]) -> str:
    cells = [_MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(cell)) for cell in row]
    return f"| {' | '.join(cells)} |\n"


def latex_table(table: TextTable) -> str:
    """A `tabular` environment, which needs no package."""
    header, *rows = table
    alignments = "l" + "r" * (len(header) - 1)
    lines = [
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\hline",
        _latex_row(header),
        r"\hline",
        *map(_latex_row, rows),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _latex_row(row: Sequence[str]) -> str:
    return " & ".join(printable(cell).translate(_LATEX_ESCAPES) for cell in row) + r" \\"


def csv_table(records: Sequence[Mapping[str, object]]) -> str:
    """A row for each record. Numbers keep every digit, and a spreadsheet will not run the text."""
    columns: dict[str, None] = {}
    for record in records:
        columns |= dict.fromkeys(record)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    for record in records:
        writer.writerow({name: _csv_cell(value) for name, value in record.items()})
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_safe(printable(value))
    if isinstance(value, float) and math.isnan(value):
        return None
    return value
