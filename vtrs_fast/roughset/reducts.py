"""Attribute reduction: how much a table's classes depend on its columns, and on which."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.errors import InputError
from vtrs_fast.roughset import checks
from vtrs_fast.roughset.backends import backend_named
from vtrs_fast.roughset.conditions import Conditions
from vtrs_fast.roughset.native import budget
from vtrs_fast.scalars import whole_number
from vtrs_fast.text import some_of

TIE = 1e-12  # dependencies this close are equal: rounding must not choose a column


def dependency(
    X: Any,
    y: Any,
    k: Any = "auto",
    *,
    categorical: Any = None,
    backend: str = "native",
    threads: int | None = None,
) -> float:
    """The mean of each row's lower membership in its own class (Eq. 6), from 0 to 1.

    `k` is as in `build_rules`; "auto" is each column's standard deviation.
    """
    return _dependency(*_problem(X, y, k, categorical, threads), backend, threads)


def reduct(
    X: Any,
    y: Any,
    k: Any = "auto",
    size: int | None = None,
    *,
    categorical: Any = None,
    backend: str = "native",
    threads: int | None = None,
) -> list[Any]:
    """Columns in the order chosen, each adding the most dependency; the leftmost, in a tie.

    It stops at `size` columns or, without one, on reaching the dependency of all the columns.
    A data frame gives names, and an array column numbers.
    """
    conditions, labels = _problem(X, y, k, categorical, threads)
    names = conditions.columns.names
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"X has more than one column named {some_of(repeated)}, so a name would not say which "
            "was chosen: rename them, or pass X.to_numpy()"
        )
    return [names[column] for column, _ in reduction(conditions, labels, size, backend, threads)]


def reduction(
    conditions: Conditions, labels: Indices, size: int | None, backend: str, threads: int | None
) -> list[tuple[int, float]]:
    """Each column of the reduct, by number, with the dependency that it brings them to."""
    steps = _greedy(conditions, labels, backend, threads)
    if size is not None:
        return list(islice(steps, whole_number("size", size, 1, conditions.table.width)))
    whole, chosen = _dependency(conditions, labels, backend, threads), []
    reached = float(not labels.any())  # with no column, all rows are alike
    while reached < whole - TIE:
        chosen.append(next(steps))
        reached = chosen[-1][1]
    return chosen


def _problem(
    X: Any, y: Any, k: Any, categorical: Any, threads: int | None
) -> tuple[Conditions, Indices]:
    conditions = Conditions.of(X, k, categorical, budget(threads))
    return conditions, checks.labels(y, conditions.table.rows, budget(threads))[1]


def _dependency(
    conditions: Conditions, labels: Indices, backend: str, threads: int | None
) -> float:
    engine = backend_named(backend)(conditions.table, conditions.finite_k, threads)
    return math.fsum(engine.own_membership(labels).data) / len(labels)


def _greedy(
    conditions: Conditions, labels: Indices, backend: str, threads: int | None
) -> Iterator[tuple[int, float]]:
    gains = backend_named(backend).dependencies
    chosen: list[int] = []
    for with_column in gains(conditions.table, conditions.finite_k, labels, chosen, threads):
        with_column[chosen] = -np.inf
        chosen.append(int(np.argmax(with_column >= with_column.max() - TIE)))
        yield chosen[-1], float(with_column[chosen[-1]])
