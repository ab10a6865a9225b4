"""HTML for text and tables, in which users' text stays text."""

import html
from collections.abc import Sequence

from vtrs_fast.text import printable

TextTable = Sequence[Sequence[str]]
"""The rows of a table, with its header first."""


def escape(text: str) -> str:
    """Text that is safe in an element or in a quoted attribute."""
    return html.escape(printable(text))


def html_table(table: TextTable) -> str:
    """A table whose first column is aligned left, and whose other columns are aligned right."""
    header, *rows = table
    body = "".join(_html_row(row, "td") for row in rows)
    return f"<table><thead>{_html_row(header, 'th')}</thead><tbody>{body}</tbody></table>"


def _html_row(row: Sequence[str], tag: str) -> str:
    cells = []
    for column, text in enumerate(row):
        side = "left" if column == 0 else "right"
        cells.append(f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>')
    return f"<tr>{''.join(cells)}</tr>"
