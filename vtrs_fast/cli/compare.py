"""`vtrs compare`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import accuracy, files, options
from vtrs_fast.cli.console import ProgressBar, show, show_json, warn
from vtrs_fast.cli.score import ANSWERS_FILE, score_file
from vtrs_fast.errors import InputError
from vtrs_fast.methods.registry import METHODS

if TYPE_CHECKING:
    from vtrs_fast.evaluation.comparison import Comparison

# These repeat the ways in which `vf.split` can split, since importing it would slow down --help.
SPLITS = ("auto", "place", "later", "time", "device")


def _method_names(
    context: click.Context, parameter: click.Parameter, values: Sequence[str]
) -> list[str]:
    """The methods that any number of --method flags list, without repeats."""
    choice = click.Choice(METHODS, case_sensitive=False)
    methods = []
    for value in values:
        methods += [choice.convert(name.strip(), parameter, context) for name in value.split(",")]
    return list(dict.fromkeys(methods))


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
    help=f"The methods to run, separated by commas, from {', '.join(METHODS)}.  "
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
    help="The fraction to hold out.  [default: 0.2]",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    metavar="N",
    help="Cross-validate: test on each of N parts in turn.",
)
@click.option(
    "--repeats", type=click.IntRange(1), metavar="N", help="Repeat the comparison with N seeds."
)
@click.option(
    "--answers",
    multiple=True,
    type=ANSWERS_FILE,
    metavar="FILE",
    help="Add another program's answers for TEST, as for `vtrs score`.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    type=options.MODEL,
    help="Add a model that is already fitted.",
)
@click.option(
    "--format",
    "table_format",
    type=click.Choice(["markdown", "latex", "csv"], case_sensitive=False),
    help="Print only the table, in this format.",
)
@accuracy.unit_option
@options.plot_option("the error CDFs")
@options.tracking_options
@options.json_option
@options.threads_option
@options.with_flags(options.SETTINGS)
@options.with_flags(options.READING)
def compare(
    survey: str, test: str | None, methods: list[str], plot: str | None, as_json: bool, **flags: Any
) -> None:
    """Compare the accuracy and speed of the methods.

    Without TEST, a part of SURVEY is held out for testing. By default that is whole walks, stops or
    places, so that no test scan has a near copy in the training data. A setting is passed to each
    method that takes it.
    """
    import vtrs_fast as vf

    _check_flags(test, as_json, flags)
    if not (methods or flags["answers"] or flags["models"]):
        methods = list(METHODS)
    # The seed is passed to `vf.compare` itself, which also uses it for the split.
    settings = options.given(flags, options.SETTINGS.keys() - {"seed"})
    entries: list[Any] = list(zip(methods, options.settings_for(methods, settings), strict=True))
    files.check_picture(plot, inputs=[survey] if test is None else [survey, test])
    train_survey, test_survey = files.read_survey_pair(survey, test, flags)
    if test_survey is not None:
        entries += [score_file(path, test_survey, train_survey, flags) for path in flags["answers"]]
    with_models = _add_models(entries, flags["models"])
    with ProgressBar() as bar:
        comparison = vf.compare(
            train_survey,
            test_survey,
            with_models,
            progress=bar,
            **options.given(flags, ["by", "test_share", "folds", "repeats", "seed", "unit"]),
            **options.given(flags, ["threads", "track", "smooth"]),
        )
    if as_json:
        show_json(comparison.to_dict())
    elif flags["table_format"]:
        _show_table(comparison, flags["table_format"])
    else:
        show(comparison)
    if not comparison.reports:
        raise InputError("no method could run")
    if plot is not None:
        comparison.plot_cdf(plot)


def _check_flags(test: str | None, as_json: bool, flags: Mapping[str, Any]) -> None:
    if test is not None and options.given(flags, ["by", "test_share", "folds"]):
        raise click.UsageError(
            "--by, --test-share and --folds split SURVEY, so they cannot be used with TEST"
        )
    if flags["folds"] and flags["test_share"]:
        raise click.UsageError("--folds already sets how much is held out: drop --test-share")
    if test is None and (flags["answers"] or flags["models"]):
        raise click.UsageError("--answers and --model need TEST, the scans to score them on")
    if as_json and flags["table_format"]:
        raise click.UsageError("choose one of --json and --format")


def _add_models(entries: list[Any], paths: Sequence[str]) -> list[Any] | dict[str, Any]:
    """The `methods` for `vf.compare`. A model's row is named after its file, which needs a dict."""
    import vtrs_fast as vf
    from vtrs_fast.evaluation.method_specs import parse_methods

    if not paths:
        return entries
    by_name: dict[str, Any] = {}
    if entries:
        for name, entry in parse_methods(entries).items():
            by_name[name] = (entry.method, entry.settings)
    for path in paths:
        by_name[path] = vf.load(path)
    return by_name


def _show_table(comparison: "Comparison", table_format: str) -> None:
    """Print only the table. The notes that usually follow it go to standard error."""
    for warning in comparison.warnings:
        warn(warning)
    for name, result in comparison.items():
        if result.skipped:
            warn(f"{name} was skipped: {result.skipped}")
    exporters = {
        "markdown": comparison.to_markdown,
        "latex": comparison.to_latex,
        "csv": comparison.to_csv,
    }
    click.echo(exporters[table_format](), nl=False)
