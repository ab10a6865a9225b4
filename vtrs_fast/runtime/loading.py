"""From a kernel's name to the address of its machine code, which stays for the process's life."""

import os
from contextlib import suppress
from functools import cache
from itertools import count
from threading import RLock
from typing import TYPE_CHECKING, Any

import llvmlite.binding as llvm

from vtrs_fast.runtime.cache import Entry
from vtrs_fast.runtime.exiting import delaying_exit

if TYPE_CHECKING:
    from vtrs_fast.runtime.kernels import Group

ENTRY = "kernel"  # the one symbol that a kernel's code exports

_addresses: dict[tuple[str, "Group"], int] = {}
_library_numbers = count()
_lock = RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would inherit locks held for ever.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def address_of(name: str, layout: "Group") -> int:
    if (name, layout) not in _addresses:
        with delaying_exit(), _lock:
            if (name, layout) not in _addresses:
                _addresses[name, layout] = _load(name, layout)
    return _addresses[name, layout]


def _load(name: str, layout: "Group") -> int:
    shaping = name, layout, llvm.get_process_triple(), processor(), os.getenv("NUMBA_BOUNDSCHECK")
    entry = Entry(name.partition(":")[0].partition(".")[0], repr(shaping))
    if code := entry.read():
        with suppress(RuntimeError):
            return _link(code)
    from vtrs_fast.runtime.jit import translate

    code = _machine_code(module := translate(name, layout))
    try:
        address = _link(code)
    except RuntimeError as error:
        needs = ", ".join(each.name for each in module.functions if each.is_declaration)
        raise RuntimeError(f"{name} cannot be linked; it calls {needs}") from error
    entry.write(code)
    return address


@cache
def processor() -> tuple[str, str]:
    """The name and features of the CPU to compile for, which Numba's variables can override."""
    name, features = os.getenv("NUMBA_CPU_NAME"), os.getenv("NUMBA_CPU_FEATURES")
    if features is None:
        features = ""
        if name != "generic":
            with suppress(RuntimeError):  # LLVM cannot tell on every system
                features = llvm.get_host_cpu_features().flatten()
    if os.getenv("NUMBA_ENABLE_AVX") == "0":
        features = features.replace("+avx", "-avx")
    return name or llvm.get_host_cpu_name(), features


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, reloc="pic", jit=True)


def _machine_code(module: Any) -> bytes:
    """Optimise a kernel and its steps as one whole."""
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != ENTRY:
            symbol.linkage = "internal"
    target, tuning = _target(), llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(target.emit_object(module))


@cache
def _linker() -> Any:
    return llvm.create_lljit_compiler(_target(), suppress_errors=True)


def _link(code: bytes) -> int:
    """Unlike Numba's linker, this one raises an error for a missing symbol."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    library = builder.export_symbol(ENTRY).link(_linker(), f"kernel{next(_library_numbers)}")
    address: int = library[ENTRY]
    library.detach()
    return address
