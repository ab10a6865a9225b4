"""The client's page on each floor: where it was surveyed, and where it errs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.evaluation.curves import errors_at_places
from vtrs_fast.evaluation.display import escaped
from vtrs_fast.evaluation.drawings import FloorMap, plan_images, round_down
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.units import symbol_of
from vtrs_fast.plotting.plans import Plan, plan_of, storey_key
from vtrs_fast.survey.areas import WeakArea, described
from vtrs_fast.survey.places import Whereabouts, storey_rows

_SURVEYED, _WRONG, _SUSPECT = "#1f5fa8", "#111", "#c2187c"
_ERROR_COLOURS = ("#2166ac", "#67b4d8", "#f2b134", "#e3661b", "#a3121f")  # the first two are good


def _storeys(places: Whereabouts) -> dict[Any, Any]:
    """The rows of each storey that have a position."""
    if places.xy is None:
        return {}
    placed = ~np.isnan(places.xy[:, 0])
    return {storey_key(*names): rows[placed[rows]] for names, rows in storey_rows(places).items()}


def _key(entries: dict[str, str]) -> str:
    spans = (
        f'<span><i style="{style}"></i>{escaped(name)}</span>' for name, style in entries.items()
    )
    return f'<p class="key">{"".join(spans)}</p>'


def floor_sections(
    surveyed: Whereabouts,
    suspected: Whereabouts | None,
    report: Report,
    areas: Sequence[WeakArea],
    plans: Sequence[Plan],
    good: float | None,
) -> Iterator[str]:
    """Errors up to `good` are drawn in blue; by default, up to about the 75th percentile."""
    assert surveyed.xy is not None
    tested = errors_at_places(report)
    edges = (good or round_down(1.3 * (report.p75 or report.max or 1))) * np.array([0.5, 1, 2, 4])
    grade = np.where(np.isnan(tested.means), -1, np.searchsorted(edges, tested.means))
    names = [f"up to {edges[0]:.4g}", *(f"{a:.4g} to {b:.4g}" for a, b in pairwise(edges))]
    names.append(f"over {edges[-1]:.4g} {symbol_of(report.unit)}")
    errors_key = {n: f"background:{c}" for n, c in zip(names, _ERROR_COLOURS, strict=True)}
    layers = [surveyed, tested.places, suspected or Whereabouts(None, None, None, None)]
    rows_of = list(map(_storeys, layers))
    several = len({building for _, building in rows_of[0] | rows_of[1]}) > 1
    yield plan_images(plans)
    for storey in rows_of[0] | rows_of[1]:
        rows = [each.get(storey, np.zeros(0, np.int64)) for each in rows_of]
        known, tried, doubted = (
            np.zeros((0, 2)) if layer.xy is None else layer.xy[at]
            for layer, at in zip(layers, rows, strict=True)
        )
        if not len(known) + len(tried):
            continue
        plan = plan_of(plans, *storey)
        number = plans.index(plan) if plan else 0
        both: Floats = np.concatenate([known, tried])
        frame = FloorMap(both, report.outcomes.coordinates, report.unit, plan, number)
        here = [
            (rank, area)
            for rank, area in enumerate(areas, 1)
            if storey_key(area.floor, area.building) == storey
        ]
        rings = [
            frame.ring(area.x, area.y, area.radius, area.cause, str(rank))
            for rank, area in here
            if area.x is not None and area.y is not None and area.radius is not None
        ]
        coverage = [frame.dots(known, _SURVEYED, _dot(known) * 0.7), *rings]
        coverage_key = {f"{len(known):,} surveyed places": f"background:{_SURVEYED}"}
        for cause, name, style in (("gap", "gap", "solid"), ("poor_radio", "poor radio", "dashed")):
            if rings and any(area.cause == cause for _, area in here):
                coverage_key[name] = f"border:2px {style} #d9480f"
        if len(doubted):
            coverage.append(frame.dots(doubted, _SUSPECT, _dot(known)))
            coverage_key["recorded in the wrong place?"] = f"background:{_SUSPECT}"
        wrong = tested.astray[rows[1]] | (grade[rows[1]] < 0)
        errors = [frame.dots(tried[wrong], _WRONG, _dot(tried) + 8)]
        for at, colour in enumerate(_ERROR_COLOURS):
            errors.append(frame.dots(tried[grade[rows[1]] == at], colour, _dot(tried)))
        ringed = {"wrong floor, or no answer": f"border:3px solid {_WRONG}"} if wrong.any() else {}
        title = described(None, None, storey[0], storey[1] if several else None, None) or "the site"
        yield (
            f'<section class="floor"><h3>{escaped(title[0].upper() + title[1:])}</h3>'
            '<div class="pair"><figure><figcaption>Coverage</figcaption>'
            f"{frame.drawn(f'Coverage of {title}', coverage)}{_key(coverage_key)}</figure>"
            f"<figure><figcaption>Mean error at {len(tried):,} test places</figcaption>"
            f"{frame.drawn(f'Errors on {title}', errors)}{_key(errors_key | ringed)}</figure>"
            "</div></section>"
        )


def _dot(xy: Floats) -> float:
    return float(np.clip(240 / np.sqrt(len(xy) + 1), 9, 22))
