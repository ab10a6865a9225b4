"""Graded tolerance, the default method: the APs vote on each place, and none has a veto."""

import numpy as np

from vtrs_fast.arrays import frozen
from vtrs_fast.methods.graded.matcher import GradedMatcher, restore
from vtrs_fast.methods.protocol import PLACE, Fitted, Training
from vtrs_fast.survey.stops import merge_stops

__all__ = ["fit", "restore", "weighs_ages"]

weighs_ages = False


def fit(training: Training, /) -> Fitted:
    # These import Numba and SciPy, which loading a model must not.
    from vtrs_fast.methods.graded.building import Builder
    from vtrs_fast.methods.graded.tuning import tune

    training.progress("tuning", 0.0)
    survey = merge_stops(training.survey)
    builder = Builder(survey, training.threads)
    tuning, plan, held_out = tune(survey, builder)
    training.progress("tuning", 1.0)
    training.progress("mapping", 0.0)
    tiles = builder.tiles(np.arange(len(survey)))
    training.progress("mapping", 1.0)

    # Answers name the caller's places, of which a stop has several: its first stands for it.
    given, merged = training.survey.places, survey.places
    first_place, stop = given.of_scan[merged.first_scan], merged.of_scan[given.first_scan]
    held_out.matches[:, PLACE] = first_place[held_out.matches[:, PLACE].astype(np.intp)]
    matcher = GradedMatcher(
        tiles._replace(places=frozen(first_place[tiles.places])),
        plan.take(stop),
        tuning.weights(builder.located),
    )
    chosen = {name: round(value, 3) for name, value in tuning._asdict().items()}
    return Fitted(matcher, chosen, held_out)
