"""The largest input that the readers take. Each is far above any real survey."""

from vtrs_fast.errors import LimitError

LINE_CHARACTERS = 4_000_000
BLANK_CHARACTERS = 200_000  # checked a block at a time, so a few times as many may pass
COLUMNS = 50_000
RECORD_KEYS = 1000
SCAN_CHARACTERS = 4_000_000
DOCUMENT_CHARACTERS = 64_000_000  # one JSON array, which is parsed whole
UNPACKED_BYTES = 1_000_000_000  # a workbook, or a Parquet row group: both are unpacked whole
WALK_LINES = 5_000_000
SHEET_CELLS = 30_000_000

# What read_survey holds at once.
SCANS = 20_000_000
READINGS = 200_000_000
LONG_ROWS = 100_000_000

# Real surveys compress 10 to 200 times, and decompression bombs about 1,000 times.
EXPANSION = 400
EXPANSION_FREE_BYTES = 16_000_000  # up to this size, any ratio is accepted


def require_within(size: int, limit: int, what: str, remedy: str = "") -> None:
    """Raise `LimitError` if a size is above its limit. `what` names the unit."""
    if size > limit:
        cause = f"more than the limit of {limit:,} {what}"
        raise LimitError(f"{cause}; {remedy}" if remedy else cause)


def require_plausible_packing(unpacked: int, packed: int) -> None:
    """Refuse data that has expanded far more than any real survey does."""
    what = f"bytes unpacked from {packed:,}; if it is a real survey, save it as plain CSV"
    require_within(unpacked, max(EXPANSION_FREE_BYTES, EXPANSION * packed), what)


def require_fit(scans: int, readings: int) -> None:
    """Refuse more scans or readings than `read_survey` holds at once."""
    remedy = "split the file, or stream it with iter_scans"
    require_within(scans, SCANS, "scans", remedy)
    require_within(readings, READINGS, "readings", remedy)
