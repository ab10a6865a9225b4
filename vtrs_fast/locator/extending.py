"""A surveyed model that more scans with positions or labels have joined."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Ints, is_among
from vtrs_fast.locator.confidence import CERTAIN
from vtrs_fast.locator.layers import Surveyed
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.training import fit_calibrated, model_of, usable_aps
from vtrs_fast.methods.protocol import Training
from vtrs_fast.methods.registry import find_method
from vtrs_fast.survey.places import NAME_FIELDS, storeys
from vtrs_fast.survey.readings import Readings, columns_of
from vtrs_fast.survey.survey import Survey, joined
from vtrs_fast.upkeep.common.cells import matching_rows, whereabouts_of
from vtrs_fast.upkeep.common.columns import copied_columns
from vtrs_fast.upkeep.common.comparison import Comparison, cells_by_position
from vtrs_fast.upkeep.common.sparse import Sparse
from vtrs_fast.upkeep.detect.agreement import Agreement
from vtrs_fast.upkeep.plan.adoption import Adoption
from vtrs_fast.upkeep.plan.sources import Plan
from vtrs_fast.upkeep.plan.superseding import GROWTH, NewScans, OldScans, scans_to_keep
from vtrs_fast.upkeep.report import ScanCounts
from vtrs_fast.upkeep.visits import with_replacements_linked

RETUNING_SHARE = 1 / 3  # a model with more new scans than this is tuned and calibrated again
_TUNED_FIELDS = "chosen", "calibration", "motion", "floor_confidence", "label_confidence"


def extended(
    surveyed: Surveyed, adoption: Adoption, agreement: Agreement
) -> tuple[Model, ScanCounts]:
    """The model with the adopted scans. `agreement` is of the same scans with their fixes."""
    model, plan, scans = surveyed.model, adoption.plan, adoption.scans
    is_usable = (scans.readings.fresh().counts > 0) & ~_already_held(surveyed, scans)
    if not is_usable.any():
        return model, ScanCounts(unusable=len(scans))
    new = scans[is_usable].replace(device=None)

    readings = surveyed.corrected_readings(plan, adoption.corrections)
    rows = _repeated_rows(surveyed.memory.copies)
    old = _as_survey(surveyed, copied_columns(readings, plan.radios)[0], plan.aps)[rows]
    kept = scans_to_keep(
        surveyed.cells,
        OldScans(old.readings, surveyed.memory.place[rows]),
        NewScans(
            new,
            gaps=_gaps_from_map(surveyed, plan, new),
            matches_poorly=(~agreement.matches_closely & ~agreement.disagrees)[is_usable],
            renames_room=agreement.renames_room[is_usable],
        ),
        scan_limit=model.scan_limit or GROWTH * len(old),
    )
    counts = ScanCounts(
        added=int(kept.new.sum()),
        replaced=int((~kept.old).sum()),
        unusable=len(scans) - len(new),
        without_space=int((~kept.new).sum()),
    )
    if not counts.added:
        return model, counts

    both = joined([("the model", old[kept.old]), ("the scans", new[kept.new])])
    is_new = np.arange(len(both)) >= np.count_nonzero(kept.old)
    linked = both
    if adoption.mostly_outside:
        # With no place in common, nothing else shows which AP replaced which.
        every_ap = np.ones(len(both.aps), np.bool_)
        linked = with_replacements_linked(both, is_new.astype(np.int64), every_ap)
    retune = linked is not both or is_new.mean() > RETUNING_SHARE
    fitted = _fitted(surveyed, linked, adoption, retune)
    fitted = replace(fitted, unheard=model.unheard, named=model.named, scan_limit=kept.scan_limit)
    return fitted, counts


def _gaps_from_map(surveyed: Surveyed, plan: Plan, scans: Survey) -> Sparse:
    """In dB, for each reading that the surveyed map expects, less its scan's device offset."""
    in_cells = cells_by_position(surveyed.cells, scans, np.ones(len(scans), np.bool_))
    surveyed_map = surveyed.map.of_aps(plan.sources)
    comparison = Comparison(surveyed.cells, surveyed_map, scans.readings.fresh(), in_cells)
    gaps = comparison.height - comparison.expected_height
    return comparison.log.where(comparison.is_expected).sparse(gaps[comparison.is_expected])


def _already_held(surveyed: Surveyed, scans: Survey) -> Bools:
    """The scans that the model has, at the very same place."""
    model = surveyed.model
    place = matching_rows(model.places, whereabouts_of(scans), "xy", *NAME_FIELDS)
    held = model.scan_hashes + model.scan_places.astype(np.uint64)
    return (place >= 0) & is_among(scans.readings.hashes() + place.astype(np.uint64), held)


def _repeated_rows(copies: Array) -> Ints:
    """Each distinct scan, as often as the survey had it. Copies need not be whole numbers."""
    counts = np.diff(np.rint(np.cumsum(copies)), prepend=0).astype(np.int64)
    return np.repeat(np.arange(len(copies)), counts.clip(1))


def _as_survey(surveyed: Surveyed, readings: Readings, aps: tuple[str, ...]) -> Survey:
    """The distinct scans with these readings, and with where and when they were taken."""
    memory, model = surveyed.memory, surveyed.model
    fields: dict[str, Any] = {
        name: values[memory.place] for name, values in model.places.fields().items()
    }
    if model.plane is not None:
        fields["xy"] = np.column_stack(model.plane.to_degrees(*memory.xy.T))
    elif model.places.xy is not None:
        fields["xy"] = memory.xy
    if memory.time.any():
        fields["time"] = np.where(memory.time == 0, np.nan, memory.time)
    return Survey(readings, aps, **fields, coordinates=surveyed.cells.coordinates)


def _fitted(surveyed: Surveyed, scans: Survey, adoption: Adoption, retune: bool) -> Model:
    model = surveyed.model
    scans, column = _with_unused_aps(model, scans)
    kept = usable_aps(scans.fresh(), model.settings["min_detection"])
    radios = np.zeros(len(scans.aps), np.int64)
    radios[column[column >= 0]] = adoption.plan.radios[column >= 0]

    def learn(training: Training) -> dict[str, Any]:
        if retune or _gains_a_choice(model, training.survey):
            return fit_calibrated(find_method(model.method), training, {})
        matcher = surveyed.matcher.regrown(training.survey, radios[kept], training.threads)
        return {name: getattr(model, name) for name in _TUNED_FIELDS} | {"matcher": matcher}

    return model_of(scans, kept, model.method, model.settings, learn, surveyed.threads)


def _with_unused_aps(model: Model, scans: Survey) -> tuple[Survey, Array]:
    """The scans with all of the model's APs in their order, and the new column of each of theirs.

    Their own start with those in use. One that none hears goes, unless columns count by position.
    """
    n_in_use = np.count_nonzero(model.kept)
    added = model.aps.match(scans.aps[n_in_use:])
    position: Ints = np.concatenate([np.flatnonzero(model.kept), added])
    is_new = position < 0
    position[is_new] = len(model.kept) + np.arange(np.count_nonzero(is_new))
    names = np.array([*model.aps.names, *compress(scans.aps, is_new)], object)
    names[position] = scans.aps

    stays = np.ones(len(names), np.bool_)
    if model.named:
        stays[position] = scans.readings.times_heard() > 0
    column = columns_of(stays)[position]
    readings = scans.readings.renumber(column, int(stays.sum()))
    return scans.with_readings(readings, names[stays].tolist()), column


def _gains_a_choice(model: Model, survey: Survey) -> bool:
    """Whether a model that had one floor or one label, and so was certain of it, now has more."""
    places = survey.places
    floors = storeys(places, len(places))
    has_labels = places.label is not None and (places.label != places.label[0]).any()
    return bool(
        (model.floor_confidence == CERTAIN and floors.any())
        or (model.label_confidence == CERTAIN and has_labels)
    )
