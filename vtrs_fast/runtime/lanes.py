"""Short vectors of floats for Numba, which stay in registers.

Numba vectorises loops over arrays, but then keeps running sums in memory and finds no minimum.
LLVM splits these vectors to suit any processor. Arithmetic takes lanes, or lanes and a number.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from vtrs_fast.runtime.internals import vector_at
from vtrs_fast.runtime.jit import call_llvm, intrinsic

_INT = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({width} x {dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, kind.width))


def _shuffled(builder: Any, vector: Any, lanes: Any) -> Any:
    order = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, order)


def _vector(context: Any, builder: Any, lanes: _Lanes, kind: Any, value: Any) -> Any:
    """The value itself or, if it is a number, a copy in each lane."""
    if kind == lanes:
        return value
    blank = ir.Constant(context.get_value_type(lanes), None)
    number = context.cast(builder, value, kind, lanes.dtype)
    return _shuffled(builder, builder.insert_element(blank, number, _INT(0)), [0] * lanes.width)


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    lanes = _lanes_among(*kinds)
    return [_vector(context, builder, lanes, *pair) for pair in zip(kinds, values, strict=True)]


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Lanes)), None)


def _address(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    start = builder.mul(row, row.type(width))
    return vector_at(context, builder, signature.args[0], values[0], start, width)


def loader(width: int) -> Any:
    """`load(table, row)`: run number `row` of `width` values in a C-contiguous array.

    Bytes come as float32.
    """

    def load(_: Any, table: Any, row: Any) -> Any:
        of_bytes = table.dtype == types.uint8
        lanes = _Lanes(types.float32 if of_bytes else table.dtype, width)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            run = builder.load(_address(context, builder, signature, values, width), align=1)
            return builder.uitofp(run, context.get_value_type(lanes)) if of_bytes else run

        return lanes(table, row), emit

    return intrinsic(load)


@intrinsic
def store(_: Any, table: Any, row: Any, lanes: Any) -> Any:
    """Write what `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, lanes.width)
        builder.store(values[2], address, align=4)
        return context.get_dummy_value()

    return types.none(table, row, _Lanes(table.dtype, lanes.width)), emit


def zeroer(width: int) -> Any:
    """`zeros(table)`: lanes of 0, in the precision of `table`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return intrinsic(lambda _, table: (_Lanes(table.dtype, width)(table), emit))


def filler(width: int) -> Any:
    """`lanes(number)`: float32 lanes that all hold it."""
    lanes = _Lanes(types.float32, width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _vector(context, builder, lanes, signature.args[0], values[0])

    return intrinsic(lambda _, number: (lanes(number), emit))


def _binary(combine: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return combine(builder, *_vectors(context, builder, signature.args, values))

        return (result or _lanes_among(a, b))(a, b), emit

    return intrinsic(typer)


def _operator(symbols: tuple[Any, ...], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _lanes_among(a, b) else None)


_operator((operator.add, operator.iadd), "fadd")
_operator((operator.sub, operator.isub), "fsub")
_operator((operator.mul,), "fmul")
_operator((operator.truediv,), "fdiv")


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _bits(builder: Any, a: Any, b: Any) -> Any:
    flags = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(a.type.count))
    return builder.zext(flags, ir.IntType(64))


smaller = _binary(_smaller)
larger = _binary(_larger)
at_most = _binary(_bits, types.int64)  # a bit for each lane in which a <= b


@intrinsic
def if_at_most(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a <= b else otherwise`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, then, otherwise = _vectors(context, builder, signature.args, values)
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


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{lanes.width}f{lanes.dtype.bitwidth}"
        return call_llvm(builder, name, values[0].type, *values)

    return lanes(lanes), emit


def _fold(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """One number from the lanes, which are combined in the same order on every processor."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            parts = (_shuffled(builder, vector, range(at, at + half)) for at in (0, half))
            vector = combine(builder, *parts)
        return builder.extract_element(vector, _INT(0))

    return intrinsic(lambda _, lanes: (lanes.dtype(lanes), emit))


least, largest, total = _fold(_smaller), _fold(_larger), _fold(ir.IRBuilder.fadd)


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def count(_: Any, bits: Any) -> Any:
    """How many bits are set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), emit
