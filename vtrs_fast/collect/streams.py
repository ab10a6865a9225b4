"""Scans as they come, from a scanner or a pipe, without cached repeats."""

import io
import re
import time
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, Queue
from threading import Thread
from typing import Any, BinaryIO

from vtrs_fast.collect.scanners import Scan, Scanner, ScannerError
from vtrs_fast.errors import InputError
from vtrs_fast.readers import iter_scans, limits

_HINT_SECONDS = 20
_QUIET_SECONDS = 0.5  # a tool prints a scan at one go, so a pause ends it
# A whole scan in JSON, and not one reading of a long table.
_JSON_LINE = re.compile(
    rb'(?i)(?:\xef\xbb\xbf)?\s*(?:\{(?![^\[{\n]*"(?:bssid|mac)"[^\[{\n]*\n).*\}|\[.*\])\r?\n'
)


class Repeats:
    """Knows an old list again, also when some of its entries have lapsed."""

    def __init__(self, last: Scan | None = None) -> None:
        self.last, self.count = last or {}, 0

    def is_new(self, scan: Scan) -> bool:
        if scan.items() <= self.last.items():
            self.count += bool(scan)
            return False
        self.last = scan
        return True


def scanned(
    scanners: Sequence[Scanner],
    repeats: Repeats,
    tell: Callable[[str], None],
    pause: float | None = None,
    patience: float = float("inf"),
) -> Iterator[Scan]:
    """New scans, without end, from the first scanner that works."""
    scanner, scan = _first_that_works(scanners)
    tell(f"Scanning with {scanner.name}.")
    is_old = not scanner.waits
    since, hinted = time.monotonic(), False
    while True:
        if is_old and scan is not None:  # it may be from another room
            repeats.last, is_old = scan, False
        elif scan and repeats.is_new(scan):
            yield scan
            since, hinted = time.monotonic(), False
        elif (waited := time.monotonic() - since) > min(patience, _HINT_SECONDS):
            stuck = f"{scanner.name} has given no new scan for {waited:.0f} seconds: "
            silent = "the radio stays busy" if scan is None else "it hears no network. Is Wi-Fi on?"
            stuck += scanner.if_stuck if scan else silent
            if waited > patience:
                raise ScannerError(stuck)
            if not hinted:
                tell(f"Warning: {stuck}")
            hinted = True
        time.sleep(scanner.pause if pause is None else pause)
        scan = scanner.scan()


def _first_that_works(scanners: Sequence[Scanner]) -> tuple[Scanner, Scan | None]:
    failures = []
    for scanner in scanners:
        try:
            return scanner, scanner.scan()
        except ScannerError as error:
            failures.append(str(error))
    raise ScannerError(". ".join(failures))


def piped(file: BinaryIO, repeats: Repeats) -> Iterator[Scan]:
    """The new scans in any readable text, each soon after it is written."""
    lines = 0
    for text in _bursts(file):
        try:
            for part in iter_scans(io.BytesIO(text)) if text.strip() else ():
                if not part.named:
                    raise InputError("the scans do not name their APs")
                fresh = part.fresh()
                yield from filter(repeats.is_new, map(fresh.scan, range(len(fresh))))
        except InputError as error:
            # The reader counts from the start of what it was given.
            first, *rest = re.split(r"(?<=\bline )(\d+)", str(error), maxsplit=1)
            message = f"{first}{int(rest[0]) + lines}{rest[1]}" if rest else first
            raise type(error)(f"standard input: {message}") from None
        lines += text.count(b"\n")


def _bursts(file: BinaryIO) -> Iterator[bytes]:
    """Each line of JSON, and other text up to a pause."""
    blocks: Queue[bytes] = Queue(16)
    # A thread that waits inside a buffered file would abort the exit.
    Thread(target=_pump, args=(getattr(file, "raw", file), blocks), daemon=True).start()
    held = bytearray()
    while True:
        try:
            block = blocks.get(timeout=_QUIET_SECONDS if held.endswith(b"\n") else None)
        except Empty:
            yield bytes(held)
            held.clear()
            continue
        if not block:
            yield bytes(held)
            return
        held += block
        limits.require_within(len(held), limits.SCAN_CHARACTERS, "bytes without a pause")
        while line := _JSON_LINE.match(held):
            text = bytes(line[0])
            del held[: len(text)]
            yield text


def _pump(file: Any, blocks: "Queue[bytes]") -> None:
    try:
        while block := file.read(1 << 16):
            blocks.put(block)
    finally:
        blocks.put(b"")
