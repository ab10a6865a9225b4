"""What the client's page says about a site. `plotting/client_page.py` lays it out."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from vtrs_fast import __version__
from vtrs_fast.arrays import Ints
from vtrs_fast.evaluation.display import SPLIT_PHRASES, percent
from vtrs_fast.evaluation.name_matching import varies
from vtrs_fast.evaluation.plot_data import error_curve, mapped_errors
from vtrs_fast.evaluation.report import BREAKDOWNS, BreakdownField, Report
from vtrs_fast.evaluation.report_tables import figures_table, report_printout
from vtrs_fast.evaluation.site_findings import SiteFindings
from vtrs_fast.evaluation.targets import read_target
from vtrs_fast.evaluation.units import UNNAMED, length_with_unit, symbol_of, unit_note
from vtrs_fast.evaluation.weak_areas import GAP
from vtrs_fast.plotting.cdf import TargetPoint
from vtrs_fast.plotting.client_page import SHOWN_ROWS, Banner, Breakdown, ClientPage, Finding
from vtrs_fast.plotting.figures import round_down
from vtrs_fast.plotting.page_maps import AreaCircle, SiteMaps
from vtrs_fast.plotting.plans import Name
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, quoted

_MAX_RANKED_ROWS = 500
# Times between these two are taken for seconds since 1970. They are the years 2001 and 2096.
_EARLIEST_TIMESTAMP = 1e9
_LATEST_TIMESTAMP = 4e9


def page_content(site: SiteFindings) -> ClientPage:
    report = site.report
    targets = _distance_targets(site)
    distances = _table_distances(report, targets)
    by_kind = {"single fixes": report}
    for track in site.tracks:
        by_kind[f"{track.tracking} tracks"] = track
    curves = []
    maps = None
    if report.mean is not None:
        curves = [error_curve(kind, each) for kind, each in by_kind.items()]
        maps = _site_maps(site, targets)
    printout = report_printout(report)
    return ClientPage(
        title=site.title,
        date=site.date,
        banners=_banners(site),
        warnings=report.warnings,
        key_figures=_key_figures(report),
        key_figures_note=_key_figures_note(report),
        facts=_facts(site),
        weak_areas=[Finding(area.where, area.reason) for area in site.weak_areas],
        suspects=_suspects(site),
        curves=curves,
        targets=targets,
        unit=report.unit,
        figures=printout.tables[0],
        figures_note=" ".join(printout.notes),
        tracking=figures_table("answers", by_kind, distances) if site.tracks else None,
        breakdowns=list(_breakdowns(report, distances)),
        maps=maps,
    )


def _distance_targets(site: SiteFindings) -> list[TargetPoint]:
    points = []
    for verdict in site.verdicts:
        target = read_target(verdict.target, site.report.unit)
        if target.distance is not None:
            points.append(TargetPoint(target.distance, target.share))
    return points


def _table_distances(report: Report, targets: Sequence[TargetPoint]) -> list[float]:
    """The distances for the tables' "within" columns: the targets', or else two round ones."""
    distances = list(dict.fromkeys(target.distance for target in targets if target.distance))
    if not distances and report.p90:
        return [round_down(0.5 * report.p90), round_down(1.25 * report.p90)]
    return distances


def _banners(site: SiteFindings) -> list[Banner]:
    if not site.verdicts:
        detail = "No target was set, so there is no pass or fail."
        return [Banner("neutral", _headline(site.report), detail)]
    banners = []
    for verdict in site.verdicts:
        if verdict.passed:
            banners.append(Banner("pass", f"Pass: {verdict.target}", verdict.finding))
        else:
            banners.append(Banner("fail", f"Fail: {verdict.target}", verdict.finding))
    return banners


def _headline(report: Report) -> str:
    """The accuracy in one sentence, for a page without targets."""
    if report.p90 is not None and (share := report.within(report.p90)) is not None:
        distance = length_with_unit(report.p90, report.unit)
        if report.unit == UNNAMED:
            distance += f" {UNNAMED}"
        return f"{share:.0%} of the scans are located within {distance}"
    if report.hit_rate is not None:
        return f"{percent(report.hit_rate)} of the scans get the right label"
    return f"{percent(1 - report.unlocated / report.scans)} of the scans get an answer"


def _key_figures(report: Report) -> dict[str, str]:
    errors = {
        "median error": report.median,
        "mean error": report.mean,
        "90th percentile": report.p90,
    }
    rates = {"right floor": report.floor_rate, "right label": report.hit_rate}
    figures = {}
    for name, error in errors.items():
        if error is not None:
            figures[name] = length_with_unit(error, report.unit)
    for name, rate in rates.items():
        if rate is not None:
            figures[name] = percent(rate)
    figures["scans tested"] = f"{report.scans:,}"
    return figures


def _key_figures_note(report: Report) -> str:
    if report.mean is None:
        return ""
    note = unit_note(report.unit)
    if report.floor_rate is not None:
        note += " To be within a distance, a scan must be on the right floor too."
    return note


def _facts(site: SiteFindings) -> dict[str, str]:
    """What the model is, and what it was fitted and tested on."""
    info = site.locator.info()
    parts = [info["method"]]
    for name, value in info["settings"].items():
        if value not in (None, 0):
            parts.append(f"{name}={quoted(value)}")
    parts.append(f"{counted(info['aps_in_use'], 'AP')} in use")
    model = ", ".join(parts)

    source = site.sources.get("survey")
    if site.survey is not None:
        survey = _describe_scans(source, site.survey)
    else:
        survey = f"{counted(info['scans'], 'scan')} at {counted(info['places'], 'place')}"
        if source is not None:
            model = f"{source}: {model}"  # The source was a model file.

    split = site.report.split
    if split == "given":
        test = _describe_scans(site.sources.get("test"), site.report.outcomes.survey)
    else:
        test = f"every scan of the survey, {SPLIT_PHRASES[split]}. A later visit may do worse"
    return {"Model": model, "Survey": survey, "Test": test, "Made by": f"vtrs_fast {__version__}"}


def _describe_scans(source: str | None, scans: Survey) -> str:
    text = f"{counted(len(scans), 'scan')} at {counted(len(scans.places), 'place')}"
    times = scans.time
    if times is not None and times.min() > _EARLIEST_TIMESTAMP and times.max() < _LATEST_TIMESTAMP:
        first_day = datetime.fromtimestamp(times.min(), UTC).date()
        last_day = datetime.fromtimestamp(times.max(), UTC).date()
        text += f", taken {first_day}"
        if last_day != first_day:
            text += f" to {last_day}"
    return f"{source}: {text}" if source else text


def _suspects(site: SiteFindings) -> list[Finding] | None:
    if site.audit is None:
        return None
    return [
        Finding(suspect.which, f"recorded at {suspect.where}; {suspect.reason}")
        for suspect in site.audit.suspects
    ]


def _breakdowns(report: Report, distances: list[float]) -> Iterator[Breakdown]:
    """Floors and buildings are listed in order. Many labels or devices are listed worst first."""
    for field in BREAKDOWNS:
        if not varies(report.column(field)):
            continue
        ranked = _worst_first(report, field)
        if len(ranked) <= SHOWN_ROWS or field in ("floor", "building"):
            yield Breakdown(field, figures_table(field, report.by(field), distances), None)
        else:
            parts = {name: report.part(rows) for name, rows in ranked[:_MAX_RANKED_ROWS]}
            yield Breakdown(field, figures_table(field, parts, distances), len(ranked))


def _worst_first(report: Report, field: BreakdownField) -> list[tuple[Name | None, Ints]]:
    """The rows of each value, ranked by their share of good answers and then by mean error.

    The mean error alone would ignore wrong floors and scans without a fix.
    """
    is_good = report.is_within(report.p90 or 0.0, any_floor=report.floor_rate is None)
    if is_good is None:
        is_good = report.outcomes.right.get("label", np.zeros(report.scans, np.bool_))
    errors = np.zeros(report.scans) if report.errors is None else report.errors
    parts = list(report.rows_by(field).items())
    part_of_scan = np.empty(report.scans, np.int64)
    for index, (_, rows) in enumerate(parts):
        part_of_scan[rows] = index
    good_shares = np.bincount(part_of_scan, is_good) / np.bincount(part_of_scan)
    measured = np.bincount(part_of_scan, ~np.isnan(errors))
    mean_errors = np.bincount(part_of_scan, np.nan_to_num(errors)) / np.maximum(measured, 1)
    return [parts[index] for index in np.lexsort((-mean_errors, good_shares))]


def _site_maps(site: SiteFindings, targets: Sequence[TargetPoint]) -> SiteMaps:
    report = site.report
    suspect_places = None
    if site.survey is not None and site.audit is not None and site.audit.suspects:
        rows = np.concatenate([suspect.scans for suspect in site.audit.suspects])
        suspect_places = site.survey[rows].places
    circles = []
    for number, area in enumerate(site.weak_areas, 1):
        if area.x is not None and area.y is not None and area.radius is not None:
            is_gap = area.cause == GAP
            circles.append(
                AreaCircle(number, area.x, area.y, area.radius, area.floor, area.building, is_gap)
            )
    # Without a target, errors up to about the 75th percentile are shown as acceptable.
    default_error = round_down(1.3 * (report.p75 or report.max or 1))
    place_errors, _ = mapped_errors(report)
    return SiteMaps(
        surveyed=site.locator.places,
        suspects=suspect_places,
        weak_areas=circles,
        errors=place_errors,
        acceptable_error=next((each.distance for each in targets if each.distance), default_error),
        unit_symbol=symbol_of(report.unit),
        plans=site.plans,
    )
