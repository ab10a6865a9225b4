"""The `vtrs` command.

Each command imports the library inside its function, so that `--help` need not wait for NumPy.
"""

import atexit
import gc
from functools import partial

import click

from vtrs_fast import __version__
from vtrs_fast.cli.audit import audit
from vtrs_fast.cli.collect import collect
from vtrs_fast.cli.compare import compare
from vtrs_fast.cli.convert import convert
from vtrs_fast.cli.demo import demo
from vtrs_fast.cli.evaluate import evaluate
from vtrs_fast.cli.failures import EXIT_CODES_HELP, Commands
from vtrs_fast.cli.fit import fit
from vtrs_fast.cli.inspect import inspect
from vtrs_fast.cli.live import live
from vtrs_fast.cli.locate import locate
from vtrs_fast.cli.report import report
from vtrs_fast.cli.rules import rules
from vtrs_fast.cli.score import score
from vtrs_fast.cli.serve import serve
from vtrs_fast.cli.track import track
from vtrs_fast.cli.upkeep import changes, update

__all__ = ["main"]

_GC_THRESHOLD_OBJECTS = 200_000


@click.group(
    "vtrs",
    cls=Commands,
    commands=[
        demo,
        collect,
        inspect,
        convert,
        audit,
        fit,
        locate,
        track,
        changes,
        update,
        evaluate,
        score,
        compare,
        report,
        rules,
        serve,
        live,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=EXIT_CODES_HELP,
)
@click.version_option(__version__, message="vtrs_fast %(version)s")
def main() -> None:
    """Indoor positions from Wi-Fi scans.

    \b
      vtrs demo                            try it on a simulated building
      vtrs collect survey.csv --label den  scan Wi-Fi here, for a survey
      vtrs fit survey.csv -o site.vtrs     learn a site from its survey
      vtrs locate site.vtrs scans.csv      turn scans into positions
      vtrs track site.vtrs log.csv         follow moving devices
      vtrs live site.vtrs                  show them on a live map
    """
    # Garbage collection during the imports, and again at exit, would take a fifth of a short run.
    restore_threshold = partial(gc.set_threshold, *gc.get_threshold())
    click.get_current_context().call_on_close(restore_threshold)
    gc.set_threshold(_GC_THRESHOLD_OBJECTS)
    atexit.register(gc.freeze)
