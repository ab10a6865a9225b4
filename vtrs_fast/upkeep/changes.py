"""What a log says has changed at a site."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Array, Bools, Ints
from vtrs_fast.diagnostics.weak_areas import (
    WeakArea,
    central_position,
    describe_location,
    most_common,
    weak_areas,
)
from vtrs_fast.plotting.change_map import draw_change_maps
from vtrs_fast.plotting.floor_grid import MapOptions
from vtrs_fast.plotting.plans import Name, Plans
from vtrs_fast.survey.group_by import rows_of_groups
from vtrs_fast.survey.places import NAME_FIELDS, Locations, number_floors
from vtrs_fast.survey.readings import Readings
from vtrs_fast.text import counted, printable
from vtrs_fast.upkeep.common.cells import Cells, locations_of
from vtrs_fast.upkeep.common.site import Site
from vtrs_fast.upkeep.common.sparse import ratio
from vtrs_fast.upkeep.detect.findings import Findings
from vtrs_fast.upkeep.detect.moved import surprise

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KINDS = ("gone", "new", "moved")
_PLAIN = "hotspots", "scans", "coverage", "foreign", "refusal", "lacks_a_band"
_SHOWN = 10  # of each kind, in print
_PEAK_DB = 5.0
_AREA_RADIUS = 3.0  # in usual errors
_CHANGED_SHARE = 0.2  # of its scans' signal, for an area to be worth walking again


@dataclass(frozen=True)
class Spot:
    """Where an AP is loudest. It need not hang there."""

    x: float | None
    y: float | None
    floor: Any
    building: Any
    label: Any

    def __str__(self) -> str:
        return describe_location(**vars(self))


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
    surprise: float | None = None  # the share of a moved AP's loud readings that are far off

    def __str__(self) -> str:
        heard = f"heard in {counted(self.heard, 'scan')}"
        if self.kind == "gone":
            told = f"{heard}, where {self.expected:,.0f} were expected; was at {self.was}"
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
    foreign: bool  # whether they seem to be from another site, or wrongly placed
    lacks_a_band: bool  # whether so many APs went unheard that their phones may be at fault
    refusal: str | None  # why they count as foreign
    places: Locations = field(repr=False)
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

    def plot(
        self,
        path: StrPath | None = None,
        *,
        floor: Name | None = None,
        building: Name | None = None,
        plans: Plans | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw where each changed AP is or was loudest, and the areas to walk again, numbered.

        Parameters
        ----------
        path, floor, building, plans, ax
            As for `Report.plot_errors`. Like that, this needs the `plot` extra.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> locator = vf.fit(vf.simulate(floors=1, places_per_floor=30))
        >>> figure = locator.changes(vf.simulate(floors=1, places_per_floor=30, visit=1)).plot()
        """
        title = f"APs: {self.summary}"
        options = MapOptions(floor, building, plans, ax)
        maps = draw_change_maps(
            title, self.places, self.coordinates, self.covered, self.aps, self.areas, options
        )
        return maps.finish(path)

    def __str__(self) -> str:
        if self.foreign:
            return printable(f"Nothing can be said, because {self.refusal}.")
        near = f"{counted(self.scans, 'scan')} near {self.coverage:.0%} of the surveyed places"
        lines = [f"APs: {self.summary}, going by {near}."]
        if self.lacks_a_band:
            lines += ["Many APs are unheard. The phones may lack a band, so none counts as gone."]
        lists: dict[str, list[Any]] = {
            **{kind.title(): [each for each in self.aps if each.kind == kind] for kind in KINDS},
            "Carried about, and so left out": list(map(printable, self.hotspots)),
            "Worth walking again": self.areas,
        }
        for title, items in lists.items():
            if items:
                lines.append(f"\n{title}:")
                lines += [f"  {item}" for item in items[:_SHOWN]]
            if len(items) > _SHOWN:
                lines.append(f"  and {len(items) - _SHOWN:,} more")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Changes: {self.summary}>"


def changes(site: Site, findings: Findings) -> Changes:
    comparison, names = findings.comparison, findings.log.aps
    log, cells, means = comparison.log, site.cells, site.radio_map.means
    heard = log.times_heard()
    expected = comparison.expected.rate.sum(axis=0)
    surprises = surprise(comparison)
    was = _loudest_spots(cells, means, np.arange(len(means)), findings.gone | findings.moved)
    place = cells.first_place[comparison.cell]
    now = _loudest_spots(cells, log, place, findings.new | findings.moved)

    def change(kind: str, ap: int) -> Change:
        predecessor = findings.predecessor[ap]
        return Change(
            ap=names[ap],
            kind=kind,
            heard=int(heard[ap]),
            expected=round(float(expected[ap]), 1),
            was=was.get(ap),
            now=now.get(ap),
            replaces=None if predecessor < 0 else names[predecessor],
            surprise=round(float(surprises[ap]), 2) if kind == "moved" else None,
        )

    signal = comparison.weight @ (comparison.strengths + comparison.expected_strengths)
    order = np.argsort(-signal, kind="stable")
    ranked = {kind: order[getattr(findings, kind)[order]].tolist() for kind in KINDS}
    covered = comparison.covered[cells.of_place]
    return Changes(
        aps=[change(kind, ap) for kind, aps in ranked.items() for ap in aps],
        areas=[] if findings.refusal else _areas(findings),
        hotspots=[names[ap] for ap in order if findings.hotspots[ap]],
        scans=int(comparison.used.sum()),
        coverage=float(covered.mean()),
        foreign=findings.refusal is not None,
        lacks_a_band=bool(findings.out_of_band.any()),
        refusal=findings.refusal,
        places=cells.places,
        coordinates=cells.coordinates,
        covered=covered,
    )


def _loudest_spots(cells: Cells, scans: Readings, place: Array, wanted: Bools) -> dict[int, Spot]:
    """For each wanted AP, the place in the middle of its loudest readings."""
    scans = scans.where(wanted[scans.aps])
    place = place[scans.rows()]
    xy = cells.places.xy
    group = np.arange(cells.n_places) if xy is None else number_floors(cells.places, cells.n_places)
    spots = {}
    for ap, readings in enumerate(rows_of_groups(scans.aps)):
        if not len(readings):
            continue
        rss = scans.rss[readings]
        loud = place[readings[rss >= np.quantile(rss, 0.98, method="lower") - _PEAK_DB]]
        loud = loud[group[loud] == np.bincount(group[loud]).argmax()]
        x, y = central_position(xy, loud, cells.coordinates)
        names = (most_common(getattr(cells.places, name), loud) for name in NAME_FIELDS)
        spots[ap] = Spot(x, y, *names)
    return spots


def _areas(findings: Findings) -> list[WeakArea]:
    """Where the most signal has changed, or scans match poorly. Updates rest on guesses there."""
    comparison = findings.comparison
    heard, expected = comparison.strengths, comparison.expected_strengths
    lost = expected @ (findings.gone | findings.moved)
    gained = heard @ (findings.new | findings.moved)
    changed = ratio(lost + gained, heard.sum(axis=1) + expected.sum(axis=1))
    poor = ~comparison.used & ~findings.located.out_of_site & ~findings.located.ok

    def explain(rows: Ints) -> tuple[str, str]:
        if poor[rows].sum() > changed[rows].sum():
            return "poor_match", f"{poor[rows].mean():.0%} of its scans match poorly"
        return "changed_aps", f"{changed[rows][~poor[rows]].mean():.0%} of its signal has changed"

    cells, log = comparison.cells, findings.log
    where = findings.located.where if log.xy is None else locations_of(log)
    badness = np.where(poor, 1, np.where(comparison.used, changed, np.nan))
    radius = _AREA_RADIUS * cells.usual_error
    return weak_areas(where, cells.coordinates, badness, radius, explain, above=_CHANGED_SHARE)
