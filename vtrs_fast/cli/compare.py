"""`vtrs compare`."""

from typing import Any

import click

from vtrs_fast.cli import files, options, verdicts
from vtrs_fast.cli.console import ProgressBar, show, show_json, tell
from vtrs_fast.cli.score import ANSWERS, scored
from vtrs_fast.errors import InputError
from vtrs_fast.methods.registry import METHODS

SPLITS = ("auto", "place", "later", "time", "device")


def _method_names(context: click.Context, parameter: click.Parameter, typed: Any) -> list[str]:
    choice = click.Choice(METHODS, case_sensitive=False)
    names = [name.strip() for each in typed for name in each.split(",")]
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
    help=f"Which of {', '.join(METHODS)} to run, with commas.  "
    "[default: all, unless --answers or --model is given]",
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
@click.option(
    "--folds", type=click.IntRange(2), metavar="N", help="Test on each of N parts in turn."
)
@click.option("--repeats", type=click.IntRange(1), metavar="N", help="Run it all with N seeds.")
@click.option(
    "--answers", multiple=True, type=ANSWERS, metavar="FILE", help="Answers for TEST, as for score."
)
@click.option("--model", "models", multiple=True, type=options.MODEL, help="A fitted model to add.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "latex", "csv"], case_sensitive=False),
    help="Print the table alone, in this form.",
)
@verdicts.unit_option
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
    from vtrs_fast.evaluation.method_specs import parse_methods

    if test is not None and options.given(flags, ["by", "test_share", "folds"]):
        raise click.UsageError(
            "--by, --test-share and --folds split SURVEY: they do not go with TEST"
        )
    if flags["folds"] and flags["test_share"]:
        raise click.UsageError("--folds sets the share that is held out: drop --test-share")
    if test is None and (flags["answers"] or flags["models"]):
        raise click.UsageError("--answers and --model need TEST, the scans to score them on")
    if as_json and flags["form"]:
        raise click.UsageError("choose one of --json and --format")
    if not (methods or flags["answers"] or flags["models"]):
        methods = list(METHODS)
    typed = options.given(flags, options.SETTINGS.keys() - {"seed"})
    entrants: Any = list(zip(methods, options.settings_for(methods, typed), strict=True))
    paths = [survey] if test is None else [survey, test]
    files.check_picture(plot, inputs=paths)
    train, *others = files.read_surveys(paths, flags)
    entrants += [scored(path, others[0], train, flags) for path in flags["answers"]]
    if flags["models"]:
        entrants = {name: each[:2] for name, each in parse_methods(entrants).items()}
        entrants |= {path: vf.load(path) for path in flags["models"]}
    with ProgressBar() as bar:
        comparison = vf.compare(
            train,
            others[0] if others else None,
            entrants,
            progress=bar,
            **options.given(flags, ["by", "test_share", "folds", "repeats", "seed", "unit"]),
            **options.given(flags, ["threads", "track", "smooth"]),
        )
    if as_json:
        show_json(comparison.to_dict())
    elif flags["form"]:
        skipped = (
            f"{name} was skipped: {t.skipped}" for name, t in comparison.items() if t.skipped
        )
        for warning in (*comparison.warnings, *skipped):
            tell(f"Warning: {warning}")
        click.echo(getattr(comparison, f"to_{flags['form']}")(), nl=False)
    else:
        show(comparison)
    if not comparison.reports:
        raise InputError("no method could run")
    if plot is not None:
        comparison.plot_cdf(plot)
