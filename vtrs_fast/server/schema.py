"""The types of the service's requests and responses.

They validate requests and encode responses. Their names and docstrings appear in the OpenAPI
document.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.json import encode

from vtrs_fast.locator import fixes
from vtrs_fast.scalars import whole_number
from vtrs_fast.survey._encode import OLDEST, WEAKEST
from vtrs_fast.tracking.state import MAX_STATE

# This is enough for thousands of APs. Parsing one scan blocks other requests, so it has a limit.
MAX_SCAN_BYTES = 256 << 10


@dataclass(frozen=True)
class Limits:
    """The largest request that the service accepts."""

    max_body_bytes: int = 4 << 20
    max_scans: int = 10_000

    def __post_init__(self) -> None:
        for field in fields(self):
            limit = whole_number(field.name, getattr(self, field.name), 1)
            object.__setattr__(self, field.name, limit)  # The class is frozen.


Reading = Annotated[float, Meta(gt=WEAKEST, le=0)]
Scan = Annotated[dict[str, Reading], Meta(description="The dBm of each AP heard, by MAC or name.")]
Age = Annotated[float, Meta(ge=0, le=OLDEST)]
Ages = Annotated[dict[str, Age], Meta(description="The seconds since each AP was heard.")]
Probability = Annotated[float, Meta(ge=0, le=1)]
Time = Annotated[float, Meta(ge=-1e19, le=1e19, description="Seconds, or milliseconds since 1970.")]
State = Annotated[str, Meta(max_length=MAX_STATE, description="Send this back unchanged.")]
Name = int | float | str


class Fix(Struct, gc=False):
    """Where a scan was taken. A field is null if the survey or the answer does not have it."""

    x: float | None
    y: float | None
    floor: Name | None
    building: Name | None
    label: Name | None
    radius: Annotated[float | None, Meta(description="The error should be less in 90% of fixes.")]
    status: Literal["ok", "poor_match", "no_known_ap"]
    unknown_aps: Annotated[int, Meta(description="APs heard that the model does not use.")]
    floor_probability: Annotated[
        Probability | None, Meta(description="The probability that floor and building are right.")
    ]
    label_probability: Annotated[
        Probability | None, Meta(description="The probability that the label is right.")
    ]


# Gives the values of a locator's fix, in the order of the fields of the `Fix` above.
fix_values: Callable[[fixes.Fix], tuple[Any, ...]] = attrgetter(*Fix.__struct_fields__)


def encode_fix(fix: fixes.Fix) -> bytes:
    """A locator's fix as a JSON object."""
    return encode(Fix(*fix_values(fix)))


class TrackedFix(Fix, gc=False):
    """Where a device is, and the state to send with its next scan."""

    state: State


class Step(Struct, forbid_unknown_fields=True):
    """A device's next scan. Without a state from the current model, a new track starts."""

    scan: Scan
    time: Time
    state: State | None = None
    ages: Ages | None = None


class DeviceScan(Struct, forbid_unknown_fields=True):
    """A device's next scan, for `vtrs live`, which keeps the state of each track itself."""

    scan: Scan
    time: Time | None = None
    ages: Ages | None = None


class Fixes(Struct):
    """A fix for each scan of a batch, in its order."""

    fixes: list[Fix]


class ModelInfo(Struct):
    """The model in use, and the limits on a request."""

    method: str
    settings: dict[str, Any]
    chosen: Annotated[dict[str, Any], Meta(description="The settings that fitting tuned.")]
    scans: int
    places: int
    aps: int
    aps_in_use: int
    coordinates: Literal["planar", "lonlat"] | None
    floors: list[Name] | None
    buildings: list[Name] | None
    labels: int | None
    checksum: Annotated[str | None, Meta(description="The SHA-256 of its file.")]
    reload_warning: Annotated[str | None, Meta(description="Why it may be for another site.")]
    modified: Annotated[str | None, Meta(description="When its file was written, in ISO 8601.")]
    reload_error: Annotated[str | None, Meta(description="Why the latest file did not load.")]
    max_body_bytes: int
    max_scans: int


class Health(Struct):
    """The service is ready to answer."""

    status: Literal["ok"]


class Problem(Struct):
    """Why a request was refused."""

    detail: str
