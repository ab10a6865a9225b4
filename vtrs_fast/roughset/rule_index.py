"""The bitmap index with which a scan finds the rules in its reach.

Each rule has a few keys (csrc/roughset/keys.hpp), none of which differs from a scan's by more
than 1 - R. One more key is 1 - credibility, for which every scan has 0. So a rule of degree d has
all its keys within a radius of 1 - d of the scan's.

The C++ core has put similar rules next to each other. Each 64 rules are a group, each 64 groups a
section, and each 8 sections a block. A block divides the range of each key into bins. A section
has bitmaps with a bit for each of its groups, and a group has them for its rules. They are
range-encoded: two of them give the members that lie between any two bins. The AND of those over
all keys leaves the few rules that must be measured.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.build import core
from vtrs_fast._util.memory import require_memory
from vtrs_fast.arrays import Array, Floats, Indices, Ints

BITS = 64
BLOCK_SECTIONS = 8
BLOCK_GROUPS = BLOCK_SECTIONS * BITS
MOST_KEYS = core.MAX_KEYS + 1
FURTHEST_KEY = 1e9  # further keys count as this, so that a bin's number always fits an integer

BLOCK_KEY = np.dtype([(name, np.float64) for name in ("low", "high", "origin", "scale")])
"""A block's range in one key. A value's bin is (value - origin) * scale, cut off at both ends."""

QUERY_KEY = np.dtype([("value", np.float64), ("start", np.uint64), ("stop", np.uint64)])
"""A scan's key, and where the ends of its reach stand among a section's or a group's bitmaps."""

_BLOCK_RULES = BLOCK_GROUPS * BITS
_BINS_OF_ALL_KEYS = 512  # few keys rule out little, unless each has many bins
_FEWEST_BINS = 32
_NARROWEST_RANGE = 1e-6
_OUTLIER_FRACTION = 0.05
_SAMPLED_RULES = 512  # this many rules of a block are enough to find its outliers
# Where rules lie far apart, the best one is still mostly within this fraction of k.
_WIDEST_FIRST_RADIUS = 0.6


class CoreIndex(NamedTuple):
    """The index of the C++ core, as csrc/roughset/index.hpp lays it out."""

    n_keys: int
    key_of: Indices  # for each column; `n_keys` if it has none
    origins: Floats  # for each column
    n_leaves: int
    first_child: Indices
    boxes: Array

    def rule_keys(self, n_rules: int) -> Array:
        """A row for each key, with a column for each rule."""
        in_leaves = self.boxes.reshape(-1, self.n_keys, core.FAN_OUT)[: self.n_leaves]
        return in_leaves.transpose(1, 0, 2).reshape(self.n_keys, -1)[:, :n_rules]


class RuleIndex(NamedTuple):
    """The bitmaps. Their last two axes are the key, and a bin b from 0 to the number of bins."""

    blocks: Array  # a `BLOCK_KEY` for each block and key
    groups_begun: Ints  # for each section: its groups with a rule in a bin before b
    groups_ended: Ints  # for each section: its groups with all their rules in bins before b
    rules_before: Ints  # for each group: its rules in bins before b
    first_radius: float  # a search looks within this radius first, in units of k


def index_rules(keys: Array, credibility: Floats) -> RuleIndex:
    """Index the rules whose credibility is above 0. `keys` has a column for each rule."""
    n_keys = len(keys) + 1
    n_bins = max(_BINS_OF_ALL_KEYS // n_keys, _FEWEST_BINS)
    n_groups = -(-len(credibility) // BITS)
    require_memory(16 * n_groups * n_keys * n_bins, "the rules' index", "use fewer rows")
    rules_before = np.zeros((n_groups, n_keys, n_bins + 1), np.int64)
    groups_begun, groups_ended = np.zeros((2, -(-n_groups // BITS), n_keys, n_bins + 1), np.int64)
    blocks = np.zeros((-(-n_groups // BLOCK_GROUPS), n_keys), BLOCK_KEY)
    blocks["low"] = np.inf  # no scan reaches a block without a credible rule

    radii = []
    for number, block in enumerate(blocks):
        rules = slice(number * _BLOCK_RULES, (number + 1) * _BLOCK_RULES)
        credible = np.flatnonzero(credibility[rules] > 0)
        if len(credible):
            points = np.vstack([keys[:, rules], 1 - credibility[rules]])[:, credible]
            points = points.clip(-FURTHEST_KEY, FURTHEST_KEY)
            _choose_bins(block, points, n_bins)
            own_groups = slice(number * BLOCK_GROUPS, (number + 1) * BLOCK_GROUPS)
            _mark_rules(rules_before[own_groups], block, credible, points)
            # About half the gap between neighbouring rules, if they filled the block evenly.
            widest = n_bins / block["scale"][:-1].min()
            radii.append(widest / len(credible) ** (1 / len(keys)) / 2)

    for section in range(len(groups_begun)):
        groups = rules_before[section * BITS : (section + 1) * BITS]
        bits = _bits(np.arange(len(groups)))[:, None, None]
        groups_begun[section] = np.where(groups != 0, bits, 0).sum(axis=0)
        groups_ended[section] = np.where(groups == groups[:, :, -1:], bits, 0).sum(axis=0)

    first_radius = min(float(np.median(radii or [1])), _WIDEST_FIRST_RADIUS)
    return RuleIndex(blocks, groups_begun, groups_ended, rules_before, first_radius)


def _choose_bins(block: Array, points: Floats, n_bins: int) -> None:
    """Set a block's box, and bins that span it. Far outliers are left to the first and last bin."""
    block["low"] = points.min(axis=1)
    block["high"] = points.max(axis=1)
    sample = np.sort(points[:, :: 1 + points.shape[1] // _SAMPLED_RULES], axis=1)
    outliers = int(_OUTLIER_FRACTION * sample.shape[1])
    usual_low = sample[:, outliers]
    usual_high = sample[:, -1 - outliers]
    margin = np.maximum(usual_high - usual_low, 1)
    low = np.maximum(block["low"], usual_low - margin)
    high = np.minimum(block["high"], usual_high + margin)
    block["origin"] = low
    block["scale"] = n_bins / np.maximum(high - low, _NARROWEST_RANGE)


def _mark_rules(rules_before: Ints, block: Array, rules: Ints, points: Floats) -> None:
    """Fill a block's bitmaps for the rules with these numbers in it, and these keys."""
    n_groups, n_keys, n_bins = rules_before[:, :, 1:].shape
    groups, bit_indices = np.divmod(rules, BITS)
    bits = _bits(bit_indices)
    for key in range(n_keys):
        positions = (points[key] - block["origin"][key]) * block["scale"][key]
        bins = positions.clip(0, n_bins - 1).astype(np.intp)
        rules_in_bin = np.zeros(n_groups * n_bins, np.int64)
        np.add.at(rules_in_bin, groups * n_bins + bins, bits)
        rules_before[:, key, 1:] = rules_in_bin.reshape(n_groups, n_bins).cumsum(axis=1)


def _bits(bit_indices: Ints) -> Ints:
    bits: Ints = np.left_shift(1, bit_indices, dtype=np.int64)
    return bits
