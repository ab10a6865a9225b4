"""What kernels are written with. This imports Numba, so only modules of kernels import it."""

import inspect
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import extending, types

from vtrs_fast._util.memory import CACHE_LINE
from vtrs_fast.runtime import internals
from vtrs_fast.runtime.frame import ENTRY, Field, Group

_F = TypeVar("_F", bound=Callable[..., Any])
_WORD = ir.IntType(64)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's decorator for a function written in LLVM's terms."""
    return extending.intrinsic(prefer_literal=True)(definition)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own intrinsics, by its full name."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values)


def step(function: _F) -> _F:
    """Let kernels call a function. It cannot allocate, and Python cannot call it."""
    return _step(function, inline=False)  # type: ignore[no-any-return]


def inline_step(function: _F) -> _F:
    """A `step` that is copied into each caller, whatever its size."""
    return _step(function, inline=True)  # type: ignore[no-any-return]


def _step(function: Callable[..., Any], inline: bool) -> Any:
    lowered = cache(lambda kinds: internals.Lowered(function, kinds, inline))

    def typer(_: Any, *kinds: Any) -> Any:
        own = lowered(tuple(map(types.unliteral, kinds)))
        return own.signature, lambda context, builder, _, values: own.call(context, builder, values)

    context = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(function).parameters.values()
    vars(typer)["__signature__"] = inspect.Signature([context, *parameters])
    typer.__name__ = typer.__qualname__ = function.__name__
    callable_step = extending.intrinsic(typer)
    callable_step.lowered = lowered
    return callable_step


class _Named(types.Type):  # type: ignore[misc]
    """A bound named tuple, as a pointer to its words in the frame."""

    def __init__(self, group: Group) -> None:
        self.group = group
        super().__init__(f"bound_{hash(group) % 2**64:x}")

    @property
    def key(self) -> Group:
        return self.group


extending.register_model(_Named)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _WORD.as_pointer())
)


def _kind(member: Field | Group) -> Any:
    if isinstance(member, Group):
        return _Named(member) if member.names else types.Tuple(list(map(_kind, member.members)))
    number = numba.from_dtype(member.dtype)
    return types.Array(number, member.ndim, "C") if member.ndim else number


def _words(member: Field | Group) -> int:
    return sum(map(_words, member.members)) if isinstance(member, Group) else 1 + member.ndim


def _member(context: Any, builder: Any, group: Group, words: Any, number: int) -> Any:
    """Read a member of the group that starts at `words`."""
    member, start = group.members[number], sum(map(_words, group.members[:number]))
    kind, words = _kind(member), builder.gep(words, [_WORD(start)], inbounds=True)
    if isinstance(member, Group):
        if member.names:
            return words
        return context.make_tuple(builder, kind, _members(context, builder, member, words))

    def read(word: int, stored: Any) -> Any:
        address = builder.gep(words, [_WORD(word)], inbounds=True)
        value = builder.load(builder.bitcast(address, stored.as_pointer()))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # no store alters it
        return value

    if not member.ndim:
        value = read(0, context.get_data_type(kind))
        return builder.trunc(value, ir.IntType(1)) if kind == types.boolean else value
    data = read(0, context.get_data_type(kind.dtype).as_pointer())
    shape = [read(1 + axis, _WORD) for axis in range(member.ndim)]
    return internals.array_at(context, builder, kind, data, shape)


def _members(context: Any, builder: Any, group: Group, words: Any) -> list[Any]:
    return [_member(context, builder, group, words, n) for n in range(len(group.members))]


@extending.infer_getattr
class _Fields(internals.AttributeTemplate):  # type: ignore[misc]
    key = _Named

    def generic_resolve(self, named: _Named, name: str) -> Any:
        names, members = named.group
        return _kind(members[names.index(name)]) if name in names else None


@extending.lower_getattr_generic(_Named)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, named: _Named, words: Any, name: str) -> Any:
    return _member(context, builder, named.group, words, named.group.names.index(name))


@intrinsic
def on_stack(_: Any, length: Any, dtype: Any) -> Any:
    """`np.empty` for a small constant length. The array must not outlive its function."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(context.get_data_type(kind.dtype), length.literal_value)
        data.align = CACHE_LINE
        return internals.array_at(context, builder, kind, data, [_WORD(length.literal_value)])

    return kind(length, dtype), emit


def translate(name: str, layout: Group, checked: bool) -> Any:
    """An LLVM module, not yet optimised, whose entry is the one that `_call.pyx` calls."""
    with internals.compiling(checked) as context:
        kernel = resolve_name(name).lowered(tuple(map(_kind, layout.members)))
        module = context.create_module(name)
        entry = ir.Function(module, ir.FunctionType(_WORD, [_WORD.as_pointer()]), ENTRY)
        builder, (frame,) = ir.IRBuilder(entry.append_basic_block()), entry.args
        frame.attributes.dereferenceable = 8 * (1 + _words(layout))  # so reads can leave loops
        frame.attributes.align = 8
        values = _members(context, builder, layout, builder.gep(frame, [_WORD(1)], inbounds=True))
        succeeded, result = kernel.attempt(context, builder, values)
        if (kind := kernel.signature.return_type) != types.none:
            builder.store(context.cast(builder, result, kind, types.int64), frame)
        builder.ret(builder.zext(succeeded, _WORD))
        return kernel.linked_with(module)
