"""Redraw the pictures in the README and the docs: python -m benchmarks.pictures."""

from pathlib import Path

from matplotlib.figure import Figure

import vtrs_fast as vf
from tests.support.browser import chromium
from tests.support.serving import running
from vtrs_fast.evaluation.plots import plot_signal, plot_walk

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "evaluation.png"


def main():
    survey = vf.simulate(places_per_floor=200)
    test = vf.simulate(places_per_floor=70, visit=1)
    comparison = vf.compare(survey, test, ["graded", "wknn", "knn", "vtrs"])

    figure = Figure(figsize=(10, 5), dpi=90, layout="constrained")
    axes = figure.subplot_mosaic([["cdf", "errors"], ["cdf", "signal"]], width_ratios=[1.25, 1])
    comparison.plot_cdf(ax=axes["cdf"])
    comparison.reports["graded"].plot_errors(floor=0, ax=axes["errors"])
    plot_signal(survey, survey.aps[0], floor=0, ax=axes["signal"])
    axes["cdf"].set(title="Error of four methods", xlabel="horizontal error (m)")
    plans = {"errors": "Errors of graded on one floor", "signal": "One AP's signal (grey: unheard)"}
    right, top = survey.xy.max(axis=0)
    for name, title in plans.items():
        axes[name].set(title=title, xlabel="", ylabel="", adjustable="box")
        axes[name].set(xlim=(-1.5, right + 1.5), ylim=(-1.5, top + 1.5))
        axes[name].legend([], [], frameon=False)
    axes["errors"].collections[0].colorbar.set_label("mean error (m)")
    figure.suptitle("Simulated data (vf.simulate), in metres", fontweight="bold")
    figure.savefig(PICTURE)


def walk():
    locator, log = vf.fit(vf.simulate(walks_per_floor=20)), vf.simulate(walks_per_floor=5, visit=1)
    figure = plot_walk(locator, log, device=log.device[4 * 30], smooth=True)
    figure.suptitle("A simulated walk that takes the stairs, in metres")
    figure.savefig(PICTURE.with_name("walk.png"), dpi=90)


def live():
    command = "import os, vtrs_fast.cli as c; os.environ['VTRS_TOKEN'] = 'picture'; c.main()"
    with running(command, "demo", "--live", "--port", 0) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 560})
        page.goto(f"{server.url}/#token=picture")
        page.wait_for_timeout(11_000)  # for the trails
        page.screenshot(path=PICTURE.with_name("live.png"))


if __name__ == "__main__":
    main()
    walk()
    live()
