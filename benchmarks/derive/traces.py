"""What the kernel sees of each task's test scans, as plain tables."""

from typing import NamedTuple

import numpy as np

from benchmarks.derive.tasks import Task
from vtrs_fast.methods.graded import tiles as t
from vtrs_fast.methods.graded.binding import Trace, ages_of, runner_of
from vtrs_fast.methods.graded.learning import learn
from vtrs_fast.methods.graded.matcher import GradedMatcher
from vtrs_fast.methods.graded.model import FEATURES
from vtrs_fast.methods.graded.tuning import radius_context, tune
from vtrs_fast.methods.protocol import MATCH_COLUMNS, X, Y


class Seen(NamedTuple):
    """Tables have a row for each scan, and most have a column for each of its cells."""

    task: Task
    context: tuple  # 1, the depth, and whether the survey was walked
    sharpness: float
    features: np.ndarray  # [scan, cell, feature]
    log_prior: np.ndarray  # before other buildings are ruled out
    inside: np.ndarray  # the same, after
    east: np.ndarray  # from the truth, in the site's usual errors
    north: np.ndarray
    right: np.ndarray  # whether it has the right building, floor and label
    errors: np.ndarray
    good: np.ndarray  # whether the answer's floor is right, and its error under the third quartile
    signs: np.ndarray
    held_errors: np.ndarray  # of the training scans that `fit` held out
    held_signs: np.ndarray


def see(task, fits):
    """Fit as `vf.fit` does, with the constants now in force, and match the test scans."""
    train, test = task.train, task.test
    if (key := (train.aps, train.readings.hashes().tobytes(), train.xy is None)) not in fits:
        known, held = tune(train, *learn(train, 1), threads=1)
        fits[key] = known, held, GradedMatcher(known).tiles, radius_context(train, known)
    (known, held, tiles, context), readings = fits[key], test.readings
    trace = Trace.blank(len(test), int(known.constants.tiles))
    matches, none = np.zeros((len(test), MATCH_COLUMNS)), np.zeros((0, 0), np.int32)
    run = runner_of(known, tiles, trace)
    run(*readings.arrays, ages_of(readings), matches, none, none.astype(np.float32))

    tables = trace.tables.transpose(0, 1, 3, 2).reshape(len(test), -1, t.TABLE)
    slots = (t.TILE * trace.tiles[..., None] + np.arange(t.TILE)).reshape(len(test), -1)
    tables[slots < 0, t.LOG_PRIOR], tables[slots < 0, t.NAMING] = t.VACANT, -1
    best = np.argsort(-tables[..., t.NAMING], axis=1)
    tables = np.take_along_axis(tables, best[..., None], 1)
    places, inside = tiles.places[np.take_along_axis(slots, best, 1)], tables[..., t.LOG_PRIOR]
    right = np.ones(places.shape, bool)
    for name in ("building", "floor", "label"):
        if (truth := getattr(test, name)) is not None:
            right &= getattr(train.places, name)[places] == truth[:, None]

    offsets, errors, held_errors = np.zeros((*places.shape, 2)), np.zeros(len(test)), None
    if test.xy is not None:
        xy = tiles.origins[:, None] + known.site.error * tiles.traits[:, t.OWN_EAST : t.ROOM].mT
        offsets = xy.reshape(-1, 2)[np.take_along_axis(slots, best, 1)] - test.xy[:, None]
        errors, held_errors = (
            np.hypot(*(found[:, [X, Y]] - xy).T) / known.site.error
            for found, xy in ((matches, test.xy), (held.matches, train.xy[held.rows]))
        )
    east, north = np.moveaxis(offsets / known.site.error, 2, 0).astype(np.float32)
    return Seen(
        task,
        context,
        known.site.sharpness,
        np.ascontiguousarray(tables[..., : len(FEATURES)]),
        np.where(inside < 1.5 * t.VACANT, inside - 2 * t.VACANT, inside),
        inside.copy(),
        east,
        north,
        right,
        errors,
        right[:, 0] & (errors <= np.quantile(errors, 0.75)),
        trace.signs,
        held_errors,
        held.signs,
    )
