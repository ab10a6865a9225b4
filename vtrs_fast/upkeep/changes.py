"""The result of `Locator.changes`: which APs are gone, new or moved, and where to survey again."""

from dataclasses import asdict, dataclass, field
from html import escape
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
_MOST_PRINTED = 10  # items of each list
_PEAK_DB = 5.0  # a reading this near to an AP's loudest ones shows where it peaks
_AREA_RADIUS = 3.0  # in usual errors
_CHANGED_FRACTION = 0.2  # of its scans' signal, for an area to be worth walking again


@dataclass(frozen=True)
class Spot:
    """Where an AP is loudest, which need not be where it is mounted.

    Attributes
    ----------
    x, y : float or None
        The position, if the survey has positions.
    floor, building, label
        The names of the place. Each is None if the survey lacks it.
    """

    x: float | None
    y: float | None
    floor: Any
    building: Any
    label: Any

    def __str__(self) -> str:
        return describe_location(**vars(self))


@dataclass(frozen=True)
class Change:
    """One AP's change, and the evidence for it.

    Attributes
    ----------
    ap : str
        The AP's name.
    kind : str
        "gone", "new" or "moved".
    heard : int
        How many of the scans that were used heard it.
    expected : float
        How many of them should have heard it, according to the model.
    was, now : Spot or None
        Where it is loudest in the model, and in the scans.
    replaces : str or None
        A gone or moved AP whose map it fits.
    surprise : float or None
        For a moved AP, the fraction of its loud readings that are far from the expected level.
    """

    ap: str
    kind: str
    heard: int
    expected: float
    was: Spot | None
    now: Spot | None
    replaces: str | None = None
    surprise: float | None = None

    def __str__(self) -> str:
        heard = f"heard in {counted(self.heard, 'scan')}"
        if self.kind == "gone":
            detail = f"{heard}, where {self.expected:,.0f} were expected; was at {self.was}"
        elif self.kind == "new":
            detail = f"{heard}; at {self.now}"
        else:
            detail = f"{self.surprise:.0%} of its loud readings are off; {self.was} -> {self.now}"
        replacement = f"; seems to replace {self.replaces}" if self.replaces else ""
        return printable(f"{self.ap}: {detail}{replacement}")


@dataclass(frozen=True, eq=False)
class Changes:
    """The APs that are gone, new or moved since a survey, and the areas to survey again.

    `Locator.changes` returns this. Print it for a summary in words.

    Attributes
    ----------
    gone, new, moved : list of str
        The names of the APs of each kind. Those with the most signal come first.
    aps : list of Change
        The same APs, each with the evidence for its change.
    areas : list of WeakArea
        Where much has changed, or scans match poorly. The worst come first. Their `scans` are
        rows of the sample that was compared, and not of the whole log.
    hotspots : list of str
        Unknown APs that people seem to carry. They do not count as new.
    scans : int
        How many scans were used.
    coverage : float
        The fraction of the surveyed places that those scans came near.
    foreign : bool
        Whether the scans seem to be from another site, or wrongly placed. If so, no change is
        reported, and `Locator.update` would refuse them.
    refusal : str or None
        Why the scans count as foreign.
    lacks_a_band : bool
        Whether so many APs were unheard that the phones may lack a Wi-Fi band. Those APs do not
        count as gone.
    summary : str
        How many APs there are of each kind, in one line.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.simulate()
    >>> later = vf.simulate(visit=1).drop(aps=survey.aps[0])
    >>> changes = vf.fit(survey).changes(later)
    >>> changes
    <Changes: 1 gone, 0 new, 0 moved>
    >>> changes.gone == [survey.aps[0]]
    True
    """

    aps: list[Change]
    areas: list[WeakArea]
    hotspots: list[str]
    scans: int
    coverage: float
    foreign: bool
    lacks_a_band: bool
    refusal: str | None
    # These three are for `plot`.
    places: Locations = field(repr=False)
    coordinates: str = field(repr=False)
    covered: Array = field(repr=False)  # for each place, whether the scans came near it

    def _of_kind(self, kind: str) -> list[Change]:
        return [change for change in self.aps if change.kind == kind]

    def _named(self, kind: str) -> list[str]:
        return [change.ap for change in self._of_kind(kind)]

    @property
    def gone(self) -> list[str]:
        """The names of the APs that are no longer heard."""
        return self._named("gone")

    @property
    def new(self) -> list[str]:
        """The names of the APs that are heard, and that the model does not use."""
        return self._named("new")

    @property
    def moved(self) -> list[str]:
        """The names of the APs that are now heard in other places."""
        return self._named("moved")

    @property
    def summary(self) -> str:
        """How many APs are gone, new and moved, in one line."""
        return ", ".join(f"{len(self._named(kind)):,} {kind}" for kind in KINDS)

    def to_dict(self) -> dict[str, Any]:
        """Convert the changes to types that `json.dumps` accepts.

        Returns
        -------
        dict
            The attributes by name, except `summary`. An area's `scans` is their number.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> vf.fit(vf.simulate()).changes(vf.simulate(visit=1)).to_dict()["moved"]
        []
        """
        areas = [area.to_dict() | {"scans": len(area.scans)} for area in self.areas]
        return {
            "gone": self.gone,
            "new": self.new,
            "moved": self.moved,
            "aps": [asdict(change) for change in self.aps],
            "areas": areas,
            "hotspots": self.hotspots,
            "scans": self.scans,
            "coverage": self.coverage,
            "foreign": self.foreign,
            "refusal": self.refusal,
            "lacks_a_band": self.lacks_a_band,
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
            "Gone": self._of_kind("gone"),
            "New": self._of_kind("new"),
            "Moved": self._of_kind("moved"),
            "Carried about, and so left out": list(map(printable, self.hotspots)),
            "Worth walking again": self.areas,
        }
        for title, items in lists.items():
            if items:
                lines.append(f"\n{title}:")
                lines += [f"  {item}" for item in items[:_MOST_PRINTED]]
            if len(items) > _MOST_PRINTED:
                lines.append(f"  and {len(items) - _MOST_PRINTED:,} more")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Changes: {self.summary}>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def changes(site: Site, findings: Findings) -> Changes:
    """Describe the findings of the detect step for a user."""
    comparison = findings.comparison
    names = findings.log.aps
    log = comparison.log
    cells = site.cells
    means = site.radio_map.means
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
    changed_aps: list[Change] = []
    for kind in KINDS:
        is_of_kind = getattr(findings, kind)
        changed_aps += [change(kind, ap) for ap in order[is_of_kind[order]].tolist()]
    covered = comparison.covered[cells.of_place]
    return Changes(
        aps=changed_aps,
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
    """Find, for each wanted AP, the place in the middle of its loudest readings."""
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
    """Find the areas to survey again: where the most signal has changed, or scans match poorly."""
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

    cells = comparison.cells
    log = findings.log
    where = findings.located.where if log.xy is None else locations_of(log)
    badness = np.where(poor, 1, np.where(comparison.used, changed, np.nan))
    radius = _AREA_RADIUS * cells.usual_error
    return weak_areas(where, cells.coordinates, badness, radius, explain, above=_CHANGED_FRACTION)
