"""The layout of the words that a kernel is called with, which its machine code is made for."""

from typing import Any, NamedTuple

import numpy as np

ENTRY = "kernel"  # the one symbol that a kernel's code exports


class Field(NamedTuple):
    """An array, whose words in the frame are its address and shape; with no dimension, a number."""

    dtype: np.dtype[Any]
    ndim: int


class Group(NamedTuple):
    """A tuple, whose members follow each other in the frame."""

    names: tuple[str, ...]  # none for a plain tuple
    members: tuple["Field | Group", ...]
