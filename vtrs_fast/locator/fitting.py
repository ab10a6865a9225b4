"""From a survey to a model, with its earlier visits brought in step with the last."""

from typing import Any

from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.eras import eras
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.training import build_model
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.survey.survey import Survey, require_survey


def fitted(
    survey: Survey,
    method: Any,
    earlier: Engine | None,
    /,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Model:
    """An `earlier` model may have been made from some of the survey."""
    require_survey("survey", survey)
    model = None if earlier is None else earlier.model
    if method == DEFAULT_METHOD and (era := eras(survey, model)).any():
        from vtrs_fast.locator.upkeep.visits import in_step

        survey = in_step(survey, era, earlier, settings, threads)
    return build_model(survey, method, settings, threads, progress)
