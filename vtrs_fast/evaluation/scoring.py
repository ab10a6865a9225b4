"""The two ways to a `Report`: `evaluate` a locator, or `score` answers computed anywhere."""

from numpy.typing import ArrayLike

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.answers import (
    Answers,
    as_fixes,
    as_keywords,
    locate_or_track,
    tracking_mode,
    without_borrowed_answers,
)
from vtrs_fast.evaluation.outcomes import Outcomes, find_outcomes
from vtrs_fast.evaluation.report import Report, build_report
from vtrs_fast.evaluation.training_set import TrainingSet
from vtrs_fast.evaluation.truth import error_coordinates, require_comparable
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
    """Locate a survey's scans, and score the answers against its positions, floors and labels.

    Parameters
    ----------
    locator : Locator
    test_survey : Survey
        Scans that the locator was not fitted on. If they have labels but no positions, each
        label's position comes from the model.
    threads : int, optional
        The most threads to use.
    track, smooth : bool, default False
        Score the live tracks, or the smoothed tracks, that `Locator.track` gives. The scans then
        need times.
    unit : str, optional
        The name of the unit of x and y, such as "m" or "ft". It converts nothing.

    Returns
    -------
    Report

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> locator = vf.fit(vf.simulate(places_per_floor=30))
    >>> report = vf.evaluate(locator, vf.simulate(places_per_floor=10, visit=1), unit="m")
    >>> report.places, report.mean < 10
    (20, True)
    """
    if not isinstance(locator, Locator):
        raise TypeError(
            f"locator must be a Locator, not {type(locator).__name__}: get one from fit or load"
        )
    require_scans("test_survey", test_survey)
    unit = unit_of(locator.coordinates, unit)
    require_comparable(TrainingSet.of_locator(locator), test_survey)
    tracking = tracking_mode(track, smooth)
    outcomes = locator_outcomes(locator, test_survey, threads, tracking)
    return build_report(outcomes, locator.method, unit, tracking)


def locator_outcomes(
    locator: Locator, test: Survey, threads: int | None, tracking: str | None
) -> Outcomes:
    """Locate or track the test scans, and compare the method's own answers with the truth."""
    fixes = locate_or_track(locator, test, threads, tracking)
    own_fixes = without_borrowed_answers(locator, test, fixes)
    return find_outcomes(own_fixes, test, TrainingSet.of_locator(locator))


def score(
    test: Survey,
    xy: "Answers | None" = None,
    floor: ArrayLike | None = None,
    building: ArrayLike | None = None,
    label: ArrayLike | None = None,
    *,
    radius: ArrayLike | None = None,
    name: str = "answers",
    train: Survey | None = None,
    unit: str | None = None,
) -> Report:
    """Score answers that were computed anywhere.

    There is one answer for each test scan, in the test's order. NaN or None marks a missing one.

    Parameters
    ----------
    test : Survey
        The scans, with their true positions, floors, buildings or labels.
    xy : array of shape (scans, 2), Fixes, mapping or DataFrame, optional
        The answered positions. The last three forms may hold all the other answers too.
    floor, building, label : array of shape (scans,), optional
        The answered names.
    radius : float or array of shape (scans,), optional
        The distance within which each answer claims that the truth lies.
    name : str, default "answers"
        The method's name in the report.
    train : Survey, optional
        The survey that the method was trained on. With it, test scans that are also training
        scans are counted, and a test with labels alone takes their positions from it.
    unit : str, optional
        The name of the unit of x and y, such as "m" or "ft". It converts nothing.

    Returns
    -------
    Report
        A figure that needs an answer that was not given is None.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)], floor=[0, 1])
    >>> report = vf.score(test, xy=[(3, 4), (10, 1)], floor=[0, 0])
    >>> report.mean, report.floor_rate
    (3.0, 0.5)
    """
    require_scans("test", test)
    training = None
    if train is not None:
        require_scans("train", train)
        training = TrainingSet.of_survey(train)
    require_comparable(training, test)
    answers = as_keywords(xy)
    separate = {"floor": floor, "building": building, "label": label, "radius": radius}
    answers |= {field: values for field, values in separate.items() if values is not None}
    coordinates = error_coordinates(training, test)
    outcomes = find_outcomes(as_fixes(len(test), coordinates, **answers), test, training)
    return build_report(outcomes, str(name), unit_of(coordinates, unit))


def require_scans(name: str, survey: Survey) -> None:
    """Refuse the argument with this name unless it is a survey with at least one scan."""
    require_survey(name, survey)
    if not len(survey):
        raise InputError(f"{name} has no scans")
