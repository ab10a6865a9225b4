"""The zone network as plain arrays."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, StoredArrays

HIDDEN = (256, 128)  # the units of the two hidden layers

_LARGEST_WEIGHT = 1e6  # far above any trained weight, and small enough that no sum overflows


class Layer(NamedTuple):
    weights: Array  # float32, inputs by outputs
    bias: Array


Network = tuple[Layer, ...]
"""ReLU follows each layer but the last. The inputs are dB above the unheard level."""


def layer_shapes(n_aps: int, n_zones: int) -> list[tuple[int, int]]:
    """The numbers of inputs and outputs of each layer."""
    return list(pairwise((n_aps, *HIDDEN, n_zones)))


def network_arrays(network: Network) -> dict[str, Array]:
    arrays = {}
    for number, layer in enumerate(network):
        arrays[f"layer{number}.weights"] = layer.weights
        arrays[f"layer{number}.bias"] = layer.bias
    return arrays


def restore_network(stored: StoredArrays, n_aps: int, n_zones: int) -> Network:
    def get(name: str, shape: tuple[int, ...]) -> Array:
        return stored.get(name, np.float32, shape, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)

    return tuple(
        Layer(get(f"layer{number}.weights", shape), get(f"layer{number}.bias", shape[1:]))
        for number, shape in enumerate(layer_shapes(n_aps, n_zones))
    )
