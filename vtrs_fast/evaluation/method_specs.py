"""What `compare` accepts as a method, and the names that it gives to its rows."""

from collections.abc import Iterable, Mapping
from inspect import signature
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.report import Report
from vtrs_fast.locator.locator import Locator
from vtrs_fast.methods.arguments import MethodLike
from vtrs_fast.methods.registry import METHODS, is_plain_object, with_defaults
from vtrs_fast.text import quoted

MethodEntry: TypeAlias = MethodLike | tuple[MethodLike, Mapping[str, object]] | Locator | Report
Methods: TypeAlias = (
    MethodLike | Locator | Report | Iterable[MethodEntry] | Mapping[str, MethodEntry]
)

_MAX_VALUES_IN_NAME = 8  # A setting with more values is shown as their number.


class MethodSpec(NamedTuple):
    """One row of a comparison, before it runs."""

    method: Any  # a name, an estimator, the user's own object, a fitted locator or a report
    settings: dict[str, Any]
    run_settings: tuple[str, ...] = ()  # which of a run's "seed" and "threads" the method accepts

    @property
    def is_fitted(self) -> bool:
        return isinstance(self.method, Locator | Report)


def parse_methods(methods: Any) -> dict[str, MethodSpec]:
    """Check `compare`'s methods, so that a mistake is refused before any work. Name their rows."""
    if isinstance(methods, str | Locator | Report) or hasattr(methods, "fit"):
        methods = [methods]
    specs: dict[str, MethodSpec] = {}
    if isinstance(methods, Mapping):
        for name, entry in methods.items():
            specs[_unused_name(str(name), specs)] = _parse_entry(entry)
    else:
        for spec in map(_parse_entry, methods):
            specs[_unused_name(_default_name(spec), specs)] = spec
    if not specs:
        raise InputError(f"methods is empty: choose from {', '.join(METHODS)}")
    return specs


def _parse_entry(entry: Any) -> MethodSpec:
    method = entry
    settings = {}
    if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping):
        method = entry[0]
        settings = dict(entry[1])
    if isinstance(method, Locator | Report):
        if settings:
            raise TypeError(f"a {type(method).__name__} is already fitted, and takes no settings")
        return MethodSpec(method, settings)
    if is_plain_object(method):
        return MethodSpec(method, settings, _run_settings_of_object(method, settings))
    takes_seed = "seed" in with_defaults(method, settings)
    return MethodSpec(method, settings, ("threads", "seed") if takes_seed else ("threads",))


def _run_settings_of_object(method: Any, settings: Mapping[str, Any]) -> tuple[str, ...]:
    """Which of "threads" and "seed" the object's `fit` names. Refuse one that cannot be called."""
    fit_signature = signature(method.fit)
    accepted = tuple(name for name in ("threads", "seed") if name in fit_signature.parameters)
    try:
        fit_signature.bind(None, **dict.fromkeys([*accepted, *settings]))
    except TypeError as error:
        raise TypeError(
            f"{type(method).__name__}.fit is called with the training survey and any settings, "
            f"unless it is a scikit-learn estimator: {error}"
        ) from None
    return accepted


def _default_name(spec: MethodSpec) -> str:
    """The method's name with its settings, such as "wknn neighbors=5"."""
    if isinstance(spec.method, Locator | Report):
        return spec.method.method
    words = [spec.method if isinstance(spec.method, str) else type(spec.method).__name__]
    for name, value in spec.settings.items():
        size = np.asarray(value, object).size
        shown = f"({size:,} values)" if size > _MAX_VALUES_IN_NAME else quoted(value)
        words.append(f"{name}={shown}")
    return " ".join(words)


def _unused_name(wanted: str, taken: Mapping[str, object]) -> str:
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted} ({number})"
    return name


def settings_for_rows(settings: Mapping[str, Any], survey_size: int, rows: Array) -> dict[str, Any]:
    """The settings for a fit on some rows. `zones` with a value for each scan is cut to match."""
    zones = np.asarray(settings.get("zones"))
    if zones.shape == (survey_size,):
        return {**settings, "zones": zones[rows]}
    return dict(settings)
