"""`vtrs report`."""

import os
from typing import Any

import click

from vtrs_fast.cli import accuracy, files, options
from vtrs_fast.cli.console import ProgressBar, show, show_json, warn

_SIGNATURE_WITHIN_BYTES = 256


def _is_report(path: str) -> bool:
    """Whether the file is an earlier output of this command."""
    from vtrs_fast.plotting.client_page import SIGNATURE

    with open(path, "rb") as file:
        return SIGNATURE.encode() in file.read(_SIGNATURE_WITHIN_BYTES)


@click.command(cls=options.Command)
@click.argument("survey", type=options.INPUT)
@click.argument("test", type=options.INPUT, required=False)
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file to write.")
@options.plan_option
@accuracy.target_option
@accuracy.unit_option
@click.option("--title", metavar="TEXT", help="The page's title.")
@options.method_option
@options.force_option("PAGE")
@options.json_option
@options.threads_option
@options.with_flags(options.SETTINGS)
@options.with_flags(options.READING)
def report(survey: str, test: str | None, output: str, method: str, **flags: Any) -> None:
    """Write a site's accuracy report for a client, as one HTML file.

    It shows whether the targets are met, the errors, each floor's maps and where to survey next.
    Without TEST, each scan of SURVEY is located by a model that was fitted without that scan's walk
    or stop. With TEST, SURVEY may also be a model.
    """
    import vtrs_fast as vf
    from vtrs_fast.plotting.figures import require_matplotlib

    require_matplotlib("the page for a client")
    settings = options.settings_of(method, flags)
    paths = {"survey": survey} if test is None else {"survey": survey, "test": test}
    images = [plan.path for plan in flags["plans"]]
    files.check_output(output, inputs=[*paths.values(), *flags["positions"], *images])
    files.check_kind(output, "a report", _is_report, flags["force"])
    survey_or_model: vf.Survey | vf.Locator
    if files.is_model(survey):
        survey_or_model = vf.load(survey)
        test_survey = None if test is None else files.read_survey(test, flags)
    else:
        survey_or_model, test_survey = files.read_survey_pair(survey, test, flags)
    # The page names its files without their folders, which the client need not see.
    names = {role: os.path.basename(os.path.abspath(path)) for role, path in paths.items()}
    with ProgressBar() as bar:
        site = vf.site_report(
            survey_or_model,
            test_survey,
            method,
            sources={role: name for role, name in names.items() if name != files.STANDARD},
            progress=bar,
            **options.given(flags, ["targets", "plans", "unit", "title", "threads"]),
            **settings,
        )
    site.save(output)
    for warning in site.report.warnings:
        warn(warning)
    if flags["as_json"]:
        show_json({"path": output, **site.to_dict()})
    else:
        for verdict in site.verdicts:
            show(verdict)
        show(f"Saved {output} ({os.path.getsize(output):,} bytes).")
    accuracy.exit_if_missed(site.verdicts)
