"""The results that a client's page is written from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from vtrs_fast.diagnostics.weak_areas import WeakArea
from vtrs_fast.evaluation.auditing import Audit
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.targets import Verdict
from vtrs_fast.locator.locator import Locator
from vtrs_fast.plotting.plans import Plan
from vtrs_fast.survey.survey import Survey


@dataclass(frozen=True, eq=False, repr=False)
class SiteFindings:
    """The attributes of a `SiteReport`, which documents them."""

    title: str
    date: date
    locator: Locator
    survey: Survey | None
    sources: Mapping[str, str]
    report: Report
    tracks: list[Report]
    audit: Audit | None
    weak_areas: list[WeakArea]
    verdicts: list[Verdict]
    plans: tuple[Plan, ...]
