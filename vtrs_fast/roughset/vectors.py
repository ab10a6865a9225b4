"""The vector steps of the index search, in LLVM's terms, so that any processor can run them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from vtrs_fast.runtime.build import core
from vtrs_fast.runtime.internals import vector_at
from vtrs_fast.runtime.jit import intrinsic

WORDS, LANES = core.WORDS, core.LANES
GRID = 6 * LANES  # the numbers in a Grid
_WORD = ir.IntType(64)
_WORDS = ir.VectorType(_WORD, WORDS)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class _MaskType(types.Type):  # type: ignore[misc]
    """A bit for each child of a node, held in registers."""


_MASK = _MaskType("child_mask")
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _pick(builder: Any, order: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(order, a, b), a, b)


@intrinsic
def find_cells(_: Any, grids: Any, grid: Any, bounds: Any, cells: Any, key: Any) -> Any:
    """`Grid::cells` for the keys from `key` on, and the result of `Grid::misses`.

    `bounds` has the lows and then, from MAX_KEYS on, the highs. `cells` is filled likewise.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def vector(argument: int, start: Any, offset: int) -> Any:
            array, at = values[argument], builder.add(start, _WORD(offset))
            return vector_at(context, builder, signature.args[argument], array, at, LANES)

        low, high, origin, scale, first, last = (
            builder.load(vector(0, values[1], part * LANES), align=8)
            for part in range(GRID // LANES)
        )
        ends = []
        for offset in (0, core.MAX_KEYS):
            ends.append(builder.load(vector(2, values[4], offset), align=8))
            place = builder.fadd(builder.fmul(builder.fsub(ends[-1], origin), scale), first)
            place = _pick(builder, "<", _pick(builder, ">", place, first), last)
            builder.store(builder.fptosi(place, _INTS), vector(3, values[4], offset), align=4)
        apart = builder.fcmp_ordered(
            ">", _pick(builder, ">", ends[0], low), _pick(builder, "<", ends[1], high)
        )
        lanes = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(apart, lanes), lanes(0))

    return types.boolean(grids, types.int64, bounds, cells, types.int64), emit


@intrinsic
def everyone(_: Any) -> Any:
    return _MASK(), lambda *_: ir.Constant(_WORDS, [-1] * WORDS)


@intrinsic
def narrowed(_: Any, mask: Any, masks: Any, keep: Any, drop: Any) -> Any:
    """`mask`, within the mask numbered `keep` and outside the one numbered `drop`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept, dropped = (
            builder.load(
                vector_at(context, builder, masks, values[1], builder.mul(at, _WORD(WORDS)), WORDS),
                align=8,
            )
            for at in values[2:]
        )
        return builder.and_(values[0], builder.and_(kept, builder.not_(dropped)))

    return _MASK(_MASK, masks, types.int64, types.int64), emit


@intrinsic
def busy_words(_: Any, mask: Any) -> Any:
    """A bit for each word of a mask that is not 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        busy = builder.icmp_unsigned("!=", values[0], ir.Constant(_WORDS, None))
        return builder.zext(builder.bitcast(busy, ir.IntType(WORDS)), _WORD)

    return types.int64(_MASK), emit


@intrinsic
def spill(_: Any, mask: Any, words: Any, start: Any) -> Any:
    """Write a mask into an array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = vector_at(context, builder, words, values[1], values[2], WORDS)
        builder.store(values[0], target, align=8)
        return context.get_dummy_value()

    return types.none(_MASK, words, types.int64), emit
