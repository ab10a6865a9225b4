"""From the library's errors and warnings to one line of text and an exit code."""

import errno
import io
import os
import sys
import warnings
from contextlib import suppress
from enum import IntEnum
from typing import Any

import click

from vtrs_fast.cli.console import tell
from vtrs_fast.errors import InputError, LimitError, MissingExtraError, ModelFileError
from vtrs_fast.text import printable


class Exit(IntEnum):
    BAD_INPUT = 1
    USAGE = 2
    BAD_MODEL = 3
    SYSTEM = 4
    MISSING_EXTRA = 5
    TOO_LARGE = 6
    MISSED = 7
    INTERRUPTED = 130  # as shells report SIGINT and SIGPIPE
    BROKEN_PIPE = 141


EXIT_CODES_HELP = f"""\b
Exit codes:
    0  done
    {Exit.BAD_INPUT:d}  a survey, scan or setting is wrong
    {Exit.USAGE:d}  the command line is wrong, or names an input that is not there
    {Exit.BAD_MODEL:d}  the model file is damaged, foreign or too new
    {Exit.SYSTEM:d}  a file, port or scanner cannot be used
    {Exit.MISSING_EXTRA:d}  an optional extra is not installed
    {Exit.TOO_LARGE:d}  the input is past a limit, or memory ran out
    {Exit.MISSED:d}  a --target was missed
  {Exit.INTERRUPTED:d}  interrupted
  {Exit.BROKEN_PIPE:d}  the reader of the output went away
"""

_EXIT_FOR: dict[type[Exception], Exit] = {  # subclasses first
    ModelFileError: Exit.BAD_MODEL,
    LimitError: Exit.TOO_LARGE,
    MemoryError: Exit.TOO_LARGE,
    InputError: Exit.BAD_INPUT,
    MissingExtraError: Exit.MISSING_EXTRA,
    OSError: Exit.SYSTEM,
}


class Commands(click.Group):
    """Runs a command so that only a fault of the program itself ends in a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> None:
        for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
            if getattr(sys, name) is None:  # closed by the caller
                setattr(sys, name, ctx.with_resource(open(os.devnull, mode)))  # noqa: SIM115
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a label's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                super().invoke(ctx)
                sys.stdout.flush()
                return
            except click.UsageError as error:
                raise click.UsageError(printable(error.format_message()), error.ctx) from None
            except KeyboardInterrupt:
                tell("Interrupted.")
                code = Exit.INTERRUPTED
            except BrokenPipeError:
                code = Exit.BROKEN_PIPE
            except tuple(_EXIT_FOR) as error:
                tell(f"Error: {_described(error)}")
                code = next(code for kind, code in _EXIT_FOR.items() if isinstance(error, kind))
        _settle_output()
        ctx.exit(code)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    tell(f"Warning: {' '.join(str(message).splitlines())}")


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or os.strerror(errno.ENOMEM)


def _settle_output() -> None:
    """Drop output that cannot be written, or Python would complain again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()
