"""The methods by name. Each is imported only when it is asked for."""

from collections.abc import Mapping
from importlib import import_module
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted, some_of

if TYPE_CHECKING:  # it brings NumPy, which `vtrs --help` need not wait for
    from vtrs_fast.methods.protocol import Method


class _Entry(NamedTuple):
    module: str
    attribute: str | None = None  # the method, unless it is the module itself
    min_detection: float = 0.0


_ENTRIES = {
    "graded": _Entry("graded"),
    "vtrs": _Entry("vtrs"),
    "dnn-knn": _Entry("dnn_knn", min_detection=0.5),
    "knn": _Entry("baselines", "KNN"),
    "wknn": _Entry("baselines", "WKNN"),
    "mahalanobis": _Entry("mahalanobis"),
    "scan-knn": _Entry("baselines", "SCAN_KNN"),
    "scan-wknn": _Entry("baselines", "SCAN_WKNN"),
    "horus": _Entry("baselines", "HORUS"),
}
METHODS = tuple(_ENTRIES)
DEFAULT_METHOD = "graded"


def is_plain_object(method: Any) -> bool:
    """Whether it has its own `fit(survey)` and `predict(scans)`, which only `compare` calls."""
    learns = hasattr(method, "fit") and hasattr(method, "predict")
    return learns and not isinstance(method, type) and not hasattr(method, "__sklearn_tags__")


def find_method(method: Any) -> "Method":
    """The method with this name, or the one that wraps this scikit-learn estimator."""
    if not isinstance(method, str):
        if not (hasattr(method, "fit") and hasattr(method, "predict")) or isinstance(method, type):
            raise TypeError(
                f"method must be a name or a scikit-learn estimator instance, not {quoted(method)}"
            )
        if is_plain_object(method):
            raise TypeError(
                f"{type(method).__name__} is no scikit-learn estimator, so it makes no locator: "
                "compare runs it, and score takes its answers"
            )
        return cast("Method", import_module("vtrs_fast.methods.estimator").EstimatorMethod(method))
    if method not in _ENTRIES:
        raise InputError(f"there is no method {quoted(method)}: choose from {', '.join(METHODS)}")
    entry = _ENTRIES[method]
    module = import_module(f"vtrs_fast.methods.{entry.module}")
    return cast("Method", getattr(module, entry.attribute) if entry.attribute else module)


def default_settings(method: Any) -> dict[str, Any]:
    """Every setting that a method takes, with its default."""
    parameters = signature(find_method(method).fit).parameters.values()
    own = {each.name: each.default for each in parameters if each.kind is Parameter.KEYWORD_ONLY}
    min_detection = _ENTRIES[method].min_detection if isinstance(method, str) else 0.0
    return {**own, "min_detection": min_detection}


def with_defaults(method: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with defaults for the rest. One that the method lacks is an error."""
    defaults = default_settings(method)
    if unknown := [name for name in settings if name not in defaults]:
        raise TypeError(
            f"method {quoted(method)} has no setting {some_of(unknown)}; "
            f"it takes {', '.join(defaults)}"
        )
    return {**defaults, **settings}
