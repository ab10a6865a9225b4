"""The C++ extension, and how it was built."""

from typing import TypedDict

import vtrs_fast._core as core
from vtrs_fast import __version__
from vtrs_fast._util.threads import default_thread_count

__all__ = ["BuildInfo", "build_info", "core"]


class BuildInfo(TypedDict):
    version: str
    compiler: str
    openmp: bool  # False: the C++ core runs on one thread
    avx2: bool  # whether it uses its AVX2 code on this processor
    max_threads: int  # that a call uses unless it is told otherwise


def build_info() -> BuildInfo:
    """Facts about this installation, for a bug report or a benchmark's heading."""
    return BuildInfo(
        version=__version__,
        compiler=core.compiler,
        openmp=core.openmp,
        avx2=core.avx2,
        max_threads=default_thread_count(),
    )
