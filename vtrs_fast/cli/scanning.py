"""The flags that choose a Wi-Fi scanner, for `vtrs collect` and `vtrs live --scan-here`."""

import socket
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from vtrs_fast.collect.scanners import Scanner

# These repeat the keys of `collect.scanners.TOOLS`, since importing that would slow down --help.
TOOLS = ("nmcli", "iw", "wpa_cli", "netsh", "termux")

SCANNER_FLAGS: dict[str, dict[str, Any]] = {
    "scanner": {
        "type": click.Choice(TOOLS),
        "help": "The tool to scan with.  [default: the first that works]",
    },
    "interface": {"metavar": "NAME", "help": "The Wi-Fi interface, if there are several."},
    "command": {"metavar": "LINE", "help": "A shell command that prints one scan each time."},
}


def chosen_scanners(flags: Mapping[str, Any]) -> "list[Scanner]":
    """The scanners to try, in order."""
    from vtrs_fast.collect.scanners import ShellCommand, installed_scanners

    if flags["command"] is None:
        return installed_scanners(flags["scanner"], flags["interface"])
    if flags["scanner"] or flags["interface"]:
        raise click.UsageError("--command cannot be used with --scanner or --interface")
    return [ShellCommand(flags["command"])]


def computer_name() -> str:
    """The name of this computer as a device."""
    return socket.gethostname().partition(".")[0] or "this computer"
