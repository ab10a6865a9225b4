"""The two ways to a `Report`: `evaluate` a locator, or `score` answers computed anywhere."""

from typing import Any

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.answers import (
    answers_of,
    as_fixes,
    as_keywords,
    own_answers,
    tracking_of,
)
from vtrs_fast.evaluation.outcomes import judge
from vtrs_fast.evaluation.report import Report, summed_up
from vtrs_fast.evaluation.truth import Taught, require_comparable
from vtrs_fast.evaluation.units import unit_of
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey.survey import Survey, require_survey


def evaluate(
    locator: Locator,
    test_survey: Survey,
    *,
    threads: int | None = None,
    track: bool = False,
    smooth: bool = False,
    unit: str | None = None,
) -> Report:
    """Locate a survey's scans and score the answers against its positions, floors and labels.

    If the survey has labels but no positions, each label's position comes from the model.
    With `track` or `smooth`, the answers are those of `Locator.track`. `unit` names the survey's.
    """
    if not isinstance(locator, Locator):
        raise TypeError(f"locator must be a Locator, not {type(locator).__name__}: see fit, load")
    require_scans("test_survey", test_survey)
    unit, taught = unit_of(locator.coordinates, unit), Taught.of_locator(locator)
    require_comparable(taught, test_survey)
    tracking = tracking_of(track, smooth)
    fixes = own_answers(locator, test_survey, answers_of(locator, test_survey, threads, tracking))
    return summed_up(judge(fixes, test_survey, taught), locator.method, unit, tracking)


def score(
    test: Survey,
    xy: Any = None,
    floor: Any = None,
    building: Any = None,
    label: Any = None,
    *,
    radius: Any = None,
    name: str = "answers",
    train: Survey | None = None,
    unit: str | None = None,
) -> Report:
    """Score answers computed anywhere: one for each test scan, in its order.

    NaN or None marks a missing answer, and a figure that needs what was not given is None. `xy`
    may instead hold all the answers, as `Fixes`, a DataFrame or a mapping. With `train`, leaked
    scans are counted, and a test of labels alone takes their positions from it.
    """
    require_scans("test", test)
    taught = None
    if train is not None:
        require_scans("train", train)
        taught = Taught.of_survey(train)
    require_comparable(taught, test)
    coordinates = taught.coordinates if taught and test.xy is None else test.coordinates
    apart = {"floor": floor, "building": building, "label": label, "radius": radius}
    answers = as_keywords(xy) | {key: value for key, value in apart.items() if value is not None}
    outcomes = judge(as_fixes(len(test), coordinates, **answers), test, taught)
    return summed_up(outcomes, str(name), unit_of(coordinates, unit))


def require_scans(name: str, survey: Survey) -> None:
    require_survey(name, survey)
    if not len(survey):
        raise InputError(f"{name} has no scans")
