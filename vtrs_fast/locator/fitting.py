"""`fit`, which learns a `Locator` from a survey."""

from typing import Unpack

from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.training import build_model
from vtrs_fast.methods.arguments import MethodLike, Settings
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.survey.survey import Survey


def fit(
    survey: Survey,
    method: MethodLike = DEFAULT_METHOD,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Locator:
    """Learn a locator from scans that were taken at known places.

    The radius, the status and the probabilities of its fixes are calibrated on scans that are
    held out of the survey.

    Parameters
    ----------
    survey : Survey
        The scans, with positions, labels or both.
    method : str or scikit-learn estimator, default "graded"
        An estimator may be any classifier or regressor. The names are:

        - "graded": graded tolerance, which tunes itself to the survey. Use it for positioning.
        - "vtrs": valued tolerance rough sets with decision rules (VTRS-DR).
        - "dnn-knn": a neural network picks a zone, and an improved KNN searches that zone.
        - "knn": the classes whose mean scans are nearest.
        - "wknn": the same, weighted by distance.
        - "mahalanobis": the nearest mean scan, by each class's own covariance.
        - "scan-knn": the nearest training scans.
        - "scan-wknn": the same, weighted by distance.
        - "horus": a Gaussian for each AP at each place.
    threads : int, optional
        The most threads to use. docs/embedding.md explains the default.
    progress : callable, optional
        It is called as `progress(stage, share_done)` during the work.
    **settings
        The method's own settings, which docs/methods.md lists. Every method takes
        `min_detection`, which drops the APs that no place hears in that fraction of its scans.

    Returns
    -------
    Locator

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
    >>> locator = vf.fit(survey)
    >>> locator
    <Locator graded: 2 places, 2 APs>
    >>> locator.locate({"a": -78, "b": -43}).label
    'lab'
    """
    return Locator(build_model(survey, method, settings, threads, progress))
