"""Algorithms 1 and 2 in plain Python, to be read beside the paper. It checks the fast backends.

Rows are known by their numbers. `R[u]` maps each row v of u's granule to R(u, v).
"""

from collections.abc import Mapping, Sequence
from math import fsum, hypot
from statistics import mean, multimode

TOLERANCE = 1e-9

Row = Sequence[float]
Granule = Mapping[int, float]


def degree(u: Row, v: Row, k: Row) -> float:
    """The relation R(u, v) between two rows (Eq. 1 and 2)."""
    return min(max(0.0, kj - abs(uj - vj)) / kj for uj, vj, kj in zip(u, v, k, strict=True))


def granule(u: Row, table: Sequence[Row], k: Row) -> Granule:
    """The rows related to u, with R(u, v) for each (Eq. 3). Their count is u's support (Eq. 10)."""
    degrees = (degree(u, row, k) for row in table)
    return {v: r for v, r in enumerate(degrees) if r > 0}


def classes(labels: Sequence[int]) -> list[set[int]]:
    """The rows of each class, in the order of their labels."""
    members: dict[int, set[int]] = {label: set() for label in sorted(labels)}
    for row, label in enumerate(labels):
        members[label].add(row)
    return list(members.values())


def lower(R: Sequence[Granule], D: set[int]) -> list[int]:
    """The lower approximation of class D (Eq. 4)."""
    return [u for u in range(len(R)) if all(v in D for v in R[u])]


def upper(R: Sequence[Granule], D: set[int]) -> list[int]:
    """The upper approximation of class D (Eq. 5)."""
    return [u for u in range(len(R)) if any(v in D for v in R[u])]


def lower_membership(R: Sequence[Granule], D: set[int]) -> list[float]:
    """Each row's membership in the lower approximation of class D (Eq. 6)."""
    return [min(max(1 - r, float(v in D)) for v, r in R[u].items()) for u in range(len(R))]


def upper_membership(R: Sequence[Granule], D: set[int]) -> list[float]:
    """Each row's membership in the upper approximation of class D (Eq. 7)."""
    return [max(min(r, float(v in D)) for v, r in R[u].items()) for u in range(len(R))]


def credibility(R: Sequence[Granule], classes: Sequence[set[int]]) -> list[float]:
    """The credibility of each row's rule (Eq. 9)."""
    of_rule = {}
    for D in classes:
        membership = lower_membership(R, D)
        for i in D:
            of_rule[i] = min(max(1 - r, membership[u]) for u, r in R[i].items())
    return [of_rule[i] for i in range(len(R))]


def own_membership(R: Sequence[Granule], classes: Sequence[set[int]]) -> list[float]:
    """Eq. 6, for each row in its own class."""
    of_row: dict[int, float] = {}
    for D in classes:
        of_row |= {u: each for u, each in enumerate(lower_membership(R, D)) if u in D}
    return [of_row[u] for u in range(len(R))]


def dependency(table: Sequence[Row], k: Row, classes: Sequence[set[int]], on: list[int]) -> float:
    """The dependency of the classes on the columns that `on` lists."""
    rows = [[row[j] for j in on] for row in table]
    k = [k[j] for j in on]
    return fsum(own_membership([granule(u, rows, k) for u in rows], classes)) / len(rows)


def classify(
    scans: Sequence[Row],
    table: Sequence[Row],
    k: Row,
    classes: Sequence[set[int]],
    credibility: Sequence[float],
    support: Sequence[int],
    no_match: str,
    weights: Row,
    widest_gaps: Row,
) -> list[int]:
    """Algorithm 2: the number of each scan's class. Classes are in the order of their labels.

    In the paper every weight is 1 and no gap is capped. A categorical column's gaps stop at 1.
    """

    def centre(values: list[float], j: int) -> float:
        return min(multimode(values)) if widest_gaps[j] == 1 else mean(values)

    def dist(u: Row, v: Row) -> float:
        return hypot(*(min(abs(u[j] - v[j]), widest_gaps[j]) * weights[j] for j in range(len(k))))

    class_support = [max(support[i] for i in D) / len(D) for D in classes]
    means = [[centre([table[i][j] for i in D], j) for j in range(len(k))] for D in classes]
    answers = []
    for scan in scans:
        degrees = [max(min(degree(scan, table[i], k), credibility[i]) for i in D) for D in classes]
        best = max(degrees)
        tied = [c for c in range(len(classes)) if degrees[c] >= best - TOLERANCE]
        if best > TOLERANCE or no_match == "paper":
            most = max(class_support[c] for c in tied)
            tied = [c for c in tied if class_support[c] == most]
        least = min(dist(scan, means[c]) for c in tied)
        answers.append(min(c for c in tied if dist(scan, means[c]) <= least + TOLERANCE))
    return answers
