"""Printing text, JSON and progress bars.

Results go to standard output, and messages about the work go to standard error. Control characters
are escaped, so that a name from a file cannot send commands to the terminal.
"""

import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import click

from vtrs_fast.text import printable

_ERASE_LINE = "\r\x1b[K"
_CURSOR_UP = "\x1b[A"
_BAR_STEPS = 1000
_BAR_WIDTH = 24  # in characters


def show(text: object = "") -> None:
    """Print a result."""
    click.echo(printable(str(text), keep="\n"))


def show_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def show_fields(fields: Mapping[str, object]) -> None:
    """Print a line for each field whose value is not None."""
    for title, value in fields.items():
        if value is not None:
            show(f"{title:<12} {printable(str(value))}")


def tell(message: str) -> None:
    """Print one line to standard error, over any progress bar."""
    erase = _ERASE_LINE if sys.stderr.isatty() else ""
    click.echo(erase + printable(message), err=True)


def warn(message: str) -> None:
    tell(f"Warning: {message}")


def short_list(values: Iterable[object], max_shown: int = 12) -> str:
    """The first values, separated by commas, and the number of those that are left out."""
    names = [str(value) for value in values]
    text = ", ".join(names[:max_shown])
    if len(names) > max_shown:
        text += f" and {len(names) - max_shown:,} more"
    return text


class ProgressBar(ExitStack):
    """A progress bar on standard error, if that is a terminal. It is erased when it is closed.

    Call it as `bar(stage, fraction_done)`. A new stage starts a new bar.
    """

    def __init__(self, enabled: bool = True) -> None:
        super().__init__()
        self._enabled = enabled and sys.stderr.isatty()
        self._stage: str | None = None
        self._bar: Any = None

    def __call__(self, stage: str, fraction_done: float) -> None:
        if not self._enabled:
            return
        if stage != self._stage:
            self._start(stage)
        position = round(min(fraction_done, 1) * _BAR_STEPS)
        self._bar.update(position - self._bar.pos)

    def _start(self, stage: str) -> None:
        self.close()
        self._stage = stage
        # Click ends its bar with a line break. This callback runs after that, and erases the bar.
        self.callback(click.echo, _CURSOR_UP + _ERASE_LINE, nl=False, err=True)
        bar = click.progressbar(length=_BAR_STEPS, label=stage, file=sys.stderr, width=_BAR_WIDTH)
        self._bar = self.enter_context(bar)
