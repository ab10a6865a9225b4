"""A simulated site, and ways for it to change."""

from functools import cache

import numpy as np

import vtrs_fast as vf

SITE = {"floors": 3, "aps_per_floor": 16, "places_per_floor": 120, "scans_per_place": 3, "seed": 4}
YEAR = 3e7


@cache
def visit(number, **changes):
    return vf.simulate(**SITE | changes, visit=number)


@cache
def model(**changes):
    return vf.fit(visit(0, **changes))


def blind(scans):
    return scans.replace(xy=None, floor=None, building=None, label=None)


def error(locator, test):
    return vf.evaluate(locator, test).mean


def renamed(scans, aps):
    return scans.rename_aps({ap: f"new {ap.replace(':', '')[::-1]}x" for ap in aps})


def later(scans, years=1):
    return scans.replace(time=years * YEAR + 3.0 * np.arange(len(scans)))


ROOMS = {
    "lab": [-50, -75, -85, -80],
    "hall": [-72, -55, -75, -82],
    "den": [-85, -74, -52, -76],
    "loft": [-80, -84, -72, -55],
}


def home(scans, seed, noise=6, rooms=ROOMS):
    """Four rooms and four receivers, with this many scans of each room."""
    means = np.repeat(list(rooms.values()), scans, axis=0)
    rss = np.random.default_rng(seed).normal(means, noise).round().clip(max=-20)
    labels = np.repeat(list(rooms), scans)
    return vf.Survey(np.where(rss < -97, np.nan, rss), list("ABCD"), label=labels)


def with_hotspot(scans, level=-42.0, rows=slice(None)):
    column = np.full(len(scans), np.nan)
    column[rows] = np.random.default_rng(0).normal(level, 3, len(scans)).round()[rows]
    fields = {name: getattr(scans, name) for name in ("xy", "floor", "device", "time")}
    return vf.Survey(np.column_stack([scans.rss, column]), [*scans.aps, "hotspot"], **fields)


def same_answers(one, other, test):
    return np.array_equal(one.locate_many(test).xy, other.locate_many(test).xy)


def house(seed, n_aps, n_rooms, scans, number, rooms=None):
    """Two rows of 4 m rooms, with this many scans of each room, or of the given ones."""
    layout, random = np.random.default_rng(seed), np.random.default_rng([seed, number])
    ap_xy = layout.uniform([0, 0], [2 * n_rooms, 8], (n_aps, 2))
    walls = layout.normal(0, 4, (n_rooms, n_aps))
    room = np.repeat(np.arange(n_rooms) if rooms is None else rooms, scans)
    xy = 4 * np.column_stack([room // 2, room % 2]) + random.uniform(0, 4, (len(room), 2))
    distance = np.linalg.norm(xy[:, None] - ap_xy, axis=2)
    rss = random.normal(-38 - 32 * np.log10(distance + 1) + walls[room], 3).round()
    rss[(random.random(rss.shape) < 0.04) | (rss < -92)] = np.nan
    return vf.Survey(rss, [f"ap{ap}" for ap in range(n_aps)], label=room)
