"""`vtrs demo`."""

from typing import Any

import click

from vtrs_fast.cli.console import ProgressBar, show, show_json
from vtrs_fast.cli.live import start
from vtrs_fast.cli.options import json_option
from vtrs_fast.cli.serve import address_options


@click.command()
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Another building.")
@json_option
@click.option("--live", is_flag=True, help='Show walkers on a live map. Needs the "server" extra.')
@address_options
def demo(seed: int, as_json: bool, live: bool, host: str, port: int) -> None:
    """Survey a simulated building, fit a model, locate new scans and follow a walk."""
    import vtrs_fast as vf

    if live:
        if as_json:
            raise click.UsageError("--live does not go with --json")
        return _live(seed, host, port)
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
        followed = {
            "single": vf.evaluate(locator, walks),
            "live": vf.evaluate(locator, walks, track=True),
            "smoothed": vf.evaluate(locator, walks, smooth=True),
        }
    if as_json:
        means = {name: each.mean for name, each in followed.items()}
        show_json({"simulated": True, **report.to_dict(), "walks": means})
        return
    assert test.xy is not None
    assert test.floor is not None
    row = len(test) // 4
    scan = test.scan(row)
    fix, (true_x, true_y) = locator.locate(scan), test.xy[row]
    loudest = ", ".join(f"{ap} {scan[ap]:g}" for ap in sorted(scan, key=scan.__getitem__)[:-3:-1])
    show(f"""Fitted the {locator.method} method, and came back to scan at new points.

One scan:  {loudest} and {len(scan) - 2} more (dBm)
Located:   x {fix.x:.1f}, y {fix.y:.1f}, floor {fix.floor}, within {fix.radius:.1f} m ({fix.status})
Truth:     x {true_x:.1f}, y {true_y:.1f}, floor {test.floor[row]}

{report}

{_walk(walks, followed)}

With a survey of your own:
  vtrs inspect survey.csv
  vtrs fit survey.csv -o site.vtrs
  vtrs locate site.vtrs scans.csv
  vtrs track site.vtrs log.csv

To take one: vtrs collect home.csv --label kitchen. For a live map: vtrs demo --live.""")


def _live(seed: int, host: str, port: int) -> None:
    import numpy as np

    import vtrs_fast as vf
    from vtrs_fast.live.feeds import Replay

    site: dict[str, Any] = {"seed": seed, "size": (48, 30), "aps_per_floor": 20}
    survey = vf.simulate(**site, places_per_floor=360, scans_per_place=3, labels=True)
    walks = vf.simulate(**site, visit=1, walks_per_floor=5, scans_per_walk=300, stale=0.2)
    assert walks.device is not None
    assert survey.label is not None
    survey = survey.replace(label=[label.rpartition("-")[2] for label in survey.label.tolist()])
    numbers = np.unique(walks.device, return_inverse=True)[1]
    walks = walks.replace(device=[f"walker {number + 1}" for number in numbers])
    show("The building and its walkers are simulated. Open the map, and stop with Ctrl-C.")
    with ProgressBar() as bar:
        bar("fitting", 0)
        locator = vf.fit(survey, progress=bar)
    start(locator, host, port, Replay(walks, speed=2, together=True, repeat=True), [])


def _walk(walks: Any, followed: dict[str, Any]) -> str:
    """The start of the first walk, and the mean errors of all."""
    columns = [walks.xy, *(report.outcomes.fixes.xy for report in followed.values())]
    rows = [["seconds", "truth", *followed]]
    for row in range(0, 12, 2):
        points = (f"{xy[row, 0]:.1f}, {xy[row, 1]:.1f}" for xy in columns)
        rows.append([f"{walks.time[row] - walks.time[0]:g}", *points])
    rows.append(["mean error", "", *(f"{report.mean:.2f} m" for report in followed.values())])
    table = "\n".join("".join(cell.rjust(13) for cell in row) for row in rows)
    return f"Tracking {len(set(walks.device))} walks, of which the first starts so:\n{table}"
