"""`vtrs rules`."""

import re

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import show, show_json
from vtrs_fast.text import counted

_HEADINGS = re.compile(rb"rule,.*,credibility(,support)?\r?\n")


@click.command(cls=options.Command)
@click.argument("model", type=options.INPUT)
@click.option("-o", "--output", metavar="FILE", help="Write the CSV here, not to standard output.")
@click.option("--force", is_flag=True, help="Replace FILE even if it is some other kind of file.")
@options.json_option
def rules(model: str, output: str | None, force: bool, as_json: bool) -> None:
    """Export the decision rules of a model fitted with --method vtrs, as CSV.

    A rule has a reading for each AP, the place that it names, and its credibility and support.
    """
    from vtrs_fast.locator.rules import rules_of

    to_file = output not in (None, files.STANDARD)
    if output is not None and to_file:
        files.check_output(output, inputs=[model])
        files.check_kind(output, "a table of rules", _holds_rules, force)
    table = rules_of(model)
    if as_json and not to_file:
        show_json({name: values.tolist() for name, values in table.to_dict().items()})
        return
    with files.written(output or files.STANDARD) as file:
        table.write(file)
    if as_json:
        show_json({"path": output, "rules": table.conditions.rows})
    elif to_file:
        show(f"Saved {output}: {counted(table.conditions.rows, 'rule')}.")


def _holds_rules(path: str) -> bool:
    with open(path, "rb") as file:
        return _HEADINGS.match(file.readline(1 << 26)) is not None
