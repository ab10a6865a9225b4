"""Weka's ARFF files, in their dense form. The text is rewritten as CSV."""

import re
from typing import TYPE_CHECKING

from vtrs_fast.readers.files.source import Lines, Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

# `@relation wifi`, after any comments and blank lines.
_START = re.compile(r"(?i)(%.*\n|\s)*+@relation\s")
# `% a note`, on a line of its own or at the end of one.
_COMMENT = re.compile(r"""(?m)^%.*|[ \t]%[^%'"\n]*$""")
# A value in single or double quotes, such as `'living room'`.
_QUOTED = re.compile(r"""(['"])(?<![^\s,{].)((?:\\.|(?!\1).)*+)\1""")
# The name of a column, such as `AP1` in `@attribute AP1 numeric`.
_ATTRIBUTE = re.compile(r'(?im)^@attribute\s+(".*?"|\S+)')
# Any line that is not data, such as `@data`.
_DECLARATION = re.compile(r"(?m)^@.*")


def recognises(source: Source) -> bool:
    return _START.match(source.lines.opening) is not None


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import text_table

    layout.format = "ARFF"
    text = _COMMENT.sub("", source.lines.whole("save it as CSV"))
    text = _QUOTED.sub(r'"\2"', text).replace("\\'", "'")
    header = ",".join(_ATTRIBUTE.findall(text))
    rows = _DECLARATION.sub("", text)
    return text_table(Lines.of(header + rows), options, layout)
