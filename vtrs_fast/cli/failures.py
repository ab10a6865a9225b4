"""Turning the library's errors and warnings into one line of text, and an exit code."""

import errno
import io
import os
import sys
import warnings
from contextlib import suppress
from enum import IntEnum
from typing import Any

import click

from vtrs_fast.cli.console import tell, warn
from vtrs_fast.errors import InputError, LimitError, MissingExtraError, ModelFileError
from vtrs_fast.text import printable


class Exit(IntEnum):
    """The exit codes. `EXIT_CODES_HELP` says what each means."""

    BAD_INPUT = 1
    USAGE = 2
    BAD_MODEL = 3
    SYSTEM = 4
    MISSING_EXTRA = 5
    TOO_LARGE = 6
    TARGET_MISSED = 7
    # These two are the codes with which shells report SIGINT and SIGPIPE.
    INTERRUPTED = 130
    BROKEN_PIPE = 141


EXIT_CODES_HELP = f"""\b
Exit codes:
    0  success
    {Exit.BAD_INPUT:d}  a survey, scan or setting is not valid
    {Exit.USAGE:d}  the command line is wrong, or names an input that does not exist
    {Exit.BAD_MODEL:d}  the model file is damaged, is not a model, or is from a newer release
    {Exit.SYSTEM:d}  a file, port or scanner cannot be used
    {Exit.MISSING_EXTRA:d}  an optional extra is not installed
    {Exit.TOO_LARGE:d}  the input is over a limit, or memory ran out
    {Exit.TARGET_MISSED:d}  a --target was missed
  {Exit.INTERRUPTED:d}  interrupted
  {Exit.BROKEN_PIPE:d}  the program that reads the output has closed the pipe
"""

# The first match counts, so a subclass must come before its base class.
_EXIT_CODES: dict[type[Exception], Exit] = {
    ModelFileError: Exit.BAD_MODEL,
    LimitError: Exit.TOO_LARGE,
    MemoryError: Exit.TOO_LARGE,
    InputError: Exit.BAD_INPUT,
    MissingExtraError: Exit.MISSING_EXTRA,
    OSError: Exit.SYSTEM,
}


class Commands(click.Group):
    """The group of commands. Only a bug in the program ends in a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # The help lists them in the order of use, not alphabetically.

    def invoke(self, ctx: click.Context) -> None:
        _prepare_streams(ctx)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                super().invoke(ctx)
                sys.stdout.flush()
                return
            except click.UsageError as error:
                # The message may quote an argument that has control characters.
                raise click.UsageError(printable(error.format_message()), error.ctx) from None
            except KeyboardInterrupt:
                tell("Interrupted.")
                code = Exit.INTERRUPTED
            except BrokenPipeError:
                code = Exit.BROKEN_PIPE
            except tuple(_EXIT_CODES) as error:
                tell(f"Error: {_message_of(error)}")
                code = _exit_code_of(error)
        _flush_or_discard_output()
        ctx.exit(code)


def _prepare_streams(ctx: click.Context) -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller has closed this stream.
            null_device = ctx.with_resource(open(os.devnull, mode))  # noqa: SIM115
            setattr(sys, name, null_device)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label may have letters that the output's encoding does not.
        sys.stdout.reconfigure(errors="backslashreplace")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    warn(" ".join(str(message).splitlines()))


def _message_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or os.strerror(errno.ENOMEM)  # A MemoryError often has no message.


def _exit_code_of(error: Exception) -> Exit:
    return next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind))


def _flush_or_discard_output() -> None:
    """Discard output that cannot be written. Otherwise Python would report it again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()
