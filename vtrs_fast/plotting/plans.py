"""Floor-plan images and where they lie. The plots, the report and the live map all take these."""

import base64
import json
import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.text import quoted, some_of

MAX_BYTES = 32 << 20
_MEDIA_TYPES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}
_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_FLOOR_IN_NAME = re.compile(r"floor[_ ]?(-?\d+(?:\.\d+)?|\w+)", re.IGNORECASE)
_SPELLING = "IMAGE,LEFT,RIGHT,BOTTOM,TOP or IMAGE,WIDTH,HEIGHT, then floor=F or building=B"


@dataclass(frozen=True, init=False)
class Plan:
    """A PNG, JPEG, GIF or WebP picture of a floor, as a path or as bytes.

    `extent` is the survey's coordinates at its `(left, right, bottom, top)` edges, or its
    `(width, height)` from the lower left. A plan with no floor or building serves every one.
    What is not given comes from the JSON file of the same name, or from a name like `floor2.png`.
    """

    data: bytes = field(repr=False)
    media_type: str
    extent: tuple[float, float, float, float]
    floor: Any
    building: Any
    path: str | None = field(compare=False)  # of the image, if it was read from a file

    def __init__(
        self, image: Any, extent: Any = None, floor: Any = None, building: Any = None
    ) -> None:
        if not isinstance(image, bytes | str | os.PathLike):
            raise TypeError(f"a plan's image is a path or bytes, not {type(image).__name__}")
        name, beside, path = "the plan", {}, None
        if not isinstance(image, bytes):
            path = Path(image)
            name, beside = f"the plan {path}", _described(path)
            with path.open("rb") as file:
                image = file.read(MAX_BYTES + 1)
        if len(image) > MAX_BYTES:
            raise LimitError(f"{name} is over {MAX_BYTES >> 20} MB: save it smaller")
        kinds = [kind for start, kind in _MEDIA_TYPES.items() if re.match(start, image)]
        if not kinds:
            raise InputError(f"{name} is not a PNG, JPEG, GIF or WebP image: export it as one")
        vars(self).update(
            data=image,
            path=path and str(path),
            media_type=kinds[0],
            extent=_edges(name, beside.get("extent") if extent is None else extent),
            floor=beside.get("floor") if floor is None else floor,
            building=beside.get("building") if building is None else building,
        )

    def data_uri(self) -> str:
        """The image, as a page embeds it."""
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


def _described(image: Path) -> dict[str, Any]:
    """What an image's name, and the JSON file beside it, say of it."""
    named = _FLOOR_IN_NAME.fullmatch(image.stem)
    floor = named[1] if named and re.search(r"\d|^[A-Z]{1,2}$", named[1]) else None
    beside = image.with_suffix(".json")
    if not beside.is_file():
        return {"floor": floor}
    try:
        facts = dict(json.loads(beside.read_bytes()))
        size = dict(facts.get("map_info", facts))
    except (ValueError, TypeError) as error:
        raise InputError(f"{beside} is not a JSON object: {error}") from None
    extent = (size["width"], size["height"]) if size.keys() >= {"width", "height"} else None
    return {"floor": floor, "extent": extent} | facts


def _edges(name: str, extent: Any) -> tuple[float, float, float, float]:
    if extent is None:
        raise InputError(
            f"{name} needs its extent in the survey's coordinates: give it, as in "
            'plan.png,0,80,0,45, or put {"width": 80, "height": 45} in plan.json beside it'
        )
    try:
        edges = [float(each) for each in extent]
        left, right, bottom, top = (0.0, edges[0], 0.0, edges[1]) if len(edges) == 2 else edges
    except (ValueError, TypeError):
        left = right = bottom = top = math.nan
    if not 0 < abs((right - left) * (top - bottom)) < math.inf:
        raise InputError(
            f"the extent of {name} is (left, right, bottom, top) or (width, height), "
            f"around some area; not {quoted(extent)}"
        )
    return left, right, bottom, top


def read_plans(sources: Any) -> tuple[Plan, ...]:
    """Plans from one source or several: a `Plan`, an image, a folder, or `--plan`'s text."""
    if sources is None:
        return ()
    if isinstance(sources, Plan | str | os.PathLike):
        sources = [sources]
    plans = tuple(plan for source in sources for plan in _plans_in(source))
    storeys = [storey_key(plan.floor, plan.building) for plan in plans]
    if len(set(storeys)) < len(storeys):
        twice = next(plan for at, plan in enumerate(plans) if storeys[at] in storeys[:at])
        raise InputError(f"two plans are for {_storey(twice)}: give each its floor and building")
    return plans


def _plans_in(source: Any) -> list[Plan]:
    if isinstance(source, Plan):
        return [source]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a plan is a Plan, an image's path or a folder, not {quoted(source)}")
    if os.path.isdir(source):
        images = [each for each in Path(source).iterdir() if each.suffix.lower() in _ENDINGS]
        described = sorted(each for each in images if each.with_suffix(".json").is_file())
        if not described:
            raise InputError(f"{source} has no image with a JSON file beside it, as floor1.json")
        return [Plan(image) for image in described]
    parts = os.fspath(source).split(",")
    # A file's name may hold commas too.
    cut = next((n for n in range(len(parts), 0, -1) if os.path.isfile(",".join(parts[:n]))), 1)
    details = [part.strip() for part in parts[cut:]]
    names = dict(part.split("=", 1) for part in details if "=" in part)
    if unknown := names.keys() - {"floor", "building"}:
        raise InputError(f"a plan is {_SPELLING}; it has no {some_of(unknown)}")
    extent = [part for part in details if "=" not in part]
    return [Plan(",".join(parts[:cut]), extent or None, **names)]


def plan_of(plans: Iterable[Plan], floor: Any = None, building: Any = None) -> Plan | None:
    """The plan that suits a storey best. What the survey does not tell (None) rules out none."""
    suiting = [plan for plan in plans if _suits(plan, floor, building)]
    stated = [2 * (plan.floor is not None) + (plan.building is not None) for plan in suiting]
    best = [plan for plan, count in zip(suiting, stated, strict=True) if count == max(stated)]
    return best[0] if len(best) == 1 else None


def require_some_plan(plans: Iterable[Plan], storeys: Iterable[tuple[Any, Any]]) -> None:
    """Refuse plans of which none is for any of these `(floor, building)`: that is a slip."""
    plans, storeys = list(plans), list(storeys)
    if plans and not any(plan_of(plans, *storey) for storey in storeys):
        there = some_of(dict.fromkeys(floor for floor, _ in storeys if floor is not None))
        raise InputError(
            f"no plan fits: they are for {some_of(map(_storey, plans))}, and the survey's floors "
            f"are {there}. Name a plan's floor and building, as in plan.png,floor=1"
        )


def _suits(plan: Plan, floor: Any, building: Any) -> bool:
    pairs = ((plan.floor, floor), (plan.building, building))
    return all(own is None or asked is None or _key(own) == _key(asked) for own, asked in pairs)


def storey_key(floor: Any, building: Any) -> tuple[str | None, str | None]:
    return _key(floor), _key(building)


def _key(name: Any) -> str | None:
    """A floor is the same whether it is typed as 1, "1" or 1.0."""
    return None if name is None else re.sub(r"^(-?\d+)\.0$", r"\1", str(name))


def _storey(plan: Plan) -> str:
    names = (("building", plan.building), ("floor", plan.floor))
    return ", ".join(f"{noun} {name}" for noun, name in names if name is not None) or "every floor"
