"""`vtrs live`."""

import os
import socket
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.collect import SCANNER, own_name, scanners_of
from vtrs_fast.cli.console import ProgressBar, show, tell
from vtrs_fast.cli.serve import address_options, own_exit_code
from vtrs_fast.errors import InputError
from vtrs_fast.text import flag

if TYPE_CHECKING:
    from vtrs_fast.live.feeds import LocalScans, Replay

_SHORT_TOKEN = 12
_NEEDS = {
    **dict.fromkeys(["speed", "together", "loop", *options.READING], "replay"),
    **dict.fromkeys(SCANNER, "scan_here"),
    "mqtt_discovery": "mqtt",
}


@click.command(cls=options.Command)
@click.argument("model", type=options.MODEL, required=False)
@address_options
@options.plan_option
@click.option("--scan-here", is_flag=True, help="Scan with this computer, and show it too.")
@options.with_flags(SCANNER)
@click.option("--survey", metavar="FILE", help="Add FIND3 clients' learning scans to this file.")
@click.option("--mqtt", metavar="URL", help="Publish to mqtt://[USER@]HOST[:PORT][/TOPIC].")
@click.option("--mqtt-discovery", metavar="TOPIC", help="In place of homeassistant.")
@click.option("--replay", type=options.INPUT, metavar="LOG", help="Play a log of timed scans.")
@click.option(
    "--speed", type=click.FloatRange(1e-3, 1e9), metavar="X", help="Play X times as fast."
)
@click.option("--together", is_flag=True, help="Start all of the log's devices at once.")
@click.option("--loop", is_flag=True, help="Play the log again and again.")
@click.option("--max-devices", type=click.IntRange(1), metavar="N", help="[default: 10000]")
@click.option(
    "--idle",
    "idle_seconds",
    type=click.FloatRange(0.1, 1e9),
    metavar="SECONDS",
    help="Forget a device after this long without a scan.  [default: 600]",
)
@options.with_flags(options.READING)
def live(model: str | None, host: str, port: int, **flags: Any) -> None:
    """Follow devices as they scan, and show them on a map.

    POST {"scan": {"BSSID": dBm, ...}} to /v1/devices/NAME, or use `vtrs collect --send` or a FIND3
    app. Clients need the token in VTRS_TOKEN; without it, one is made and printed. A replaced MODEL
    is picked up without a restart. With no MODEL, it only fills --survey. Needs the "server" extra.
    """
    for name, needed in _NEEDS.items():
        if flags[name] not in (None, False, ()) and not flags[needed]:
            raise click.UsageError(f"{flag(name)} goes with {flag(needed)}")
    if model is None and (not flags["survey"] or flags["replay"] or flags["scan_here"]):
        raise click.UsageError("name a MODEL, as `vtrs fit` writes it")
    if flags["survey"] is not None:
        files.check_output(flags["survey"], inputs=filter(None, [model]))
    jobs: list[Any] = []
    if flags["mqtt"] is not None:
        from vtrs_fast.live.mqtt import Publisher

        discovery = flags["mqtt_discovery"] or "homeassistant"
        jobs.append(Publisher(flags["mqtt"], discovery, os.environ.get("VTRS_MQTT_PASSWORD")))
    if flags["scan_here"]:
        jobs.append(_own_scans(flags))
    settings = options.given(flags, ["plans", "survey", "max_devices", "idle_seconds"])
    start(model, host, port, _replay(flags) if flags["replay"] else None, jobs, **settings)


def start(
    model: Any, host: str, port: int, replay: "Replay | None", jobs: list[Any], **settings: Any
) -> None:
    from vtrs_fast.collect.sender import TOKEN_VARIABLE
    from vtrs_fast.live.app import Live
    from vtrs_fast.live.guard import new_token
    from vtrs_fast.live.process import run

    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    token = given or new_token()
    with ProgressBar() as bar:
        bar("loading", 0)
        app = Live(model, token, jobs=[*jobs, *filter(None, [replay])], **settings)
    if replay and (locator := app.devices.locator()):
        replay.check(locator)
    is_local = host in ("localhost", "::1") or host.startswith("127.")
    if not is_local and len(token) < _SHORT_TOKEN:
        tell(f"Warning: {TOKEN_VARIABLE} is short enough to guess, and the network can reach us.")

    def ready(port: int) -> None:
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
        if given:
            show(f"Map:   {address}/ (it asks for the value of {TOKEN_VARIABLE})")
        else:
            show(f"Map:   {address}/#token={token}\nToken: {token}")
        if is_local:
            show("Only this computer can connect. For phones, add --host 0.0.0.0.")
        elif shown != host:
            show("\n".join(f"On the network: http://{each}:{port}" for each in _own_addresses()))

    with own_exit_code():
        run(app, host, port, ready)


def _own_addresses() -> list[str]:
    import psutil

    every = (each for addresses in psutil.net_if_addrs().values() for each in addresses)
    own = [each.address for each in every if each.family == socket.AF_INET]
    return [address for address in own if not address.startswith(("127.", "169.254."))]


def _own_scans(flags: Mapping[str, Any]) -> "LocalScans":
    from vtrs_fast.collect.streams import RepeatFilter, scans_from_scanner
    from vtrs_fast.live.feeds import LocalScans

    return LocalScans(
        own_name(), partial(scans_from_scanner, scanners_of(flags), RepeatFilter(), tell)
    )


def _replay(flags: Mapping[str, Any]) -> "Replay":
    from vtrs_fast.cli.streaming import whole_log
    from vtrs_fast.live.feeds import Replay
    from vtrs_fast.readers import iter_scans

    with ProgressBar() as bar, files.opened(flags["replay"], bar, "reading") as sources:
        parts = list(iter_scans(sources, **options.given(flags, options.READING)))
    if not parts:
        raise InputError(f"{flags['replay']} has no scans")
    return Replay(whole_log(parts), flags["speed"] or 1, flags["together"], flags["loop"])
