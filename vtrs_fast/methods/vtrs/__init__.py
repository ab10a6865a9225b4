"""The first paper's method: valued tolerance rough sets and decision rules."""

from collections.abc import Sequence

import numpy as np

from vtrs_fast.errors import InputError
from vtrs_fast.methods.protocol import Fitted, Training
from vtrs_fast.methods.settings import UNHEARD_DBM, require_within, unheard_level
from vtrs_fast.methods.vtrs.matcher import Learner, restore
from vtrs_fast.methods.vtrs.tuning import best_threshold
from vtrs_fast.roughset import checks
from vtrs_fast.text import quoted

__all__ = ["fit", "restore", "weighs_ages"]

weighs_ages = False

MAX_SCANS = 1_000_000
# The most work for one fit: the pairs of distinct scans to compare, times the readings of a scan.
MAX_STEPS = 5e10


def fit(
    training: Training,
    /,
    *,
    k: str | float | Sequence[float] = "auto",
    no_match: str = "nearest",
    unheard_dbm: float = UNHEARD_DBM,
) -> Fitted:
    """Build a rule for each training scan. docs/rough-sets.md describes the settings."""
    nearest = checks.choice("no_match", no_match, checks.NO_MATCH) == "nearest"
    unheard = unheard_level(unheard_dbm)
    require_within("vtrs", len(training.survey), MAX_SCANS, "scans")
    chosen = {}
    if isinstance(k, str):
        if k != "auto":
            raise InputError(f'k must be "auto", a number or one number per AP, not {quoted(k)}')
        k = best_threshold(training, nearest, unheard)
        chosen["k"] = k
    thresholds = checks.per_column(k, len(training.kept), "AP")
    checks.require_positive(thresholds, range(len(thresholds)) if np.size(k) > 1 else None)
    training.progress("building rules", 0.0)
    learner = Learner(training.survey, nearest, unheard, training.threads)
    matcher = learner.learn(thresholds[training.kept], MAX_STEPS)
    training.progress("building rules", 1.0)
    return Fitted(matcher, chosen)
