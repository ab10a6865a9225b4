"""`vtrs inspect`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import show, show_fields, show_json
from vtrs_fast.cli.summaries import model_fields, survey_fields
from vtrs_fast.text import as_flags, as_keywords, some_of

if TYPE_CHECKING:
    from vtrs_fast.diagnostics.diagnosis import Diagnosis
    from vtrs_fast.locator.locator import Locator
    from vtrs_fast.readers.layout import Layout
    from vtrs_fast.survey.survey import Survey

_LINE_WIDTH = 80
_MAX_SHOWN_SCANS = 8  # of each finding


@click.command(cls=options.Command)
@click.argument("path", metavar="SURVEY_OR_MODEL", type=options.INPUT)
@options.plot_option("an AP's signal map")
@click.option("--ap", metavar="NAME", help="The AP to draw.  [default: the most often heard]")
@options.json_option
@options.with_flags(options.READING)
def inspect(path: str, plot: str | None, ap: str | None, as_json: bool, **flags: Any) -> None:
    """Describe a model, or a survey and what is wrong with it.

    For a survey, this shows how its file was read, and the flags that state each of those choices.
    If a choice is wrong, change that flag, and give it to the other commands too.
    """
    if ap is not None and plot is None:
        raise click.UsageError("--ap needs --plot")
    files.check_picture(plot, inputs=[path])
    source: Locator | Survey
    if files.is_model(path):
        source = _inspect_model(path, as_json)
    else:
        source = _inspect_survey(path, flags, as_json)
    if plot is not None:
        from vtrs_fast.evaluation.plots import plot_signal

        plot_signal(source, _most_heard_ap(source) if ap is None else ap, plot)


def _inspect_model(path: str, as_json: bool) -> "Locator":
    import vtrs_fast as vf

    locator = vf.load(path)
    if as_json:
        show_json({"kind": "model", **locator.info()})
    else:
        show_fields(model_fields(locator.info()))
    return locator


def _inspect_survey(path: str, flags: Mapping[str, Any], as_json: bool) -> "Survey":
    from vtrs_fast.diagnostics.diagnosis import diagnose

    survey, layout = files.read_with_layout(path, flags)
    diagnosis = diagnose(survey)
    if as_json:
        show_json({"kind": "survey", "layout": layout.to_dict(), **diagnosis.to_dict()})
    else:
        _show_layout(layout)
        _show_diagnosis(diagnosis)
    return survey


def _show_layout(layout: "Layout") -> None:
    show(f"How the file was read\n\n{layout}\n")
    if layout.options:
        show("These options read it the same way, with nothing inferred\n")
        show(f"{as_flags(layout.options)}\n\n{as_keywords(layout.options)}\n")


def _show_diagnosis(diagnosis: "Diagnosis") -> None:
    show("What it holds\n")
    show_fields(survey_fields(diagnosis.summary))
    if diagnosis.summary["places"] is None:
        show("\nThese scans have no positions or labels: they can be located, but not fitted.")
    if not diagnosis.findings:
        show("\nNo flaw was found.")
        return
    show("\nWhat deserves a look\n")
    for finding in diagnosis.findings:
        show(click.wrap_text(finding.message, _LINE_WIDTH, "- ", "  "))
        if len(finding.scans):
            show(f"  scans: {some_of(finding.scans.tolist(), _MAX_SHOWN_SCANS)}")
    if any(len(finding.scans) for finding in diagnosis.findings):
        show("\nScans are numbered from 0, in the file's order; --json lists them all.")


def _most_heard_ap(source: "Locator | Survey") -> str:
    """The AP that is heard at most of a model's places, or in most of a survey's scans."""
    from vtrs_fast.locator.locator import Locator

    if isinstance(source, Locator):
        return source.aps_in_use[source.model.radio_map.means.times_heard().argmax()]
    if not source.aps:
        return ""
    return source.aps[source.readings.times_heard().argmax()]
