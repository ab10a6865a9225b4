"""`vtrs evaluate`."""

from typing import Any

import click

from vtrs_fast.cli import accuracy, files, options
from vtrs_fast.cli.console import ProgressBar


@click.command(cls=options.Command)
@click.argument("model", type=options.MODEL)
@click.argument("test", type=options.INPUT)
@options.plot_option("the errors")
@options.tracking_options
@click.option("--plot-walk", metavar="PICTURE", help="Draw one device's true and tracked path.")
@click.option(
    "--walk",
    metavar="DEVICE",
    help="The device for --plot-walk.  [default: the one with most scans]",
)
@options.plan_option
@accuracy.report_options
@options.json_option
@options.threads_option
@options.with_flags(options.READING)
def evaluate(model: str, test: str, plot: str | None, threads: int | None, **flags: Any) -> None:
    """Measure a model's errors on scans whose places are known.

    If TEST has labels but no positions, each label's position comes from MODEL.
    """
    import vtrs_fast as vf

    files.check_picture(plot, inputs=[model, test])
    files.check_picture(flags["plot_walk"], inputs=[model, test])
    if flags["walk"] is not None and flags["plot_walk"] is None:
        raise click.UsageError("--walk needs --plot-walk")
    if flags["plans"] and plot is None and flags["plot_walk"] is None:
        raise click.UsageError("--plan needs --plot or --plot-walk")
    if plot is not None and plot == flags["plot_walk"]:
        raise click.UsageError("--plot and --plot-walk need different names")
    locator = vf.load(model)
    accuracy.check_targets(flags, locator.coordinates)
    survey = files.read_survey(test, flags)
    with ProgressBar() as bar:
        bar("locating", 0)
        keywords = options.given(flags, ["track", "smooth", "unit"])
        report = vf.evaluate(locator, survey, threads=threads, **keywords)
    verdicts = accuracy.show_result(report, report, flags)
    if plot is not None:
        report.plot(plot, plans=flags["plans"])
    if flags["plot_walk"] is not None:
        from vtrs_fast.evaluation.plots import plot_walk

        plot_walk(
            locator,
            survey,
            flags["plot_walk"],
            device=flags["walk"],
            smooth=flags["smooth"],
            plans=flags["plans"],
        )
    accuracy.exit_if_missed(verdicts)
