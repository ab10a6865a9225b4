"""Derive the default method's learnt constants from the public surveys, and print them.

python -m benchmarks.derive [--write]
"""

from pathlib import Path

import click

from benchmarks.derive.constants import as_source, derive, first_look
from benchmarks.derive.tasks import all_tasks
from tests.support.sites import DATA, NO_DATA
from vtrs_fast.methods.graded import learnt


@click.command(help=__doc__.splitlines()[0])
@click.option("--write", is_flag=True, help="Replace the constants in the source.")
def main(write):
    if not DATA.is_dir():
        raise click.ClickException(NO_DATA)
    source = as_source(derive(first_look(all_tasks())))
    click.echo(source)
    if write:
        Path(learnt.__file__).write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main()
