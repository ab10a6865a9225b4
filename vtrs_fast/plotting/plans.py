"""Floor-plan images and where they lie. The plots, the client's page and the live map use them."""

import base64
import json
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.text import quoted, some_of

Name: TypeAlias = str | int | float
"""The name or the number of a floor, a building, a label or a device."""

Extent: TypeAlias = tuple[float, float, float, float]

_MAX_MEGABYTES = 32
_MAX_BYTES = _MAX_MEGABYTES << 20
_MEDIA_TYPE_BY_FIRST_BYTES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_FLOOR_IN_FILE_NAME = re.compile(r"floor[_ ]?(-?\d+(?:\.\d+)?|\w+)", re.IGNORECASE)
_SYNTAX = "IMAGE,LEFT,RIGHT,BOTTOM,TOP or IMAGE,WIDTH,HEIGHT, then floor=F or building=B"


@dataclass(frozen=True, init=False)
class Plan:
    """An image of a floor, and where it lies in the survey's coordinates.

    An argument that is not given is read from the JSON file with the same name as the image. The
    floor may also come from a file name such as `floor2.png`.

    Parameters
    ----------
    image : str, path or bytes
        A PNG, JPEG, GIF or WebP image of up to 32 MB, with its edges along the survey's axes.
    extent : sequence of float, optional
        The survey's coordinates at the `(left, right, bottom, top)` edges of the image. Or its
        `(width, height)`, if its lower left corner is at (0, 0).
    floor, building : str or number, optional
        What the image shows. A plan that names neither serves every floor without its own plan.

    Attributes
    ----------
    data : bytes
        The content of the image file.
    media_type : str
        Its format, such as "image/png".
    extent : tuple of float
        Always `(left, right, bottom, top)`.
    floor, building : str, number or None
    path : str or None
        The image's file, if it was read from one.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from PIL import Image
    >>> Image.new("RGB", (800, 450), "white").save("floor2.png")
    >>> plan = vf.Plan("floor2.png", (80, 45))
    >>> plan.extent, plan.floor
    ((0.0, 80.0, 0.0, 45.0), '2')
    """

    data: bytes = field(repr=False)
    media_type: str
    extent: Extent
    floor: Name | None
    building: Name | None
    path: str | None = field(compare=False)

    def __init__(
        self,
        image: StrPath | bytes,
        extent: Sequence[float | str] | None = None,
        floor: Name | None = None,
        building: Name | None = None,
    ) -> None:
        if isinstance(image, bytes):
            path = None
            subject = "the plan"
            metadata = {}
            data = image
        elif isinstance(image, str | os.PathLike):
            path = str(Path(image))
            subject = f"the plan {path}"
            metadata = _read_metadata(Path(image))
            with open(path, "rb") as file:
                data = file.read(_MAX_BYTES + 1)
        else:
            raise TypeError(f"a plan's image is a path or bytes, not {type(image).__name__}")
        if len(data) > _MAX_BYTES:
            raise LimitError(f"{subject} is over {_MAX_MEGABYTES} MB: save it smaller")
        values = {
            "data": data,
            "media_type": _media_type(subject, data),
            "extent": _parse_extent(subject, metadata.get("extent") if extent is None else extent),
            "floor": metadata.get("floor") if floor is None else floor,
            "building": metadata.get("building") if building is None else building,
            "path": path,
        }
        for name, value in values.items():
            object.__setattr__(self, name, value)  # The class is frozen.

    def data_uri(self) -> str:
        """The image as a `data:` URI, which a page can embed."""
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


Plans: TypeAlias = Plan | StrPath | Iterable[Plan | StrPath]
"""One source of plans or several: a `Plan`, an image, a folder, or the text of `--plan`."""


def _media_type(subject: str, data: bytes) -> str:
    for first_bytes, media_type in _MEDIA_TYPE_BY_FIRST_BYTES.items():
        if re.match(first_bytes, data):
            return media_type
    raise InputError(f"{subject} is not a PNG, JPEG, GIF or WebP image: export it as one")


def _read_metadata(image: Path) -> dict[str, Any]:
    """The extent, floor and building that an image's name and its JSON file give."""
    metadata: dict[str, Any] = {"floor": _floor_in_name(image.stem)}
    json_file = image.with_suffix(".json")
    if not json_file.is_file():
        return metadata
    try:
        stated = dict(json.loads(json_file.read_bytes()))
        size = dict(stated.get("map_info", stated))
    except (ValueError, TypeError) as error:
        raise InputError(f"{json_file} is not a JSON object: {error}") from None
    if "width" in size and "height" in size:
        metadata["extent"] = (size["width"], size["height"])
    return metadata | stated


def _floor_in_name(stem: str) -> str | None:
    """The floor in a name such as "floor2" or "floorG". The name "floorplan" has none."""
    found = _FLOOR_IN_FILE_NAME.fullmatch(stem)
    if found and re.search(r"\d|^[A-Z]{1,2}$", found[1]):
        return found[1]
    return None


def _parse_extent(subject: str, extent: Any) -> Extent:
    if extent is None:
        raise InputError(
            f"{subject} needs its extent in the survey's coordinates: give it, as in "
            'plan.png,0,80,0,45, or put {"width": 80, "height": 45} in plan.json beside it'
        )
    invalid = InputError(
        f"the extent of {subject} must be (left, right, bottom, top) or (width, height), "
        f"with an area above 0; not {quoted(extent)}"
    )
    try:
        edges = [float(each) for each in extent]
        if len(edges) == 2:
            width, height = edges
            edges = [0.0, width, 0.0, height]
        left, right, bottom, top = edges
    except (ValueError, TypeError):
        raise invalid from None
    area = abs((right - left) * (top - bottom))
    if not 0 < area < math.inf:
        raise invalid
    return left, right, bottom, top


def read_plans(sources: Plans | None) -> tuple[Plan, ...]:
    """Read the plans of all these sources. Two plans for the same floor are an error."""
    if sources is None:
        return ()
    if isinstance(sources, Plan | str | os.PathLike):
        sources = [sources]
    plans: list[Plan] = []
    for source in sources:
        plans += _plans_in(source)
    seen = set()
    for plan in plans:
        key = floor_key(plan.floor, plan.building)
        if key in seen:
            raise InputError(
                f"two plans are for {_served_floors(plan)}: give each its floor and building"
            )
        seen.add(key)
    return tuple(plans)


def _plans_in(source: Plan | StrPath) -> list[Plan]:
    if isinstance(source, Plan):
        return [source]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a plan is a Plan, an image's path or a folder, not {quoted(source)}")
    if not os.path.isdir(source):
        return [_parse_plan(os.fspath(source))]
    images = [each for each in Path(source).iterdir() if each.suffix.lower() in _IMAGE_SUFFIXES]
    described = sorted(each for each in images if each.with_suffix(".json").is_file())
    if not described:
        raise InputError(f"{source} has no image with a JSON file beside it, such as floor1.json")
    return [Plan(image) for image in described]


def _parse_plan(text: str) -> Plan:
    """Read text such as "hall.png,80,45,floor=1"."""
    parts = text.split(",")
    # A file's name may contain commas too, so the path is the longest start that names a file.
    path_parts = len(parts)
    while path_parts > 1 and not os.path.isfile(",".join(parts[:path_parts])):
        path_parts -= 1
    details = [part.strip() for part in parts[path_parts:]]
    names = dict(part.split("=", 1) for part in details if "=" in part)
    if unknown := names.keys() - {"floor", "building"}:
        raise InputError(f"a plan is {_SYNTAX}; it has no {some_of(unknown)}")
    extent = [part for part in details if "=" not in part]
    return Plan(",".join(parts[:path_parts]), extent or None, **names)


def plan_of(
    plans: Iterable[Plan], floor: Name | None = None, building: Name | None = None
) -> Plan | None:
    """The most specific plan that fits a floor. It is None if none fits, or if two fit equally.

    A floor or a building of None, which the survey does not state, fits every plan.
    """
    fitting = [
        plan for plan in plans if _agree(plan.floor, floor) and _agree(plan.building, building)
    ]
    if not fitting:
        return None
    highest = max(map(_specificity, fitting))
    best = [plan for plan in fitting if _specificity(plan) == highest]
    return best[0] if len(best) == 1 else None


def _agree(name: Name | None, other: Name | None) -> bool:
    return name is None or other is None or _name_key(name) == _name_key(other)


def _specificity(plan: Plan) -> tuple[bool, bool]:
    """A key to sort by, in which naming the floor counts for more than naming the building."""
    return plan.floor is not None, plan.building is not None


def require_some_plan(
    plans: Iterable[Plan], floors: Iterable[tuple[Name | None, Name | None]]
) -> None:
    """Refuse plans if none of them fits any `(floor, building)`, since that must be a mistake."""
    plans = list(plans)
    floors = list(floors)
    if not plans or any(plan_of(plans, floor, building) for floor, building in floors):
        return
    known = dict.fromkeys(floor for floor, _ in floors if floor is not None)
    raise InputError(
        f"no plan fits: they are for {some_of(map(_served_floors, plans))}, and the survey's "
        f"floors are {some_of(known)}. Name a plan's floor and building, as in plan.png,floor=1"
    )


def floor_key(floor: Name | None, building: Name | None) -> tuple[str | None, str | None]:
    """A key that is equal for one floor, whether its number is typed as 1, "1" or 1.0."""
    return _name_key(floor), _name_key(building)


def _name_key(name: Name | None) -> str | None:
    if name is None:
        return None
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(name))


def describe_floor(floor: Name | None, building: Name | None) -> str:
    """A floor in words, such as "building A, floor 2". It is empty if both are None."""
    parts = []
    if building is not None:
        parts.append(f"building {building}")
    if floor is not None:
        parts.append(f"floor {floor}")
    return ", ".join(parts)


def _served_floors(plan: Plan) -> str:
    return describe_floor(plan.floor, plan.building) or "every floor"
