"""Tables of text, for a terminal, a notebook, a paper and a spreadsheet."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from vtrs_fast.text import printable, spreadsheet_safe

_WIDTH = 88
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these would be taken for the line break's arguments
    "*": "{*}",
}

TextTable = Sequence[Sequence[str]]  # with its header first

HELD_OUT = {
    "given": "from the test survey",
    "walk": "from held-out walks",
    "stretch": "from held-out stretches of walks",
    "stop": "from held-out stops",
    "place": "from held-out places",
    "later": "held out as each place's later scans",
    "burst": "from held-out runs of each room's scans",
    "time": "held out as the latest scans",
    "device": "from held-out devices",
}


class Printout(NamedTuple):
    """Warnings first, then a title, tables with a header row each, and notes."""

    warnings: Sequence[str]
    title: str
    tables: Sequence[TextTable]
    notes: Sequence[str]

    def text(self) -> str:
        blocks = [
            "\n".join(_wrapped(f"Warning: {warning}") for warning in self.warnings),
            _wrapped(self.title),
            *map(_aligned, self.tables),
            "\n".join(map(_wrapped, self.notes)),
        ]
        return "\n\n".join(filter(None, blocks))

    def html(self, more: str = "") -> str:
        parts = [
            *(f"<p><strong>Warning:</strong> {escaped(text)}</p>" for text in self.warnings),
            f"<p>{escaped(self.title)}</p>",
            *map(html_table, self.tables),
            *(f"<p><small>{escaped(text)}</small></p>" for text in self.notes),
        ]
        # Notebooks typeset what stands between dollar signs, unless these classes say not to.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{more}</div>'


def listed_text(title: str, items: Sequence[object]) -> str:
    lines = (_wrapped(f"{number}. {item}") for number, item in enumerate(items, 1))
    return "\n".join([title, *lines] if items else [title, "None found."])


def listed_html(title: str, items: Sequence[object]) -> str:
    lines = "".join(f"<li>{escaped(str(item))}</li>" for item in items)
    return f"<p>{escaped(title)}</p>" + (f"<ol>{lines}</ol>" if items else "<p>None found.</p>")


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _aligned(table: TextTable) -> str:
    rows = [list(map(printable, row)) for row in table]
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]).rstrip() for row in rows
    )


def escaped(text: str) -> str:
    return html.escape(printable(text))


def html_table(table: TextTable) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        first, *rest = map(escaped, cells)
        others = "".join(f'<{tag} style="text-align:right">{cell}</{tag}>' for cell in rest)
        return f'<tr><{tag} style="text-align:left">{first}</{tag}>{others}</tr>'

    body = "".join(row(cells, "td") for cells in table[1:])
    return f"<table><thead>{row(table[0], 'th')}</thead><tbody>{body}</tbody></table>"


def markdown_table(table: TextTable) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_<>\[\]|$&~]", r"\\\g<0>", printable(cell)) for cell in row] for row in table
    )
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def latex_table(table: TextTable) -> str:
    """A `tabular`, which needs no package."""
    header, *rows = (
        " & ".join(printable(cell).translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in table
    )
    start = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", "\\end{tabular}\n"])


def csv_table(records: Sequence[dict[str, Any]]) -> str:
    """Numbers with every digit, and text that a spreadsheet will not run."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return spreadsheet_safe(printable(value))
        return value if value == value else None

    text = io.StringIO()
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = ([cell(record.get(name)) for name in names] for record in records)
    csv.writer(text, lineterminator="\n").writerows([names, *rows])
    return text.getvalue()


def span(ends: Sequence[float | None] | None, shown: Callable[[Any], str]) -> str:
    return "-" if not ends or None in ends else " to ".join(map(shown, ends))


def length(value: float | None) -> str:
    return "-" if value is None else f"{value:,.3f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    unit, size = next((each for each in units if seconds >= each[1]), units[-1])
    value = seconds / size
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"
