"""Compiled: arithmetic on a float for each cell of a tile."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from vtrs_fast.methods.graded.tiles import TILE
from vtrs_fast.runtime.internals import vector_at
from vtrs_fast.runtime.jit import call_llvm, intrinsic
from vtrs_fast.runtime.lanes import Lanes, filler, larger_of, loader, smaller_of, spread

FLOATS = Lanes(types.float32, TILE)
load, load_from, lanes = loader(TILE), loader(TILE, stride=1), filler(TILE)

_floats, _ints = ir.VectorType(ir.FloatType(), TILE), ir.VectorType(ir.IntType(32), TILE)
_FUSED = ("contract",)


def _unary(function: Callable[[Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return function(builder, values[0])

    return intrinsic(lambda _, x: (FLOATS(FLOATS), emit))


def _polynomial(builder: Any, x: Any, function: Any, ends: tuple[float, float], degree: int) -> Any:
    """One that follows the function between the ends."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, ends)
    highest, *others = series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()
    result = _floats(highest)
    for each in others:
        result = builder.fadd(builder.fmul(result, x, flags=_FUSED), _floats(each), flags=_FUSED)
    return result


@_unary
def rounded(builder: Any, x: Any) -> Any:
    return call_llvm(builder, f"llvm.rint.v{TILE}f32", _floats, x)


@_unary
def sqrt(builder: Any, x: Any) -> Any:
    return call_llvm(builder, f"llvm.sqrt.v{TILE}f32", _floats, x)


@_unary
def log(builder: Any, x: Any) -> Any:
    """Of positive numbers, to within 0.0001."""
    bits = builder.bitcast(x, _ints)
    power = builder.ashr(builder.sub(bits, _ints(0x3F3504F3)), _ints(23))  # leaves 0.71 to 1.41
    rest = builder.bitcast(builder.sub(bits, builder.shl(power, _ints(23))), _floats)
    whole = builder.fmul(builder.sitofp(power, _floats), _floats(math.log(2)), flags=_FUSED)
    return builder.fadd(
        whole, _polynomial(builder, rest, np.log, (0.5**0.5, 2**0.5), 4), flags=_FUSED
    )


@_unary
def exp(builder: Any, x: Any) -> Any:
    """To five digits. It is 0 below -60, and flat above 60."""
    inside = smaller_of(builder, larger_of(builder, x, _floats(-60)), _floats(60))
    twos = builder.fmul(inside, _floats(1 / math.log(2)))
    power = call_llvm(builder, f"llvm.floor.v{TILE}f32", _floats, twos)
    rest = _polynomial(builder, builder.fsub(twos, power), np.exp2, (0, 1), 4)
    shift = builder.shl(builder.fptosi(power, _ints), _ints(23))
    result = builder.bitcast(builder.add(builder.bitcast(rest, _ints), shift), _floats)
    return builder.select(builder.fcmp_ordered(">", inside, _floats(-60)), result, _floats(0))


@_unary
def inverse_root(builder: Any, x: Any) -> Any:
    """To within 0.2%: halving the exponent gives a guess, and a step of Newton's mends it."""
    halved = builder.lshr(builder.bitcast(x, _ints), _ints(1))
    guess = builder.bitcast(builder.sub(_ints(0x5F375A86), halved), _floats)
    half = builder.fmul(builder.fmul(x, _floats(0.5)), builder.fmul(guess, guess), flags=_FUSED)
    return builder.fmul(guess, builder.fsub(_floats(1.5), half, flags=_FUSED))


@intrinsic
def pushed(_: Any, run: Any, first: Any) -> Any:
    """The lanes, each moved up by one, after a new first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = ir.Constant(_ints, [TILE, *range(TILE - 1)])
        return builder.shuffle_vector(
            values[0], spread(context, builder, FLOATS, first, values[1]), order
        )

    return FLOATS(FLOATS, first), emit


@intrinsic
def totals(_: Any, table: Any, row: Any) -> Any:
    """The sum of each of sixteen runs, from number `16 * row` on, for a third of `total`'s work."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.mul(values[1], values[1].type(TILE * TILE))
        places = (builder.add(start, start.type(TILE * n)) for n in range(TILE))
        runs = [
            builder.load(vector_at(context, builder, table, values[0], at, TILE), align=1)
            for at in places
        ]
        # Each round adds the halves of two runs, and keeps the sums of each in its own lanes.
        for reach in (8, 4, 2, 1):
            stays = [n if not n & reach else TILE + n - reach for n in range(TILE)]
            moves = [n + reach for n in stays]
            runs = [
                builder.fadd(
                    *(
                        builder.shuffle_vector(a, b, ir.Constant(_ints, each))
                        for each in (stays, moves)
                    )
                )
                for a, b in zip(runs[:reach], runs[reach:], strict=True)
            ]
        return runs[0]

    return FLOATS(table, types.int64), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), emit
