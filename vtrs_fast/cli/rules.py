"""`vtrs rules`."""

import re

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import show, show_json
from vtrs_fast.text import counted

_RULES_HEADER = re.compile(rb"rule,.*,credibility(,support)?\r?\n")
_MAX_HEADER_BYTES = 1 << 26  # The header names every AP, so it can be long.


@click.command(cls=options.Command)
@click.argument("model", type=options.INPUT)
@click.option("-o", "--output", metavar="FILE", help="Write the CSV here, not to standard output.")
@options.force_option("FILE")
@options.json_option
def rules(model: str, output: str | None, force: bool, as_json: bool) -> None:
    """Export a model's decision rules as CSV.

    MODEL must have been fitted with --method vtrs. A rule has a reading for each AP, the place that
    it predicts, and its credibility and support.
    """
    from vtrs_fast.locator.rules import rules_of

    if output is None:
        output = files.STANDARD
    to_file = output != files.STANDARD
    if to_file:
        files.check_output(output, inputs=[model])
        files.check_kind(output, "a table of rules", _holds_rules, force)
    table = rules_of(model)
    if as_json and not to_file:
        show_json({name: values.tolist() for name, values in table.to_dict().items()})
        return
    with files.open_output(output) as file:
        table.write(file)
    if as_json:
        show_json({"path": output, "rules": table.conditions.rows})
    elif to_file:
        show(f"Saved {output}: {counted(table.conditions.rows, 'rule')}.")


def _holds_rules(path: str) -> bool:
    """Whether the file is an earlier output of this command."""
    with open(path, "rb") as file:
        return _RULES_HEADER.match(file.readline(_MAX_HEADER_BYTES)) is not None
