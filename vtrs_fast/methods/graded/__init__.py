"""Graded tolerance, the default method: the APs vote on each place, and none has a veto."""

from vtrs_fast.methods.graded.learning import learn
from vtrs_fast.methods.graded.matcher import GradedMatcher, restore
from vtrs_fast.methods.graded.tuning import margins_of, tune
from vtrs_fast.methods.protocol import Fitted, HeldOut, Training

__all__ = ["fit", "restore", "weighs_ages"]

weighs_ages = True


def fit(training: Training, /) -> Fitted:
    training.progress("mapping", 0.0)
    known, kept = learn(training.survey, training.threads)
    training.progress("mapping", 1.0)
    training.progress("tuning", 0.0)
    known, trials = tune(training.survey, known, kept, training.threads)
    training.progress("tuning", 1.0)
    chosen = {
        "radios": known.n_radios,
        "usual_error": None if training.survey.xy is None else float(f"{known.site.error:.3g}"),
        "sharpness": round(known.site.sharpness, 3),
    }
    held_out, margins = (
        HeldOut(trials.rows, trials.matches),
        margins_of(training.survey, known, trials),
    )
    return Fitted(GradedMatcher(known), chosen, held_out, margins)
