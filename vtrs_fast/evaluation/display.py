"""Tables of text, for a terminal and for a notebook."""

import html
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from vtrs_fast.text import printable

_WIDTH = 88

HELD_OUT = {
    "given": "from the test survey",
    "walk": "from held-out walks",
    "stretch": "from held-out stretches of walks",
    "stop": "from held-out stops",
    "place": "from held-out places",
    "later": "held out as each place's later scans",
    "time": "held out as the latest scans",
    "device": "from held-out devices",
}


class Page(NamedTuple):
    """Warnings first, then a title, tables with a header row each, and notes."""

    warnings: Sequence[str]
    title: str
    tables: Sequence[Sequence[Sequence[str]]]
    notes: Sequence[str]

    def text(self) -> str:
        blocks = [
            "\n".join(_wrapped(f"Warning: {warning}") for warning in self.warnings),
            _wrapped(self.title),
            *map(_aligned, self.tables),
            "\n".join(map(_wrapped, self.notes)),
        ]
        return "\n\n".join(filter(None, blocks))

    def html(self) -> str:
        parts = [
            *(f"<p><strong>Warning:</strong> {_escaped(text)}</p>" for text in self.warnings),
            f"<p>{_escaped(self.title)}</p>",
            *map(_html_table, self.tables),
            *(f"<p><small>{_escaped(text)}</small></p>" for text in self.notes),
        ]
        # Notebooks typeset what stands between dollar signs, unless these classes say not to.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _aligned(table: Sequence[Sequence[str]]) -> str:
    rows = [list(map(printable, row)) for row in table]
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]).rstrip() for row in rows
    )


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _html_table(table: Sequence[Sequence[str]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        first, *rest = map(_escaped, cells)
        others = "".join(f'<{tag} style="text-align:right">{cell}</{tag}>' for cell in rest)
        return f'<tr><{tag} style="text-align:left">{first}</{tag}>{others}</tr>'

    body = "".join(row(cells, "td") for cells in table[1:])
    return f"<table><thead>{row(table[0], 'th')}</thead><tbody>{body}</tbody></table>"


def unit_of(coordinates: str) -> str:
    """The unit of errors and radii."""
    return "metres" if coordinates == "lonlat" else "survey units"


def unit_note(unit: str) -> str:
    own = "the survey's own unit of length (metres, if its x and y are)"
    return f"Errors are horizontal, in {unit if unit == 'metres' else own}."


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
