"""`vtrs serve`, and what the other commands that start a server have in common with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from vtrs_fast.cli import options
from vtrs_fast.cli.failures import Exit

_POSITIVE = click.IntRange(1)

address_options = options.combine(
    click.option(
        "--host",
        default="127.0.0.1",
        show_default=True,
        help="The address to listen on. 0.0.0.0 lets other computers connect.",
    ),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=8000,
        show_default=True,
        help="The port to listen on. 0 picks a free one.",
    ),
)


@contextmanager
def translating_uvicorn_exit() -> Iterator[None]:
    """Replace uvicorn's exit code for a failure with ours. It has already logged the cause."""
    try:
        yield
    except SystemExit as stop:
        if stop.code:
            raise SystemExit(Exit.SYSTEM) from None
        raise


@click.command(context_settings={"show_default": True})
@click.argument("model", type=options.MODEL)
@address_options
@click.option("--workers", type=_POSITIVE, default=1, metavar="N", help="The number of processes.")
@click.option("--max-body-bytes", type=_POSITIVE, metavar="N", help="Refuse a larger request.")
@click.option("--max-scans", type=_POSITIVE, metavar="N", help="Refuse a request with more scans.")
def serve(model: str, host: str, port: int, workers: int, **flags: Any) -> None:
    """Locate scans over HTTP.

    POST {"scan": {"BSSID": dBm, ...}} to /v1/locate. The page /docs describes the other routes. If
    the MODEL file is replaced, the new one is loaded without a restart. Needs the "server" extra.
    """
    from vtrs_fast import server

    limits = options.given(flags, ["max_body_bytes", "max_scans"])
    with translating_uvicorn_exit():
        server.serve(model, host, port, workers, **limits)
