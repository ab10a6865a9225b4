"""Weka's dense ARFF."""

import re
from typing import TYPE_CHECKING

from vtrs_fast.readers.files.source import Lines, Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

_START = re.compile(r"(?i)(%.*\n|\s)*+@relation\s")
_COMMENT = re.compile(r"""(?m)^%.*|[ \t]%[^%'"\n]*$""")
_QUOTED = re.compile(r"""(['"])(?<![^\s,{].)((?:\\.|(?!\1).)*+)\1""")
_ATTRIBUTE = re.compile(r'(?im)^@attribute\s+(".*?"|\S+)')
_DECLARATION = re.compile(r"(?m)^@.*")


def recognises(source: Source) -> bool:
    return _START.match(source.lines.opening) is not None


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import text_table

    layout.format = "ARFF"
    text = _COMMENT.sub("", source.lines.whole("save it as CSV"))
    text = _QUOTED.sub(r'"\2"', text).replace("\\'", "'")
    header = ",".join(_ATTRIBUTE.findall(text))
    return text_table(Lines.of(header + _DECLARATION.sub("", text)), options, layout)
