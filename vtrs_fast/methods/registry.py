"""The positioning methods by name. docs/architecture.md has the steps to add one.

A method's module is imported only when the method is used.
"""

from collections.abc import Mapping
from inspect import Parameter, signature
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted, some_of

if TYPE_CHECKING:  # The protocol imports NumPy, which `vtrs --help` should not wait for.
    from vtrs_fast.methods.protocol import Method


class _Entry(NamedTuple):
    """Where a method is, and how the library prepares a survey for it."""

    # "module" if the module is the method, or else "module:object".
    path: str
    # The default of the setting that drops unstable APs: a detection rate, from 0 to 1.
    min_detection: float = 0.0


# Users pass these names to `fit`, and model files store them.
_ENTRIES = {
    "graded": _Entry("vtrs_fast.methods.graded"),
    "vtrs": _Entry("vtrs_fast.methods.vtrs"),
    "dnn-knn": _Entry("vtrs_fast.methods.dnn_knn", min_detection=0.5),
    "knn": _Entry("vtrs_fast.methods.baselines:KNN"),
    "wknn": _Entry("vtrs_fast.methods.baselines:WKNN"),
    "mahalanobis": _Entry("vtrs_fast.methods.mahalanobis"),
    "scan-knn": _Entry("vtrs_fast.methods.baselines:SCAN_KNN"),
    "scan-wknn": _Entry("vtrs_fast.methods.baselines:SCAN_WKNN"),
    "horus": _Entry("vtrs_fast.methods.baselines:HORUS"),
}
METHODS = tuple(_ENTRIES)
DEFAULT_METHOD = "graded"


def _can_fit_and_predict(method: object) -> bool:
    is_instance = not isinstance(method, type)
    return is_instance and hasattr(method, "fit") and hasattr(method, "predict")


def is_plain_object(method: object) -> bool:
    """Whether it is a user's object with `fit(survey)` and `predict(scans)`, for `compare`."""
    return _can_fit_and_predict(method) and not hasattr(method, "__sklearn_tags__")


def find_method(method: Any) -> "Method":
    """The method with this name, or the one that wraps this scikit-learn estimator."""
    if isinstance(method, str):
        if method not in _ENTRIES:
            raise InputError(
                f"there is no method {quoted(method)}: choose from {', '.join(METHODS)}"
            )
        return cast("Method", resolve_name(_ENTRIES[method].path))
    if not _can_fit_and_predict(method):
        raise TypeError(
            f"method must be a name or a scikit-learn estimator instance, not {quoted(method)}"
        )
    if is_plain_object(method):
        raise TypeError(
            f"{type(method).__name__} is not a scikit-learn estimator, so it cannot make a "
            "locator: pass it to compare, or pass its answers to score"
        )
    wrap = resolve_name("vtrs_fast.methods.estimator:EstimatorMethod")
    return cast("Method", wrap(method))


def default_settings(method: Any) -> dict[str, Any]:
    """Every setting that a method takes, with its default."""
    parameters = signature(find_method(method).fit).parameters.values()
    own = {each.name: each.default for each in parameters if each.kind is Parameter.KEYWORD_ONLY}
    min_detection = _ENTRIES[method].min_detection if isinstance(method, str) else 0.0
    return {**own, "min_detection": min_detection}


def with_defaults(method: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Add the defaults to the user's settings. A setting that the method lacks is an error."""
    defaults = default_settings(method)
    unknown = [name for name in settings if name not in defaults]
    if unknown:
        raise TypeError(
            f"method {quoted(method)} has no setting {some_of(unknown)}; "
            f"it takes {', '.join(defaults)}"
        )
    return {**defaults, **settings}
