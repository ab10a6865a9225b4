"""How well a fix's probabilities of its floor and label match its hit rate."""

from itertools import pairwise

import numpy as np

import vtrs_fast as vf
from tests.support.sites import labelled, site

FIELDS = {
    **dict.fromkeys(("ujiindoorloc", "tampere", "tau", "wifine", "mall"), "floor"),
    **dict.fromkeys(("hunan", "uci"), "label"),
}
EDGES = (0, 0.5, 0.7, 0.9, 0.97, 1)


def surveys(name):
    return vf.split(labelled()["uci Wi-Fi"]) if name == "uci" else site(name)


def outcomes(method, name):
    """Each answered test scan's probability, and whether its answer is right."""
    train, test = surveys(name)
    field, fixes = FIELDS[name], vf.fit(train, method).locate_many(test)
    right = getattr(fixes, field) == getattr(test, field)
    if field == "floor" and test.building is not None:
        right &= fixes.building == test.building
    answered = fixes.status != "no_known_ap"
    return getattr(fixes, f"{field}_probability")[answered], np.asarray(right)[answered]


def row(name, probability, right):
    """The gap is the mean distance between probability and hit rate, bin by bin."""
    cells, gap = [], 0.0
    for low, high in pairwise(EDGES):
        inside = (low < probability) & (probability <= high)
        gap += abs((probability - right)[inside].sum()) / len(right)
        said, hit = (each[inside].sum() / max(inside.sum(), 1) for each in (probability, right))
        cells.append(f"{said:.2f} / {hit:.2f} ({inside.sum()})" if inside.any() else "")
    whole = f"{probability.mean():.3f} / {right.mean():.3f}"
    return name, FIELDS[name], whole, f"{gap:.3f}", *cells


def table(names, method):
    """Mean probability / hit rate (scans)"""
    yield "Site", "Field", "All", "Gap", *(f"to {edge}" for edge in EDGES[1:])
    for name in (each for each in FIELDS if each in (*names, "uci")):
        yield row(name, *outcomes(method, name))
