"""The smallest complete method, as a model for new ones: see docs/architecture.md.

It answers with the place whose mean scan is nearest to the scan.
"""

from dataclasses import dataclass

import numpy as np

from vtrs_fast.methods import protocol
from vtrs_fast.methods.settings import UNHEARD_DBM, WEAKEST_DBM, unheard_level
from vtrs_fast.survey.fields import MAX_COORDINATE

weighs_ages = False  # so `fit` gets no stale readings

_UNRELATED_GAP_DB = 30.0  # the root mean square gap that counts as a mismatch of 1
_SOFTMAX_DB = 2.0  # a place whose gap is this much larger is e times less probable
_LARGEST_COORDINATE = 4 * MAX_COORDINATE  # well above any position that a survey accepts


@dataclass(frozen=True, eq=False)
class NearestMean:
    """The fitted method: a `protocol.Matcher`."""

    means: np.ndarray  # in dBm, with a row for each place and a column for each AP
    xy: np.ndarray  # the position of each place
    unheard_dbm: float

    weighs_ages = False  # so the runner gets none either

    def runner(self):
        return self._match

    def _match(self, offsets, aps, rss, ages, matches, places, probabilities, *, release_gil=False):
        """A `protocol.Runner`."""
        for index in range(len(offsets) - 1):
            entries = slice(offsets[index], offsets[index + 1])
            scan = np.full(self.means.shape[1], self.unheard_dbm)
            scan[aps[entries]] = rss[entries]
            gaps = np.sqrt(np.mean((self.means - scan) ** 2, axis=1))
            place = gaps.argmin()

            match = matches[index]
            match[protocol.X], match[protocol.Y] = self.xy[place]
            match[protocol.PLACE] = place
            match[protocol.MISMATCH] = gaps[place] / _UNRELATED_GAP_DB
            # This method has no estimate of these. The locator calibrates them.
            match[protocol.FLOOR_PROBABILITY] = 1.0
            match[protocol.LABEL_PROBABILITY] = 1.0
            if places.shape[1]:
                nearest = np.argsort(gaps, kind="stable")[: places.shape[1]]
                weights = np.exp((gaps[place] - gaps) / _SOFTMAX_DB)
                places[index, : len(nearest)] = nearest
                probabilities[index, : len(nearest)] = weights[nearest] / weights.sum()

    def evidence(self, aps, rss):
        return protocol.Evidence("The answer is the place with the nearest mean scan.")

    def arrays(self):
        return {"means": self.means, "xy": self.xy, "unheard_dbm": np.array(self.unheard_dbm)}


def fit(training, /, *, unheard_dbm=UNHEARD_DBM):
    unheard_dbm = unheard_level(unheard_dbm)
    places = training.survey.places
    scans = training.survey.readings.dense(unheard_dbm)
    means = np.array([scans[places.of_scan == place].mean(axis=0) for place in range(len(places))])
    xy = np.zeros((len(places), 2)) if places.xy is None else places.xy
    return protocol.Fitted(NearestMean(means, xy, unheard_dbm))


def restore(stored, n_aps, n_places, /):
    return NearestMean(
        stored.get("means", np.float64, (n_places, n_aps), WEAKEST_DBM, 0),
        stored.get("xy", np.float64, (n_places, 2), -_LARGEST_COORDINATE, _LARGEST_COORDINATE),
        stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
    )
