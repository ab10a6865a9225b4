"""`vtrs demo`."""

from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli.console import ProgressBar, show, show_json
from vtrs_fast.cli.live import run_server
from vtrs_fast.cli.options import json_option
from vtrs_fast.cli.serve import address_options

if TYPE_CHECKING:
    from vtrs_fast.evaluation.report import Report
    from vtrs_fast.locator.locator import Locator
    from vtrs_fast.survey.survey import Survey

_SHOWN_APS = 2  # of the example scan
_SHOWN_WALK_ROWS = range(0, 12, 2)
_COLUMN_WIDTH = 13
_NEXT_STEPS = """\
With a survey of your own:
  vtrs inspect survey.csv
  vtrs fit survey.csv -o site.vtrs
  vtrs locate site.vtrs scans.csv
  vtrs track site.vtrs log.csv

To take one: vtrs collect home.csv --label kitchen. For a live map: vtrs demo --live."""


@click.command()
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Simulate another building."
)
@json_option
@click.option("--live", is_flag=True, help='Show walkers on a live map. Needs the "server" extra.')
@address_options
def demo(seed: int, as_json: bool, live: bool, host: str, port: int) -> None:
    """Try it all on a simulated building.

    This surveys the building, fits a model, locates new scans and tracks some walks.
    """
    if live and as_json:
        raise click.UsageError("--live cannot be used with --json")
    if live:
        _run_live_demo(seed, host, port)
    else:
        _run_demo(seed, as_json)


def _run_demo(seed: int, as_json: bool) -> None:
    import vtrs_fast as vf

    survey = vf.simulate(seed=seed)
    test = vf.simulate(seed=seed, visit=1, scans_per_place=1)
    walks = vf.simulate(seed=seed, visit=2, walks_per_floor=5)
    if not as_json:
        show("These data are simulated: the errors below say nothing about a real site.\n")
        show(
            f"Surveyed {len(survey.places)} places, with {len(survey):,} scans "
            f"of {len(survey.aps)} access points."
        )
    with ProgressBar() as bar:
        bar("fitting", 0)
        locator = vf.fit(survey, progress=bar)
        report = vf.evaluate(locator, test)
        walk_reports = {
            "single": vf.evaluate(locator, walks),
            "live": vf.evaluate(locator, walks, track=True),
            "smoothed": vf.evaluate(locator, walks, smooth=True),
        }
    if as_json:
        mean_errors = {name: each.mean for name, each in walk_reports.items()}
        show_json({"simulated": True, **report.to_dict(), "walks": mean_errors})
        return
    sections = [
        f"Fitted the {locator.method} method, and came back to scan at new points.",
        _example_fix(locator, test),
        str(report),
        _example_walk(walks, walk_reports),
        _NEXT_STEPS,
    ]
    show("\n\n".join(sections))


def _example_fix(locator: "Locator", test: "Survey") -> str:
    """One scan, its fix and its true position."""
    assert test.xy is not None
    assert test.floor is not None
    row = len(test) // 4
    scan = test.scan(row)
    fix = locator.locate(scan)
    true_x, true_y = test.xy[row]
    loudest_first = sorted(scan, key=scan.__getitem__)[::-1]
    readings = ", ".join(f"{ap} {scan[ap]:g}" for ap in loudest_first[:_SHOWN_APS])
    return (
        f"One scan:  {readings} and {len(scan) - _SHOWN_APS} more (dBm)\n"
        f"Located:   x {fix.x:.1f}, y {fix.y:.1f}, floor {fix.floor}, "
        f"within {fix.radius:.1f} m ({fix.status})\n"
        f"Truth:     x {true_x:.1f}, y {true_y:.1f}, floor {test.floor[row]}"
    )


def _example_walk(walks: "Survey", reports: "dict[str, Report]") -> str:
    """A table of the start of the first walk, and of the mean errors over all walks."""
    assert walks.time is not None
    assert walks.device is not None
    tracks: list[Any] = [walks.xy, *(report.outcomes.fixes.xy for report in reports.values())]
    table = [["seconds", "truth", *reports]]
    for row in _SHOWN_WALK_ROWS:
        points = [f"{xy[row, 0]:.1f}, {xy[row, 1]:.1f}" for xy in tracks]
        table.append([f"{walks.time[row] - walks.time[0]:g}", *points])
    table.append(["mean error", "", *(f"{report.mean:.2f} m" for report in reports.values())])
    lines = [f"Tracking {len(set(walks.device))} walks. The first one starts like this:"]
    for cells in table:
        lines.append("".join(cell.rjust(_COLUMN_WIDTH) for cell in cells))
    return "\n".join(lines)


def _run_live_demo(seed: int, host: str, port: int) -> None:
    import numpy as np

    import vtrs_fast as vf
    from vtrs_fast.live.feeds import Replay

    site: dict[str, Any] = {"seed": seed, "size": (48, 30), "aps_per_floor": 20}
    survey = vf.simulate(**site, places_per_floor=360, scans_per_place=3, labels=True)
    walks = vf.simulate(**site, visit=1, walks_per_floor=5, scans_per_walk=300, stale=0.2)
    assert survey.label is not None
    assert walks.device is not None
    # The simulator's names are too long for a map. A label's last part is the room.
    survey = survey.replace(label=[label.rpartition("-")[2] for label in survey.label.tolist()])
    _, device_numbers = np.unique(walks.device, return_inverse=True)
    walks = walks.replace(device=[f"walker {number + 1}" for number in device_numbers])

    show("The building and its walkers are simulated. Open the map, and stop with Ctrl-C.")
    with ProgressBar() as bar:
        bar("fitting", 0)
        locator = vf.fit(survey, progress=bar)
    run_server(locator, host, port, Replay(walks, speed=2, together=True, repeat=True))
