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
from vtrs_fast.roughset.backends import Native, Reference
from vtrs_fast.roughset.conditions import Conditions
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
    conditions, labels = _problem(X, y, k, categorical)
    return _dependency(conditions.engine(backend, labels, threads))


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
    conditions, labels = _problem(X, y, k, categorical)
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
    steps = _greedy(engine := conditions.engine(backend, labels, threads))
    if size is not None:
        return list(islice(steps, whole_number("size", size, 1, conditions.table.width)))
    whole, chosen = _dependency(engine), []
    reached = float(not labels.any())  # with no column, all rows are alike
    while reached < whole - TIE:
        chosen.append(next(steps))
        reached = chosen[-1][1]
    return chosen


def _problem(X: Any, y: Any, k: Any, categorical: Any) -> tuple[Conditions, Indices]:
    conditions = Conditions.of(X, k, categorical)
    return conditions, checks.labels(y, conditions.table.rows)[1]


def _dependency(engine: Native | Reference) -> float:
    return math.fsum(engine.judged[0].data) / len(engine.judged[0])


def _greedy(engine: Native | Reference) -> Iterator[tuple[int, float]]:
    chosen: list[int] = []
    for with_column in map(np.array, engine.dependencies(chosen)):
        with_column[chosen] = -np.inf
        chosen.append(int(np.argmax(with_column >= with_column.max() - TIE)))
        yield chosen[-1], float(with_column[chosen[-1]])
