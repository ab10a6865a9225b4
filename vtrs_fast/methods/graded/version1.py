"""Recover the scans inside a `graded` of model format 1, so that it can be fitted again."""

import numpy as np

from vtrs_fast.arrays import Floats, Indices, StoredArrays
from vtrs_fast.survey.fields import MAX_COORDINATE
from vtrs_fast.survey.readings import Readings

# That format kept its distinct scans, the rules, in pages of 16, and numbered them slot by slot.
_PAGE = 16
_TOP_LEVEL = 200  # the stored level of a reading of 0 dBm
# A model without positions had this "leeway". A slot's log prior was then the log of its copies.
_ROOMS_LEEWAY = 20.0
_LOG_PRIOR = 2  # its row in "traits"
_MOST_COPIES = 8


def recover(stored: StoredArrays, n_aps: int, n_places: int) -> tuple[Readings, Indices, Floats]:
    """Return the rules as scans, the place of each, and the planar position of every place."""
    tiles = stored.group("tiles")
    traits = tiles.get("traits", np.float32, (None, 3, _PAGE))
    pages = len(tiles.get("rule_mass", np.float32, (None, _PAGE)))
    first_rule = tiles.offsets(
        "first_rule",
        _PAGE * len(traits),
        tiles.get("first_rule", np.int64, (None,), 0, _PAGE * pages).max(initial=0),
    )
    page_aps = tiles.indices("page_aps", None, n_aps)
    page_sizes = np.diff(tiles.offsets("page_offsets", pages, len(page_aps)))
    levels = tiles.get("page_cells", np.uint8, (len(page_aps), _PAGE))
    noise_floor = tiles.number("noise_floor", np.float64, -300, -1)
    place_of_slot = tiles.indices("places", len(first_rule) - 1, n_places)
    xy = stored.get("plan.xy", np.float64, (n_places, 2), -MAX_COORDINATE, MAX_COORDINATE)

    row, lane = np.nonzero(levels)
    rule = np.repeat(np.arange(pages), page_sizes)[row] * _PAGE + lane
    keys, first = np.unique(rule * n_aps + page_aps[row], return_index=True)
    tiles.require(len(keys) and keys[-1] < first_rule[-1] * n_aps, "page_cells", "fits no rules")
    rss = noise_floor * (1 - levels[row, lane][first] / _TOP_LEVEL)
    rss = np.clip(rss, -199.5, 0)
    offsets = np.searchsorted(keys, np.arange(first_rule[-1] + 1) * n_aps)
    rules = Readings(offsets, (keys % n_aps).astype(np.int32), rss, n_aps)

    slot = np.repeat(np.arange(len(place_of_slot)), np.diff(first_rule))
    copies = (rules.counts > 0).astype(np.int64)
    if tiles.number("leeway", np.float64, 1, 1e3) == _ROOMS_LEEWAY:
        log_copies = traits[:, _LOG_PRIOR].ravel()[slot].clip(0, np.log(_MOST_COPIES))
        copies *= np.rint(np.exp(log_copies)).astype(np.int64)
    rows = np.repeat(np.arange(len(rules)), copies)
    return rules.take(rows), place_of_slot[slot[rows]], xy
