"""From a method's own doubts to a radius and a status, learnt on held-out training scans."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Array, Floats, StoredArrays
from vtrs_fast.locator._answers import radii
from vtrs_fast.methods.protocol import MAX_UNKNOWN_FRACTION, Margins

COVERAGE = 0.9
_PLAIN_COVERAGE = 0.92  # for a method without margins, whose spread says less about a later visit

_FEW_SCANS = 5  # fewer held-out scans than this teach nothing
_BLIND_RADIUS = 5.0  # a usual error in metres, for a survey that cannot show its own
_BLIND_MISMATCH = 0.5
_USUAL_ERRORS = 1.5  # added to a scan's spread, which alone is too noisy a guide

_DOUBT_START = 0.65  # of the way from the median held-out mismatch to the 90th percentile

_POOR_QUANTILE = 0.85
# Later visits match less well than held-out scans do, so a tight survey gets this much room.
_POOR_MEDIANS = 2.25
_LEAST_POOR = 0.15  # a few dB of noise
_UNRELATED = 0.95
_LEAST_MISMATCH_RANGE = 0.02


class Calibration(NamedTuple):
    """The radius is `scale * (spread + base)`, widened for a mismatch above `doubt_from`."""

    scale: float
    base: float
    doubt_from: float
    doubt_range: float  # the rise in mismatch from the median held-out scan to the 90th percentile
    poor_above: float
    # Held-out scans say little about a scan that matches worse than they do, so its radius widens.
    widening: float = 4.0  # for each `doubt_range`
    most_widening: float = 2.5
    least_spreads: float = 1.3  # the circle that holds 80% of a Gaussian; no radius is smaller
    # Unknown APs may have replaced those that a scan lacks. `poor_above` grows by this times their
    # share of the scan, up to that share.
    excuse: float = 0.0
    most_excused: float = MAX_UNKNOWN_FRACTION

    def at_least(self, radius: float) -> "Calibration":
        """The same, with no radius under the given one or a usual error, whichever is less."""
        least = min(radius, _BLIND_RADIUS)
        if self.scale * self.base >= least:
            return self
        base = max(self.base, least)
        return self._replace(scale=max(self.scale, least / base), base=base)

    def relative_mismatch(self, mismatch: Floats) -> Floats:
        """0 for the median held-out scan, and 1 for their 90th percentile."""
        return (mismatch - self.doubt_from) / self.doubt_range + _DOUBT_START

    def arrays(self) -> dict[str, Array]:
        return {name: np.array(value) for name, value in self._asdict().items()}

    @classmethod
    def restore(cls, stored: StoredArrays) -> "Calibration":
        calibration = cls(*(stored.number(name, np.float64, 0, 1e30) for name in cls._fields))
        stored.require(calibration.doubt_range > 0, "doubt_range", "is 0")
        return calibration


def calibrate(
    errors: Floats | None, spread: Floats, mismatch: Floats, margins: Margins | None
) -> Calibration:
    """Learn from held-out scans. `errors` is None for a survey without positions."""
    matched = mismatch[np.isfinite(mismatch)]
    if len(matched) < _FEW_SCANS:
        blind = _BLIND_MISMATCH
        calibration = Calibration(1.0, _BLIND_RADIUS, blind, blind, blind)
    else:
        median, poor, high, top = quantile(matched, [0.5, _POOR_QUANTILE, 0.9, 0.98]).tolist()
        room = min(_POOR_MEDIANS * median, max(top, _UNRELATED))
        calibration = Calibration(
            scale=1.0,
            base=_BLIND_RADIUS,
            doubt_from=median + _DOUBT_START * (high - median),
            doubt_range=max(high - median, _LEAST_MISMATCH_RANGE),
            poor_above=max(poor, room, _LEAST_POOR),
        )
    if margins is not None:
        calibration = calibration._replace(
            poor_above=margins.mismatch_threshold, excuse=margins.unknown_ap_allowance
        )
    if errors is None or not (errors.any() or spread.any()):
        return calibration
    if margins is not None:
        scale = margins.radius_factor * _conformal(errors / spread, COVERAGE)
        return calibration._replace(scale=scale, base=0.0, widening=0.0, least_spreads=0.0)
    # Where rooms have one position each, most held-out scans have no error at all.
    usual = float(np.median(errors) or errors.mean() or np.median(spread[spread > 0]))
    calibration = calibration._replace(base=_USUAL_ERRORS * usual)
    needed = errors / radii(calibration, np.ascontiguousarray(spread), mismatch.copy())
    return calibration._replace(scale=_conformal(needed, _PLAIN_COVERAGE))


def _conformal(needed: Floats, coverage: float) -> float:
    """The quantile which, with few scans, errs on the wide side."""
    return float(quantile(needed, min(1.0, coverage * (1 + 1 / len(needed)))))
