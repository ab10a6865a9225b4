"""The types of a method and of its settings, for the signatures of functions that fit one."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from numpy.typing import ArrayLike


class Estimator(Protocol):
    """A scikit-learn estimator. `compare` also takes the user's own object of this shape."""

    @property
    def fit(self) -> Callable[..., Any]: ...
    @property
    def predict(self) -> Callable[..., Any]: ...


MethodLike: TypeAlias = str | Estimator
"""The name of a built-in method, or an estimator."""


class Settings(TypedDict, total=False):
    """The settings of all the built-in methods. docs/methods.md says which method takes which."""

    border: int
    count_unheard: bool
    distance: Literal["euclidean", "manhattan", "sorensen", "cosine"]
    dropout: float
    k: Literal["auto"] | ArrayLike | Mapping[str, float]
    min_detection: float
    min_overlap: float
    neighbors: int
    no_match: str
    noise_db: float
    representation: str
    seed: int
    unheard_dbm: float | None
    zones: ArrayLike
