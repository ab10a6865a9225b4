"""Which column has which role: by the caller's word, by its name, or else by its values."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from vtrs_fast.errors import InputError
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FIELD_ROLES, LONG_ROLES, ReadOptions, option
from vtrs_fast.readers.vocabulary import GUESS, axis_of, meaning, subject_of, words_of
from vtrs_fast.text import some_of

if TYPE_CHECKING:
    from vtrs_fast.readers.table import Table

READING_ROLES = ("bssid", "rssi", "age", "seen", "radio")
# What else may tell APs apart, the most telling first.
_AP_WORDS = "minor node anchor gateway ssid essid network name major uuid sensor receiver router"

_Found = dict[str, list[tuple[int, int]]]  # role -> ranks and columns


class Roles(NamedTuple):
    """Columns by their position in the header."""

    of: dict[str, int]  # role -> column; `label2` stands in for a label that never varies
    aps: list[int]  # as the caller states them
    rest: list[int]  # those with no role, less the ones to ignore


def assign_roles(
    names: Sequence[str], options: ReadOptions, layout: Layout, table: "Table | None" = None
) -> Roles:
    """Without a `table` to show what the columns hold, the names stand beside the readings."""
    placed = not layout.streamed  # if not, rivals for a position or a label are no error
    needed = placed and options.positions is None  # or the column may be the other file's
    stated = {
        role: column
        for role in (*FIELD_ROLES, *LONG_ROLES)
        if (name := getattr(options, role)) is not None
        for column in _find(names, name, role, bool(table) if role in LONG_ROLES else needed)
    }
    if len(set(stated.values())) < len(stated):
        raise InputError(f"one column is given two roles, among {some_of(stated)}")
    # One set of options may serve a survey and scans that lack some of its columns.
    # A time that is stated as the scan's id is still the time.
    own = {at for role, at in stated.items() if (role, meaning(names[at])[0]) != ("scan", "time")}
    taken = {*own, *_find_all(names, options.names("ignore"), "ignore", required=False)}
    listed = _find_all(names, options.names("aps"), "aps", bool(table))
    aps = [column for column in listed if column not in taken]
    free = sorted(set(range(len(names))) - taken - set(aps))

    found: _Found = {role: [(-1, column)] for role, column in stated.items()}
    for column in free:
        role, rank = meaning(names[column])
        if table and role in LONG_ROLES and table.kind(column, 20) in ("scan", "list"):
            role = "unknown"  # a column called `scan` or `rssi` may hold a whole scan in each cell
        found.setdefault(role, []).append((rank, column))
    unclear = sorted(column for role in ("unknown", "other") for _, column in found.pop(role, ()))
    named_aps = [column for _, column in found.pop("ap", ())]
    if not found.keys() & {"x", "y"}:
        axes = _paired_axes(names, unclear)  # but "Hall X" and "Hall Y" may be networks
        if not (table and all(table.kind(at[0][1]) == "rssi" for at in axes.values())):
            found |= axes
    has_bssid, says_long = "bssid" in found, bool(stated.keys() & {"bssid", "rssi"})
    levels, is_long = found.pop("level", None), False
    if table and not aps and (says_long or len(named_aps) < 2):
        signals = found.get("rssi", []) + (levels or [])
        in_dbm = [each for each in signals if each[0] < 0 or table.kind(each[1]) == "rssi"]
        if in_dbm or (signals and has_bssid):  # of `Quality` and `Signal`, the one in dBm
            found["rssi"] = in_dbm or signals
            levels = [each for each in levels or () if each != min(found["rssi"])]
        if not {"bssid", "rssi"} <= found.keys() and len(unclear) <= 40:
            _by_values(found, names, unclear + named_aps, table)
        is_long = {"bssid", "rssi"} <= found.keys()
        if not is_long and (says_long or ("rssi" in found and not named_aps)):
            raise half_a_long_table(names)
    found |= {"floor": levels} if levels and "floor" not in found else {}
    if not is_long:
        found = {role: found[role] for role in found if role not in (*READING_ROLES, "owner")}
    for role, stand_in in (("device", "owner"), ("time", "date")):
        if stand_in in found and role not in found:
            found[role] = found.pop(stand_in)
    if "x" in found and min(found.get("label", [(0, 0)]))[0] >= 2 * GUESS:
        del found["label"]

    of, layout.guessed = {}, set()
    for role, ranked in found.items():
        best, of[role] = min(ranked)
        layout.guessed |= {role} if best >= GUESS else set()
        if role == "label" and (others := [each for each in ranked if 0 <= best < each[0] < GUESS]):
            of["label2"] = min(others)[1]
        rivals = [names[column] for rank, column in ranked if rank == best]
        doubt = f"the columns {some_of(rivals)} could each be the {role}"
        is_vital = role in ("x", "y", "floor", "building", "label") and best < GUESS
        if len(rivals) > 1 and ((is_long and role in LONG_ROLES) or (placed and is_vital)):
            raise InputError(f"{doubt}; rename one, or choose with {option(role, rivals[0])}")
        if len(rivals) > 1 and placed and role in FIELD_ROLES and best != 2 * GUESS:
            layout.warn(f"{doubt}, and the first is taken; choose with {option(role, rivals[0])}")
    return Roles(of, aps, [column for column in free if column not in of.values()])


def _paired_axes(names: Sequence[str], columns: list[int]) -> _Found:
    """Columns that differ only in `x` and `y`, or in `lon` and `lat`."""
    pairs: dict[tuple[str, ...], _Found] = {}
    for column in columns:
        for axis, others in axis_of(names[column]):
            pairs.setdefault(others, {})[axis] = [(GUESS, column)]
    whole = [pair for pair in pairs.values() if {"x", "y"} <= pair.keys()]
    return {axis: [p[axis][0] for p in whole if axis in p] for axis in (whole[0] if whole else ())}


def _by_values(found: _Found, names: Sequence[str], columns: list[int], table: "Table") -> None:
    """A table with one column of readings is long if another column tells its APs apart."""
    readings = [(GUESS, column) for column in columns if table.kind(column) == "rssi"]
    plain = [each for each in readings if subject_of(names[each[1]])[1] < 2]
    readings = plain if plain or "rssi" in found else readings
    macs = [(0, column) for column in columns if table.kind(column) == "bssid"]
    if "rssi" in found and not readings and not macs:
        worded = [at for word in _AP_WORDS.split() for at in columns if word in words_of(names[at])]
        macs = [(GUESS, at) for at in sorted(worded, key=lambda at: len(table.sample(at)) < 2)[:1]]
        rank, at = min(found.get("device", [(-1, 0)]))  # Bluetooth's word for what it hears
        are_aps = table.kind(at) == "bssid" or words_of(names[at]) == ["device", "name"]
        if rank >= 0 and are_aps and not macs and "bssid" not in found:
            macs = [(GUESS, min(found.pop("device"))[1])]
    if ("bssid" in found or macs) and ("rssi" in found or len(readings) == 1):
        found |= {"bssid": macs, "rssi": readings} | found


def half_a_long_table(names: Sequence[str]) -> InputError:
    return InputError(
        f"among the columns {some_of(names, 8)}, it is unclear which name APs. If each column is a "
        f"scan, transpose the table; if each row is, name the AP columns with {option('aps')}; if "
        f"each row is one reading, name its columns with {option('bssid')} and {option('rssi')}"
    )


def _find_all(names: Sequence[str], wanted: list[str], keyword: str, required: bool) -> list[int]:
    exact = {name: [column] for column, name in enumerate(names)} if len(wanted) > 8 else {}
    found = (exact.get(name) or _find(names, name, keyword, required) for name in wanted)
    return list(dict.fromkeys(column for columns in found for column in columns))


def _find(names: Sequence[str], wanted: str, keyword: str, required: bool) -> list[int]:
    """The columns of that name; failing that in any case, failing that as a pattern with `*`."""
    folded = wanted.strip().casefold()
    columns = [column for column, name in enumerate(names) if name == wanted]
    columns = columns or [column for column, name in enumerate(names) if name.casefold() == folded]
    if (several_allowed := keyword in ("aps", "ignore")) and not columns:
        columns = [i for i, name in enumerate(names) if fnmatchcase(name.casefold(), folded)]
    if (required and not columns) or (len(columns) > 1 and not several_allowed):
        cause = f"names {len(columns) or 'no'} columns; the file has {some_of(names, 20)}"
        raise InputError(f"{option(keyword, wanted)} {cause}")
    return columns
