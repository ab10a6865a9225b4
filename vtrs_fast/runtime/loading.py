"""From a kernel's name to the address of its machine code, which stays for the process's life."""

import ctypes
import os
from contextlib import suppress
from functools import cache
from threading import RLock
from typing import Any

import llvmlite.binding as llvm

from vtrs_fast._util.exiting import delaying_exit
from vtrs_fast.runtime.cache import Entry
from vtrs_fast.runtime.frame import ENTRY, Group

_addresses: dict[tuple[str, Group], int] = {}
_lock = RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would inherit locks held for ever.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def address_of(name: str, layout: Group) -> int:
    if (name, layout) not in _addresses:
        with delaying_exit(), _lock:
            if (name, layout) not in _addresses:
                _addresses[name, layout] = _load(name, layout)
    return _addresses[name, layout]


def _load(name: str, layout: Group) -> int:
    checked = os.getenv("NUMBA_BOUNDSCHECK", "") not in ("", "0")
    shaping = name, layout, checked, llvm.get_process_triple(), processor()
    entry = Entry(name.partition(":")[0].partition(".")[0], repr(shaping))
    if not (code := entry.read()):
        from vtrs_fast.runtime.jit import translate

        entry.write(code := _machine_code(name, translate(name, layout, checked)))
    return _link(code)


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
    return target.create_target_machine(name, features, opt=3, jit=True)


def _machine_code(name: str, module: Any) -> bytes:
    """Optimise a kernel and its steps as one whole."""
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != ENTRY:
            symbol.linkage = "internal"
    target, tuning = _target(), llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    passes = llvm.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    if missing := _missing_symbols(module):
        raise RuntimeError(f"{name} calls {', '.join(missing)}, which the C library lacks")
    return bytes(target.emit_object(module))


def _missing_symbols(module: Any) -> list[str]:
    """Code that needs one of Numba's helpers would crash a later process, which has no Numba."""
    c_library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    needs = (s.name for s in (*module.functions, *module.global_variables) if s.is_declaration)
    return [name for name in needs if not name.startswith("llvm.") and not hasattr(c_library, name)]


def _link(code: bytes) -> int:
    """With MCJIT, as Numba does: llvmlite's newer linker is experimental, and unsound on Arm."""
    llvm.check_jit_execution()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address: int = engine.get_function_address(ENTRY)
    engine.detach()
    return address
