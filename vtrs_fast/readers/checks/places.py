"""A survey has several places, and not one for each scan.

If it seems otherwise, columns without a role may hold its places, or its label is a scan's number.
"""

import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.checks.sensors import require_no_sensor
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.columns.contents import has_fraction
from vtrs_fast.readers.columns.vocabulary import (
    DEVICE_WORDS,
    HEIGHT_WORDS,
    RECEIVER_WORDS,
    axis_of,
    has_word,
    names_only,
    role_of,
)
from vtrs_fast.readers.files.source import require_unicode
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.grouping.numbering import count_groups, renumbered, split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import (
    AT_REPEATS,
    PLACE_ROLES,
    POSITION_ROLES,
    ReadOptions,
    listed_names,
    option,
)
from vtrs_fast.readers.values.cells import Column, NumberStyle
from vtrs_fast.text import quoted, some_of

_JUDGED_SCANS = 5000
_FEWEST_SCANS = 8  # to tell that each has a label of its own
_OF_A_POINT = re.compile(r"(?i)rp|point|spot|loc|place|room|zone|cell|grid|pos|area|region")
_OF_A_SCAN = re.compile(r"(?i)idx|index|scan|sample|[0-9a-f]{8}-")
_OF_A_VISIT = re.compile(r"(?i)day|week|session|run|trial|batch|fold|split|group|class")
_FLOOR_NAME = re.compile(r"\D*\d\d?\D*")
_TRUTH_VALUES = {"true", "false", "yes", "no"}
_MOST_FLOORS = 30
_FLOORS_R_SQUARED = 0.6  # more than the way that a surveyor faces explains
_LONGEST_LABEL = 30  # characters; longer text is a note or a generated id


class _Pair(NamedTuple):
    x: str
    y: str
    signs: int  # of being a position


def settle_places(chunk: Chunk, options: ReadOptions, layout: Layout) -> Chunk:
    """The chunk with the label that its readings confirm, and with no other."""
    if (
        layout.state.is_saved_survey
        or layout.state.waypoints is not None
        or options.positions is not None
    ):
        return chunk
    if layout.state.unconfirmed_label_error is not None and "label" in chunk.columns:
        guessed = chunk.columns["label"]
        if (guessed.varies() or layout.purpose.one_of_several) and not _is_confirmed(
            chunk, guessed
        ):
            raise layout.state.unconfirmed_label_error
    chunk = _without_scan_numbers(chunk, options, layout)
    if not chunk.columns.keys().isdisjoint(POSITION_ROLES):
        require_no_sensor(chunk, options, layout)
        _require_one_floor(chunk, layout)
        return chunk if "label" in chunk.columns else _with_name_of_position(chunk, layout)

    if "scan" in layout.roles and "scan" in chunk.columns and options.scan in (None, AT_REPEATS):
        ids = chunk.columns["scan"]  # which may be the points' ids
        if len(ids.values) <= len(chunk) / 2:
            chunk = replace(chunk, unassigned={**chunk.unassigned, ids.name: ids})
    if "device" in layout.state.guessed_roles and "device" in chunk.columns:
        owners = chunk.columns["device"]
        chunk = replace(chunk, unassigned={**chunk.unassigned, owners.name: owners})
    label = chunk.columns.get("label")
    has_label = label is not None and not label.blanks().all()
    labels = (chunk.columns[role] for role in ("label", "label_fallback") if role in chunk.columns)
    has_places = any(each.varies() for each in labels) or (
        has_label and layout.purpose.one_of_several
    )
    style = NumberStyle.of(options, layout.decimal)
    pairs = _position_pairs(chunk, style, has_places)
    if options.window is not None:
        pairs = _demoted_if_jumping(pairs, chunk, style)
    used = {name for pair in pairs[:1] for name in (pair.x, pair.y)}
    candidates = [] if has_places else _label_candidates(chunk, used, layout)
    if has_label:  # the same for all scans, such as the site's name
        candidates = [each for each in candidates if each.is_confirmed and options.label is None]
    if pairs:
        raise _unnamed_position(pairs, candidates)
    return _with_label(chunk, candidates, layout) if candidates else chunk


def _is_confirmed(chunk: Chunk, label: Column) -> bool:
    """Whether scans with different labels clearly hear different things."""
    codes = label.filled_down(label.blanks()).numbered()  # its cells may be merged
    return patterns.explains_readings(chunk.readings, codes)


def _without_scan_numbers(chunk: Chunk, options: ReadOptions, layout: Layout) -> Chunk:
    """A label that numbers the scans is none, unless its name says that each is a point."""
    label = chunk.columns.get("label")
    if label is None or options.label is not None or len(chunk) < _FEWEST_SCANS:
        return chunk
    if len(label.values) < len(chunk) or _OF_A_POINT.search(label.name):
        return chunk
    names, _ = label.distinct()
    if len(names) < len(chunk) or not all(re.search(r"\d", name) for name in names):
        return chunk
    is_id = layout.shape == "long" and layout.roles.keys().isdisjoint(("scan", "time"))
    cause = f"column {quoted(label.name)} counts the scans"
    says_so = bool(_OF_A_SCAN.search(label.name) or _OF_A_SCAN.match(names[0]))
    if chunk.columns.keys().isdisjoint(POSITION_ROLES):
        advice = [
            Advice("If each scan is at a place of its own", {"label": label.name}),
            Advice("If it is no label", {"ignore": label.name}),
        ]
        is_log = says_so or "time" in chunk.columns  # a radio map has no times
        raise InputError(cause, advice[::-1] if is_log else advice)
    has_own_positions = count_groups(_places_of(chunk.without_role("label"))) == len(chunk)
    if has_own_positions and not (says_so or names[0].isdecimal()):
        return chunk  # a radio map, with one scan for each named point
    layout.warn(f"{cause}, so it is no label; to keep it, use {option('label', label.name)}")
    layout.drop_role("label")
    if is_id:
        layout.give_role("scan", [label.name])
    return chunk.without_role("label")


def _with_name_of_position(chunk: Chunk, layout: Layout) -> Chunk:
    """A column that each position keeps to is the label, if its name or its values say so."""
    free = [name for name in chunk.unassigned if name not in layout.state.device_columns]
    called_so = [name for name in free if name.rpartition(".")[2].lower() == "name"]
    unclaimed = [name for name in free if role_of(name) in ("unknown", "label")]
    worded = [name for name in unclaimed if _has_words(chunk.unassigned[name])]
    if not (called_so or worded):
        return chunk
    places = _places_of(chunk)
    for name in called_so + worded:
        column = chunk.unassigned[name]
        values = renumbered(column.numbered())
        if name not in called_so and count_groups(values) != count_groups(places):
            continue
        is_fixed = patterns.is_determined_by(values, places)
        if is_fixed and not column.blanks().any() and _is_confirmed(chunk, column):
            layout.give_role("label", [name])
            return chunk.with_columns({"label": column})
    return chunk


def _has_words(column: Column) -> bool:
    """Whether the cells are short and begin with a letter, as `P01` and `door` do."""
    return all(
        type(cell) is str
        and cell[:1].isalpha()
        and cell.isprintable()
        and len(cell) <= _LONGEST_LABEL
        for cell in column.values
    )


def _places_of(chunk: Chunk) -> Indices:
    places = np.zeros(len(chunk), np.int32)
    for role in chunk.columns.keys() & set(PLACE_ROLES):
        places = split_by(places, chunk.columns[role].numbered())
    return places


def _require_one_floor(chunk: Chunk, layout: Layout) -> None:
    """Refuse the file if an unassigned column seems to give floors."""
    if not chunk.columns.keys().isdisjoint(("floor", "z")):
        return
    names = [n for n in chunk.unassigned if role_of(n) == "unknown" or has_word(n, HEIGHT_WORDS)]
    names = [
        n
        for n in names
        if n not in layout.state.device_columns and len(chunk.unassigned[n].values) > 1
    ]
    if not names:
        return
    places = _places_of(chunk)
    is_judged = places % (1 + len(chunk) // _JUDGED_SCANS) == 0
    readings, places = chunk.readings.take(is_judged), renumbered(places[is_judged])
    for name in names:
        values = renumbered(chunk.unassigned[name].numbered()[is_judged])
        finer = split_by(places, values)
        if count_groups(values) > _MOST_FLOORS or count_groups(finer) < 1.25 * count_groups(places):
            continue
        # A surveyor turns round at each point, but does not change floors at each.
        if np.count_nonzero(np.diff(values)) > np.count_nonzero(np.diff(places)):
            continue
        if patterns.explained_variance(readings, finer, places) > _FLOORS_R_SQUARED:
            advice = [
                Advice("If it gives the floor", {"floor": name}),
                Advice("If it names rooms", {"label": name}),
                Advice("If it is neither", {"ignore": name}),
            ]
            raise InputError(
                f"scans of one position differ in step with column {quoted(name)}", advice
            )


def _position_pairs(chunk: Chunk, style: NumberStyle, has_places: bool) -> list[_Pair]:
    """Neighbouring columns of numbers that may be x and y, the likeliest first."""
    rows = np.arange(min(len(chunk), _JUDGED_SCANS))
    names = [name for name in chunk.unassigned if _may_be_coordinate(name)]
    numbers = {name: chunk.unassigned[name].take(rows).numbers_or_none(style) for name in names}
    pairs = []
    for index, (first, second) in enumerate(pairwise(names)):
        x, y = numbers[first], numbers[second]
        varies = chunk.unassigned[first].varies() or chunk.unassigned[second].varies()
        if x is None or y is None or not varies or np.isnan(x).all() or np.isnan(y).all():
            continue
        beside = [
            name for name in names[max(index - 1, 0) : index + 3] if name not in (first, second)
        ]
        thirds = (numbers[name] for name in beside if _are_alike(first, name))
        signs = _count_signs(first, second, x, y, next(thirds, None), has_places)
        if signs:
            axis = axis_of(first)
            is_swapped = axis is not None and axis.axis == "y"
            pairs.append(_Pair(second, first, signs) if is_swapped else _Pair(first, second, signs))
    return sorted(pairs, key=lambda pair: -pair.signs)


def _demoted_if_jumping(pairs: list[_Pair], chunk: Chunk, style: NumberStyle) -> list[_Pair]:
    """A position hardly moves from packet to packet, unlike what each sender measures."""
    rows = np.arange(min(len(chunk), _JUDGED_SCANS))
    device = chunk.columns.get("device")
    devices = device.numbered()[rows] if device else np.zeros(len(rows), np.int32)
    judged = []
    for pair in pairs:
        x, y = (chunk.unassigned[name].take(rows).numbers(style) for name in (pair.x, pair.y))
        judged.append(pair._replace(signs=1) if patterns.jumps_about(x, y, devices) else pair)
    return sorted(judged, key=lambda pair: -pair.signs)


def _may_be_coordinate(name: str) -> bool:
    if role_of(name) == "other" and not re.fullmatch(r"other\d+", name):
        return axis_of(name) is not None
    return not has_word(name, HEIGHT_WORDS) and role_of(name) not in (
        "scan",
        "owner",
        "device",
        "radio",
        "age",
    )


def _are_alike(first: str, second: str) -> bool:
    """Whether two names differ in one letter, as `s1x` and `s1y` or `c1` and `c2` do."""
    differences = sum(a != b for a, b in zip(first, second, strict=False))
    return len(first) == len(second) and differences == 1 and not first.startswith("other")


def _count_signs(
    first: str, second: str, x: Floats, y: Floats, z: Floats | None, has_places: bool
) -> int:
    """How many signs there are that two columns are a position: 0 if they cannot be one."""
    are_alike = _are_alike(first, second)
    has_fractions = bool((x % 1 > 0).any() or (y % 1 > 0).any())
    if not are_alike and (patterns.is_counter(x) or patterns.is_counter(y)):
        return 0
    moves_so = patterns.looks_like_position(x, y, z)
    is_noise = z is not None and patterns.is_third_axis(x, y, z) and not moves_so
    if is_noise or not (moves_so or has_fractions or are_alike):
        return 0
    # Beside labels, only what plainly is a position is worth a refusal.
    stands_still = patterns.stands_still(x, y)
    is_plain = (stands_still and has_fractions) or (are_alike and moves_so and z is None)
    if has_places and not is_plain:
        return 0
    return sum([True, are_alike, moves_so, stands_still, has_fractions])


def _unnamed_position(pairs: list[_Pair], labels: list["_Candidate"]) -> InputError:
    has_label = bool(labels) and (labels[0].is_text or labels[0].is_confirmed)
    label = {"label": labels[0].name} if has_label else {}
    advice = [
        Advice(f"If {quoted(x)} and {quoted(y)} are x and y", {"x": x, "y": y, **label})
        for x, y, _ in pairs[:3]
    ]
    names = list(dict.fromkeys(name for pair in pairs for name in (pair.x, pair.y)))
    no_position = Advice("If they are no position", {"ignore": listed_names(names)})
    advice.insert(len(advice) if pairs[0].signs > 2 else 0, no_position)
    cause = f"no column is named like a position, but {some_of(pairs[0][:2])} look like one"
    return InputError(cause, advice)


class _Candidate(NamedTuple):
    name: str
    is_confirmed: bool
    is_text: bool
    is_likely: bool  # even if the readings do not confirm it
    explained: float  # the share of the readings' variance, if they confirm it


def _label_candidates(chunk: Chunk, used: set[str], layout: Layout) -> list[_Candidate]:
    """The unassigned columns that may name the places, the likeliest first."""
    candidates = []
    for name, column in chunk.unassigned.items():
        is_taken = name in used or name in layout.state.device_columns
        # A "tag" or a "station" may be a place, if its values do not come by turns.
        is_in_blocks = patterns.is_in_blocks(column.numbered())
        is_carried = names_only(name, DEVICE_WORDS) and name.lower() != "tag"
        is_equipment = has_word(name, DEVICE_WORDS | RECEIVER_WORDS)
        if is_taken or is_carried or has_word(name, HEIGHT_WORDS):
            continue
        if is_equipment and not (is_in_blocks and _is_confirmed(chunk, column)):
            continue
        texts = [each for each in column.distinct()[0] if each]
        if not texts or (len(texts) == 1 and not layout.purpose.one_of_several):
            continue
        if {text.lower() for text in texts} <= _TRUTH_VALUES:
            continue
        numbers = NumberStyle().numbers_in(texts[:100])
        is_text = None in numbers
        is_confirmed = _is_confirmed(chunk, column)
        is_short = max(map(len, texts)) <= _LONGEST_LABEL
        repeats = 2 * count_groups(renumbered(column.numbered())) <= len(chunk)
        is_free = role_of(name) in ("unknown", "bssid")
        may_be_name = is_text or (repeats and not has_fraction(numbers))
        if (is_confirmed and repeats) or (is_free and is_short and may_be_name):
            has_long_numbers = any(re.search(r"\d{3}", text) for text in texts)
            are_words = name.lower() == "name" or not has_long_numbers
            is_likely = is_confirmed or (is_in_blocks and (repeats or are_words))
            explained = _explained_by(chunk, column) if is_confirmed else 0.0
            candidates.append(_Candidate(name, is_confirmed, is_text, is_likely, explained))
    return sorted(
        candidates,
        key=lambda each: (each.is_confirmed, each.is_likely, each.is_text, each.explained),
        reverse=True,
    )


def _explained_by(chunk: Chunk, label: Column) -> float:
    groups = renumbered(label.filled_down(label.blanks()).numbered())
    explained = patterns.explained_variance(chunk.readings, groups, np.zeros_like(groups))
    return float(np.nan_to_num(explained))


def _advice_on_floors(chunk: Chunk, confirmed: list[_Candidate]) -> list[Advice]:
    """A numbered column whose values each hold several of the places may give their floors."""
    if "floor" in chunk.columns or len(confirmed) < 2:
        return []
    label = confirmed[0].name
    places = renumbered(chunk.unassigned[label].numbered())
    for name in (each.name for each in confirmed[1:]):
        column = chunk.unassigned[name]
        floors = renumbered(column.numbered())
        holds_places = count_groups(floors) < count_groups(places) and patterns.is_determined_by(
            floors, places
        )
        is_numbered = all(map(_FLOOR_NAME.fullmatch, column.distinct()[0]))
        is_free = role_of(name) == "unknown" and not _OF_A_VISIT.search(name)
        if holds_places and is_numbered and is_free:
            condition = f"If {quoted(label)} names the places, and {quoted(name)} their floors"
            return [Advice(condition, {"label": label, "floor": name})]
    return []


def _with_label(chunk: Chunk, candidates: list[_Candidate], layout: Layout) -> Chunk:
    best = candidates[0]
    confirmed = [each for each in candidates if each.is_confirmed]
    for each in candidates:
        require_unicode("".join(chunk.unassigned[each.name].distinct()[0]))
    # Other numbers than a class's may only drift with time, as a battery's charge does.
    is_name = best.is_text or {"0", "1"} & set(chunk.unassigned[best.name].distinct()[0])
    if len(confirmed) == 1 and is_name and role_of(best.name) not in ("other", "scan", "owner"):
        layout.give_role("label", [best.name])
        layout.warn(
            f"{best.name!r} is taken for the label; if not, use {option('ignore', best.name)}"
        )
        return chunk.with_columns({"label": chunk.unassigned[best.name]})
    names = [each.name for each in candidates]
    advice = [Advice(f"If {quoted(name)} names the places", {"label": name}) for name in names[:3]]
    advice = [*_advice_on_floors(chunk, confirmed), *advice][:3]
    scan_id = layout.roles.get("scan")
    unused = {"scan": scan_id} if scan_id in names else {}
    if others := [name for name in names if name != scan_id]:
        unused["ignore"] = listed_names(others)
    advice.insert(len(advice) if best.is_likely else 0, Advice("If the scans have none", unused))
    raise InputError(f"no column is named like a place, but {some_of(names)} may be one", advice)
