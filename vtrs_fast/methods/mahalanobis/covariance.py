"""Estimating each class's inverse covariance, in a compact form.

A class has a base variance in all directions, and a larger one along a few. If x is a scan minus
the class's mean, its squared distance is |x|^2 / base variance - the sum of (d . x)^2 over those
directions d. This needs memory in proportion to a class's scans, and not to its APs squared.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, StoredArrays, frozen
from vtrs_fast.methods.protocol import Training
from vtrs_fast.survey.readings import Readings

LEAST_VARIANCE = 1e-3  # dB^2; a covariance with an eigenvalue below this is singular

# A class with this many scans for each AP keeps its own covariance unchanged.
_SCANS_PER_AP = 2
_MIN_POOLED_VARIANCE = 1.0  # dB^2
_DEFAULT_POOLED_VARIANCE = 25.0  # dB^2, if no class has two scans
# These bound the work between two checks for Ctrl-C.
_PRODUCTS_PER_STEP = 1 << 28
_CELLS_PER_STEP = 1 << 20


class _Spectrum(NamedTuple):
    """The eigenvalues of a covariance that are not 0, ascending, and their eigenvectors as rows."""

    variances: Floats
    axes: Floats


class Precisions(NamedTuple):
    """The inverse covariances of all classes."""

    base_variances: Floats  # in dB^2
    ranks: Indices  # the number of each class's directions
    directions: Floats  # class after class, `rank` rows over the APs of the class's mean

    def arrays(self) -> dict[str, Array]:
        """The arrays of a model file, under the names that its format gives them."""
        return {"floors": self.base_variances, "ranks": self.ranks, "directions": self.directions}

    @classmethod
    def restore(cls, stored: StoredArrays, means: Readings) -> "Precisions":
        base_variances = stored.get("floors", np.float64, (len(means),), LEAST_VARIANCE, 1e12)
        ranks = stored.get("ranks", np.int32, (len(means),), 0)
        stored.require((ranks <= means.counts).all(), "ranks", "holds a value out of range")
        size = int(ranks @ means.counts)
        largest = 2 * LEAST_VARIANCE**-0.5
        directions = stored.get("directions", np.float64, (size,), -largest, largest)
        return cls(base_variances, ranks, directions)


def estimate(training: Training, means: Readings, unheard_dbm: float) -> Precisions:
    """Estimate each class's inverse covariance.

    A class with enough scans keeps its own. In the others, no variance is below the pooled one.
    """
    sizes = training.survey.classes.sizes
    spectra = _class_spectra(training, means, unheard_dbm)
    base_variances = np.full(len(sizes), _pooled_variance(spectra, sizes, means))
    ranks = np.zeros(len(sizes), np.int32)
    directions = np.empty(sum(spectrum.axes.size for spectrum in spectra.values()))
    filled = 0
    for number, (variances, axes) in spectra.items():
        if len(variances) == means.n_aps and sizes[number] >= _SCANS_PER_AP * means.n_aps:
            base_variances[number] = variances[0]
        above = variances > base_variances[number]
        ranks[number] = above.sum()
        lengths = np.sqrt(1 / base_variances[number] - 1 / variances[above])
        scaled_axes = (axes[above] * lengths[:, None]).ravel()
        directions[filled : filled + len(scaled_axes)] = scaled_axes
        filled += len(scaled_axes)
    training.progress("estimating covariances", 1.0)
    return Precisions(frozen(base_variances), frozen(ranks), frozen(directions[:filled]))


def _class_spectra(training: Training, means: Readings, unheard_dbm: float) -> dict[int, _Spectrum]:
    """The spectrum of each class that has more than one scan, by the class's number."""
    survey = training.survey
    sizes = survey.classes.sizes
    order = np.argsort(survey.classes.of_scan, kind="stable")
    ends = np.cumsum(sizes)
    spectra = {}
    for number in np.flatnonzero(sizes > 1).tolist():
        rows = order[ends[number] - sizes[number] : ends[number]]
        aps, mean = means.scan(number)
        blocks = _deviations(survey.readings, rows, aps, mean + unheard_dbm, unheard_dbm)
        spectra[number] = _spectrum(blocks, len(rows), len(aps))
        if number % 64 == 0:
            training.progress("estimating covariances", number / len(sizes))
    return spectra


def _pooled_variance(spectra: dict[int, _Spectrum], sizes: Ints, means: Readings) -> float:
    """The variance of one AP's readings within a class, averaged over all classes."""
    if not spectra:
        return _DEFAULT_POOLED_VARIANCE
    squares = sum(each.variances.sum() * (sizes[number] - 1) for number, each in spectra.items())
    degrees_of_freedom = (sizes - 1) @ means.counts
    return max(float(squares / degrees_of_freedom), _MIN_POOLED_VARIANCE)


def _deviations(
    readings: Readings, rows: Ints, aps: Indices, mean: Floats, unheard_dbm: float
) -> Iterator[Floats]:
    """Yield a class's scans minus their mean, in blocks of rows, over the APs that it hears.

    A class with no more scans than APs comes as one block, which `_spectrum` relies on.
    """
    step = max(1, min(_CELLS_PER_STEP // len(aps), _PRODUCTS_PER_STEP // len(aps) ** 2))
    parts = np.array_split(rows, math.ceil(len(rows) / step)) if len(rows) > len(aps) else [rows]
    for part in parts:
        counts = readings.offsets[part + 1] - readings.offsets[part]
        before = np.repeat(readings.offsets[part] - (np.cumsum(counts) - counts), counts)
        entries = before + np.arange(len(before))
        table = np.full((len(part), len(aps)), unheard_dbm)
        columns = np.searchsorted(aps, readings.aps[entries])
        table[np.repeat(np.arange(len(part)), counts), columns] = readings.rss[entries]
        yield table - mean


def _spectrum(blocks: Iterator[Floats], n_scans: int, n_aps: int) -> _Spectrum:
    """Decompose the covariance of a class, from the blocks of `_deviations`."""
    if n_scans > n_aps:
        values, vectors = np.linalg.eigh(sum(block.T @ block for block in blocks))
        nonzero = values > LEAST_VARIANCE * (n_scans - 1)
        axes = vectors.T[nonzero]
    else:
        # The matrix of scans by scans is smaller, and has the same eigenvalues apart from zeros.
        (table,) = blocks
        values, vectors = np.linalg.eigh(table @ table.T)
        nonzero = values > LEAST_VARIANCE * (n_scans - 1)
        axes = (vectors[:, nonzero] / np.sqrt(values[nonzero])).T @ table
    return _Spectrum(values[nonzero] / (n_scans - 1), axes)
