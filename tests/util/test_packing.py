"""Arrays go into one buffer in Python, and come out of it in Numba."""

from enum import IntEnum

import numpy as np
from numpy.testing import assert_array_equal

from vtrs_fast._util.packing import header_for, pack
from vtrs_fast._util.unpacking import new_buffer, unpack, unpack_rows


class Part(IntEnum):
    ODD = 0
    TABLE = 1
    EMPTY = 2


def test_parts_come_back_as_they_went_in():
    odd, table = np.array([7, 8, 9], np.int32), np.arange(12.0).reshape(3, 4).T
    packed = pack({Part.EMPTY: np.zeros(0), Part.TABLE: table, Part.ODD: odd})
    assert unpack(packed, Part.ODD, np.int32).tolist() == [7, 8, 9, 0]
    assert_array_equal(unpack_rows(packed, Part.TABLE, np.float64, 3), table)
    assert len(unpack(packed, Part.EMPTY, np.int32)) == 0


def test_the_parts_of_a_new_buffer_are_whole_and_apart():
    buffer = new_buffer(header_for({Part.ODD: 8, Part.TABLE: 800}))
    first, second = (unpack(buffer, part, np.int32) for part in (Part.ODD, Part.TABLE))
    assert (len(first), len(second)) == (2, 200)
    assert not np.shares_memory(first, second)
