"""What `graded` stores: its scans, where they were taken, and all that shapes an answer."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, StoredArrays, frozen
from vtrs_fast.methods.graded import learnt
from vtrs_fast.survey.readings import FRESH_SECONDS

LEVELS_A_DB = 2  # a level is a byte: half decibels above the noise floor
FULL_WEIGHT = 64  # and so is a weight: this is a fresh reading of one BSSID
MOST_MASS, SHRINKING = 2**16 - 1, 0.8  # a scan's strengths shrink by this until they sum to that
MOST_TILES = 16

# These define the features, so a change to one needs a new model format.
OFTEN = 13  # a radio that a cell hears at this rate, out of `FULL_WEIGHT`, counts in full there
UNHEARD_GAP = 0.7  # one that it never hears is off by this share of its level
STRANGE_FROM = 0.5  # a scan is strange by how far its share that the area lacks exceeds this
GAP_STEPS = 4  # a gain, and a level in a blend, are rounded to so many steps a level
MEDIAN_STEPS, RETAKES = 3, 2

# The features that score a cell, as docs/graded.md explains them. The last two come after naming.
FEATURES = (
    *("rule", "rules", "extra", "lack"),
    *("gap", "louder", "foreign", "missed", "gain", "area_scatter", "area_foreign"),
    *("density", "distinct", "scans"),
    *("toward", "novel"),
)
FIRST_FEATURES = FEATURES.index("toward")
# What a match is judged by: the features of its cells, and then these. The first three are the
# scan's context, by which the weights of the features change.
SIGNS = (*FEATURES, "richness", "scarcity", "closeness", "exactness", "spread", "strange")
RICHNESS, SCARCITY, CLOSENESS, EXACTNESS, SPREAD_SIGN, STRANGE = range(len(FEATURES), len(SIGNS))
CONTEXTS = 3
FEW_RADIOS, SCARCE_RADIOS, USUAL_RADIOS, MANY_RADIOS = 3, 9, 15, 60
EXACT_FROM, MOST_EXACT = -2.7, 2.0  # as a feature "rule", the first is about 2 dB on each radio


class Constants(NamedTuple):
    """The settings of the design. Lengths count in `Measures.error`, and gaps in dB."""

    cell_side: float = 0.25
    area_width: float = 0.65  # of the Gaussian that blends neighbours into a cell's area
    neighbors: float = 9
    most_rules: float = 128  # of a cell
    tiles: float = 6  # that are scored, at most
    farthest_tile: float = 2.0  # in least distances,
    tile_slack: float = 0.15  # plus this
    fresh_seconds: float = FRESH_SECONDS
    age_reach: float = 11.5  # seconds at which a reading's weight would reach 0
    nearest: float = 0.005  # added to a distance before its logarithm
    seldom: float = 0.05  # a radio that a cell hears this often counts half there
    widest_gap: float = 25.0
    gain_doubt: float = 3.0  # imaginary readings that vote for no gain
    retake_from: float = 3.5  # a scan with more gain is matched again, less the gain
    retake_by: float = 1.3  # times this, as its estimate falls short
    retake_worth: float = 0.1  # and that must lower its best feature "rule" by this
    most_gain: float = 14.0  # no phone is farther off, so the rest counts against the match
    median_softness: float = 1.4  # within this, the geometric median acts like a mean,
    close_hardening: float = 0.8  # less this share of it for each unit of closeness


class Measures(NamedTuple):
    """What `fit` measured of the survey."""

    noise_floor: float  # dBm
    strength_scale: float  # from weight times squared level to a strength, which is a byte
    error: float  # the usual error of held-out scans: the unit of all lengths
    usual_rule: float  # their usual feature "rule"
    sharpness: float  # a factor on the weights of the position
    whole_rooms: float  # 1 if each room is one spot, so that the naming shares choose it; else 0


class Weights(NamedTuple):
    """The first two have a row for any scan, and one to add for each part of its context."""

    naming: Array  # of the first features, for the floor and the label
    position: Array
    exact: float  # the position's weights grow by this share for each unit of exactness
    mismatch: Array  # of the signs, for the log of the mismatch
    doubt: Array  # likewise, for the log of the expected error

    @classmethod
    def learnt(cls, depth: float, rooms: bool) -> "Weights":
        """For a survey of this `tuning.depth`. One of `rooms` has no position to find."""

        def table(weights: Mapping[str, tuple[float, ...]], names: tuple[str, ...]) -> Array:
            usual, by_depth, *by_scan = np.array(
                [weights.get(name, (0,) * (2 + CONTEXTS)) for name in names]
            ).T
            return frozen(np.array([usual + depth * by_depth, *by_scan], np.float32))

        def row(weights: dict[str, float]) -> Array:
            return frozen(np.array([weights.get(name, 0) for name in SIGNS], np.float32))

        return cls(
            table(learnt.NAMING, FEATURES[:FIRST_FEATURES]),
            table(learnt.NAMING if rooms else learnt.POSITION, FEATURES),
            0.0 if rooms else learnt.SHARPEN["exactness"],
            row(learnt.MISMATCH),
            row(learnt.DOUBT),
        )

    @classmethod
    def restore(cls, stored: StoredArrays) -> "Weights":
        def table(name: str, *shape: int) -> Array:
            return stored.get(name, np.float32, shape, -1e3, 1e3)

        return cls(
            table("naming", 1 + CONTEXTS, FIRST_FEATURES),
            table("position", 1 + CONTEXTS, len(FEATURES)),
            stored.number("exact", np.float64, 0, 1e3),
            table("mismatch", len(SIGNS)),
            table("doubt", len(SIGNS)),
        )


class SpotTraits(NamedTuple):
    """Where the scans were taken: the survey's places, with each wobbling stop as one."""

    place: Indices  # the row of `survey.places` that names it
    xy: Floats  # zeros if the survey has labels only
    building: Indices  # a number for each set of spots that one position may blend
    storey: Indices  # for each floor of each building
    room: Indices  # for each label of each storey
    log_prior: Floats

    @classmethod
    def restore(cls, stored: StoredArrays, n_places: int) -> "SpotTraits":
        place = stored.indices("place", None, n_places)
        count = len(place)
        return cls(
            place,
            stored.get("xy", np.float64, (count, 2), -1e18, 1e18),
            stored.indices("building", count, count),
            stored.indices("storey", count, count),
            stored.indices("room", count, count),
            stored.get("log_prior", np.float64, (count,), -100, 0),
        )


class Scans(NamedTuple):
    """Distinct training scans, as readings of radios. Scan i has those from `offsets[i]` on."""

    offsets: Ints
    radios: Indices
    levels: Array  # uint8
    weights: Array  # uint8
    spot: Indices
    copies: Floats  # how many of the survey's scans it stands for
    time: Floats  # of the latest of them; 0 if unknown

    @classmethod
    def restore(cls, stored: StoredArrays, n_radios: int, n_spots: int) -> "Scans":
        radios = stored.indices("radios", None, n_radios)
        spot = stored.indices("spot", None, n_spots)
        stored.require(len(radios) and len(spot), "radios", "is empty")
        return cls(
            stored.offsets("offsets", len(spot), len(radios)),
            radios,
            stored.get("levels", np.uint8, radios.shape, 1),
            stored.get("weights", np.uint8, radios.shape, 1),
            spot,
            stored.get("copies", np.float64, spot.shape, 1e-6, 1e12),
            stored.get("time", np.float64, spot.shape),
        )


class Knowledge(NamedTuple):
    """All of a fitted `graded`. Its tiles are packed from this."""

    radio_of_ap: Indices
    scans: Scans
    spots: SpotTraits
    site: Measures
    constants: Constants
    weights: Weights

    @property
    def n_radios(self) -> int:
        return int(self.radio_of_ap.max()) + 1

    def arrays(self) -> dict[str, Array]:
        groups = {name: group._asdict() for name, group in list(self._asdict().items())[1:]}
        return {"radio_of_ap": self.radio_of_ap} | {
            f"{group}.{name}": value if np.ndim(value) else np.array(value, np.float64)
            for group, members in groups.items()
            for name, value in members.items()
        }

    @classmethod
    def restore(cls, stored: StoredArrays, n_aps: int, n_places: int) -> "Knowledge":
        radio_of_ap = stored.indices("radio_of_ap", n_aps, n_aps)
        spots = SpotTraits.restore(stored.group("spots"), n_places)
        site, design = stored.group("site"), stored.group("constants")
        counts = {"neighbors": 64, "most_rules": 1 << 16, "tiles": MOST_TILES}
        ranges = dict.fromkeys(Constants._fields, (1e-6, 1e6))
        ranges |= {name: (1, most) for name, most in counts.items()}
        ranges["widest_gap"] = 1, 30  # or the kernel's sums of squares could overflow
        return cls(
            radio_of_ap,
            Scans.restore(stored.group("scans"), radio_of_ap.max() + 1, len(spots.place)),
            spots,
            Measures(
                site.number("noise_floor", np.float64, -300, 0),
                site.number("strength_scale", np.float64, 1e-9, 1e3),
                site.number("error", np.float64, 1e-100, 1e19),
                site.number("usual_rule", np.float64, -100, 100),
                site.number("sharpness", np.float64, 0.01, 100),
                site.number("whole_rooms", np.float64, 0, 1),
            ),
            Constants(*(design.number(name, np.float64, *ends) for name, ends in ranges.items())),
            Weights.restore(stored.group("weights")),
        )
