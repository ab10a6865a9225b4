"""Where each scan of a survey lies on a plane, as the search for walks needs it."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints
from vtrs_fast.survey.geo import lengths
from vtrs_fast.survey.nearby import place_points
from vtrs_fast.survey.survey import Survey

_SPREAD_SAMPLE_SCANS = 4096
_NEAR_SPREADS = 0.1


class ScanLayout(NamedTuple):
    """The position and the floor number of each scan."""

    xy: Floats
    floor: Indices
    spread: float  # the median distance between two random scans of a floor

    @classmethod
    def of(cls, survey: Survey) -> "ScanLayout":
        place_xy, place_floor = place_points(survey)
        xy = place_xy.take(survey.places.of_scan, axis=0)
        floor = place_floor[survey.places.of_scan]
        sample = np.random.default_rng(0).integers(len(survey), size=_SPREAD_SAMPLE_SCANS)
        sample = sample[np.argsort(floor[sample], kind="stable")]
        spread = np.median(lengths(np.diff(xy[sample], axis=0)))
        return cls(xy, floor, float(spread))

    @property
    def short_distance(self) -> float:
        """A distance that is short for this site, whatever the length of a step."""
        return _NEAR_SPREADS * self.spread

    def distances(self, these: Ints, those: Ints) -> Floats:
        """The distances between pairs of scans."""
        return lengths(self.xy.take(these, axis=0) - self.xy.take(those, axis=0))


def number_runs(continues: Bools) -> Indices:
    """Number the runs of a sequence. `continues[i]` says if item i + 1 is in the run of item i."""
    return np.concatenate([[0], np.cumsum(~continues)]).astype(np.int32)
