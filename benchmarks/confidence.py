"""How well a fix's probabilities of its floor and label match its hit rate, on the public sites.

python -m benchmarks.confidence [METHOD [SITE ...]]
"""

import sys
from itertools import pairwise

import numpy as np

import vtrs_fast as vf
from benchmarks.sites import DATA, site

FIELDS = {
    **dict.fromkeys(("ujiindoorloc", "tampere", "tau", "wifine", "mall"), "floor"),
    **dict.fromkeys(("hunan", "uci"), "label"),
}
EDGES = (0, 0.5, 0.7, 0.9, 0.97, 1)


def surveys(name):
    if name != "uci":
        return site(name)
    table = np.loadtxt(DATA / "uci" / "wifi_localization.txt")
    return vf.split(vf.Survey(table[:, :-1], label=table[:, -1].astype(int)))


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
    return f"| {' | '.join([name, FIELDS[name], whole, f'{gap:.3f}', *cells])} |"


def main(method="graded", *names):
    print(f"{method}: mean probability / hit rate (scans)\n")
    titles = ["Site", "Field", "All", "Gap", *(f"to {edge}" for edge in EDGES[1:])]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for name in names or FIELDS:
        print(row(name, *outcomes(method, name)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
