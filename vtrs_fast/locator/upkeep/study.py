"""From a log to what has changed at its site."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, distinct_values
from vtrs_fast.locator.upkeep import placing
from vtrs_fast.locator.upkeep.evidence import Evidence
from vtrs_fast.locator.upkeep.odd_one import odd_one_out
from vtrs_fast.locator.upkeep.sample import sampled_survey
from vtrs_fast.locator.upkeep.scans import gathered
from vtrs_fast.locator.upkeep.site import Site, with_aps
from vtrs_fast.locator.upkeep.successors import predecessors
from vtrs_fast.locator.upkeep.verdicts import Verdicts, judge, strays
from vtrs_fast.methods.graded.matcher import GradedMatcher
from vtrs_fast.survey.moving import STEADY_DB, moving_aps
from vtrs_fast.survey.places import group_quantiles, group_rows, in_order
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.siblings import find_radios
from vtrs_fast.survey.survey import Survey

# A log that hears the site's APs is yet another site's if few scans match, or much signal strays.
_LEAST_SOUND, _MOST_ASTRAY = 0.25, 0.5
_WIDE, _MANY_PLACES = 0.5, 16  # a log that covers this much of the site speaks for all of it
# A log's level may be the site's or only its phones', so the model stops this many dB short of it.
# Past the second it is one odd phone, which locating allows for.
_LEAST_GAIN, _MOST_GAIN = 1.25, 5.0
_ODD_DB, _DEFIANT = 10.0, 0.6  # a gap, and the share of a scan's known signal that has such gaps
_DEFYING_SCANS = 2.5
_YARDSTICKS, _OFTEN = 24, 3  # APs, and scans
_FLAT_DB, _FAR_PATCHES = 10.0, 4
_MUCH, _MUCH_ON_ANOTHER_FLOOR, _FEW_SCANS = 0.1, 0.25, 0.02  # shares
_A_BAND, _ONE_ROUTER = 0.35, 2  # a share of the signal, and radios
_COMPARABLE = 10  # scans


@dataclass(frozen=True, eq=False)
class Study:
    """The arrays have an entry for each AP of the log."""

    log: Survey  # in time order. Its APs are the model's in use, and then any others
    evidence: Evidence
    verdicts: Verdicts
    predecessor: Ints  # the AP whose place it took, or -1
    radio: Indices  # a number that the BSSIDs of one radio share
    carried: Bools  # unknown, and likely a hotspot
    local: Bools  # for each scan, whether it hears enough known APs to be from here
    gain: float  # dB by which the model is to follow the log's level
    foreign: bool  # whether the log is from another site, and so taught nothing

    @cached_property
    def substantial(self) -> bool:
        return self.aps_changed or bool(self.defied.any())

    @cached_property
    def _due(self) -> Floats:
        return self.evidence.due_by_ap(strengths(self.evidence.due.rss))

    @property
    def vanished(self) -> float:
        """The share of the signal that was due which came from APs that are gone."""
        return float(self._due[self.verdicts.gone].sum() / max(self._due.sum(), 1))

    @cached_property
    def out_of_band(self) -> Bools:
        """The gone APs that the phones may just not hear, as so many seldom go unreplaced."""
        e, matcher = self.evidence, self.evidence.site.model.matcher
        known, heard = slice(e.n_known), e.by_ap(strengths(e.rss))
        radio = matcher.radios() if isinstance(matcher, GradedMatcher) else np.arange(e.n_known)
        # A phone that hears one BSSID of a radio has its band.
        audible = np.bincount(radio, (heard * ~self.verdicts.silent)[known])[radio] > 0
        gone, due = self.verdicts.gone.copy(), self._due[known] / np.bincount(radio)[radio]
        gone[known] &= ~audible
        share = due[gone[known]].sum() / max(due.sum(), 1)
        appeared = (heard * ~self.carried)[e.n_known :].sum() / max(heard.sum(), 1)
        many = len(distinct_values(radio[gone[known]])) > _ONE_ROUTER
        return np.asarray(gone & (many and share >= max(_A_BAND, 2 * appeared)))

    @cached_property
    def aps_changed(self) -> bool:
        """Whether much has changed of the signal that is heard, or of that which was due."""
        log, evidence = self.log.readings.fresh(), self.evidence
        # A part that was never surveyed has APs of its own, which are no change.
        telling, much = evidence.placed.shares.any(1), _MUCH
        if telling.sum() < min(_COMPARABLE, len(log) / 2):
            telling, much = evidence.site.above_or_below(self.log), _MUCH_ON_ANOTHER_FLOOR
        log = log.where((self.local & telling)[log.rows()])
        heard = np.bincount(log.aps, strengths(log.rss), log.n_aps)
        unknown = (np.arange(log.n_aps) >= evidence.n_known) & ~self.carried
        appeared = heard[unknown | self.verdicts.moved].sum() > much * heard.sum()
        return not self.foreign and bool(appeared or self.vanished > _MUCH)

    @cached_property
    def defied(self) -> Bools:
        """The model's places where several scans were surveyed, and most defy the map."""
        placed, agrees = self.evidence.placed, self.evidence.trusted
        places, count = placed.places.ravel(), self.evidence.site.n_places
        against, behind = (
            np.bincount(places, placed.shares_of(placed.sound & each).ravel(), count)
            for each in (~agrees, agrees)
        )
        return np.asarray((against >= _DEFYING_SCANS) & (against > 2 * behind))


def studied(site: Site, scans: Any) -> tuple[Study, Survey | None]:
    """What the scans show, and all of them, in step, if they say where they were taken."""
    given, surveyed = gathered(site, scans)
    given = site.in_step(given)
    return study(site, given, surveyed), given if surveyed else None


def study(site: Site, scans: Survey, surveyed: bool) -> Study:
    """Of scans that are `in_step`. `surveyed` ones say where they were taken."""
    log = sampled_survey(site, scans) if surveyed else scans
    log = log if log.time is None else log[in_order(len(log), log.time)]
    fresh, timed = log.readings.fresh(), log.time is not None
    heard = np.bincount(fresh.rows(), fresh.aps < len(site.aps), len(log))
    local = (heard > 0) & ~site.model.strangers.foreign(heard, fresh.counts - heard)
    evidence, foreign = (_of_a_survey if surveyed else _of_a_log)(site, log, fresh, local)
    odd = np.zeros(fresh.n_aps, np.bool_)
    if not foreign and (found := odd_one_out(site, fresh, evidence.placed)):
        odd = found[0]
        evidence = evidence if surveyed else Evidence(site, fresh, found[1], local)
    evidence = evidence.narrowed(evidence.placed.sound & (not foreign))
    verdicts = judge(evidence, timed, odd)

    unknown = (np.arange(fresh.n_aps) >= len(site.aps)) & (evidence.log.times_heard() > 0)
    carried = _steady(evidence, unknown)
    vanished = evidence.witnessed(verdicts.silent) | verdicts.moved
    predecessor = predecessors(evidence, vanished, verdicts.new | verdicts.moved, carried)
    radio = np.arange(fresh.n_aps, dtype=np.int32)
    # Surveyed scans all join the model, also those from where it knew nothing.
    joining = log.fresh() if surveyed else None
    unexplained = (verdicts.new | verdicts.moved) & (predecessor < 0)
    if joining is not None:
        often = joining.readings.times_heard() >= _OFTEN
        unexplained |= (np.arange(fresh.n_aps) >= len(site.aps)) & often & (predecessor < 0)
    if unexplained.any() and not foreign:
        placed = joining or _at_places(site, log, evidence)
        radio = find_radios(placed)
        carried |= _moving(placed, unexplained & ~verdicts.moved, len(site.aps))
    carried &= predecessor < 0
    verdicts = verdicts._replace(new=verdicts.new & ~carried)
    gain = evidence.mean_gain
    gain -= np.clip(gain, -_LEAST_GAIN, _LEAST_GAIN)
    gain *= _is_wide(evidence) and abs(evidence.mean_gain) <= _MOST_GAIN
    return Study(log, evidence, verdicts, predecessor, radio, carried, local, gain, foreign)


def _of_a_log(site: Site, log: Survey, fresh: Readings, local: Bools) -> tuple[Evidence, bool]:
    """The evidence, and whether the scans are from another site."""
    evidence = Evidence(site, fresh, placing.located(site, log), local)
    strayed, heard = strays(evidence), strengths(evidence.log.rss)
    astray = evidence.by_scan(heard * strayed[evidence.log.aps])
    if _seldom(evidence.placed.sound & local, local) or astray.sum() > _MOST_ASTRAY * heard.sum():
        return evidence, True
    if (astray > _MUCH * evidence.by_scan(heard)).mean() > _FEW_SCANS:
        # An AP that has moved draws scans after it, so they are placed again without it.
        evidence = Evidence(site, fresh, placing.located(site, log, without=strayed), local)
    return evidence, False


def _of_a_survey(site: Site, log: Survey, fresh: Readings, local: Bools) -> tuple[Evidence, bool]:
    """A scan that defies most of the map shows that its spot has changed, and not the APs."""
    placed = placing.surveyed(site, log)
    evidence = Evidence(site, fresh, placed, placed.sound)
    known = strengths(evidence.log.rss) * (evidence.log.aps < evidence.n_known)
    odd = evidence.by_scan(known * ((np.abs(evidence.gap) > _ODD_DB) | (evidence.rate == 0)))
    defies = odd > _DEFIANT * evidence.by_scan(known)
    foreign = False
    if ((defies | ~local) & placed.sound).sum() > _LEAST_SOUND * placed.sound.sum():
        # They may yet sound like some other part of this site.
        sound = placing.located(site, log.replace(label=None)).sound & local
        foreign = _seldom(sound & placed.sound, placed.sound)
    return evidence.narrowed(~(defies & local)), foreign


def _is_wide(evidence: Evidence) -> bool:
    """At a small site one spot's scans stray into most patches, so places are counted too."""
    mass = np.bincount(evidence.placed.places[:, 0], evidence.weight)
    many = min(_MANY_PLACES, _WIDE * evidence.site.n_places)
    return bool(evidence.covered.mean() >= _WIDE and mass.sum() ** 2 >= many * (mass**2).sum())


def _seldom(these: Bools, among: Bools) -> bool:
    return bool(np.count_nonzero(these) <= _LEAST_SOUND * np.count_nonzero(among))


def _at_places(site: Site, log: Survey, evidence: Evidence) -> Survey:
    place = evidence.placed.places[:, 0]
    heard = log.with_readings(evidence.log)
    heard = heard.replace(floor=None, building=None, label=None, coordinates="planar")
    if site.xy is None:
        return heard.replace(label=place)[evidence.trusted]
    return heard.replace(xy=site.xy[place], floor=site.storey[place])[evidence.trusted]


def _moving(scans: Survey, judged: Bools, n_known: int) -> Bools:
    """Hotspots are held against some known APs, as all would take long."""
    heard, moving = scans.readings.times_heard(), np.zeros_like(judged)
    if judged.any():
        some = judged.copy()
        some[np.argsort(-heard[:n_known])[: 2 * _YARDSTICKS : 2]] = True
        moving[some] = moving_aps(with_aps(scans, some))
    return moving & judged


def _steady(evidence: Evidence, judged: Bools) -> Bools:
    """A fixed AP fades as its hearers walk off. One that never does may be in their pocket."""
    log, patch = evidence.log, evidence.site.patch[evidence.placed.places[:, 0]]
    steady, own = np.zeros(log.n_aps, np.bool_), log.where(judged[log.aps])
    if len(own.aps):
        aps, group, sizes = np.unique(own.aps, return_inverse=True, return_counts=True)
        faint, peak = group_quantiles(own.rss, group, sizes, 0.1, 0.95)
        patches = np.bincount(group[group_rows((group, patch[own.rows()]), len(group))[1]])
        everywhere = 2 * sizes > np.count_nonzero(log.counts)
        steady[aps] = (faint >= np.median(log.rss)) & (peak - faint <= STEADY_DB)
        steady[aps] |= everywhere & (peak - faint <= _FLAT_DB)
        steady[aps] &= patches >= min(_FAR_PATCHES, len(distinct_values(patch[evidence.trusted])))
    return steady
