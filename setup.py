"""Build the C++ core and the Cython modules. Everything else is in pyproject.toml.

VTRS_OPENMP=0 builds without OpenMP, and VTRS_OPENMP=1 fails rather than do so.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, SetupError

EXECUTOR = "csrc/common/executor.cpp"  # the modules that have it use OpenMP
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "autotestdict": False,
}

OPENMP_PROBE = """
#include <omp.h>
#ifndef _OPENMP
#error the compiler ignores the flag
#endif
int main() { return omp_get_max_threads() < 1; }
"""
# GCC has this call while it still reports an older OpenMP, so only the linker can tell.
PAUSE_PROBE = """
#include <omp.h>
int main() { return omp_pause_resource_all(omp_pause_soft); }
"""


def openmp_candidates(msvc):
    """Pairs of compiler and linker flags, the likeliest first."""
    if msvc:
        yield ["/openmp"], []
        return
    yield ["-fopenmp"], ["-fopenmp"]
    if sys.platform == "darwin":  # Apple's Clang ships no runtime: look for Homebrew's too
        front_end = ["-Xpreprocessor", "-fopenmp"]
        yield front_end, ["-lomp"]
        for home in ("/opt/homebrew/opt/libomp", "/usr/local/opt/libomp"):
            yield [*front_end, f"-I{home}/include"], [f"-L{home}/lib", "-lomp"]


class BuildExtensions(build_ext):
    def links(self, source, compile_flags, link_flags):
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.cpp")
            probe.write_text(source)
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=compile_flags)
                self.compiler.link_executable(
                    objects, "probe", folder, extra_postargs=link_flags, target_lang="c++"
                )
            except (CompileError, LinkError):
                return False
        return True

    def add_openmp(self, extensions, msvc):
        wanted = os.environ.get("VTRS_OPENMP") or None
        if wanted not in (None, "0", "1"):
            raise SetupError(f"VTRS_OPENMP must be 0 or 1, not {wanted!r}")
        for compile_flags, link_flags in () if wanted == "0" else openmp_candidates(msvc):
            if self.links(OPENMP_PROBE, compile_flags, link_flags):
                can_pause = self.links(PAUSE_PROBE, compile_flags, link_flags)
                for extension in extensions:
                    extension.extra_compile_args += compile_flags
                    extension.extra_link_args += link_flags
                    if can_pause:
                        extension.define_macros.append(("VTRS_OPENMP_PAUSE", None))
                return
        if wanted == "1":
            raise SetupError("VTRS_OPENMP=1, but the compiler cannot build an OpenMP program")
        self.warn("building without OpenMP: the C++ core will run on one thread")

    def build_extensions(self):
        msvc = self.compiler.compiler_type == "msvc"
        # Fused multiply-adds would make the last bit depend on the processor.
        exact = ["-std=c++17", "-O3", "-g0", "-ffp-contract=off"]
        # These change no result, and let comparisons and roots compile without branches.
        flags = ["/std:c++17"] if msvc else [*exact, "-fno-trapping-math", "-fno-math-errno"]
        for extension in self.extensions:
            extension.extra_compile_args += flags
        self.add_openmp([each for each in self.extensions if EXECUTOR in each.sources], msvc)
        # The C++ modules compile their own files in parallel, and share one object file, so they
        # go in turn. Each Cython module is a single file, so those go side by side with them.
        cpp_modules = [each for each in self.extensions if isinstance(each, Pybind11Extension)]
        batches = [cpp_modules, *([each] for each in self.extensions if each not in cpp_modules)]
        self.check_extensions_list(self.extensions)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.build_in_turn, batches))

    def build_in_turn(self, extensions):
        for extension in extensions:
            self.build_extension(extension)


def files(folder, pattern):
    return sorted(path.as_posix() for path in Path(folder).glob(pattern))


SHARED_HEADERS = [*files("csrc/common", "*.hpp"), *files("csrc/fix", "*.hpp")]


def cpp_module(name, folder, shared_sources=()):
    """The extension that is built from one folder of csrc."""
    return Pybind11Extension(
        name,
        [*files(f"csrc/{folder}", "*.cpp"), *shared_sources],
        include_dirs=["csrc"],
        depends=[*files(f"csrc/{folder}", "*.hpp"), *SHARED_HEADERS],
        cxx_std=17,
    )


cython_modules = [
    Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        include_dirs=[numpy.get_include(), "csrc"],
        depends=[*files("csrc/survey", "*.hpp"), *SHARED_HEADERS],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        language="c++",
    )
    for source in files("vtrs_fast", "**/*.pyx")
]

with ParallelCompile():
    setup(
        ext_modules=[
            cpp_module("vtrs_fast._core", "roughset", shared_sources=[EXECUTOR]),
            cpp_module("vtrs_fast.methods.graded._native", "graded", shared_sources=[EXECUTOR]),
            cpp_module("vtrs_fast.survey._native", "survey"),
            cpp_module("vtrs_fast.tracking._filter", "tracking"),
            *cythonize(cython_modules, build_dir="build/cython", compiler_directives=DIRECTIVES),
        ],
        cmdclass={"build_ext": BuildExtensions},
    )
