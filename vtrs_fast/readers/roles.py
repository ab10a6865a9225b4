"""What a column's name says about it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from vtrs_fast.errors import InputError
from vtrs_fast.readers.messages import option
from vtrs_fast.readers.options import FIELD_ROLES, LONG_ROLES, ReadOptions
from vtrs_fast.survey._encode import mac_number
from vtrs_fast.text import some_of

_ID = "(id|name|no|nr|num|number|label|index|idx|code)?"
_OF = (
    "(pos|position|posicion|coords?|coordinates?|coordenada|coordonnee|koordinate|loc|location"
    "|true|real|ref|gt|rp|utm|local|map|gps|current|坐标){0,2}"
)
_UNIT = "(m|cm|mm|ft|px|meters?|metres?|deg|degrees?|axis)?"
_CLOCK_UNIT = "(s|ms|us|ns|sec|millis|utc)?"

# Each role's names, as lower-case letters and digits. An earlier line wins over a later one.
_ROLE_NAMES = [
    (role, re.compile(pattern))
    for role, pattern in (
        ("x", f"x{_UNIT}"),
        ("y", f"y{_UNIT}"),
        ("x", f"{_OF}(x|east|easting){_OF}{_UNIT}|ecoord"),
        ("y", f"{_OF}(y|north|northing){_OF}{_UNIT}|ncoord"),
        ("x", f"{_OF}(lon|lng|long|longitud|longitude|longitudine|经度){_UNIT}"),
        ("y", f"{_OF}(lat|latitud|latitude|latitudine|纬度){_UNIT}"),
        ("floor", f"(floor|storey|story){_ID}|floorlevel"),
        ("floor", "etage|stockwerk|geschoss|planta|piso|andar|piano|этаж|楼层"),
        ("building", f"(building|bldg){_ID}"),
        ("building", "gebaude|batiment|edificio|predio|здание|корпус|建筑|楼栋"),
        ("label", "labels?"),
        ("label", f"(id)?(location|loc|place){_ID}"),
        ("label", f"(id)?room{_ID}"),
        ("label", f"(id)?(rp|(ref|reference)?point|spot){_ID}"),
        ("label", f"(zone|area|region|cell|class|target|position){_ID}"),
        ("label", "raum|zimmer|ort|piece|salle|lieu|sala|habitacion|ubicacion|stanza"),
        ("label", "комната|位置|房间"),
        ("device", f"(device|phone|smartphone|handset){_ID}"),
        ("device", "(device|phone)?model"),
        ("time", f"(scan|unix)?(timestamp|datetime){_CLOCK_UNIT}"),
        ("time", f"(scan|unix)?(time|epoch|ts|t){_CLOCK_UNIT}"),
        ("time", "firstseen|zeit|uhrzeit|zeitstempel|heure|hora|tiempo|время|时间"),
        ("date", "date|datum|fecha|дата|日期"),
        ("scan", f"(scan|fingerprint){_ID}"),
        ("scan", f"(sample|measurement|observation){_ID}"),
        ("bssid", "(ap|wifi)?bssid"),
        ("bssid", "(ap|wifi)?mac(id|addr|address|adresse|адрес|地址)?|(adresse|direccion)mac"),
        ("bssid", f"(w?ap|accesspoint|beacon){_ID}"),
        ("bssid", "(device|bt|ble)?addr(ess)?"),
        ("rssi", "(wifi)?rssi?(dbm|value|level)?|dbm"),
        ("rssi", "(signal(strength|level|quality)?|strength|quality)(dbm|percent|pct)?"),
        ("rssi", "signalstarke|senal|sinal|segnale|сигнал|信号强度"),
        ("age", "age(s|sec|secs|seconds)?"),
        ("level", f"level{_ID}"),  # Android's word for a reading, and many people's for a floor
    )
]
_ANY_ROLE = re.compile("|".join(pattern.pattern for _, pattern in _ROLE_NAMES))
_PLAIN_AP = re.compile(r"(w?ap|mac|rssi?|signal|dbm)[ _-]?\d+", re.IGNORECASE)
_NUMBERED_AP = re.compile(r"(w?ap|mac|bssid|beacon|router|wifi|access ?point)[ _#-]?\d+(?![^\W_])")
_MAC_INSIDE = re.compile(r"[0-9a-f]{2}([:_-][0-9a-f]{2}){5}")
_BRACKETED = re.compile(r"[(\[][^()\[\]]*[)\]]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\dA-Za-z_]+")

# Other measurements can look like readings, so one of these words rules a column out.
_MEASURES = frozenset(
    """rtt ftm tof toa aoa distance dist range freq frequency channel chan std stdev sd var variance
    count noise snr tx txpower threshold offset x y z altitude alt height elevation heading azimuth
    bearing orientation direction angle yaw pitch roll mag magnetic magnetometer magx magy magz acc
    accel accuracy gyro temp temperature pressure humidity battery error rsrp rsrq sinr lte
    gsm""".split()  # noqa: SIM905
)
# A name made of these words alone is no AP. "Time Capsule" may be one.
_BOOKKEEPING = frozenset(
    """id uid index idx unnamed level no number row user userid username operator surveyor subject
    session run space spaceid scene relative position relativeposition sample times time date ssid
    note notes comment comments description remark remarks min max mean avg average median total
    sum best strongest rss rssi signal dbm connected""".split()  # noqa: SIM905
)
_WORDY_ROLES = ("floor", "level", "building", "label", "device")
_LONGEST_NAME = 200


def _bare(name: str) -> str:
    folded = unicodedata.normalize("NFKD", name[:_LONGEST_NAME]).casefold()  # accents come off
    return re.sub(r"[\W_]", "", _BRACKETED.sub("", folded))


@lru_cache(maxsize=16_384)
def meaning(name: str) -> tuple[str, int]:
    """A name's role with its rank; or "ap", "unknown", or "measure" or "other" (never an AP)."""
    if _PLAIN_AP.fullmatch(name) or mac_number(name) >= 0:
        return "ap", 0
    name = name[:_LONGEST_NAME]
    if _ANY_ROLE.fullmatch(bare := _bare(name)) and not _MAC_INSIDE.search(name.lower()):
        for rank, (role, pattern) in enumerate(_ROLE_NAMES):
            if pattern.fullmatch(bare):
                return role, rank
    numbered = _NUMBERED_AP.match(name.lower())
    if numbered and name[numbered.end() :].lstrip().startswith(":"):  # "AP1: its network's name"
        return "ap", 0
    words = {word.lower() for word in _WORD.findall(name)}
    if words & _MEASURES:
        return "measure", 0
    if numbered or _MAC_INSIDE.search(name.lower()):
        return "ap", 0
    if words and words <= _BOOKKEEPING:
        return "other", 0
    return ("ap" if words & {"rss", "rssi"} else "unknown"), 0


def says_degrees(name: str) -> bool:
    return re.search("lon|lng|lat|deg|°|[经纬]度", name.lower()) is not None


def says_percent(name: str) -> bool:
    return re.search(r"\(%\)|\[%\]|[ _]%$|percent|(\b|_)pct\b", name.lower()) is not None


@dataclass
class Roles:
    """Columns by their position in the header."""

    of: dict[str, int]  # role -> column
    aps: list[int]
    unknown: list[int]  # only their values can tell whether these are APs
    measures: list[int]
    wordy: list[int]  # named like a label, a floor or a device, as a network may be too
    has_bssid: bool

    @property
    def is_long(self) -> bool:
        return "bssid" in self.of and "rssi" in self.of


def assign_roles(
    names: Sequence[str], options: ReadOptions, placed: bool = True, is_table: bool = True
) -> Roles:
    """Give each column its role: the one that the caller states, or else the one its name has.

    Unless the scans are to be `placed`, rivals for a position or a label are no error.
    Where the names are not a table's, they are a record's keys beside its scan.
    """
    stated = {
        role: column
        for role in (*FIELD_ROLES, *LONG_ROLES)
        if (name := getattr(options, role)) is not None
        for column in _find(names, name, role, required=placed or role in LONG_ROLES)
    }
    if len(set(stated.values())) < len(stated):
        raise InputError(f"one column is given two roles, among {some_of(stated)}")
    # One set of options may serve a survey and scans that lack some of its columns.
    taken = {*stated.values(), *_find_all(names, options, "ignore", required=False)}
    aps = [column for column in _find_all(names, options, "aps", is_table) if column not in taken]
    taken.update(aps)

    found: dict[str, list[tuple[int, int]]] = {}
    for column, name in enumerate(names):
        if column not in taken:
            role, rank = meaning(name)
            found.setdefault(role, []).append((rank, column))
    named, unknown, measures = (
        [column for _, column in found.pop(kind, [])] for kind in ("ap", "unknown", "measure")
    )
    found.pop("other", None)
    axes = _axes({names[column]: column for column in unknown})
    unknown = [column for column in unknown if column not in axes]
    wordy = [column for role in _WORDY_ROLES for _, column in found.get(role, ())]

    present = {*found, *stated}
    is_long = is_table and "bssid" in present and not aps and bool(present & {"rssi", "level"})
    is_long &= len(named) < 2 or bool(stated.keys() & LONG_ROLES)
    if "level" in found:
        found.setdefault("rssi" if is_long and "rssi" not in present else "floor", found["level"])
        del found["level"]
    if "date" in found and "time" not in present:
        found["time"] = found.pop("date")
    if not is_long:
        if (
            is_table
            and not aps
            and (stated.keys() & LONG_ROLES or ("rssi" in present and not named))
        ):
            raise half_a_long_table(names)
        found = {role: found[role] for role in found if role not in LONG_ROLES}

        found.pop("age", None)

    for role in found.keys() - stated.keys():
        best, stated[role] = min(found[role])
        rivals = [names[column] for rank, column in found[role] if rank == best]
        if len(rivals) > 1 and (placed or role in LONG_ROLES):
            raise InputError(
                f"the columns {some_of(rivals)} could each be the {role}; rename one, or choose "
                f"with {option('time' if role == 'date' else role, rivals[0])}"
            )
    ordered = {
        role: stated[role] for role in (*FIELD_ROLES, "date", *LONG_ROLES, "age") if role in stated
    }
    if is_long or options.aps is not None:
        return Roles(ordered, aps, [], [], [], is_long)
    return Roles(ordered, named, unknown, measures, wordy, "bssid" in present)


def _axes(columns: dict[str, int]) -> set[int]:
    """Columns such as `Mx`, `My` and `Mz`, which are the parts of a vector."""
    folded = {name.lower(): column for name, column in columns.items()}
    axes = set()
    for name in folded:
        for before, after in ((name[:-1], ""), ("", name[1:])):
            if name == f"{before}x{after}" and f"{before}y{after}" in folded:
                axes |= {folded.get(before + axis + after, folded[name]) for axis in "xyz"}
    return axes


def half_a_long_table(names: Sequence[str]) -> InputError:
    return InputError(
        f"among the columns {some_of(names, 8)}, it is unclear which name APs. If each row is one "
        f"reading, name its columns with {option('bssid')} and {option('rssi')}; if each row is a "
        f"scan, name the AP columns with {option('aps')}"
    )


def _find_all(
    names: Sequence[str], options: ReadOptions, keyword: str, required: bool
) -> list[int]:
    if not (wanted := options.names(keyword)):
        return []
    exact: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        exact.setdefault(name, []).append(column)
    found = (exact.get(name) or _find(names, name, keyword, required) for name in wanted)
    return list(dict.fromkeys(column for columns in found for column in columns))


def _find(names: Sequence[str], wanted: str, keyword: str, required: bool) -> list[int]:
    """The columns of that name; failing that in any case, failing that as a pattern with `*`."""
    folded = wanted.strip().casefold()
    columns = [column for column, name in enumerate(names) if name == wanted] or [
        column for column, name in enumerate(names) if name.casefold() == folded
    ]
    several_allowed = keyword in ("aps", "ignore")
    if not columns and several_allowed:
        columns = [i for i, name in enumerate(names) if fnmatchcase(name.casefold(), folded)]
    if (required and not columns) or (len(columns) > 1 and not several_allowed):
        raise InputError(
            f"{option(keyword, wanted)} names {len(columns) or 'no'} columns; "
            f"the file has {some_of(names, 20)}"
        )
    return columns
