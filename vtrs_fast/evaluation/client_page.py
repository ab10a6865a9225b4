"""A site's report as one HTML page. All that users wrote passes through `escaped`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from importlib.resources import files
from typing import Any

import numpy as np

from vtrs_fast import __version__
from vtrs_fast._util.files import StrPath, replacing
from vtrs_fast.arrays import Ints
from vtrs_fast.evaluation.auditing import Audit
from vtrs_fast.evaluation.display import HELD_OUT, TextTable, escaped, html_table, percent
from vtrs_fast.evaluation.drawings import error_cdf, round_down
from vtrs_fast.evaluation.floor_maps import floor_sections
from vtrs_fast.evaluation.report import BREAKDOWNS, Report
from vtrs_fast.evaluation.report_tables import figures_table, page_of
from vtrs_fast.evaluation.targets import Verdict, read_target
from vtrs_fast.evaluation.units import UNNAMED, shown_length, unit_note
from vtrs_fast.locator.locator import Locator
from vtrs_fast.plotting.plans import Plan
from vtrs_fast.survey.areas import WeakArea
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, quoted

SIGNATURE = '<meta name="generator" content="vtrs_fast'
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SHOWN_ROWS, _MOST_ROWS = 12, 500
_DATED = (1e9, 4e9)  # times in this range are seconds since 1970


@dataclass(frozen=True, eq=False, repr=False)
class SiteReport:
    title: str
    date: date
    locator: Locator
    survey: Survey | None  # None if a fitted locator was given
    sources: Mapping[str, str]  # the names of the "survey" and the "test"
    report: Report  # of the test survey, or else the audit's
    tracks: list[Report]  # live and smoothed, if the test scans are walks with times
    audit: Audit | None
    weak_areas: list[WeakArea]
    verdicts: list[Verdict]
    plans: tuple[Plan, ...]

    @property
    def passed(self) -> bool:
        """Whether single fixes meet every target."""
        return all(self.verdicts)

    def html(self) -> str:
        """One page that loads nothing else and runs no script."""
        return _page(self)

    def save(self, path: StrPath) -> None:
        """Write the page. If that fails, a file already there stays whole."""
        with replacing(path) as file:
            file.write(self.html().encode())

    def to_dict(self) -> dict[str, Any]:
        """What the page rests on, in JSON's types."""
        return {
            "report": self.report.to_dict(),
            "tracks": [each.to_dict() for each in self.tracks],
            "verdicts": [each.to_dict() for each in self.verdicts],
            "weak_areas": [each.to_dict() for each in self.weak_areas],
            "suspects": self.audit and [each.to_dict() for each in self.audit.suspects],
        }


def _page(site: SiteReport) -> str:
    targets = [read_target(each.target, site.report.unit) for each in site.verdicts]
    distances = list(dict.fromkeys(each.distance for each in targets if each.distance))
    good = distances[0] if distances else None
    if not distances and site.report.p90:
        distances = [round_down(site.report.p90 * share) for share in (0.5, 1.25)]
    kinds = {"single fixes": site.report} | {f"{r.tracking} tracks": r for r in site.tracks}
    body = [
        f"<h1>{escaped(site.title)}</h1>",
        _note(site.date.isoformat()),
        *_verdict(site),
        *_facts(site),
        *_next_steps(site),
        "<h2>Accuracy</h2>",
    ]
    if site.report.mean is not None:
        body += [
            _note("The share of scans within each error, on any floor."),
            error_cdf(kinds, targets),
        ]
    figures = page_of(site.report)
    body += [_table(figures.tables[0]), _note(" ".join(figures.notes))]
    if site.tracks:
        body += [
            "<h2>Tracking</h2>",
            _note(
                "The scans were taken while walking. A live track draws on a device's earlier "
                "scans, and a smoothed one on its later ones too. The verdict is on single fixes."
            ),
            _table(figures_table("answers", kinds, distances)),
        ]
    body += _breakdowns(site.report, distances)
    if site.report.mean is not None:
        suspected = None
        if site.survey and site.audit and site.audit.suspects:
            suspected = site.survey[np.concatenate([s.scans for s in site.audit.suspects])].places
        body.append("<h2>Floor by floor</h2>")
        places = site.locator.places
        body += floor_sections(places, suspected, site.report, site.weak_areas, site.plans, good)
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    head = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'{SIGNATURE} {__version__}">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escaped(site.title)}</title>\n<style>\n{style}</style>\n</head>\n<body>",
    ]
    return "\n".join([*head, *body, "</body>\n</html>\n"])


def _note(text: str) -> str:
    return f'<p class="note">{escaped(text)}</p>'


def _table(table: TextTable) -> str:
    return f'<div class="wide">{html_table(table)}</div>'


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _verdict(site: SiteReport) -> Iterator[str]:
    report = site.report

    def box(kind: str, headline: str, rest: str) -> str:
        return f'<p class="verdict {kind}"><strong>{escaped(headline)}</strong> {escaped(rest)}</p>'

    for each in site.verdicts:
        word = "Pass" if each else "Fail"
        yield box(word.lower(), f"{word}: {each.target}", each.finding)
    if not site.verdicts:
        yield box("", _headline(report), "No target was set, so there is no pass or fail.")
    for warning in report.warnings:
        yield f'<p class="warning"><strong>Warning:</strong> {escaped(warning)}</p>'
    lengths = {
        "median error": report.median,
        "mean error": report.mean,
        "90th percentile": report.p90,
    }
    rates = {"right floor": report.floor_rate, "right label": report.hit_rate}
    tiles = {name: shown_length(x, report.unit) for name, x in lengths.items() if x is not None}
    tiles |= {name: percent(x) for name, x in rates.items() if x is not None}
    tiles["scans tested"] = f"{report.scans:,}"
    cells = (
        f"<div><b>{escaped(value)}</b><span>{name}</span></div>" for name, value in tiles.items()
    )
    yield f'<div class="tiles">{"".join(cells)}</div>'
    if report.mean is not None:
        floors = " To be within a distance, a scan must be on the right floor too."
        yield _note(unit_note(report.unit) + floors * (report.floor_rate is not None))


def _headline(report: Report) -> str:
    if report.p90 is not None and (share := report.within(report.p90)) is not None:
        distance = shown_length(report.p90, report.unit) + f" {UNNAMED}" * (report.unit == UNNAMED)
        return f"{share:.0%} of the scans are located within {distance}"
    if report.hit_rate is not None:
        return f"{percent(report.hit_rate)} of the scans get the right label"
    return f"{percent(1 - report.unlocated / report.scans)} of the scans get an answer"


def _scans_of(name: str | None, survey: Survey) -> str:
    words = f"{counted(len(survey), 'scan')} at {counted(len(survey.places), 'place')}"
    if survey.time is not None and _DATED[0] < survey.time.min() <= survey.time.max() < _DATED[1]:
        ends = (
            datetime.fromtimestamp(t, UTC).date() for t in (survey.time.min(), survey.time.max())
        )
        words += f", taken {' to '.join(dict.fromkeys(map(str, ends)))}"
    return f"{name}: {words}" if name else words


def _facts(site: SiteReport) -> Iterator[str]:
    info, report = site.locator.info(), site.report
    settings = [f"{name}={quoted(x)}" for name, x in info["settings"].items() if x not in (None, 0)]
    facts = {
        "Model": ", ".join(
            [info["method"], *settings, f"{counted(info['aps_in_use'], 'AP')} in use"]
        ),
        "Survey": f"{counted(info['scans'], 'scan')} at {counted(info['places'], 'place')}",
        "Test": f"every scan of the survey, {HELD_OUT[report.split]}. A later visit may do worse",
        "Made by": f"vtrs_fast {__version__}",
    }
    if site.survey is not None:
        facts["Survey"] = _scans_of(site.sources.get("survey"), site.survey)
    elif "survey" in site.sources:
        facts["Model"] = f"{site.sources['survey']}: {facts['Model']}"
    if report.split == "given":
        facts["Test"] = _scans_of(site.sources.get("test"), report.outcomes.survey)
    yield "<h2>Model and data</h2>"
    yield f"<dl>{''.join(f'<dt>{k}</dt><dd>{escaped(v)}</dd>' for k, v in facts.items())}</dl>"


def _next_steps(site: SiteReport) -> Iterator[str]:
    def listed(items: list[tuple[str, str]]) -> str:
        lines = (f"<li><b>{escaped(_capital(a))}</b>: {escaped(b)}.</li>" for a, b in items)
        return f"<ol>{''.join(lines)}</ol>"

    yield "<h2>Where to survey next</h2>"
    if site.weak_areas:
        yield listed([(area.where, area.reason) for area in site.weak_areas])
    else:
        yield "<p>No area is much weaker than the rest of the site.</p>"
    if site.audit and (suspects := site.audit.suspects):
        yield "<h3>Recorded in the wrong place?</h3>"
        shown = suspects[:_SHOWN_ROWS]
        yield listed([(each.which, f"recorded at {each.where}; {each.reason}") for each in shown])
        if len(suspects) > len(shown):
            yield _note(f"There are {len(suspects) - len(shown):,} more.")
    elif site.audit:
        yield "<p>No walk or stop seems to be recorded in the wrong place.</p>"


def _breakdowns(report: Report, distances: list[float]) -> Iterator[str]:
    fields = [f for f in BREAKDOWNS if (c := report.column(f)) is not None and (c != c[0]).any()]
    if fields:
        yield f"<h2>By {re.sub(r', (?=[a-z]+$)', ' and ', ', '.join(fields))}</h2>"
    for field in fields:
        worst = _worst_first(report, field, report.p90 or 0.0)
        if len(worst) <= _SHOWN_ROWS or field in ("floor", "building"):
            yield _table(figures_table(field, report.by(field), distances))
            continue
        parts = {name: report.part(scans) for name, scans in worst[:_MOST_ROWS]}
        header, *rows = figures_table(field, parts, distances)
        yield _note(f"The worst {_SHOWN_ROWS} of {counted(len(worst), field)}:")
        yield _table([header, *rows[:_SHOWN_ROWS]])
        rest = _table([header, *rows[_SHOWN_ROWS:]])
        yield f"<details><summary>The next {len(rows) - _SHOWN_ROWS:,}</summary>{rest}</details>"


def _worst_first(report: Report, field: str, distance: float) -> list[tuple[Any, Ints]]:
    """By the share within that distance: a mean passes over wrong floors, and lost scans."""
    good: Any = report.near(distance, any_floor=report.floor_rate is None)
    good = report.outcomes.right.get("label", np.zeros(report.scans)) if good is None else good
    errors = np.zeros(report.scans) if report.errors is None else report.errors
    parts = report.rows_by(field)
    rows, sizes = np.concatenate(list(parts.values())), list(map(len, parts.values()))
    hits, total, measured = (
        np.bincount(np.repeat(np.arange(len(parts)), sizes), each[rows])
        for each in (good, np.nan_to_num(errors), ~np.isnan(errors))
    )
    listed = list(parts.items())
    return [listed[at] for at in np.lexsort((-total / np.maximum(measured, 1), hits / sizes))]
