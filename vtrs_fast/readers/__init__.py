"""Surveys and scans from users' files. docs/input-formats.md has the rules."""

from vtrs_fast.readers.files import iter_scans, read_survey, read_with_layout, tells_where
from vtrs_fast.readers.formats import parse_scan
from vtrs_fast.readers.layout import Layout

__all__ = ["Layout", "iter_scans", "parse_scan", "read_survey", "read_with_layout", "tells_where"]
