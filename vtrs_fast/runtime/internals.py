"""All that is used of Numba outside its public API. pyproject.toml pins the releases tried.

Through `njit` or `cfunc`, Numba optimises each step and makes machine code of it, and does both
again in each caller. Here it only translates, and `loading.py` does the rest once for a kernel.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate

__all__ = ["AttributeTemplate", "Lowered", "array_at", "compiling", "vector_at"]


@contextmanager
def compiling(checked: bool) -> Iterator[Any]:
    """Numba's context for this CPU, without the host's settings, which the cache's key lacks."""
    ours = {"DISABLE_JIT": 0, "DEBUGINFO_DEFAULT": 0, "BOUNDSCHECK": checked}
    with global_compiler_lock:
        numba.config.reload_config()  # or a compile would, and undo ours
        settings = vars(numba.config)
        hosts = {name: settings[name] for name in ours}
        try:
            settings.update(ours)
            cpu_target.target_context.refresh()
            yield cpu_target.target_context
        finally:
            settings.update(hosts)


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Lowered:
    """A function in LLVM's terms, for some argument types. It counts no references."""

    def __init__(self, function: Callable[..., Any], kinds: tuple[Any, ...], inline: bool) -> None:
        flags, context = Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.forceinline, flags.error_model = False, inline, "numpy"
        self._library = _Unoptimised(context.codegen(), function.__name__)
        result = compile_extra(
            cpu_target.typing_context, context, function, kinds, None, flags, {}, self._library
        )
        self.signature, self._descriptor = result.signature, result.fndesc

    def call(self, context: Any, builder: Any, values: Any) -> Any:
        """Call it from another step, which fails if it does."""
        context.add_linking_libs([self._library])
        return context.call_internal(builder, self._descriptor, self.signature, values)

    def attempt(self, context: Any, builder: Any, values: Any) -> tuple[Any, Any]:
        """Call it from a kernel's entry: whether it succeeded, and its result."""
        status, result = context.call_internal_no_propagate(
            builder, self._descriptor, self.signature, values
        )
        return status.is_ok, result

    def linked_with(self, caller: Any) -> Any:
        """One module that holds the caller's, this function and all that it calls."""
        whole = _Unoptimised(self._library.codegen, caller.name)
        whole.add_ir_module(caller)
        whole.add_linking_library(self._library)
        whole.finalize()
        return whole._final_module


def array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """A C-contiguous array that does not own its data."""
    strides = [shape[0].type(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


def vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, width: int) -> Any:
    """A pointer to `width` items of a C-contiguous array. NUMBA_BOUNDSCHECK=1 checks them too."""
    parts = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        last = builder.sub(parts.nitems, start.type(width))
        before, after = (
            builder.icmp_signed("<", start, start.type(0)),
            builder.icmp_signed(">", start, last),
        )
        with builder.if_then(builder.or_(before, after), likely=False):
            context.call_conv.return_user_exc(builder, IndexError)
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(builder.gep(parts.data, [start]), vector.as_pointer())
