"""`vtrs report`."""

import os
from typing import Any

import click

from vtrs_fast.cli import files, options, verdicts
from vtrs_fast.cli.console import ProgressBar, show, show_json, tell


def _is_report(path: str) -> bool:
    from vtrs_fast.plotting.client_page import SIGNATURE

    with open(path, "rb") as file:
        return SIGNATURE.encode() in file.read(256)


@click.command(cls=options.Command)
@click.argument("survey", type=options.INPUT)
@click.argument("test", type=options.INPUT, required=False)
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file to write.")
@options.plan_option
@verdicts.target_option
@verdicts.unit_option
@click.option("--title", metavar="TEXT", help="The page's title.")
@options.method_option
@click.option("--force", is_flag=True, help="Replace PAGE even if it is some other kind of file.")
@options.json_option
@options.threads_option
@options.with_flags(options.SETTINGS)
@options.with_flags(options.READING)
def report(survey: str, test: str | None, output: str, method: str, **flags: Any) -> None:
    """Write one self-contained HTML page for a client.

    It has the verdict, the errors, each floor's maps and where to survey next. Without TEST, each
    scan of SURVEY is located without its own walk or stop. With TEST, SURVEY may be a model.
    """
    import vtrs_fast as vf
    from vtrs_fast.plotting.figures import require_matplotlib

    require_matplotlib("the page for a client")
    (settings,) = options.settings_for([method], options.given(flags, options.SETTINGS))
    paths = {"survey": survey} if test is None else {"survey": survey, "test": test}
    images = [plan.path for plan in flags["plans"]]
    files.check_output(output, inputs=[*paths.values(), *flags["positions"], *images])
    files.check_kind(output, "a report", _is_report, flags["force"])
    learnt: Any
    if files.is_model(survey):
        learnt = vf.load(survey)
        scans = None if test is None else files.read_survey(test, flags)
    else:
        learnt, *tests = files.read_surveys(list(paths.values()), flags)
        scans = tests[0] if tests else None
    # A client need not see the folders.
    names = {role: os.path.basename(os.path.abspath(path)) for role, path in paths.items()}
    with ProgressBar() as bar:
        site = vf.site_report(
            learnt,
            scans,
            method,
            sources={role: name for role, name in names.items() if name != files.STANDARD},
            progress=bar,
            **options.given(flags, ["targets", "plans", "unit", "title", "threads"]),
            **settings,
        )
    site.save(output)
    for warning in site.report.warnings:
        tell(f"Warning: {warning}")
    if flags["as_json"]:
        show_json({"path": output, **site.to_dict()})
    else:
        for verdict in site.verdicts:
            show(verdict)
        show(f"Saved {output} ({os.path.getsize(output):,} bytes).")
    verdicts.exit_if_missed(site.verdicts)
