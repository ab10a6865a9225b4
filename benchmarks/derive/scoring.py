"""Learn the weights of the clues: one set names the floor and room, and one finds the position."""

import numpy as np
from scipy.special import softmax

from vtrs_fast.methods.graded.model import (
    CLOSENESS,
    CLUES,
    FIRST_CLUES,
    MEDIAN_STEPS,
    RICHNESS,
    Constants,
)

_STEPS, _BATCH, _RATE = 1600, 384, 0.025
_DECAY = 0.012
_LASSO = np.array([0, 1, 1, 1])[:, None] * 0.04  # a slope stays only if it is clearly of use
_NEAR_WEIGHT = 0.15  # naming shares are also the draft of the position


def _descend(seen, chances, columns, gradient, tuned=False):
    """Adam, on batches of scans. `gradient(scores, fields, rows)` is the loss's, by the scores."""
    sizes = [len(each.signs) for each in seen]
    fields = {
        name: np.concatenate([getattr(each, name) for each in seen])
        for name in ("log_prior", "inside", "east", "north", "right")
    }
    clues = np.concatenate([each.clues[..., :columns] for each in seen])
    clues -= clues[:, :1]
    depth = np.repeat([each.context[1] for each in seen], sizes)
    of_scan = np.concatenate([each.signs[:, [RICHNESS, CLOSENESS]] for each in seen])
    context = np.column_stack([np.ones(len(depth)), depth, of_scan]).astype(np.float32)
    if tuned:
        sharpness = np.repeat([each.sharpness for each in seen], sizes)
        context *= (sharpness + (1 - sharpness) * of_scan[:, 1])[:, None].astype(np.float32)
    chance = np.repeat(np.divide(chances, sizes), sizes)
    batches = np.random.default_rng(0).choice(len(clues), (_STEPS, _BATCH), p=chance / chance.sum())

    weights, mean, square = np.zeros((3, 4, columns))
    weights[0, CLUES.index("rule")] = -4
    for step, rows in enumerate(batches, 1):
        own = clues[rows]
        scores = (own @ (context[rows] @ weights.astype(np.float32))[..., None])[..., 0]
        by_score = gradient(scores, {name: each[rows] for name, each in fields.items()})
        slope = context[rows].T @ (by_score[:, None] @ own)[:, 0] / _BATCH
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        move = mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-9) + _DECAY * weights
        weights -= _RATE * (1 + np.cos(np.pi * step / _STEPS)) * (move + _LASSO * np.sign(weights))
    return {
        name: tuple((each.round(2) + 0.0).tolist())
        for name, each in zip(CLUES, weights.T, strict=False)
    }


def _naming_gradient(scores, scans):
    """Of minus the log of the right cells' share, bounded for a scan that has none."""
    shares = softmax(scores + scans["log_prior"], axis=1)
    near = np.exp(-(scans["east"] ** 2 + scans["north"] ** 2)) * scans["right"]
    gradient = 0
    for weight, target in ((1, scans["right"]), (_NEAR_WEIGHT, near)):
        hit = (shares * target).sum(1, keepdims=True)
        gradient += weight * shares * (hit - target) / (hit + 0.02)
    return gradient


def _position_gradient(scores, scans):
    """Of the distance from the truth, back through each step of the geometric median."""
    shares = softmax(scores + scans["inside"], axis=1)
    points = scans["east"] + 1j * scans["north"]
    softness, steps, stretch, away = Constants().median_softness, [], 1, 0
    for _ in range(MEDIAN_STEPS + 1):
        pull = shares / np.sqrt(stretch)
        pull /= pull.sum(1, keepdims=True)
        middle = (pull * points).sum(1, keepdims=True)
        steps.append((pull, points - middle, away / stretch))
        away = points - middle
        stretch = away.real**2 + away.imag**2 + softness**2
    gradient, direction = 0, middle / (abs(middle) + 1e-3)
    for pull, away, earlier in reversed(steps):
        part = pull * (away.real * direction.real + away.imag * direction.imag)
        gradient, direction = gradient + part, (part * earlier).sum(1, keepdims=True)
    return gradient.astype(np.float32)


def naming(seen):
    return _descend(seen, [each.task.weight for each in seen], FIRST_CLUES, _naming_gradient)


def position(seen, tuned):
    """Each task counts by its error over its usual one; if `tuned`, under its own sharpness."""
    seen = [each for each in seen if each.held_errors is not None]
    usual = [each.errors.mean() + (0.2 if "revisit" in each.task.kind else 0.05) for each in seen]
    chances = np.divide([each.task.weight for each in seen], usual)
    return _descend(seen, chances, len(CLUES), _position_gradient, tuned)
