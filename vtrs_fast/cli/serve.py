"""`vtrs serve`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from vtrs_fast.cli.failures import Exit
from vtrs_fast.cli.options import MODEL, given, with_flags

_POSITIVE = click.IntRange(1)
_ADDRESS: dict[str, dict[str, Any]] = {
    "host": {"default": "127.0.0.1", "help": "The address; 0.0.0.0 opens it to the network."},
    "port": {"type": click.IntRange(0, 65535), "default": 8000, "help": "0 picks a free port."},
}
address_options = with_flags(
    {name: {**each, "show_default": True} for name, each in _ADDRESS.items()}
)


@contextmanager
def own_exit_code() -> Iterator[None]:
    try:
        yield
    except SystemExit as stop:  # uvicorn has logged the cause, and has exit codes of its own
        raise SystemExit(stop.code and Exit.SYSTEM) from None


@click.command(context_settings={"show_default": True})
@click.argument("model", type=MODEL)
@address_options
@click.option("--workers", type=_POSITIVE, default=1, metavar="N", help="Processes to run.")
@click.option("--max-body-bytes", type=_POSITIVE, metavar="N", help="The largest request.")
@click.option("--max-scans", type=_POSITIVE, metavar="N", help="The most scans in a request.")
def serve(model: str, **flags: Any) -> None:
    """Answer scans over HTTP.

    POST {"scan": {"BSSID": dBm, ...}} to /v1/locate; /docs describes the rest. A replaced MODEL
    file is picked up without a restart. Needs the "server" extra.
    """
    from vtrs_fast import server

    with own_exit_code():
        server.serve(model, **given(flags, flags))
