"""A survey never changes, so what was worked out from it can be kept for as long as it lives."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from vtrs_fast.survey.survey import Survey

_T = TypeVar("_T")


def once_a_survey(work: Callable[[Survey], _T]) -> Callable[[Survey], _T]:
    """Keep a function's result for each survey. The result must not refer to the survey."""
    results: WeakKeyDictionary[Survey, _T] = WeakKeyDictionary()

    @wraps(work)
    def remembered(survey: Survey) -> _T:
        if survey not in results:
            results[survey] = work(survey)
        return results[survey]

    return remembered
