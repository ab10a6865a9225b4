"""`vtrs inspect`."""

from typing import Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import show, show_fields, show_json
from vtrs_fast.cli.summaries import model_fields, survey_fields
from vtrs_fast.text import as_flags, as_keywords, some_of


@click.command(cls=options.Command)
@click.argument("path", metavar="SURVEY_OR_MODEL", type=options.INPUT)
@click.option("--plot", metavar="PICTURE", help="Draw an AP's signal map to a PNG, SVG or PDF.")
@click.option("--ap", metavar="NAME", help="The AP to draw.  [default: the most often heard]")
@options.json_option
@options.with_flags(options.READING)
def inspect(path: str, plot: str | None, ap: str | None, as_json: bool, **flags: Any) -> None:
    """Describe a model, or a survey and what is wrong with it.

    For a survey, this shows how its file was understood, and the flags that read it the same way
    with nothing inferred. If that is wrong, change them, here and in the other commands.
    """
    if ap is not None and plot is None:
        raise click.UsageError("--ap picks the AP for --plot, which is missing")
    files.check_picture(plot, inputs=[path])
    source, usual_ap = (
        _model(path, as_json) if files.is_model(path) else _survey(path, flags, as_json)
    )
    if plot is not None:
        from vtrs_fast.evaluation.plots import plot_signal

        plot_signal(source, usual_ap if ap is None else ap, plot)


def _model(path: str, as_json: bool) -> tuple[Any, str]:
    """Describe a model. Returns it, and the AP that most places hear."""
    import vtrs_fast as vf

    locator = vf.load(path)
    if as_json:
        show_json({"kind": "model", **locator.info()})
    else:
        show_fields(model_fields(locator.info()))
    model = locator.model
    return locator, locator.aps[
        model.kept.nonzero()[0][model.radio_map.means.times_heard().argmax()]
    ]


def _survey(path: str, flags: dict[str, Any], as_json: bool) -> tuple[Any, str]:
    """Describe a survey. Returns it, and the AP that most scans hear."""
    from vtrs_fast.diagnostics.diagnosis import diagnose

    survey, layout = files.read_with_layout(path, flags)
    diagnosis = diagnose(survey)
    if as_json:
        show_json({"kind": "survey", "layout": layout.to_dict(), **diagnosis.to_dict()})
    else:
        show(f"How the file was read\n\n{layout}\n")
        if layout.options:
            show("These options read it the same way, with nothing inferred\n")
            show(f"{as_flags(layout.options)}\n\n{as_keywords(layout.options)}\n")
        show("What it holds\n")
        show_fields(survey_fields(diagnosis.summary))
        if diagnosis.summary["places"] is None:
            show("\nThese scans have no positions or labels: they can be located, but not fitted.")
        show("\nWhat deserves a look\n" if diagnosis.findings else "\nNo flaw was found.")
        for finding in diagnosis.findings:
            show(click.wrap_text(finding.message, 80, "- ", "  "))
            if len(finding.scans):
                show(f"  scans: {some_of(finding.scans.tolist(), most=8)}")
        if any(len(finding.scans) for finding in diagnosis.findings):
            show("\nScans are numbered from 0, in the file's order; --json lists them all.")
    return survey, survey.aps[survey.readings.times_heard().argmax()] if survey.aps else ""
