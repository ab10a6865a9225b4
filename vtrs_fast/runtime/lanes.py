"""Short vectors of floats for Numba, which stay in registers.

Numba vectorises loops over arrays, but then keeps running sums in memory and finds no minimum.
LLVM splits these vectors to suit any processor. Arithmetic takes lanes, or lanes and a number.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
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


def _address(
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
        lanes = _Lanes(types.float32 if whole else table.dtype, width)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            run = builder.load(
                _address(context, builder, signature, values, width, stride or width), align=1
            )
            return builder.uitofp(run, context.get_value_type(lanes)) if whole else run

        return lanes(table, row), emit

    return intrinsic(load)


@intrinsic
def store(_: Any, table: Any, row: Any, lanes: Any) -> Any:
    """Write what `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, lanes.width, lanes.width)
        builder.store(values[2], address, align=lanes.dtype.bitwidth // 8)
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


def _polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
    """By Horner's rule, from the highest power."""
    result = ir.Constant(x.type, coefficients[0])
    for coefficient in coefficients[1:]:
        product = builder.fmul(result, x, flags=("contract",))
        result = builder.fadd(product, ir.Constant(x.type, coefficient), flags=("contract",))
    return result


def _fitted(function: Callable[[Any], Any], low: float, high: float, degree: int) -> Any:
    series = np.polynomial.Chebyshev.interpolate(function, degree, (low, high))
    return tuple(series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


@intrinsic
def log(_: Any, lanes: Any) -> Any:
    """The logarithm of positive float32 lanes, to within 0.00001."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, ints = values[0].type, ir.VectorType(_INT, lanes.width)
        bits = builder.bitcast(values[0], ints)
        power = builder.ashr(builder.sub(bits, ints(0x3F3504F3)), ints(23))  # leaves 0.71 to 1.41
        rest = builder.bitcast(builder.sub(bits, builder.shl(power, ints(23))), floats)
        series = _fitted(np.log1p, 0.5**0.5 - 1, 2**0.5 - 1, 6)
        whole = builder.fmul(builder.sitofp(power, floats), floats(math.log(2)))
        return builder.fadd(whole, _polynomial(builder, builder.fsub(rest, floats(1)), series))

    return lanes(lanes), emit


@intrinsic
def exp(_: Any, lanes: Any) -> Any:
    """The exponential of float32 lanes, to five digits. It is 0 below -60, and flat above 60."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, ints = values[0].type, ir.VectorType(_INT, lanes.width)
        inside = _smaller(builder, _larger(builder, values[0], floats(-60)), floats(60))
        twos = builder.fmul(inside, floats(1 / math.log(2)))
        power = call_llvm(builder, f"llvm.floor.v{lanes.width}f32", floats, twos)
        rest = _polynomial(builder, builder.fsub(twos, power), _fitted(np.exp2, 0, 1, 4))
        shift = builder.shl(builder.fptosi(power, ints), ints(23))
        result = builder.bitcast(builder.add(builder.bitcast(rest, ints), shift), floats)
        return builder.select(builder.fcmp_ordered(">", inside, floats(-60)), result, floats(0))

    return lanes(lanes), emit


_SUMS = _Lanes(types.uint16, 64)


@intrinsic
def sums_if(_: Any, keep: Any, table: Any, row: Any) -> Any:
    """Run number `row` of 64 uint16 values, or zeros unless `keep`, without a branch."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.mul(values[2], values[2].type(_SUMS.width))
        sums = builder.load(vector_at(context, builder, table, values[1], start, 64), align=2)
        mask = builder.sext(values[0], sums.type.element)
        return builder.and_(sums, _vector(context, builder, _SUMS, types.uint16, mask))

    return _SUMS(types.boolean, table, types.int64), emit


@intrinsic
def add_capped(_: Any, sums: Any, table: Any, start: Any, cap: Any) -> Any:
    """The sums plus 64 bytes from `start` on, each taken as at most `cap`. They stop at 65,535."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own = builder.load(vector_at(context, builder, table, values[1], values[2], 64), align=1)
        caps = _vector(context, builder, _Lanes(types.uint8, 64), types.uint8, values[3])
        capped = call_llvm(builder, "llvm.umin.v64i8", own.type, own, caps)
        kind = values[0].type
        return call_llvm(
            builder, "llvm.uadd.sat.v64i16", kind, values[0], builder.zext(capped, kind)
        )

    return _SUMS(_SUMS, table, types.int64, types.uint8), emit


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
