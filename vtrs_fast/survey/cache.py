"""Caching what is computed from a survey. A survey never changes, so results stay valid."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from vtrs_fast.survey.survey import Survey

_Result = TypeVar("_Result")


def cached_per_survey(function: Callable[[Survey], _Result]) -> Callable[[Survey], _Result]:
    """Keep a function's result for as long as its survey lives.

    The result must not refer to the survey, or neither would ever be freed.
    """
    results: WeakKeyDictionary[Survey, _Result] = WeakKeyDictionary()

    @wraps(function)
    def cached(survey: Survey) -> _Result:
        if survey not in results:
            results[survey] = function(survey)
        return results[survey]

    return cached
