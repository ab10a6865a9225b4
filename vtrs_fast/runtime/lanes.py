"""Short vectors for Numba, which stay in registers.

Numba vectorises loops over arrays, but then keeps running sums in memory and finds no minimum.
LLVM splits these vectors to suit any processor. Arithmetic takes lanes, or lanes and a number.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from vtrs_fast.runtime.internals import vector_at
from vtrs_fast.runtime.jit import intrinsic

_INT = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({width} x {dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, kind.width))


def shuffled(builder: Any, vector: Any, lanes: Any) -> Any:
    order = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, order)


def spread(context: Any, builder: Any, lanes: Lanes, kind: Any, value: Any) -> Any:
    """The value itself or, if it is a number, a copy in each lane."""
    if kind == lanes:
        return value
    blank = ir.Constant(context.get_value_type(lanes), None)
    number = context.cast(builder, value, kind, lanes.dtype)
    return shuffled(builder, builder.insert_element(blank, number, _INT(0)), [0] * lanes.width)


def vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    lanes = _lanes_among(*kinds)
    return [spread(context, builder, lanes, *pair) for pair in zip(kinds, values, strict=True)]


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def address_of(
    context: Any, builder: Any, signature: Any, values: Any, width: int, stride: int
) -> Any:
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    start = builder.mul(row, row.type(stride))
    return vector_at(context, builder, signature.args[0], values[0], start, width)


def loader(width: int, stride: int | None = None) -> Any:
    """`load(table, row)`: run number `row` of `width` values in a C-contiguous array.

    The runs start `stride` apart, or else follow each other. Unsigned integers come as float32.
    """

    def load(_: Any, table: Any, row: Any) -> Any:
        whole = table.dtype in (types.uint8, types.uint16)
        lanes = Lanes(types.float32 if whole else table.dtype, width)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            run = builder.load(
                address_of(context, builder, signature, values, width, stride or width), align=1
            )
            return builder.uitofp(run, context.get_value_type(lanes)) if whole else run

        return lanes(table, row), emit

    return intrinsic(load)


@intrinsic
def store(_: Any, table: Any, row: Any, lanes: Any) -> Any:
    """Write what `load` reads. A table of integers takes floats that are whole and in its range."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = address_of(context, builder, signature, values, lanes.width, lanes.width)
        run = values[2]
        if lanes.dtype != table.dtype:
            run = builder.trunc(
                builder.fptosi(run, ir.VectorType(_INT, lanes.width)), address.type.pointee
            )
        builder.store(run, address, align=1)
        return context.get_dummy_value()

    return types.none(table, row, lanes), emit


def zeroer(width: int) -> Any:
    """`zeros(table)`: lanes of 0, in the precision of `table`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return intrinsic(lambda _, table: (Lanes(table.dtype, width)(table), emit))


def filler(width: int, dtype: Any = types.float32) -> Any:
    """`lanes(number)`: lanes that all hold it."""
    lanes = Lanes(dtype, width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return spread(context, builder, lanes, signature.args[0], values[0])

    return intrinsic(lambda _, number: (lanes(number), emit))


def binary(combine: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return combine(builder, *vectors(context, builder, signature.args, values))

        return (result or _lanes_among(a, b))(a, b), emit

    return intrinsic(typer)


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _operator(symbols: tuple[Any, ...], instruction: str) -> None:
    def combine(builder: Any, a: Any, b: Any) -> Any:
        if _is_whole(a):
            return getattr(builder, instruction)(a, b)
        return getattr(builder, f"f{instruction}")(a, b, flags=("contract",))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return combine(builder, *vectors(context, builder, signature.args, values))

    for symbol in symbols:  # an `overload` would compile a function for each pair of types
        type_callable(symbol)(lambda _: lambda a, b: _lanes_among(a, b))
        for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(symbol, *kinds)(emit)


_operator((operator.add, operator.iadd), "add")
_operator((operator.sub, operator.isub), "sub")
_operator((operator.mul,), "mul")
_operator((operator.truediv,), "div")


def _either(relation: str, builder: Any, a: Any, b: Any) -> Any:
    compare = builder.icmp_signed if _is_whole(a) else builder.fcmp_ordered
    return builder.select(compare(relation, a, b), a, b)


smaller_of, larger_of = partial(_either, "<"), partial(_either, ">")


def _bits(builder: Any, a: Any, b: Any) -> Any:
    flags = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(a.type.count))
    return builder.zext(flags, ir.IntType(64))


smaller = binary(smaller_of)
larger = binary(larger_of)
at_most = binary(_bits, types.int64)  # a bit for each lane in which a <= b


@intrinsic
def if_at_most(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a <= b else otherwise`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, then, otherwise = vectors(context, builder, signature.args, values)
        return builder.select(builder.fcmp_ordered("<=", a, b), then, otherwise)

    return _lanes_among(a, b)(a, b, then, otherwise), emit


@intrinsic
def without(_: Any, lanes: Any, lane: Any) -> Any:
    """The lanes with infinity in one of them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit = builder.trunc(builder.shl(ir.IntType(64)(1), values[1]), ir.IntType(lanes.width))
        infinite = ir.Constant(values[0].type, [float("inf")] * lanes.width)
        flags = builder.bitcast(bit, ir.VectorType(ir.IntType(1), lanes.width))
        return builder.select(flags, infinite, values[0])

    return lanes(lanes, types.int64), emit


def _fold(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """One number from the lanes, which are combined in the same order on every processor."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            parts = (shuffled(builder, vector, range(at, at + half)) for at in (0, half))
            vector = combine(builder, *parts)
        return builder.extract_element(vector, _INT(0))

    return intrinsic(lambda _, lanes: (lanes.dtype(lanes), emit))


least, largest, total = _fold(smaller_of), _fold(larger_of), _fold(ir.IRBuilder.fadd)


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit
