"""The fitted `vtrs` method: a survey's rules, and the places that their classes stand for."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from vtrs_fast._util.parallel import budget
from vtrs_fast.arrays import Array, Floats, Indices, StoredArrays, frozen, grouped
from vtrs_fast.errors import LimitError
from vtrs_fast.methods.protocol import Evidence, Runner
from vtrs_fast.methods.ranking.layout import FIRST_OWN_PART
from vtrs_fast.methods.ranking.matcher import MatchingKernel
from vtrs_fast.methods.settings import WEAKEST_DBM
from vtrs_fast.methods.targets import (
    Means,
    Ranking,
    Targets,
    mean_strengths,
    means_arrays,
    restore_means,
)
from vtrs_fast.roughset.backends import Native
from vtrs_fast.roughset.classifier import Classifier, Metric, Rules
from vtrs_fast.roughset.explanation import REASONS
from vtrs_fast.roughset.table import Table, suits_sparse
from vtrs_fast.survey.survey import Survey


class Part(IntEnum):
    """This method's own part of the kernel's buffer."""

    NEAREST = FIRST_OWN_PART  # 1 if `no_match` is "nearest"


@dataclass(frozen=True)
class RuleMatcher:
    """Matches scans by Algorithm 2. `nearest` is true if `no_match` is "nearest"."""

    classifier: Classifier
    classes: Targets
    strengths: Means  # each class's mean, for the mismatch
    nearest: bool
    unheard_dbm: float

    weighs_ages = False

    def runner(self) -> Runner:
        name = "vtrs_fast.methods.vtrs.kernels:match_scans"
        parts: dict[int, Array] = {Part.NEAREST: np.array(self.nearest, np.int64)}
        rules = self.classifier.packed
        kernel = MatchingKernel(name, self.classes, self.strengths, self.unheard_dbm, parts, rules)
        return kernel.run

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        scan = np.full(self.strengths.n_aps, self.unheard_dbm)
        scan[aps] = rss
        step, ranked = self.classifier.rank_classes(scan, self.nearest)
        places = self.classes.place[[each.label for each in ranked]].astype(np.int64)
        note = f"The first place wins with a degree of {ranked[0].degree:.3g}: {REASONS[step]}."
        weights = np.zeros(len(places))
        weights[0] = 1
        return Evidence(note, places, weights)

    def arrays(self) -> dict[str, Array]:
        return {
            **grouped("rules", self.classifier.arrays()),
            **self.classes.arrays(),
            **means_arrays(self.strengths),
            "nearest": np.array(self.nearest),
            "unheard_dbm": np.array(self.unheard_dbm),
        }


def restore(stored: StoredArrays, n_aps: int, n_places: int, /) -> RuleMatcher:
    classes = Targets.restore(stored, n_places)
    count = len(classes.place)
    return RuleMatcher(
        Classifier.restore(stored.group("rules"), n_aps, count, extent=1 - WEAKEST_DBM),
        classes,
        restore_means(stored, count, n_aps),
        stored.get("nearest", np.bool_, ()).item(),
        stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
    )


class Learner:
    """Builds a survey's rules for any thresholds. Work that needs no thresholds is done once."""

    def __init__(self, survey: Survey, nearest: bool, unheard_dbm: float, threads: int) -> None:
        readings = survey.readings
        classes = survey.classes
        if suits_sparse(len(readings), readings.n_aps, len(readings.rss)):
            self._table = Table.of_sparse(*readings.arrays, np.full(readings.n_aps, unheard_dbm))
        else:
            self._table = Table.of(readings.dense(unheard_dbm))
        self._labels = classes.of_scan
        self._threads = threads
        self._strengths = mean_strengths(readings, classes, unheard_dbm)
        self._targets = Targets.of(survey, classes)._replace(ranking=Ranking(rivals=5))
        self._nearest = nearest
        self._unheard_dbm = unheard_dbm

    def learn(self, k: Floats, max_steps: float) -> RuleMatcher:
        """Build the rules, or raise `LimitError` if that would take over `max_steps`."""
        table = self._table
        engine = Native(table, k, self._labels, self._threads)
        pairs = engine.granules.estimate_join_work(budget(self._threads))
        max_pairs = max_steps * table.rows / len(table.values)
        if pairs > max_pairs:
            raise LimitError(
                f"with this k, about {pairs:.2g} pairs of scans must be compared, and vtrs takes "
                f'at most {max_pairs:.2g} here: use a smaller k, or the default method, "graded"'
            )
        rules = Rules(self._labels, engine.quality.credibility, engine.quality.support)
        metric = Metric.euclidean(table.width)
        classifier = Classifier.of(table, engine.granules, rules, frozen(k), metric)
        return RuleMatcher(
            classifier, self._targets, self._strengths, self._nearest, self._unheard_dbm
        )
