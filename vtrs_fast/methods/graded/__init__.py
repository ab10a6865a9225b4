"""Graded tolerance, the default method: the APs vote on each place, and none has a veto."""

from vtrs_fast.methods.graded.learning import learn
from vtrs_fast.methods.graded.matcher import fitted, restore
from vtrs_fast.methods.graded.tuning import tune
from vtrs_fast.methods.protocol import Fitted, Training

__all__ = ["fit", "restore", "weighs_ages"]

weighs_ages = True


def fit(training: Training, /) -> Fitted:
    training.progress("mapping", 0.0)
    parameters, stored_rows = learn(training.survey, training.threads)
    training.progress("mapping", 1.0)
    training.progress("tuning", 0.0)
    parameters, trials = tune(training.survey, parameters, stored_rows, training.threads)
    training.progress("tuning", 1.0)
    return fitted(training.survey, parameters, trials)
