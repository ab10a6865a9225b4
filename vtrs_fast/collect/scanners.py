"""Asking this system's Wi-Fi tool, or a user's command, for a scan."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence

from vtrs_fast.collect import windows
from vtrs_fast.errors import InputError
from vtrs_fast.readers import parse_scan
from vtrs_fast.survey.readings import FRESH_SECONDS, is_dbm
from vtrs_fast.text import printable

Scan = dict[str, float]

_ANSWER_SECONDS = 60
_MOST_APS = 1000
_BUSY = re.compile(r"busy|aborted|temporarily unavailable|not allowed (while|immediately)", re.I)
_OTHER_WAYS = "name a program that prints a scan with --command, or pipe scans in with --stdin"


class ScannerError(OSError):
    """A tool that is missing, or cannot scan."""


class Scanner:
    """A program that prints one scan each time that it runs."""

    name = ""
    waits = True  # for the scan that it starts; otherwise its first list is an old one
    pause = 1.0  # seconds from one answer to the next question
    remedy = ""  # for a failure
    if_stuck = "make it start a scan each time"  # for a list that never changes

    def __init__(self, interface: str | None = None) -> None:
        self.interface = interface

    def scan(self) -> Scan | None:
        """What the tool lists now, or None while the radio is busy."""
        try:
            return self._listed()
        except (InputError, OSError) as error:
            if _BUSY.search(str(error)):
                return None
            remedy = self.remedy and f". {self.remedy}"
            raise ScannerError(f"{self.name}: {str(error).rstrip('.')}{remedy}") from None

    def _listed(self) -> Scan:
        raise NotImplementedError

    def _run(self, *arguments: str) -> bytes:
        return _output([shutil.which(self.name) or self.name, *arguments])


def _output(command: str | Sequence[str]) -> bytes:
    try:
        run = subprocess.run(
            command,
            shell=isinstance(command, str),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ANSWER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ScannerError(f"it did not finish in {_ANSWER_SECONDS} seconds") from None
    if run.returncode:
        said = " ".join((run.stderr.strip() or run.stdout).decode(errors="replace").split())
        raise ScannerError(printable(said[:400]) or f"it ended with code {run.returncode}")
    return run.stdout


class ShellCommand(Scanner):
    """A line for the shell, as the user typed it."""

    def __init__(self, line: str) -> None:
        super().__init__()
        self.name, self._line = "the command", line

    def _listed(self) -> Scan:
        return parse_scan(_output(self._line))


class Nmcli(Scanner):
    name = "nmcli"
    remedy = "NetworkManager must be running, with Wi-Fi on: nmcli radio wifi on"
    if_stuck = "NetworkManager scans only for a local login or an administrator, so try sudo"

    def _listed(self) -> Scan:
        which = ("ifname", self.interface) if self.interface else ()
        fields = ("-t", "-f", "bssid,signal")
        return parse_scan(self._run(*fields, "dev", "wifi", "list", *which, "--rescan", "yes"))


class Iw(Scanner):
    name = "iw"
    remedy = (
        'Scanning needs root, as with --command "sudo iw dev wlan0 scan flush", '
        "and an interface that is up, which --interface names"
    )
    if_stuck = "check that `iw dev wlan0 scan flush` lists networks"

    def _listed(self) -> Scan:
        if self.interface is None:
            listing = self._run("dev").decode(errors="replace")
            client = re.search(r"Interface (\S+)(?:(?!Interface).)*type managed", listing, re.S)
            named = client or re.search(r"Interface (\S+)", listing)
            self.interface = named[1] if named else "wlan0"
        return parse_scan(self._run("dev", self.interface, "scan", "flush"))


class WpaCli(Scanner):
    name, waits, pause = "wpa_cli", False, 2.0
    remedy = "It needs a running wpa_supplicant, and sudo or the netdev group; try --interface too"
    if_stuck = "check that `wpa_cli scan` answers OK, and name the interface with --interface"
    _last: tuple[bytes, Scan] = b"", {}

    def _listed(self) -> Scan:
        if (table := self._ask("scan_results")) != self._last[0]:
            self._last = table, self._with_ages(parse_scan(table))
        self._ask("scan")  # for the next time; FAIL-BUSY says that one is under way
        return self._last[1]

    def _with_ages(self, scan: Scan) -> Scan:
        """The table has no ages, and is cut at 4,096 bytes. `bss` tells of one AP at a time."""
        for number in range(_MOST_APS):
            entry = self._ask("bss", str(number)).decode(errors="replace")
            facts = dict(re.findall(r"^(bssid|level|age)=([-:\da-f]+)$", entry, re.M))
            if len(facts) < 3:
                break
            scan.pop(facts["bssid"], None)
            if int(facts["age"]) <= FRESH_SECONDS and is_dbm(dbm := float(facts["level"])) and dbm:
                scan[facts["bssid"]] = dbm
        return scan

    def _ask(self, *words: str) -> bytes:
        return self._run(*(("-i", self.interface) if self.interface else ()), *words)


class Netsh(Scanner):
    name, waits, pause = "netsh", False, 4.0
    remedy = "Turn Wi-Fi on, and allow location under Settings, Privacy & security, Location"
    if_stuck = "open the list of networks in the taskbar, which makes Windows scan"

    def _listed(self) -> Scan:
        which = (f"interface={self.interface}",) if self.interface else ()
        scan = parse_scan(self._run("wlan", "show", "networks", *which, "mode=bssid"))
        if sys.platform == "win32":
            windows.start_scan()  # for the next time
        return scan


class Termux(Scanner):
    name, waits, pause = "termux-wifi-scaninfo", False, 2.0
    remedy = "Install the Termux:API app, give it the location permission, and turn location on"
    if_stuck = (
        "Termux starts no scan, so keep Android's Wi-Fi settings open beside it, and turn off "
        "Wi-Fi scan throttling in the developer options"
    )

    def _listed(self) -> Scan:
        return parse_scan(self._run())


TOOLS = {"nmcli": Nmcli, "iw": Iw, "wpa_cli": WpaCli, "netsh": Netsh, "termux": Termux}


def installed(tool: str | None = None, interface: str | None = None) -> list[Scanner]:
    """The tools on the PATH, or the one that is named, in the order in which to try them."""
    kinds = [TOOLS[tool]] if tool else list(TOOLS.values())
    if found := [kind(interface) for kind in kinds if shutil.which(kind.name)]:
        return list(found)
    names = ", ".join(kind.name for kind in kinds)
    raise ScannerError(
        f"found no Wi-Fi scanner on the PATH, where it looked for {names}. Install one (on Debian, "
        f"apt install iw, which only sudo finds; in Termux, pkg install termux-api), "
        f"or {_OTHER_WAYS}"
    )
