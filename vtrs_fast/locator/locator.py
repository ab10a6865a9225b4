"""`Locator`, and the two ways to get one: `fit` and `load`."""

import copy
import os
from collections.abc import Callable, Mapping
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints, distinct_values
from vtrs_fast.errors import InputError, ModelFileError
from vtrs_fast.locator import container
from vtrs_fast.locator._answers import Answers
from vtrs_fast.locator.eras import eras
from vtrs_fast.locator.explanation import Explanation, explain
from vtrs_fast.locator.fixes import NO_KNOWN_AP, STATUSES, Candidates, Fix, Fixes
from vtrs_fast.locator.inputs import Encoded, OneScan, ScanInputs, fresh_scan
from vtrs_fast.locator.migration import migrated
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.settings import carried_over
from vtrs_fast.locator.tracks import Tracking, whose_and_when
from vtrs_fast.locator.training import build_model
from vtrs_fast.methods.matching import FEW_SCANS, match_with_candidates
from vtrs_fast.methods.protocol import MOST_CANDIDATES, NO_AGES, Progress, Runner
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.runtime.files import StrPath
from vtrs_fast.runtime.lazy import Once, lazy
from vtrs_fast.runtime.parallel import thread_count
from vtrs_fast.scalars import whole_number
from vtrs_fast.survey.places import Whereabouts
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.tracking import layout
from vtrs_fast.tracking.following import Devices, Log, by_device, follow_all

if TYPE_CHECKING:
    from vtrs_fast.locator.upkeep.changes import Changes
    from vtrs_fast.locator.upkeep.site import Site

_NO_NUMBER = -(2**31)  # what lies under a mask, so that it cannot pass for a floor
_GUESSES = 8  # candidates for each scan of a log
_STATUS_NAMES = np.array(STATUSES)


class Locator:
    """Turns scans into positions. It never changes, so threads and forked workers can share it."""

    _source: Callable[[], Model]
    _runner: Callable[[], Runner]

    def __init__(self, model: Model | Callable[[], Model]) -> None:
        """From a model, or from a function that makes one when it is first needed."""
        source = Once(model if callable(model) else lambda: model)
        vars(self).update(_source=source, _runner=Once(lambda: source().matcher.runner()))

    @lazy
    def model(self) -> Model:
        return self._source()

    @lazy
    def _inputs(self) -> ScanInputs:
        return ScanInputs(self.model.aps, self.model.kept, self.model.unheard, self.model.named)

    @lazy
    def _answers(self) -> Answers:
        return Answers(self.model)

    @lazy
    def _tracking(self) -> Tracking:
        return Tracking(self.model)

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError("a locator never changes: use refit to get another")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Locator, (self.model,)

    def __repr__(self) -> str:
        places = len(self.model.radio_map.scans)
        return f"<Locator {self.method}: {places:,} places, {len(self.aps):,} APs>"

    @property
    def method(self) -> str:
        """The method's name, or its estimator's class name."""
        method = self.model.method
        return method if isinstance(method, str) else type(method).__name__

    @lazy
    def aps(self) -> tuple[str, ...]:
        """The survey's APs, in the order that an array of readings follows."""
        return tuple(self.model.aps.names)

    @lazy
    def aps_in_use(self) -> tuple[str, ...]:
        return tuple(compress(self.aps, self.model.kept))

    @lazy
    def checksum(self) -> str | None:
        """The SHA-256 of the file that it came from, or that `save` writes, if it can."""
        saves = isinstance(self.model.method, str)
        return container.checksum(*self.model.stored()) if saves else None

    @property
    def places(self) -> Whereabouts:
        """The surveyed places: `xy`, `floor`, `building` and `label`, each an array or None."""
        return self.model.places

    @property
    def coordinates(self) -> str:
        return "planar" if self.model.plane is None else "lonlat"

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that `fit` was given, with the defaults."""
        return copy.deepcopy(dict(self.model.settings))

    def info(self) -> dict[str, Any]:
        """A summary made of JSON's types. `chosen` holds what the method tuned for itself."""
        model, places = self.model, self.model.places
        floors, buildings, labels = (
            None if names is None else distinct_values(names).tolist()
            for names in (places.floor, places.building, places.label)
        )
        return {
            "method": self.method,
            "settings": self.settings,
            "chosen": copy.deepcopy(dict(model.chosen)),
            "scans": len(model.scan_places),
            "places": len(model.radio_map.scans),
            "aps": len(self.aps),
            "aps_in_use": model.radio_map.means.n_aps,
            "coordinates": None if places.xy is None else self.coordinates,
            "floors": floors,
            "buildings": buildings,
            "labels": labels and len(labels),
        }

    @lazy
    def _run(self) -> Runner:
        return self._runner()

    def warmup(self, tracking: bool = False) -> "Locator":
        """Compile and import all that locating needs, or tracking too, so that no call waits."""
        first = self.model.aps.names[int(self.model.kept.argmax())]
        self.explain({first: -60})
        self.locate_many([{first: -60}] * (FEW_SCANS + 1))
        if tracking:
            _ = self._tracking.follow, self._tracking.mark
        return self

    def locate(self, scan: Any, ages: Any = None) -> Fix:
        """Locate a `{bssid: dBm}` mapping, or a 1-D array in the order of `aps`.

        `ages`, in either form, has the seconds since each AP was heard.
        """
        encoded = (ages is None and self._inputs.quick(scan)) or self._one(scan, ages)
        return self._answers.one(self._run, encoded)

    def locate_many(
        self, scans: Any, threads: int | None = None, *, strict: bool = True, ages: Any = None
    ) -> Fixes:
        """Locate a 2-D array, a sparse matrix, a DataFrame, a list of mappings or a Survey.

        A table that shares no AP's name with the model is an error, unless `strict` is false, as
        suits one part of a longer stream. `ages` is a table like `scans`, or a list of mappings.
        """
        return self._candidates(self._many(scans, strict, ages), 0, threads).fixes

    def candidates(
        self,
        scans: Any,
        count: int = 16,
        threads: int | None = None,
        *,
        strict: bool = True,
        ages: Any = None,
    ) -> Candidates:
        """As `locate_many`, with each scan's `count` likeliest places and their shares."""
        count = whole_number("count", count, 1, MOST_CANDIDATES)
        return self._candidates(self._many(scans, strict, ages), count, threads)

    def track(
        self,
        scans: Any,
        smooth: bool = False,
        threads: int | None = None,
        *,
        device: Any = None,
        time: Any = None,
        ages: Any = None,
    ) -> Fixes:
        """Follow each device of a log through its scans, in time order. Answers are in row order.

        A fix draws on its device's earlier scans and, with `smooth`, on the later ones too. `scans`
        is a Survey, or any form that `locate_many` takes with a `time` and `device` for each scan.
        """
        encoded = self._inputs.many(scans, True, ages)
        return self._tracked(scans, encoded, smooth, threads, device, time).fixes

    def _tracked(
        self, scans: Any, encoded: Encoded, smooth: bool, threads: int | None, *told: Any
    ) -> Candidates:
        device, time = whose_and_when(scans, len(encoded.readings), *told)
        devices = by_device(device, time)
        tracks = np.zeros((len(devices.starts) - 1, layout.TRACK_SIZE))
        return self._followed(encoded, time, tracks, devices, smooth, threads)

    def locate_average(self, scans: Any, ages: Any = None) -> Fix:
        """Locate several scans taken at one spot, by each AP's mean over those that heard it."""
        encoded = self._many(scans, ages=ages)
        if not len(encoded.readings):
            raise InputError("locate_average needs at least one scan")
        fix: Fix = self._candidates(encoded.averaged(), 0, 1).fixes[0]
        return fix

    def encode(self, scans: Any) -> Readings:
        """The scans as the model sees them: `Readings` of the APs in use."""
        return self._many(scans).readings

    def explain(self, scan: Any, ages: Any = None) -> Explanation:
        """The fix for one scan, with the places and APs behind it."""
        encoded = offsets, aps, rss, heard, _, seconds = self._one(scan, ages)
        own = Readings(offsets.copy(), aps[:heard].copy(), rss[:heard].copy(), 0, ages=seconds)
        matched = match_with_candidates(self._run, own, MOST_CANDIDATES, 1)
        _, aps, rss, heard, _, _ = fresh_scan(encoded)
        fix = self._answers.one(self._run, encoded)
        aps, rss = aps[:heard].copy(), rss[:heard].copy()
        return explain(self.model, self.aps_in_use, fix, aps, rss, matched)

    def _one(self, scan: Any, ages: Any) -> OneScan:
        encoded = self._inputs.one(scan, ages)
        return encoded if self.model.matcher.weighs_ages else fresh_scan(encoded)

    def _many(self, scans: Any, strict: bool = True, ages: Any = None) -> Encoded:
        return self._as_matched(self._inputs.many(scans, strict, ages))

    def _as_matched(self, scans: Encoded) -> Encoded:
        return scans if self.model.matcher.weighs_ages else scans.fresh()

    def _candidates(self, scans: Encoded, count: int, threads: int | None) -> Candidates:
        answered, ranked, shares = self._answered(scans, count, threads)
        return Candidates(self._fixes(scans.unknown, *answered), ranked, shares)

    def _answered(self, scans: Encoded, count: int, threads: int | None) -> tuple[Any, Any, Any]:
        if threads is not None:
            thread_count(threads)
        matches, ranked, shares = match_with_candidates(self._run, scans.readings, count, threads)
        if count:
            shares[scans.readings.counts == 0] = 0
        return self._answers.many(matches, scans.readings, scans.unknown), ranked, shares

    def _followed(
        self,
        scans: Encoded,
        times: Floats,
        tracks: Floats,
        devices: Devices,
        smooth: bool,
        threads: int | None,
    ) -> Candidates:
        matched = self._as_matched(scans)
        answered, ranked, shares = self._answered(matched, layout.CANDIDATES, threads)
        xy, radius, rows, _, of_floor, of_label = answered
        x, y = (None, None) if xy is None else xy.T
        columns = x, y, radius, rows, of_floor, of_label
        answers = np.ones((len(times), layout.ANSWER_COLUMNS))
        pairs = zip(columns, answers.T, strict=True)
        present = [(own, revised) for own, revised in pairs if own is not None]
        for own, revised in present:
            revised[:] = own
        ages = NO_AGES if scans.readings.ages is None else scans.readings.ages
        log = Log(times, *scans.readings.arrays, ages, ranked, shares, answers)
        follow_all(self._tracking.follow, tracks, devices, log, smooth, threads)
        for own, revised in present:
            own[:] = revised
        return Candidates(self._fixes(scans.unknown, *answered), ranked, shares)

    def _fixes(self, unknown: Ints, *answered: Any) -> Fixes:
        xy, radius, rows, status, of_floor, of_label = answered
        places, plane = self.model.places, self.model.plane
        if plane is not None and xy is not None:
            xy.T[:] = plane.to_degrees(*xy.T)
        unlocated = status == STATUSES.index(NO_KNOWN_AP)

        def named(values: Array | None) -> Any:
            if values is None:
                return None
            answers = values.take(rows)
            answers[unlocated] = "" if values.dtype.kind == "U" else _NO_NUMBER
            return np.ma.MaskedArray(answers, mask=unlocated.copy())

        floor, building, label = map(named, (places.floor, places.building, places.label))
        status = _STATUS_NAMES.take(status)
        return Fixes(xy, floor, building, label, radius, status, unknown, of_floor, of_label)

    def changes(self, scans: Any, threads: int | None = None) -> "Changes":
        """Which APs are gone, new or moved, going by any scans that `update` takes."""
        from vtrs_fast.locator.upkeep import changes, updating

        return changes.changes_of(updating.studied(self._site(threads), scans)[0])

    def update(self, scans: Any, threads: int | None = None) -> "Locator":
        """A new locator that has learnt from these scans which APs are gone, new or moved.

        They are a Survey, a table, mappings, or any number of such parts, as from `iter_scans`.
        Those with positions or labels also join the model, in place of older ones from there.
        """
        from vtrs_fast.locator.upkeep import updating

        return Locator(updating.updated(self._site(threads), scans))

    def _site(self, threads: int | None) -> "Site":
        from vtrs_fast.locator.upkeep.site import Site

        def guess(scans: Survey, encoded: Encoded, tracked: bool) -> Candidates:
            if tracked:
                return self._tracked(scans, encoded, True, threads)
            return self._candidates(self._as_matched(encoded), _GUESSES, threads)

        return Site(self.model, guess, self._inputs.survey, thread_count(threads))

    def rename_aps(self, names: Mapping[str, str]) -> "Locator":
        """A new locator whose APs have other names, as `{old: new}`: each replaced the other."""
        return Locator(self.model.renamed(names))

    def refit(self, survey: Survey, **changes: Any) -> "Locator":
        """Fit this locator's method and settings, less any changes, to another survey.

        Each AP keeps its own `k`, by name. A survey without an unheard marker takes this
        locator's, unless it has that value as a reading.
        """
        model = self.model
        require_survey("survey", survey)
        marker = model.unheard
        if survey.unheard is None and marker is not None and not survey.readings.holds(marker):
            survey = survey.replace(unheard=marker)
        return _fit(survey, model.method, self, **carried_over(model, survey, changes))

    def save(self, path: StrPath) -> None:
        """Write the model file. If that fails, a file already there stays whole."""
        if not isinstance(self.model.method, str):
            raise InputError(
                f"a {self.method} cannot be saved: a scikit-learn estimator can only be stored as "
                "a pickle, which a model file never holds. Pickle the locator yourself"
            )
        container.write(path, *self.model.stored())


def fit(
    survey: Survey,
    method: Any = DEFAULT_METHOD,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Locator:
    """Learn a locator from a survey with positions, labels or both.

    `method` is a name or a scikit-learn estimator. Every method takes `min_detection`, which drops
    the APs that no place hears in that share of its scans. `progress(stage, share_done)` is called
    as the work goes.
    """
    return _fit(survey, method, None, threads=threads, progress=progress, **settings)


def _fit(
    survey: Survey,
    method: Any,
    earlier: Locator | None,
    /,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Locator:
    require_survey("survey", survey)
    model = None if earlier is None else earlier.model
    if method == DEFAULT_METHOD and (era := eras(survey, model)).any():
        from vtrs_fast.locator.upkeep.visits import in_step

        def site_of(old: Survey) -> "Site":
            return Locator(build_model(old, method, settings, threads, None))._site(threads)

        survey = in_step(survey, era, site_of, None if earlier is None else earlier._site(threads))
    return Locator(build_model(survey, method, settings, threads, progress))


def load(path: StrPath) -> Locator:
    """Open a model file. Nothing that later happens to the file affects the locator."""
    try:
        version, header, arrays, checksum = container.read(path)
        locator = Locator(migrated(version, header, arrays))
    except ModelFileError as error:
        raise ModelFileError(f"{os.fspath(path)}: {error}") from None
    vars(locator)["checksum"] = checksum
    return locator
