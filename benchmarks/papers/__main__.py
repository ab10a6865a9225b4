"""Reproduce both papers, or one: python -m benchmarks.papers [vtrs-dr | dnn-knn]."""

import click

import vtrs_fast as vf
from benchmarks.papers import dnn_knn, vtrs_dr
from tests.support.sites import DATA, NO_DATA

PAPERS = {"vtrs-dr": vtrs_dr, "dnn-knn": dnn_knn}


@click.command()
@click.argument("paper", type=click.Choice(list(PAPERS)), required=False)
def main(paper):
    """Print the experiments of both papers, or of one, as Markdown."""
    if not DATA.is_dir():
        raise click.ClickException(NO_DATA)
    try:
        for name in [paper] if paper else PAPERS:
            for block in PAPERS[name].blocks():
                click.echo(f"{block}\n")
    except (vf.MissingExtraError, FileNotFoundError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
