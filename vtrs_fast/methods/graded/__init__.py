"""Graded tolerance, the default method.

Every AP counts toward a place's probability, and no single AP can rule a place out. docs/graded.md
describes the steps.
"""

from vtrs_fast.methods.graded.learning import learn
from vtrs_fast.methods.graded.matcher import fitted, restore
from vtrs_fast.methods.graded.tuning import tune
from vtrs_fast.methods.protocol import Fitted, Training

__all__ = ["fit", "restore", "weighs_ages"]

weighs_ages = True


def fit(training: Training, /) -> Fitted:
    """Build the fitted parameters from a survey, and tune them on held-out scans."""
    training.progress("mapping", 0.0)
    parameters, stored_rows = learn(training.survey, training.threads)
    training.progress("mapping", 1.0)
    training.progress("tuning", 0.0)
    parameters, trials = tune(training.survey, parameters, stored_rows, training.threads)
    training.progress("tuning", 1.0)
    return fitted(training.survey, parameters, trials)
