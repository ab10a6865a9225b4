"""What a log says has changed at a site."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.upkeep.plot import plot_changes
from vtrs_fast.locator.upkeep.site import Site
from vtrs_fast.locator.upkeep.study import Study, studied
from vtrs_fast.survey.areas import WeakArea, described, weak_areas
from vtrs_fast.survey.places import NAME_FIELDS, Whereabouts
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.text import counted, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("gone", "new", "moved")
_PLAIN = "hotspots", "scans", "coverage", "foreign", "lacks_a_band"
_SHOWN = 10  # of each kind, in print
_EFFORT = 4  # times that of an update, which has a limit on its cost
_PEAK_DB = 5.0
_ERRORS_AN_AREA = 3.0
_STALE = 0.2  # the share of a scan's signal that has changed, or that it matches poorly


@dataclass(frozen=True)
class Spot:
    """Where an AP is loudest. It need not hang there."""

    x: float | None
    y: float | None
    floor: Any
    building: Any
    label: Any

    def __str__(self) -> str:
        return described(**vars(self))


@dataclass(frozen=True)
class Change:
    """One AP's change, and the evidence for it."""

    ap: str
    kind: str  # one of KINDS
    heard: int  # by this many of the scans that were used
    expected: float  # by this many, going by the model
    was: Spot | None
    now: Spot | None
    replaces: str | None = None  # a vanished AP whose map it fits
    surprise: float | None = None  # the share of a moved AP's loud readings that defy its map

    def __str__(self) -> str:
        heard = f"heard in {counted(self.heard, 'scan')}"
        if self.kind == "gone":
            told = f"{heard}, where {self.expected:,.0f} were due; was at {self.was}"
        elif self.kind == "new":
            told = f"{heard}; at {self.now}"
        else:
            told = f"{self.surprise:.0%} of its loud readings are off; {self.was} -> {self.now}"
        heir = f"; seems to replace {self.replaces}" if self.replaces else ""
        return printable(f"{self.ap}: {told}{heir}")


@dataclass(frozen=True, eq=False)
class Changes:
    """The APs that are gone, new or moved, the most telling first, and where to walk again."""

    aps: list[Change]
    areas: list[WeakArea]  # the most worth walking again first; `scans` count in the sample
    hotspots: list[str]  # unknown APs that seem to be carried about
    scans: int  # that were used
    coverage: float  # the share of the surveyed places that they came near
    foreign: bool  # whether they seem to be from another site
    lacks_a_band: bool  # whether so many APs went unheard that their phones may be at fault
    places: Whereabouts = field(repr=False)
    coordinates: str = field(repr=False)
    covered: Array = field(repr=False)  # for each place

    def _named(self, kind: str) -> list[str]:
        return [change.ap for change in self.aps if change.kind == kind]

    @property
    def gone(self) -> list[str]:
        return self._named("gone")

    @property
    def new(self) -> list[str]:
        return self._named("new")

    @property
    def moved(self) -> list[str]:
        return self._named("moved")

    @property
    def summary(self) -> str:
        return ", ".join(f"{len(self._named(kind)):,} {kind}" for kind in KINDS)

    def to_dict(self) -> dict[str, Any]:
        """All of it, in JSON's types."""
        areas = [area.to_dict() | {"scans": len(area.scans)} for area in self.areas]
        return {
            **{kind: self._named(kind) for kind in KINDS},
            "aps": [asdict(change) for change in self.aps],
            "areas": areas,
            **{name: vars(self)[name] for name in _PLAIN},
        }

    def plot(self, path: StrPath | None = None, **options: Any) -> "Figure":
        """Where each changed AP is loudest, or was, and the areas to walk again, numbered.

        It takes `floor`, `building`, `plans` and `ax`, as the other plots do.
        """
        return plot_changes(self, path, **options)

    def __str__(self) -> str:
        if self.foreign:
            return "The scans do not match this site, so they say nothing of it."
        near = f"{counted(self.scans, 'scan')} near {self.coverage:.0%} of the surveyed places"
        lines = [f"APs: {self.summary}, going by {near}."]
        if self.lacks_a_band:
            lines += ["The phones may lack a band, so an update from such a log keeps those APs."]
        lists: dict[str, list[Any]] = {
            **{kind.title(): [each for each in self.aps if each.kind == kind] for kind in KINDS},
            "Carried about, and so left out": list(map(printable, self.hotspots)),
            "Worth walking again": self.areas,
        }
        for title, items in lists.items():
            more = [f"and {len(items) - _SHOWN:,} more"] * (len(items) > _SHOWN)
            lines += [f"\n{title}:", *(f"  {item}" for item in items[:_SHOWN] + more)] * bool(items)
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Changes: {self.summary}>"


def changes(engine: Engine, scans: Any, threads: int | None) -> Changes:
    found = studied(Site(engine, threads, _EFFORT), scans)[0]
    evidence, verdicts, names = found.evidence, found.verdicts, found.log.aps
    site, log, due = evidence.site, evidence.log, evidence.due
    means, heard = site.model.radio_map.means, log.times_heard()
    expected = np.bincount(due.aps, evidence.due_rate, log.n_aps)
    weight = evidence.by_ap(strengths(evidence.rss)) + evidence.due_by_ap(strengths(due.rss))
    was = _homes(site, means.aps, means.rss, means.rows(), verdicts.gone | verdicts.moved)
    place = evidence.placed.places[evidence.scan, 0]
    now = _homes(site, log.aps, evidence.rss, place, verdicts.new | verdicts.moved)

    def change(kind: str, ap: int) -> Change:
        replaces = None if found.predecessor[ap] < 0 else names[found.predecessor[ap]]
        surprise = round(float(verdicts.surprise[ap]), 2) if kind == "moved" else None
        counts = int(heard[ap]), round(float(expected[ap]), 1)
        return Change(names[ap], kind, *counts, was.get(ap), now.get(ap), replaces, surprise)

    order = np.argsort(-weight, kind="stable")
    ranked = {kind: order[getattr(verdicts, kind)[order]].tolist() for kind in KINDS}
    return Changes(
        [change(kind, ap) for kind, aps in ranked.items() for ap in aps],
        _areas(found),
        [names[ap] for ap in order if found.carried[ap] and heard[ap] > 2],
        int(evidence.trusted.sum()),
        float(evidence.covered.mean()),
        found.foreign,
        bool(found.out_of_band.any()),
        site.model.places,
        site.coordinates,
        evidence.covered,
    )


def _homes(site: Site, aps: Array, rss: Floats, place: Array, wanted: Array) -> dict[int, Spot]:
    """For each wanted AP, the place in the middle of its loudest readings."""
    at = np.flatnonzero(wanted[aps])
    at = at[np.argsort(aps[at], kind="stable")]
    homes = {}
    for own in np.split(at, np.flatnonzero(np.diff(aps[at])) + 1) if len(at) else ():
        loud = place[own[rss[own] >= np.quantile(rss[own], 0.98, method="lower") - _PEAK_DB]]
        kind = loud if site.xy is None else site.storey[loud]
        loud = loud[kind == np.bincount(kind).argmax()]
        middle = 0
        if site.xy is not None:
            middle = np.hypot(*(site.xy[loud] - np.median(site.xy[loud], 0)).T).argmin()
        homes[int(aps[own[0]])] = _spot(site, loud[middle])
    return homes


def _spot(site: Site, place: int) -> Spot:
    places, digits = site.model.places, 1 if site.coordinates == "planar" else 6
    x, y = (None, None) if places.xy is None else places.xy[place].round(digits).tolist()
    fields = (getattr(places, name) for name in NAME_FIELDS)
    return Spot(x, y, *(None if each is None else each[place].item() for each in fields))


def _areas(found: Study) -> list[WeakArea]:
    """Where the most signal has changed, or scans match poorly. Updates rest on guesses there."""
    e, verdicts = found.evidence, found.verdicts
    if found.foreign:
        return []
    heard, due = strengths(e.rss), strengths(e.due.rss) * e.due_rate
    lost = np.bincount(e.due_scan, due * (verdicts.gone | verdicts.moved)[e.due.aps], len(e.log))
    gained = e.by_scan(heard * (verdicts.new | verdicts.moved)[e.log.aps])
    changed = (lost + gained) / (e.by_scan(heard) + np.bincount(e.due_scan, due, len(e.log)) + 1)
    poor = found.local & ~e.placed.sound

    def explain(rows: Ints) -> tuple[str, str]:
        if poor[rows].sum() > changed[rows].sum():
            return "poor_match", f"{poor[rows].mean():.0%} of its scans match poorly"
        return "changed_aps", f"{changed[rows][~poor[rows]].mean():.0%} of its signal has changed"

    badness = np.where(poor, 1, np.where(e.trusted, changed, np.nan))
    radius = _ERRORS_AN_AREA * e.site.error
    return weak_areas(e.placed.where, e.site.coordinates, badness, radius, explain, above=_STALE)
