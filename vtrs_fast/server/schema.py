"""What the service takes and gives. These types check requests, write answers and make the docs."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from vtrs_fast.scalars import whole_number
from vtrs_fast.survey._encode import OLDEST, WEAKEST
from vtrs_fast.tracking.state import MAX_STATE

MAX_SCAN_BYTES = 256 << 10  # thousands of APs; one scan is parsed without a pause


@dataclass(frozen=True)
class Limits:
    max_body_bytes: int = 4 << 20
    max_scans: int = 10_000

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            vars(self)[name] = whole_number(name, limit, 1)


Reading = Annotated[float, Meta(gt=WEAKEST, le=0)]
Scan = Annotated[dict[str, Reading], Meta(description="The dBm of each AP heard, by MAC or name.")]
Age = Annotated[float, Meta(ge=0, le=OLDEST)]
Ages = Annotated[dict[str, Age], Meta(description="The seconds since each AP was heard.")]
Probability = Annotated[float, Meta(ge=0, le=1)]
Time = Annotated[float, Meta(ge=-1e19, le=1e19, description="Seconds, or milliseconds since 1970.")]
State = Annotated[str, Meta(max_length=MAX_STATE, description="A track, to be sent back as it is.")]
Name = int | float | str


class Fix(Struct, gc=False):
    """Where a scan was taken. A field that the survey or the answer lacks is null."""

    x: float | None
    y: float | None
    floor: Name | None
    building: Name | None
    label: Name | None
    radius: Annotated[float | None, Meta(description="Meant to hold the truth 90% of the time.")]
    status: Literal["ok", "poor_match", "no_known_ap"]
    unknown_aps: Annotated[int, Meta(description="APs heard that the model does not use.")]
    floor_probability: Annotated[
        Probability | None, Meta(description="That the floor and the building are right.")
    ]
    label_probability: Annotated[Probability | None, Meta(description="That the label is right.")]


def values_of(fix: Any) -> Any:
    """A locator's fix, as the arguments of a `Fix`."""
    return *fix, fix.floor_probability, fix.label_probability


class TrackedFix(Fix, gc=False):
    """Where a device is, and the state to send with its next scan."""

    state: State


class Step(Struct, forbid_unknown_fields=True):
    """A device's next scan. With no state, or another model's, its track starts here."""

    scan: Scan
    time: Time
    state: State | None = None
    ages: Ages | None = None


class Fixes(Struct):
    """A fix for each scan of a batch, in its order."""

    fixes: list[Fix]


class ModelInfo(Struct):
    """The model in use, and the limits on a request."""

    method: str
    settings: dict[str, Any]
    chosen: Annotated[dict[str, Any], Meta(description="What the method tuned for itself.")]
    scans: int
    places: int
    aps: int
    aps_in_use: int
    coordinates: Literal["planar", "lonlat"] | None
    floors: list[Name] | None
    buildings: list[Name] | None
    labels: int | None
    checksum: Annotated[str | None, Meta(description="The SHA-256 of its file.")]
    reload_warning: Annotated[str | None, Meta(description="Why it may be another site's.")]
    modified: Annotated[str | None, Meta(description="When its file was written, in ISO 8601.")]
    reload_error: Annotated[str | None, Meta(description="Why the file now there is not in use.")]
    max_body_bytes: int
    max_scans: int


class Health(Struct):
    status: Literal["ok"]


class Problem(Struct):
    """Why a request was refused."""

    detail: str
