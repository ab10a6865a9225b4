"""Compiled: arithmetic on a tile's bytes, of which an instruction takes more than of floats.

*Pairs* hold two 16-bit numbers for each cell of a tile, and *sums* one of 32 bits. *Overlaps* add
up runs of 64 bytes, which hold four for each cell. LLVM fits all of these to any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types

from vtrs_fast.methods.graded.floats import FLOATS
from vtrs_fast.methods.graded.tiles import TILE
from vtrs_fast.runtime.internals import vector_at
from vtrs_fast.runtime.jit import call_llvm, intrinsic
from vtrs_fast.runtime.lanes import Lanes, binary, filler, loader, shuffled, spread

_PAIRS, _SUMS = Lanes(types.int16, 2 * TILE), Lanes(types.int32, TILE)
_BYTES, _OVERLAPS = Lanes(types.uint8, 4 * TILE), types.UniTuple(_PAIRS, 2)
_pairs, _sums = ir.VectorType(ir.IntType(16), 2 * TILE), ir.VectorType(ir.IntType(32), TILE)
_wide, _floats = ir.VectorType(ir.IntType(32), 2 * TILE), ir.VectorType(ir.FloatType(), TILE)

pairs, sums = filler(2 * TILE, types.int16), filler(TILE, types.int32)
load_pairs = loader(2 * TILE)


def _run(context: Any, builder: Any, kind: Any, table: Any, row: Any) -> Any:
    start = builder.mul(row, row.type(_BYTES.width))
    return builder.load(vector_at(context, builder, kind, table, start, _BYTES.width), align=1)


def _unpacker(half: int) -> Any:
    """`unpack(rows, first, second)`: the two planes of this half of both rows, as pairs."""
    order = [8 * (n // 8) + 4 * half + n % 8 // 2 + n % 2 * 2 * TILE for n in range(2 * TILE)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = (_run(context, builder, signature.args[0], values[0], row) for row in values[1:])
        words = builder.shuffle_vector(
            *(builder.bitcast(row, _pairs) for row in rows), _wide(order)
        )
        planes = builder.and_(words, _pairs(255)), builder.lshr(words, _pairs(8))
        return context.make_tuple(builder, signature.return_type, planes)

    return intrinsic(
        lambda _, rows, first, second: (_OVERLAPS(rows, types.int64, types.int64), emit)
    )


own_planes, area_planes = _unpacker(0), _unpacker(1)


@intrinsic
def pair_at(_: Any, table: Any, start: Any) -> Any:
    """Two neighbours in an int16 array, for each cell."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = vector_at(context, builder, table, values[0], values[1], 2)
        both = builder.load(builder.bitcast(address, _sums.element.as_pointer()), align=1)
        return builder.bitcast(spread(context, builder, _SUMS, types.int32, both), _pairs)

    return _PAIRS(table, types.int64), emit


@intrinsic
def as_pairs(_: Any, first: Any, second: Any) -> Any:
    """From floats, less their fractions."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, high = (builder.fptosi(each, _sums) for each in values)
        both = builder.or_(builder.and_(low, _sums(0xFFFF)), builder.shl(high, _sums(16)))
        return builder.bitcast(both, _pairs)

    return _PAIRS(FLOATS, FLOATS), emit


@intrinsic
def as_floats(_: Any, whole: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], _floats)

    return FLOATS(_SUMS), emit


def _part_of(builder: Any, number: Any, fraction: Any) -> Any:
    product = builder.mul(builder.zext(number, _wide), builder.zext(fraction, _wide))
    return builder.trunc(builder.lshr(product, _wide(16)), _pairs)


def _dot(builder: Any, *factors: Any) -> Any:
    # What LLVM knows of a factor would make it miss the one instruction that does all of this.
    name, hidden = (
        f"llvm.arithmetic.fence.v{TILE}f32",
        (builder.bitcast(f, _floats) for f in factors),
    )
    a, b = (builder.bitcast(call_llvm(builder, name, _floats, f), _pairs) for f in hidden)
    products = builder.mul(builder.sext(a, _wide), builder.sext(b, _wide))
    return builder.add(*(shuffled(builder, products, range(n, 2 * TILE, 2)) for n in (0, 1)))


part_of = binary(_part_of)  # of a number, by a fraction of 65,536
dot = binary(_dot, _SUMS)  # the sum of each cell's two products


@intrinsic
def add_capped(_: Any, overlaps: Any, table: Any, row: Any, cap: Any) -> Any:
    """The overlaps plus a run of bytes, each taken as at most `cap`. They wrap at 65,536.

    Two bytes are added as one number, and the upper alone too, which saves widening them.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own = _run(context, builder, table, values[1], values[2])
        caps = spread(context, builder, _BYTES, types.uint8, values[3])
        words = builder.bitcast(call_llvm(builder, "llvm.umin.v64i8", own.type, own, caps), _pairs)
        parts = words, builder.lshr(words, _pairs(8))
        added = [builder.add(builder.extract_value(values[0], n), parts[n]) for n in (0, 1)]
        return context.make_tuple(builder, _OVERLAPS, added)

    return _OVERLAPS(_OVERLAPS, table, types.int64, types.uint8), emit


@intrinsic
def overlap(_: Any, overlaps: Any, part: Any) -> Any:
    """The sums of each cell's byte number `part`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both, upper = (builder.extract_value(values[0], n) for n in (0, 1))
        lower = builder.sub(both, builder.shl(upper, _pairs(8)))
        is_upper, is_late = (
            builder.trunc(builder.lshr(values[1], values[1].type(bit)), ir.IntType(1))
            for bit in (0, 1)
        )
        words = builder.bitcast(builder.select(is_upper, upper, lower), _sums)
        early, late = builder.and_(words, _sums(0xFFFF)), builder.lshr(words, _sums(16))
        return builder.sitofp(builder.select(is_late, late, early), _floats)

    return FLOATS(_OVERLAPS, types.int64), emit
