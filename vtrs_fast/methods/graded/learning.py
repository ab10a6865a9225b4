"""From a survey to what `graded` keeps of it."""

import numpy as np

from vtrs_fast._util.parallel import run_blocks
from vtrs_fast.arrays import Array, Floats, Indices, Ints, frozen
from vtrs_fast.methods.graded import _packing
from vtrs_fast.methods.graded.binding import Ear, ages_of
from vtrs_fast.methods.graded.model import (
    FULL_WEIGHT,
    Constants,
    Knowledge,
    Measures,
    Scans,
    SpotTraits,
    Weights,
)
from vtrs_fast.runtime.kernels import bind
from vtrs_fast.survey.grouping import holds_out_places
from vtrs_fast.survey.parts import site_parts
from vtrs_fast.survey.places import group_rows
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.siblings import find_radios
from vtrs_fast.survey.stops import merge_stops
from vtrs_fast.survey.survey import Survey

RULES_A_ROOM = 512  # its scans come from all over it
STRAY_PRIOR = -10.0  # the log prior of a failed fix, which sounds like the site itself

_USUAL_FLOOR, _UNDER_THE_FAINT = -107.0, 10.0  # dBm, and dB
_LOUD_STRENGTH, _MOST_MASS = 230, 50_000  # a strength is a byte, and a scan's sum of them two
_USUAL_RULE = -1.8  # until it is measured
_SAMPLE = 1 << 16


def learn(survey: Survey, threads: int, radios: Indices | None = None) -> tuple[Knowledge, Ints]:
    """What the survey says, with a site still to be tuned, and the rows of the scans kept."""
    merged = merge_stops(survey)
    constants = Constants() if holds_out_places(survey) else Constants(most_rules=RULES_A_ROOM)
    readings, spot = survey.readings, merged.places.of_scan
    order = np.argsort(spot, kind="stable")
    starts = np.concatenate([[0], np.cumsum(merged.places.sizes)])
    heard = readings.offsets, readings.aps, readings.n_aps, readings.hashes()
    copies = _packing.count_copies(*heard, order, starts, int(constants.most_rules))
    rows = np.flatnonzero(copies)
    radio_of_ap = frozen(find_radios(survey) if radios is None else radios)
    noise_floor = _noise_floor(readings.rss)
    time = np.zeros(len(rows)) if survey.time is None else np.nan_to_num(survey.time[rows])
    heard_radios = hear_rows(readings, rows, Ear.of(radio_of_ap, noise_floor, constants), threads)
    scans = Scans._make(map(frozen, (*heard_radios, spot[rows], copies[rows], time)))
    spots = _spots(survey, merged)
    whole_rooms = float(spots.room.max() + 1 == len(spots.room))
    site = Measures(noise_floor, strength_scale(scans), 1.0, _USUAL_RULE, 1.0, whole_rooms)
    return Knowledge(
        radio_of_ap, scans, spots, site, constants, Weights.learnt(0, rooms=False)
    ), rows


def _spots(survey: Survey, merged: Survey) -> SpotTraits:
    stops = merged.places
    place = survey.places.of_scan[stops.first_scan]  # a stop has several: its first stands for it
    parts = site_parts(survey)
    building = group_rows((stops.building, parts.of_place[place]), len(stops))[0]
    storey = group_rows((building, stops.floor), len(stops))[0]
    room = group_rows((storey, stops.label), len(stops))[0]
    xy = np.zeros((len(stops), 2)) if stops.xy is None else np.ascontiguousarray(stops.xy)
    log_prior = STRAY_PRIOR * parts.misplaced[place]
    return SpotTraits._make(map(frozen, (place, xy, building, storey, room, log_prior)))


def hear_rows(
    readings: Readings, rows: Ints, ear: Ear, threads: int
) -> tuple[Ints, Indices, Array, Array]:
    """These scans as offsets, radios, levels and weights."""
    counts = readings.counts[rows]
    starts, room = np.cumsum(counts) - counts, int(counts.sum())
    radios = np.empty(room, np.int32)
    levels, weights = np.empty(room, np.uint8), np.zeros(room, np.uint8)
    name = "vtrs_fast.methods.graded.hearing:hear_scans"
    state = *readings.arrays, ages_of(readings), radios, levels, weights
    hear = bind(name, ear, *state, like=(starts, counts, rows))

    def work(start: int, stop: int) -> None:
        hear(starts[start:stop], counts[start:stop], rows[start:stop], release_gil=True)

    run_blocks(len(rows), work, threads, first=1024)
    used = slice(None) if counts.sum() == room else weights > 0
    return np.cumsum(np.append(0, counts)), radios[used], levels[used], weights[used]


def _noise_floor(rss: Floats) -> float:
    """The usual floor, unless more than a few stray readings lie near it or below."""
    faint = float(np.quantile(rss[:: 1 + len(rss) // _SAMPLE], 0.02))
    return min(_USUAL_FLOOR, np.floor(faint) - _UNDER_THE_FAINT)


def strength_scale(scans: Scans) -> float:
    """As large as leaves room for nearly every strength, and for the fullest scan's sum."""
    some = slice(None, None, 1 + len(scans.levels) // _SAMPLE)
    strengths = scans.weights[some] / FULL_WEIGHT * scans.levels[some].astype(np.float64) ** 2
    fullest = strengths.mean() * np.diff(scans.offsets).max()
    return float(min(_LOUD_STRENGTH / np.quantile(strengths, 0.999), _MOST_MASS / fullest))
