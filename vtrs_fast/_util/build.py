"""The C++ extension, and how it was built."""

from typing import TypedDict

import vtrs_fast._core as core
from vtrs_fast import __version__
from vtrs_fast._util.threads import default_thread_count

__all__ = ["BuildInfo", "build_info", "core"]


class BuildInfo(TypedDict):
    """The result of `build_info`, which describes its keys."""

    version: str
    compiler: str
    openmp: bool
    avx2: bool
    max_threads: int


def build_info() -> BuildInfo:
    """Describe this installation, for a bug report or the heading of a benchmark.

    Returns
    -------
    dict
        version : str
            The version of vtrs_fast.
        compiler : str
            The compiler that built the C++ core.
        openmp : bool
            Whether the core was built with OpenMP. Without it, the core runs on one thread.
        avx2 : bool
            Whether the rough-set core uses its AVX2 code on this processor.
        max_threads : int
            The number of threads that a call uses by default.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> vf.build_info()["version"] == vf.__version__
    True
    """
    return BuildInfo(
        version=__version__,
        compiler=core.compiler,
        openmp=core.openmp,
        avx2=core.avx2,
        max_threads=default_thread_count(),
    )
