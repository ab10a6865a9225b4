"""From what has changed to how the old scans are mended."""

from dataclasses import replace

import numpy as np

from vtrs_fast.arrays import Array, Bools, Indices
from vtrs_fast.locator.upkeep.mending import Donors, Mending
from vtrs_fast.locator.upkeep.study import Study
from vtrs_fast.methods.matching import match_with_candidates
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.survey.readings import Readings

_REPLACED = 1.0  # an AP that has a successor is forgotten once it was missed this often
_MANY_GONE, _DUE = 0.2, 1.5  # a share of the signal, and scans
# A thin map does more harm than good, so while the known APs suffice, a new one waits until it is
# this far above the faintest in this share of the log, which is at least and at most so many scans.
_CLEAR_DB, _CLEAR_SHARE, _CLEAR_READINGS = 5.0, 0.1, (3.0, 30.0)
_UNDER_THE_FAINT_DB, _ROUNDING_DB = 3.0, 1.0
_FAINTEST, _LOOKED_AT = 0.01, 1 << 14  # a share of the readings, and how many show it
# Where the known APs still give the detail, a learnt one had better be smooth than noisy.
_FEW_DONORS, _MANY_DONORS = 4, 32
_UNREACHED = 0.4  # of the maps of the known APs that are heard beside it
_AT_HOME_DB = 12.0  # above a scan's usual loudest reading


def remedy(found: Study, surveyed: bool) -> Mending:
    """`surveyed` scans will join the old ones, which must then get every AP that those hear.

    Else a scan that hears one would be drawn to the new scans, wherever it was taken.
    """
    evidence, verdicts = found.evidence, found.verdicts
    own = np.arange(evidence.log.n_aps)
    known, heard = own < evidence.n_known, evidence.log.times_heard() > 0
    source = np.where(known & ~(_forgotten(found, surveyed) | verdicts.moved), own, -1)
    replaced = found.predecessor[found.predecessor >= 0]
    source[replaced[verdicts.missed[replaced] >= _REPLACED]] = -1

    sound = np.flatnonzero(known & heard & ~(verdicts.silent | verdicts.strayed))
    known_bssid = np.full(len(own), -1)
    known_bssid[found.radio[sound]] = sound
    source = np.where(verdicts.new, known_bssid[found.radio], source)
    source = np.where(found.predecessor >= 0, found.predecessor, source)

    log = found.log.readings.fresh() if surveyed else evidence.log
    if surveyed and found.substantial:
        wanted = ~known & (log.times_heard() > 0) & ~found.carried
    else:
        clear = evidence.by_ap(evidence.rss > evidence.faint + _CLEAR_DB)
        enough = np.clip(_CLEAR_SHARE * evidence.weight.sum(), *_CLEAR_READINGS)
        wanted = verdicts.new & ((clear >= enough) | found.substantial)
    wanted &= source < 0
    withheld = (wanted & _at_home_elsewhere(found, log)) | found.carried
    relearnt = verdicts.strayed if found.substantial else verdicts.moved
    learnt = (wanted & ~withheld) | (relearnt & (found.predecessor < 0))
    # Levels are kept in half decibels, and no rounding must build up.
    gain, shift = (np.round(2 * each) / 2 for each in (_sites_gain(found), verdicts.shift))
    log = replace(log, rss=np.minimum(log.rss - evidence.gain[log.rows()] + gain, 0))
    radios = np.where(source < 0, -1 - found.radio, evidence.site.matcher.radios()[source])
    donors = _donors(found, log, (source >= 0) & ~learnt, radios) if learnt.any() else None
    return Mending(source, gain + shift, learnt, withheld, radios, donors)


def _sites_gain(found: Study) -> float:
    """A phone that merely reads high or low shifts its faintest readings too. A site does not."""
    if not found.gain:
        return 0.0
    old, new = found.evidence.site.matcher.memory().readings.rss, found.evidence.log.rss
    before, now = (
        np.quantile(each[:: 1 + len(each) // _LOOKED_AT], _FAINTEST) for each in (old, new)
    )
    phones = now - before - np.clip(now - before, -_ROUNDING_DB, _ROUNDING_DB)
    return found.gain - float(np.clip(phones, min(found.gain, 0), max(found.gain, 0)))


def _forgotten(found: Study, surveyed: bool) -> Bools:
    """Where many APs are gone, a silent one likely is too.

    Kept, it would count against its own part of the site, and in favour of the mended one.
    """
    verdicts = found.verdicts
    if found.out_of_band.any() and not surveyed:
        return np.asarray(verdicts.gone & ~found.out_of_band)
    if found.vanished < _MANY_GONE:
        return verdicts.gone
    return np.asarray(verdicts.gone | (verdicts.silent & (found.evidence.due_by_ap() >= _DUE)))


def _at_home_elsewhere(found: Study, log: Readings) -> Bools:
    """The APs that are never loud, and may be so in a part nearby that the log did not reach.

    Learnt from here alone, one would draw that part's scans here.
    """
    known = log.sparse(strengths(log.rss) * (log.aps < found.evidence.n_known))
    unreached = known @ (1 - found.evidence.reached) / known.sum(1).clip(1)
    scan = log.rows()
    loudest, peak = np.full(len(log), -np.inf), np.full(log.n_aps, -np.inf)
    np.maximum.at(loudest, scan, log.rss)
    np.maximum.at(peak, log.aps, log.rss)
    exposed = np.bincount(log.aps, unreached[scan], log.n_aps) > _UNREACHED * log.times_heard()
    usual = np.median(loudest[log.counts > 0]) if len(log.rss) else 0
    return np.asarray(exposed & (peak < usual + _AT_HOME_DB))


def _donors(found: Study, log: Readings, common: Bools, radios: Array) -> Donors | None:
    site, shared = found.evidence.site, log.where(common[log.aps])
    if not len(rows := np.flatnonzero(shared.counts)):
        return None
    place = found.evidence.placed.places[rows, 0]
    run = site.matcher.among(shared.take(rows), radios, place, site.threads).runner()

    count = _FEW_DONORS if found.substantial else _MANY_DONORS

    def search(scans: Readings) -> tuple[Indices, Array]:
        return match_with_candidates(run, scans, count, site.threads)[1:]

    faint = found.evidence.faint if len(found.evidence.log.rss) else np.quantile(log.rss, 0.05)
    return Donors(log.take(rows), search, float(faint) - _UNDER_THE_FAINT_DB, found.substantial)
