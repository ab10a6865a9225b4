"""What is known of the scans that a method was trained on, and which test scans repeat them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Indices
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.name_matching import joint_codes
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.places import Locations
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import some_of

# This multiplier is odd, so different places have different products, even when those overflow.
_PLACE_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class TrainingSet(NamedTuple):
    """The facts about a training survey that scoring needs. A fitted model keeps all of them."""

    places: Locations
    classes: Locations
    coordinates: str
    scan_hashes: Array
    scan_places: Indices  # the place of each hashed scan
    encode: Callable[[Survey], Readings]  # It puts scans in the form that was hashed.

    @classmethod
    def of_locator(cls, locator: Locator) -> "TrainingSet":
        model = locator.model
        return cls(
            places=model.places,
            classes=model.classes,
            coordinates=locator.coordinates,
            scan_hashes=model.scan_hashes,
            scan_places=model.scan_places,
            encode=locator.encode,
        )

    @classmethod
    def of_survey(cls, train: Survey) -> "TrainingSet":
        hears_an_ap = train.readings.counts > 0
        return cls(
            places=train.places,
            classes=train.classes,
            coordinates=train.coordinates,
            scan_hashes=train.readings.hashes()[hears_an_ap],
            scan_places=train.places.of_scan[hears_an_ap],
            encode=partial(align_readings, train),
        )

    def find_leaked(self, test: Survey, test_places: dict[str, Array]) -> Bools:
        """Which test scans equal a training scan that was taken at the same place.

        `test_places` has the fields to compare, with a row for each place of the test.
        """
        training_codes, test_codes = joint_codes(self.places, test_places)
        trained = np.sort(self.scan_hashes + _place_hashes(training_codes)[self.scan_places])
        tested = self.encode(test).hashes() + _place_hashes(test_codes)[test.places.of_scan]
        leaked = np.zeros(len(test), np.bool_)
        if len(trained):
            order = np.argsort(tested)  # Searching in sorted order makes good use of the CPU cache.
            tested = tested[order]
            leaked[order] = trained.take(np.searchsorted(trained, tested), mode="clip") == tested
        return leaked


def _place_hashes(codes: Indices) -> Array:
    return codes.astype(np.uint64) * _PLACE_HASH_MULTIPLIER


def align_readings(train: Survey, test: Survey) -> Readings:
    """The test scans' readings of the training survey's APs, in the training survey's order."""
    if not (train.named and test.named):
        if len(test.aps) != len(train.aps):
            raise InputError(
                f"the test scans have {len(test.aps):,} APs and the training scans "
                f"{len(train.aps):,}: name the APs of both"
            )
        return test.readings
    columns = ApNames(train.aps).match(test.aps)
    if (columns < 0).all():
        raise InputError(
            f"the test scans share no AP with the training scans: they have {some_of(test.aps)}, "
            f"not {some_of(train.aps)}"
        )
    return test.readings.renumber(columns, len(train.aps))
