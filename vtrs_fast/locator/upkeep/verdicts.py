"""Which APs are gone, moved, louder or quieter, or new."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.locator.upkeep.evidence import Evidence

# Evidence is counted in scans that were each taken at a place of their own.
_GONE, _SELDOM = 3.0, 0.05  # missed this often, and heard in at most this share of its due
_GONE_LATELY = 16.0
_AUDIBLE_DB = 6.0  # above the faintest: a reading that is due counts in full from here
_HOME_DB, _AWAY = 12.0, 0.4  # further below its peak, a reading that is missed counts this much
_SURPRISE_DB, _USUAL_GAPS = 8.0, 3.75  # a gap is a surprise from this much, and so many medians
_STRAYED, _STRAYED_SHARE = 5.0, 0.65  # surprises, and their share of its loud readings
_ODD_SHARE = 0.4  # this share is enough for an AP that is known to fit badly
_STAYED, _STAYED_SHARE = 2.0, 0.5  # readings that are as loud as was due, and their share of that
_SPARE_LOSS, _USUAL_SCATTERS = 0.2, 3.0
_SHIFT_DOUBT, _LEAST_SHIFT, _SHIFT_NOISE = 5.0, 0.5, 7.0  # scans, dB, and dB for one scan
_NEW, _NEW_READINGS = 1.5, 3


class Verdicts(NamedTuple):
    """Each has an entry for each AP of the log."""

    missed: Floats  # how often it was due and not heard
    silent: Bools  # it was due somewhere, and hardly heard
    gone: Bools
    surprise: Floats  # the share of its loud readings that contradict the map
    strayed: Bools  # it is loud where the map does not say so
    moved: Bools  # and not still loud where the map does
    shift: Floats  # dB louder than it was
    new: Bools


def judge(evidence: Evidence, timed: bool, odd: Bools) -> Verdicts:
    """The scans of a `timed` log are in time order. The `odd` APs are known to fit badly."""
    known = np.arange(evidence.log.n_aps) < evidence.n_known
    missed, silent = _missed(evidence, timed)
    shift = _shift(evidence)
    surprise, strayed, stayed = _surprise(evidence, shift)
    if odd.any():
        scatter = _scatter(evidence)
        usual = np.median(scatter[odd | (known & (scatter > 0))])
        odd = odd & (scatter >= min(_SURPRISE_DB, _USUAL_SCATTERS * float(usual)))
        odd &= surprise >= _ODD_SHARE
        strayed, stayed = strayed | odd, stayed & ~odd
    witnessed = evidence.witnessed(silent | strayed | (shift != 0))
    strayed &= ~silent & witnessed
    shift *= ~(strayed | silent) & witnessed
    new = ~known & (evidence.by_ap() >= _NEW) & (evidence.log.times_heard() >= _NEW_READINGS)
    gone, moved = silent & (missed >= _GONE) & witnessed, strayed & ~stayed
    return Verdicts(missed, silent, gone, surprise, strayed, moved, shift, new)


def strays(evidence: Evidence) -> Bools:
    """The known APs that are loud where the map does not say so."""
    return _surprise(evidence, _shift(evidence))[1]


def _missed(e: Evidence, timed: bool) -> tuple[Floats, Bools]:
    """An AP that fell silent during the log is judged on the scans since."""
    means = e.site.model.radio_map.means
    peak, last = np.full(e.log.n_aps, -np.inf), np.full(e.log.n_aps, -1)
    np.maximum.at(peak, means.aps, means.rss)
    telling = np.clip((e.due.rss + e.gain[e.due_scan] - e.faint) / _AUDIBLE_DB, 0, 1)
    telling *= np.where(e.due.rss >= peak[e.due.aps] - _HOME_DB, 1, _AWAY)
    due, in_all = e.due_by_ap(), e.due_by_ap(telling)
    silent = (due > 0) & (e.by_ap() <= _SELDOM * due)
    if not timed:
        return in_all, silent
    np.maximum.at(last, e.log.aps, e.scan)
    since = e.due_by_ap(telling * (e.due_scan > last[e.due.aps]))
    lately = ~silent & (since >= np.maximum(_GONE_LATELY, in_all / 3))
    return np.where(lately, since, in_all), silent | lately


def _shift(e: Evidence) -> Floats:
    """A change of power. Small ones are noise, which repeated updates must not follow."""
    count = e.by_ap(e.foreseen) + _SHIFT_DOUBT
    mean, noise = e.by_ap(e.gap * e.foreseen) / count, _LEAST_SHIFT + _SHIFT_NOISE / np.sqrt(count)
    return np.asarray(mean - mean.clip(-noise, noise))


def _scatter(e: Evidence) -> Floats:
    """Of each AP's gaps around their mean, which a change of power leaves small."""
    count = e.by_ap() + _SHIFT_DOUBT
    variance = e.by_ap(e.gap**2) / count - (e.by_ap(e.gap) / count) ** 2
    return np.asarray(np.sqrt(variance.clip(0)))


def _surprise(e: Evidence, shift: Floats) -> tuple[Floats, Bools, Bools]:
    """Each AP's share of surprises, whether they are too many, and whether its old home holds."""
    usual_gap = np.median(np.abs(e.gap[e.foreseen])) if e.foreseen.any() else 0.0
    bar = max(_SURPRISE_DB, _USUAL_GAPS * float(usual_gap))

    def loudness(rss: Floats) -> Floats:
        return np.clip((rss - e.faint - bar) / _HOME_DB, 0, 1.5)

    odd = np.abs(e.gap - shift[e.log.aps] * e.foreseen) > bar
    telling = loudness(np.maximum(e.rss, e.expected))
    against = e.by_ap(telling * odd)
    # Phones drop readings at random, so only a loss beyond the usual counts.
    loud = loudness(e.due.rss)
    due, met = e.due_by_ap(loud), e.due_by_ap(loud * e.due_heard)
    usual_loss = 1 - met.sum() / max(due[met > 0].sum(), 1e-9)
    lost = np.maximum(due - met - (usual_loss + _SPARE_LOSS) * due, 0)
    share = (against + lost) / (e.by_ap(telling) + lost + 1)
    confirmed = e.by_ap(loudness(e.expected) * e.rate * (e.gap > -bar))
    stayed = (confirmed >= _STAYED_SHARE * (1 - usual_loss) * due) | (due < _STAYED)
    known = np.arange(e.log.n_aps) < e.n_known
    return share, known & (against >= _STRAYED) & (share >= _STRAYED_SHARE), stayed
