"""What `compare` takes as a method, and the names of its rows."""

from collections.abc import Mapping
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.report import Report
from vtrs_fast.locator.locator import Locator
from vtrs_fast.methods.registry import METHODS, is_plain_object, with_defaults
from vtrs_fast.text import quoted

_SHOWN_VALUES = 8  # of one setting, in the name of a row


class Entrant(NamedTuple):
    method: Any  # a name, an estimator, a plain object, a fitted locator or a report
    settings: dict[str, Any]
    offered: tuple[str, ...] = ()  # which of a run's `seed` and `threads` it takes as settings

    @property
    def is_fitted(self) -> bool:
        return isinstance(self.method, Locator | Report)


def parse_methods(methods: Any) -> dict[str, Entrant]:
    """The methods by the names of their rows. A slip in any is refused before work starts."""
    if isinstance(methods, str | Locator | Report) or hasattr(methods, "fit"):
        methods = [methods]
    named = methods.items() if isinstance(methods, Mapping) else ((None, each) for each in methods)
    entrants: dict[str, Entrant] = {}
    for given, entry in named:
        paired = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)
        method, settings = entry if paired else (entry, {})
        name = title = _title(method, settings) if given is None else str(given)
        repeat = 1
        while name in entrants:
            repeat += 1
            name = f"{title} ({repeat})"
        entrants[name] = Entrant(method, dict(settings), _offered(method, settings))
    if not entrants:
        raise InputError(f"methods is empty: choose from {', '.join(METHODS)}")
    return entrants


def _offered(method: Any, settings: Mapping[str, Any]) -> tuple[str, ...]:
    if isinstance(method, Locator | Report):
        if settings:
            raise TypeError(f"a {type(method).__name__} is already fitted, and takes no settings")
        return ()
    if not is_plain_object(method):
        return ("threads", "seed") if "seed" in with_defaults(method, settings) else ("threads",)
    taken = signature(method.fit)
    offered = tuple(name for name in ("threads", "seed") if name in taken.parameters)
    try:
        taken.bind(None, **dict.fromkeys([*offered, *settings]))
    except TypeError as error:
        raise TypeError(
            f"{type(method).__name__}.fit is called with the training survey and any settings, "
            f"unless it is a scikit-learn estimator: {error}"
        ) from None
    return offered


def _title(method: Any, settings: Mapping[str, Any]) -> str:
    if isinstance(method, Locator | Report):
        return method.method
    title = method if isinstance(method, str) else type(method).__name__
    return title + "".join(f" {name}={_brief(value)}" for name, value in settings.items())


def _brief(value: Any) -> str:
    size = np.asarray(value, object).size
    return f"({size:,} values)" if size > _SHOWN_VALUES else quoted(value)
