"""Surveyed scans in the terms of the survey that they join, and the APs that they add to it."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Bools, Ints, is_among
from vtrs_fast.survey.moving import moving_aps
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.siblings import find_radios
from vtrs_fast.survey.survey import Survey
from vtrs_fast.upkeep.cells import whereabouts_of
from vtrs_fast.upkeep.columns import averaged_columns
from vtrs_fast.upkeep.comparison import Comparison
from vtrs_fast.upkeep.corrections import corrections
from vtrs_fast.upkeep.detect import Findings
from vtrs_fast.upkeep.maps import CellMap
from vtrs_fast.upkeep.plan import LEARNT, Plan, SurveyedMap, can_be_learnt
from vtrs_fast.upkeep.site import ApList


class Adoption(NamedTuple):
    plan: Plan  # the APs of the joined survey: first the surveyed ones, and then those added
    corrections: CellMap  # they give the old scans the APs that only the new ones have
    scans: Survey  # the new scans, with the plan's APs
    mostly_outside: bool  # of the part that was surveyed before


def adopt(scans: Survey, findings: Findings, planned: Plan, surveyed: SurveyedMap) -> Adoption:
    """`scans` are all of those of which the `findings` have a sample.

    An AP that has no surveyed map is adopted if the old scans can be given it, or if it belongs
    to a new part of the site. Otherwise it would draw all who hear it to the new scans.
    """
    cells = findings.comparison.cells
    outside = np.isinf(cells.nearest(cells.places, whereabouts_of(scans))[0][:, 0])
    n_surveyed = len(surveyed.aps.names)
    namesake = surveyed.aps.columns(scans.aps)
    source = _values_by_name(planned.aps, planned.sources, scans.aps, LEARNT)
    changed = _marked(findings, findings.moved | findings.hotspots, scans.aps)
    is_planned = _values_by_name(planned.aps, np.ones_like(planned.sources), scans.aps, 0) > 0
    source = np.where(is_planned | changed, source, namesake)

    learnable = _marked(findings, can_be_learnt(findings.comparison), scans.aps) & is_planned
    elsewhere = _heard_mostly_by(scans, outside) & (namesake < 0) & ~moving_aps(scans)
    adopted = (source == LEARNT) & (learnable | elsewhere)
    added = adopted & (namesake < 0)
    column = np.where(adopted, namesake, source)
    column[added] = n_surveyed + np.arange(np.count_nonzero(added))

    aps = (*_renamed(findings, planned, surveyed), *compress(scans.aps, added))
    sources = np.arange(len(aps))
    sources[column[adopted]] = LEARNT
    radio_keys = surveyed.radios_of(sources).astype(np.int64)
    if adopted.any():
        radio_keys[column[adopted]] = -1 - find_radios(scans)[adopted]
    plan = Plan(aps, sources, np.full(len(aps), -1), radio_keys)

    in_plan = _values_by_name(scans.aps, column, findings.log.aps, -1)
    radio = np.append(plan.radios, -1)[in_plan]
    log = averaged_columns(findings.comparison.log, radio, len(plan.leaders))
    surveyed_map = surveyed.of_aps(plan.sources[plan.leaders])
    comparison = Comparison(cells, surveyed_map, log, findings.comparison.in_cells)
    no_earlier = surveyed_map.only(np.zeros(len(plan.leaders), np.bool_))
    imputed = corrections(comparison, plan.learnt, no_earlier, drift=0)
    renumbered = scans.with_readings(_merged(scans.readings, column, len(aps)), aps)
    return Adoption(plan, imputed, renumbered, bool(outside.mean() > 0.5))


def plan_after(planned: Plan, adoption: Adoption, joined: ApList) -> Plan:
    """The plan, with its sources among the APs of the `joined` survey."""
    base = adoption.plan
    column = joined.columns(base.aps)
    is_adopted = _values_by_name(base.aps, base.sources, planned.aps, 0) == LEARNT
    sources = np.append(column, LEARNT)[planned.sources].astype(np.int64)
    lost_its_scans = (planned.sources >= 0) & (sources < 0)
    sources[is_adopted] = joined.columns(planned.aps)[is_adopted]
    previous = np.where(is_adopted, -1, planned.previous)

    # APs that only scans from a new part of the site hear are not in the plan yet.
    is_heard = adoption.scans.readings.times_heard() > 0
    missing = is_heard & (column >= 0) & ~is_among(column, sources)
    missing &= _values_by_name(planned.aps, np.ones_like(planned.sources), base.aps, 0) == 0
    sources = np.append(sources, column[missing])
    padding = np.full(np.count_nonzero(missing), -1)
    radio_keys = np.where(
        sources >= 0, joined.radios[sources], np.append(planned.radio_keys, padding)
    )
    aps = (*planned.aps, *compress(base.aps, missing))
    plan = Plan(aps, sources, np.append(previous, padding), radio_keys)
    return plan.only(np.append(~lost_its_scans, padding < 0))


def _renamed(findings: Findings, planned: Plan, surveyed: SurveyedMap) -> list[str]:
    """The surveyed APs, each under the name of the successor that these scans have shown."""
    names = list(surveyed.aps.names)
    is_successor = _marked(findings, findings.predecessor >= 0, planned.aps)
    has_new_name = surveyed.aps.all_names.match(planned.aps) < 0
    for ap in np.flatnonzero(is_successor & has_new_name & (planned.sources >= 0)):
        names[planned.sources[ap]] = planned.aps[ap]
    return names


def _heard_mostly_by(scans: Survey, rows: Bools) -> Bools:
    readings = scans.readings
    signal = strengths(readings.rss)
    theirs = np.bincount(readings.aps, signal * rows[readings.rows()], readings.n_aps)
    return np.asarray(2 * theirs > np.bincount(readings.aps, signal, readings.n_aps))


def _merged(readings: Readings, column: Ints, n_columns: int) -> Readings:
    """With AP j as `column[j]`, or dropped if that is negative. Several may become one."""
    kept = readings.where(column[readings.aps] >= 0)
    aps = column[kept.aps].astype(np.int32)
    unsorted = Readings(kept.offsets, aps, kept.rss, n_columns, ages=kept.ages)
    return unsorted.gathered(np.arange(len(kept)), len(kept))


def _marked(findings: Findings, marks: Bools, wanted: tuple[str, ...]) -> Bools:
    return _values_by_name(findings.log.aps, marks.astype(np.int64), wanted, 0) > 0


def _values_by_name(
    names: tuple[str, ...], values: Ints, wanted: tuple[str, ...], default: int
) -> Ints:
    """The value of each wanted name. All names are spelt as the model spells them."""
    by_name = dict(zip(names, values.tolist(), strict=True))
    return np.array([by_name.get(name, default) for name in wanted], np.int64)
