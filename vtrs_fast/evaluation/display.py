"""Results as text for a terminal, and as HTML for a notebook."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from vtrs_fast.plotting.markup import TextTable, escape, html_table
from vtrs_fast.text import printable

_LINE_WIDTH = 88
_TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6}  # Each has its length in seconds.
_NOTHING_FOUND = "None found."

SPLIT_PHRASES = {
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
"""For each kind of split, the words that say where the test scans came from."""


@dataclass(frozen=True)
class Printout:
    """What a result shows, in this order. Any part may be empty."""

    warnings: Sequence[str]
    title: str
    tables: Sequence[TextTable]
    notes: Sequence[str]
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by their headings

    def text(self) -> str:
        blocks = [
            "\n".join(_wrap(f"Warning: {warning}") for warning in self.warnings),
            _wrap(self.title),
            *map(_text_table, self.tables),
            "\n".join(map(_wrap, self.notes)),
            *(_text_list(heading, items) for heading, items in self.lists.items()),
        ]
        return "\n\n".join(block for block in blocks if block)

    def html(self) -> str:
        parts = [
            *(f"<p><strong>Warning:</strong> {escape(text)}</p>" for text in self.warnings),
            f"<p>{escape(self.title)}</p>",
            *map(html_table, self.tables),
            *(f"<p><small>{escape(text)}</small></p>" for text in self.notes),
            *(_html_list(heading, items) for heading, items in self.lists.items()),
        ]
        # Notebooks typeset what stands between dollar signs, unless these classes say not to.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _wrap(text: str) -> str:
    return textwrap.fill(
        printable(text), _LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False
    )


def _text_table(table: TextTable) -> str:
    rows = [list(map(printable, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [cell.rjust(width) for cell, width in zip(row, widths, strict=True)]
        cells[0] = row[0].ljust(widths[0])
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _text_list(heading: str, items: Sequence[str]) -> str:
    lines = [_wrap(f"{number}. {item}") for number, item in enumerate(items, 1)]
    return "\n".join([heading, *(lines or [_NOTHING_FOUND])])


def _html_list(heading: str, items: Sequence[str]) -> str:
    if not items:
        return f"<p>{escape(heading)}</p><p>{_NOTHING_FOUND}</p>"
    lines = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f"<p>{escape(heading)}</p><ol>{lines}</ol>"


def length(value: float | None) -> str:
    """An error or a radius for a table. Here and below, a missing value is shown as a dash."""
    return "-" if value is None else f"{value:,.3f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def interval(low: float | None, high: float | None, format_end: Callable[[float], str]) -> str:
    if low is None or high is None:
        return "-"
    return f"{format_end(low)} to {format_end(high)}"


def duration(seconds: float | None) -> str:
    """A time with three digits, in the largest unit in which it is at least 1."""
    if seconds is None:
        return "-"
    unit = next((name for name, size in _TIME_UNITS.items() if seconds >= size), "us")
    value = seconds / _TIME_UNITS[unit]
    if value < 10:
        return f"{value:.2f} {unit}"
    if value < 100:
        return f"{value:.1f} {unit}"
    return f"{value:.0f} {unit}"
