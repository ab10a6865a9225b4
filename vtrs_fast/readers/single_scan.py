"""Reading one scan from JSON, or from the text that a scanning tool printed."""

import json

from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.files.source import Lines, refusing
from vtrs_fast.readers.formats import json_records, scanners
from vtrs_fast.readers.formats.registry import scans_in
from vtrs_fast.readers.json.values import is_json
from vtrs_fast.readers.layout import Layout, Purpose
from vtrs_fast.readers.options import ReadOptions, Units
from vtrs_fast.text import quoted


def parse_scan(text: str | bytes, *, units: Units | None = None) -> dict[str, float]:
    """Read one scan from JSON, or from the output of `iw`, `nmcli`, `netsh` and their like.

    Parameters
    ----------
    text : str or bytes
        The JSON, or the tool's output. Empty text is a scan that heard nothing.
    units : {"dbm", "unsigned", "percent"}, optional
        How a JSON scan's strengths are given.

    Returns
    -------
    dict of str to float
        `{bssid: dBm}`. Stale readings are left out; if all are stale, the freshest are kept.

    Raises
    ------
    InputError
        If the text is in no known format, has impossible readings, or holds several scans.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> vf.parse_scan('{"02:00:00:00:00:0A": -52}')
    {'02:00:00:00:00:0a': -52.0}
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"text must be a string or bytes, not {type(text).__name__}")
    limits.require_within(len(text), limits.SCAN_CHARACTERS, "characters in a scan")
    if isinstance(text, bytes):
        text = text.decode(json.detect_encoding(text), "replace")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # A single scan lists only what was heard, so no number is taken to mean unheard. For percent,
    # the default already says that only 0 does.
    options = ReadOptions(units=units, unheard=None if str(units).lower() == "percent" else ())
    if not text.strip():
        return {}
    try:
        with refusing("the text is not Unicode", UnicodeError):
            chunks = _chunks(text, options)
    except InputError as error:
        # `units` is the only option that this function takes.
        usable = [each for each in error.advice if each.options.keys() == {"units"}]
        raise type(error)(error.cause, usable) from None
    if sum(map(len, chunks)) != 1:
        raise InputError("the text holds several scans; read it with read_survey or iter_scans")
    _, aps, rss = chunks[0].readings.fresh(or_freshest=True).arrays
    return {chunks[0].aps[ap]: dbm for ap, dbm in zip(aps.tolist(), rss.tolist(), strict=True)}


def _chunks(text: str, options: ReadOptions) -> list[Chunk]:
    layout = Layout(purpose=Purpose(is_log=True, one_scan=True))
    if is_json(text):
        return list(scans_in(json_records.read_lines(Lines.of(text), options, layout), layout))
    if tool := scanners.which_tool(text):
        return [scanners.scanner_chunk(tool, text, layout)]
    commands = ", ".join(f"`{tool.command}`" for tool in scanners.TOOLS.values())
    raise InputError(f"{quoted(text)} is not JSON, or the output of one of {commands}")
