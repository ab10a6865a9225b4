"""`Locator.changes` and `Locator.update`: upkeep's four steps, run on a model."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.extending import extended
from vtrs_fast.locator.layers import LoggedScans, Surveyed, logged_scans, sources_of
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.sites import aps_of, cells_of, gathered, site_of
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.upkeep.changes import Changes, changes
from vtrs_fast.upkeep.common.cells import Cells, joined_rows, rows_of, whereabouts_of
from vtrs_fast.upkeep.common.columns import averaged_columns, picked
from vtrs_fast.upkeep.common.comparison import Comparison, cells_by_fix, cells_by_position
from vtrs_fast.upkeep.common.maps import CellMap
from vtrs_fast.upkeep.common.site import Site
from vtrs_fast.upkeep.common.sparse import Sparse, membership
from vtrs_fast.upkeep.detect.agreement import Agreement
from vtrs_fast.upkeep.detect.findings import Findings, detect
from vtrs_fast.upkeep.plan.adoption import adopt, plan_after
from vtrs_fast.upkeep.plan.corrections import corrections, device_offset, drift_of, revisited
from vtrs_fast.upkeep.plan.sources import Plan, plan
from vtrs_fast.upkeep.report import RefusalWarning, UpdateReport
from vtrs_fast.upkeep.sample import digest


def changes_at(engine: Engine, scans: Any, threads: int | None) -> Changes:
    site = site_of(engine, cells_of(engine.model), threads)
    log, whole = gathered(engine, site, scans)
    return changes(site, detect(site, log, surveyed=whole is not None))


def as_surveyed(model: Model) -> Model:
    if model.layer is None:
        return model
    return replace(Surveyed(model, None).model, last_update=None)


def updated(engine: Engine, scans: Any, threads: int | None) -> Model:
    model = engine.model
    surveyed = Surveyed(model, threads)
    current = site_of(engine, surveyed.cells, threads)
    log, whole = gathered(engine, current, scans)
    last = model.last_update or {}
    if whole is None and last.get("digest") == digest(log, current.aps.names):
        # Evidence counts once. A second pass would only learn from the first one's fixes.
        report = UpdateReport(scans=len(log), repeated=True, digest=last["digest"])
        return _with_report(model, report)

    findings = detect(current, log, surveyed=whole is not None)
    if whole is None and model.layer is not None and not findings.comparison.used.any():
        # The surveyed APs may all be back. The layer goes if the survey alone explains the log.
        as_it_was = site_of(Engine(surveyed.model), surveyed.cells, threads)
        if (again := detect(as_it_was, log, surveyed=False)).can_teach_maps:
            model, current, findings = surveyed.model, as_it_was, again

    report = UpdateReport(scans=len(log), refused=findings.refusal)
    if findings.refusal is not None:
        warnings.warn(f"{findings.refusal}. The model stays as it is", RefusalWarning, stacklevel=3)
    elif len(log):
        planned = plan(findings, current.aps, sources_of(model), surveyed.map)
        if whole is None:
            model = _with_log(model, surveyed, current, findings, planned, report)
            report.digest = digest(log, aps_of(model).names)
        else:
            model = _with_survey(model, surveyed, current, findings, planned, whole, report)
        report.note_aps(findings, engine.aps_in_use, aps_of(model).names, surveyed.map.aps.names)
    return _with_report(model, report)


def _with_report(model: Model, report: UpdateReport) -> Model:
    if model.layer is not None:
        factor = model.calibration.scale / (model.layer.surveyed.calibration.scale or 1)
        report.radius_factor = round(max(factor, 1), 2)
    return replace(model, last_update=report.to_dict())


def _with_log(
    model: Model,
    surveyed: Surveyed,
    current: Site,
    findings: Findings,
    planned: Plan,
    report: UpdateReport,
) -> Model:
    """The log is located again, by the surveyed maps and without any earlier log's drift."""
    log, cells = findings.log, surveyed.cells
    report.inconclusive = not findings.can_teach_maps
    if report.inconclusive and planned.leaves_alone(current.aps):
        return model
    earlier = _earlier_corrections(model, surveyed, current, planned)
    held = logged_scans(model, planned)
    if report.inconclusive:
        return surveyed.layered(planned, earlier, held)
    without_drift = surveyed.layered(planned, earlier.only(planned.learnt), held)
    located = findings.located
    if without_drift is not model:
        site = site_of(Engine(without_drift), cells, surveyed.threads)
        located = site.locate(site.aligned(log))

    comparison = _by_radio(surveyed, planned, log, cells_by_fix(cells, log, located, located.ok))
    device_db = device_offset(comparison, surveyed.memory.readings.rss)
    drift = drift_of(comparison, device_db)
    report.levels_corrected = drift > 0
    corrected = corrections(comparison, planned.learnt, earlier, drift, device_db)
    logged = _latest(LoggedScans(comparison.log, located.where), held, comparison)
    return surveyed.layered(planned, corrected, logged)


def _with_survey(
    model: Model,
    surveyed: Surveyed,
    current: Site,
    findings: Findings,
    planned: Plan,
    scans: Survey,
    report: UpdateReport,
) -> Model:
    """The scans join the surveyed model, and then its layer is laid on it again."""
    scans = current.aligned(scans)
    agreement = Agreement(surveyed.cells, scans, current.locate(scans))
    adoption = adopt(scans, findings, planned, surveyed.map)
    base, counts = extended(surveyed, adoption, agreement)
    report.note_scans(counts)

    joined = surveyed
    if base is not surveyed.model:
        joined = Surveyed(base, surveyed.threads)
        planned = plan_after(planned, adoption, joined.map.aps)
    earlier = _earlier_corrections(model, surveyed, current, planned)
    earlier = earlier.mixed(_nearest_cells(surveyed.cells, joined.cells))
    log = findings.log
    in_cells = cells_by_position(joined.cells, log, np.ones(len(log), np.bool_))
    comparison = _by_radio(joined, planned, log, in_cells)
    corrected = corrections(comparison, planned.learnt, earlier, drift=0)
    new = LoggedScans(comparison.log, whereabouts_of(log))
    logged = _latest(new, logged_scans(model, planned), comparison)
    return joined.layered(planned, corrected, logged)


def _earlier_corrections(model: Model, surveyed: Surveyed, current: Site, planned: Plan) -> CellMap:
    """How the current model's map differs from the survey's, for each of the plan's radios."""
    previous = planned.previous_of_radios
    if model.layer is None:
        return surveyed.map.of_aps(np.full(len(previous), -1))
    sources = picked(model.layer.sources, previous)
    return current.map.columns(previous) - surveyed.map.of_aps(sources)


def _by_radio(surveyed: Surveyed, planned: Plan, log: Survey, in_cells: Sparse) -> Comparison:
    """The log beside the surveyed map, with a column for each of the plan's radios."""
    radio_of_ap = dict(zip(planned.aps, planned.radios.tolist(), strict=True))
    radios = np.array([radio_of_ap.get(ap, -1) for ap in log.aps])
    readings = averaged_columns(log.readings.fresh(), radios, planned.n_radios)
    return Comparison(surveyed.cells, surveyed.map_for(planned), readings, in_cells)


def _latest(new: LoggedScans, held: LoggedScans | None, comparison: Comparison) -> LoggedScans:
    """The new scans, and the earlier ones from the areas that the log did not revisit."""
    if held is None:
        return new
    cells = comparison.cells
    cell = cells.nearest(cells.whereabouts, held.where)[1][:, 0]
    stays = revisited(comparison)[cell] < 1
    readings = Readings.concatenate([new.readings, held.readings.take(stays)])
    return LoggedScans(readings, joined_rows(new.where, rows_of(held.where, stays)))


def _nearest_cells(old: Cells, new: Cells) -> Sparse:
    """A row for each new cell, which marks the old cell nearest to it, if there is one."""
    distances, cells = old.nearest(old.whereabouts, new.whereabouts)
    return membership(np.where(np.isfinite(distances), cells, -1)[:, 0], len(old))
