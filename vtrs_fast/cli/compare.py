"""`vtrs compare`."""

from typing import Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import ProgressBar, show, show_json
from vtrs_fast.errors import InputError

SPLITS = ("auto", "place", "later", "time", "device")


def _method_names(context: click.Context, parameter: click.Parameter, typed: Any) -> list[str]:
    choice = click.Choice(options.METHODS, case_sensitive=False)
    names = [name.strip() for each in typed for name in each.split(",")] or options.METHODS
    return list(dict.fromkeys(choice.convert(name, parameter, context) for name in names))


@click.command(cls=options.Command)
@click.argument("survey", type=options.INPUT)
@click.argument("test", type=options.INPUT, required=False)
@click.option(
    "-m",
    "--method",
    "--methods",
    "methods",
    multiple=True,
    callback=_method_names,
    metavar="NAMES",
    help=f"Which of {', '.join(options.METHODS)} to run, with commas.  [default: all]",
)
@click.option(
    "--by",
    type=click.Choice(SPLITS),
    help="Hold out whole places, each place's later scans, the latest scans, or whole devices.",
)
@click.option(
    "--test-share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="How much to hold out.  [default: 0.2]",
)
@click.option("--plot", metavar="PICTURE", help="Draw the error CDFs to a PNG, SVG or PDF file.")
@options.tracking_options
@options.json_option
@options.threads_option
@options.with_flags(options.SETTINGS)
@options.with_flags(options.READING)
def compare(
    survey: str, test: str | None, methods: list[str], plot: str | None, as_json: bool, **flags: Any
) -> None:
    """Run the methods side by side, for accuracy and speed.

    Without TEST, part of SURVEY is held out: by default whole walks, stops or places, so that no
    near copies fall on both sides. A setting goes to each method that takes it.
    """
    import vtrs_fast as vf

    if test is not None and options.given(flags, ["by", "test_share"]):
        raise click.UsageError("--by and --test-share split SURVEY, so they do not go with TEST")
    typed = options.given(flags, options.SETTINGS.keys() - {"seed"})
    entrants = list(zip(methods, options.settings_for(methods, typed), strict=True))
    paths = [survey] if test is None else [survey, test]
    files.check_picture(plot, inputs=paths)
    train, *others = (files.read_survey(path, flags) for path in paths)
    with ProgressBar() as bar:
        comparison = vf.compare(
            train,
            others[0] if others else None,
            entrants,
            progress=bar,
            **options.given(flags, ["by", "test_share", "seed", "threads", "track", "smooth"]),
        )
    if as_json:
        show_json(comparison.to_dict())
    else:
        show(comparison)
    if not comparison.reports:
        raise InputError("no method could run")
    if plot is not None:
        comparison.plot_cdf(plot)
