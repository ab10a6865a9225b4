"""Step 4: training the zone network with PyTorch, without touching its global state.

The work runs on a thread that lives for one fit. OpenMP's pool and thread count, and the
processor's handling of denormals, belong to a thread, so the host's stay as they were and a forked
child inherits no pool to hang in. For the same reason the gradients are written out: once
autograd has started its threads, it refuses to run in a forked child.
"""

import math
from collections.abc import Generator, Iterator
from concurrent.futures import wait
from time import perf_counter

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from vtrs_fast._util.exiting import delaying_exit
from vtrs_fast._util.threads import on_new_thread
from vtrs_fast.arrays import Indices, Ints, frozen
from vtrs_fast.methods.dnn_knn.network import Layer, Network, layer_shapes
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.settings import UNHEARD_DBM
from vtrs_fast.survey.readings import Readings

BATCH = 128

_EPOCHS = 10
_FEWEST_STEPS = 400
_MOST_STEPS = 4000
_LEARNING_RATE = 3e-3
_MOMENTUM = 0.9  # Adam's beta 1
_SQUARES_MOMENTUM = 0.999  # Adam's beta 2
_SAMPLE_CELLS = 1 << 22  # the inputs are centred and scaled on a sample
_PAUSE_INTERVAL_SECONDS = 0.03  # training pauses this often, so that Ctrl-C or an exit can stop it

Layers = list[tuple[torch.Tensor, torch.Tensor]]


def train(
    readings: Readings, zone: Indices, dropout: float, seed: int, progress: Progress
) -> Network:
    """Train the network with Adam on the cross-entropy, on one thread so that a seed repeats."""
    trained: list[Layer] = []
    pauses = _train_with_pauses(readings, zone, dropout, np.random.default_rng(seed), trained)
    done = 0.0
    keep_going = True

    def run() -> None:
        nonlocal done
        while keep_going and done < 1:
            with delaying_exit():
                done = next(pauses, 1.0)
        with delaying_exit():
            pauses.close()

    with on_new_thread(run) as training:
        try:
            while wait([training], _PAUSE_INTERVAL_SECONDS).not_done:
                progress("training", done)
        finally:
            keep_going = False
    training.result()
    progress("training", 1.0)
    return tuple(trained)


def _train_with_pauses(
    readings: Readings, zone: Indices, dropout: float, rng: np.random.Generator, out: list[Layer]
) -> Generator[float, None, None]:
    """Train into `out`, pausing now and then to yield the fraction that is done."""
    sample = readings.take(rng.permutation(len(readings))[: _SAMPLE_CELLS // readings.n_aps])
    table = sample.dense(UNHEARD_DBM, np.float32)
    centre = table.mean(axis=0)
    scale = max(math.sqrt(table.var(axis=0).sum() / sample.counts.mean()), 1.0)
    steps = min(max(_EPOCHS * len(readings) // BATCH, _FEWEST_STEPS), _MOST_STEPS)
    shapes = layer_shapes(readings.n_aps, int(zone.max()) + 1)
    torch.get_num_threads()  # PyTorch sets a new thread's count on first use, over any limit
    torch.set_flush_denormal(True)
    with threadpool_limits(1, "openmp"):
        size = sum((inputs + 1) * outputs for inputs, outputs in shapes)
        # The parameters, their gradient, Adam's two moving averages, and scratch space.
        values, gradient, mean, squares, root = torch.from_numpy(np.zeros((5, size), np.float32))
        layers = _views(values, shapes)
        gradients = _views(gradient, shapes)
        for weights, _ in layers:
            weights.numpy()[:] = rng.uniform(-1, 1, weights.shape) / math.sqrt(len(weights))
        paused = perf_counter()
        for step, rows in zip(range(1, steps + 1), _batches(len(readings), rng), strict=False):
            inputs = (readings.take(rows).dense(UNHEARD_DBM, np.float32) - centre) / scale
            kept = rng.random((len(rows), shapes[0][1]), np.float32) >= dropout
            mask = torch.from_numpy(kept * np.float32(1 / (1 - dropout)))
            zones = torch.from_numpy(zone[rows].astype(np.int64))
            backpropagate(layers, torch.from_numpy(inputs), mask, zones, gradients)
            mean.lerp_(gradient, 1 - _MOMENTUM)
            squares.mul_(_SQUARES_MOMENTUM).addcmul_(
                gradient, gradient, value=1 - _SQUARES_MOMENTUM
            )
            rate = _LEARNING_RATE * (1 - (step - 1) / steps)
            rate *= math.sqrt(1 - _SQUARES_MOMENTUM**step) / (1 - _MOMENTUM**step)
            values.addcdiv_(mean, torch.sqrt(squares, out=root).add_(1e-8), value=-rate)
            if perf_counter() - paused > _PAUSE_INTERVAL_SECONDS:
                yield (step - 1) / steps
                paused = perf_counter()
        # Fold the centring and scaling into the first layer, so that an unheard AP's input is 0.
        first_weights, first_bias = layers[0]
        first_weights.div_(scale)
        first_bias -= torch.from_numpy(centre - np.float32(UNHEARD_DBM)) @ first_weights
    for weights, bias in layers:
        out.append(Layer(frozen(weights.numpy().copy()), frozen(bias.numpy().copy())))


def _batches(scans: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield the rows of one batch after another, shuffled again for each epoch."""
    while True:
        yield from np.array_split(rng.permutation(scans), math.ceil(scans / BATCH))


def _views(flat: torch.Tensor, shapes: list[tuple[int, int]]) -> Layers:
    """Each layer's weights and bias, as views of one flat tensor."""
    parts = torch.split(flat, [(inputs + 1) * outputs for inputs, outputs in shapes])
    tables = (part.view(-1, outputs) for part, (_, outputs) in zip(parts, shapes, strict=True))
    return [(table[:-1], table[-1]) for table in tables]


def backpropagate(
    layers: Layers, inputs: torch.Tensor, mask: torch.Tensor, zones: torch.Tensor, out: Layers
) -> None:
    """The gradients of the mean cross-entropy, with the dropout `mask` on the first layer."""
    (w1, b1), (w2, b2), (w3, b3) = layers
    first = torch.addmm(b1, inputs, w1).relu_().mul_(mask)
    second = torch.addmm(b2, first, w2).relu_()
    # Each error is the gradient of the loss at a layer's output, before its activation.
    third_error = torch.addmm(b3, second, w3).softmax(1)
    third_error.scatter_add_(1, zones[:, None], third_error.new_full((len(zones), 1), -1))
    third_error /= len(zones)
    second_error = (third_error @ w3.T).mul_(second.sign())
    first_error = (second_error @ w2.T).mul_(first.sign()).mul_(mask)
    for below, error, (weights, bias) in zip(
        (inputs, first, second), (first_error, second_error, third_error), out, strict=True
    ):
        torch.mm(below.T, error, out=weights)
        torch.sum(error, 0, out=bias)
