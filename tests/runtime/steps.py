"""Kernels that use each thing that the runtime offers."""

import numpy as np

from vtrs_fast.runtime.jit import inline_step, on_stack, step
from vtrs_fast.runtime.lanes import loader, total

load = loader(4)


@inline_step
def _cell(inner, row):
    return inner.table[row, 1, 2] if inner.flag else -1


@step
def read(outer, plain, out, row, factor):
    few = on_stack(2, np.float64)
    few[0], few[1] = outer.small, plain[1]
    out[0], out[1], out[2] = _cell(outer.inner, row), few[0] * factor, few[1] + plain[0][0]
    return outer.count + outer.inner.table.shape[2]


@step
def scribble(loose, zeroed, odd, out):
    out[0], out[1] = loose.ctypes.data % 64, odd.ctypes.data % 64
    out[2] = 0
    for row in range(len(zeroed)):
        out[2] += zeroed[row, 0] + zeroed[row, 2]
    loose[:], zeroed[:], odd[:] = 1, 2, 3
    out[3] = loose[0] + loose[-1] + zeroed[0, 0] + zeroed[-1, -1] + odd[0] + odd[-1]


@step
def _item(values, at):
    return values[at]


@step
def fetch(values, at, row):
    return _item(values, at) + total(load(values, row))


@step
def allocate(size):
    return len(np.zeros(size))
