"""Reading surveys and scans from users' files.

docs/input-formats.md describes what is read, and "Reading files" in docs/architecture.md how.
"""

from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.reading import (
    iter_scans,
    read_logs,
    read_survey,
    read_with_layout,
    tells_where,
)
from vtrs_fast.readers.single_scan import parse_scan

__all__ = [
    "Layout",
    "iter_scans",
    "parse_scan",
    "read_logs",
    "read_survey",
    "read_with_layout",
    "tells_where",
]
