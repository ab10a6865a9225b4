"""`Locator`, and the two ways to get one: `fit` and `load`."""

import copy
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from vtrs_fast._util.files import StrPath
from vtrs_fast._util.lazy import Once, lazy
from vtrs_fast.arrays import distinct_values
from vtrs_fast.errors import InputError, ModelFileError
from vtrs_fast.locator import container
from vtrs_fast.locator.engine import Engine
from vtrs_fast.locator.explanation import Explanation, explain
from vtrs_fast.locator.fixes import Candidates, Fix, Fixes
from vtrs_fast.locator.inputs import fresh_scan
from vtrs_fast.locator.migration import migrated
from vtrs_fast.locator.model import Model
from vtrs_fast.locator.settings import carried_over
from vtrs_fast.locator.tracks import timeline_of
from vtrs_fast.locator.training import build_model
from vtrs_fast.methods.matching import FEW_SCANS, match_with_candidates
from vtrs_fast.methods.protocol import MOST_CANDIDATES, Progress
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.scalars import whole_number
from vtrs_fast.survey.places import Whereabouts
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey, require_survey

if TYPE_CHECKING:
    from vtrs_fast.upkeep.changes import Changes


class Locator:
    """Turns scans into positions. It never changes, so threads and forked workers can share it."""

    _source: Callable[[], Model]

    def __init__(self, model: Model | Callable[[], Model]) -> None:
        """From a model, or from a function that makes one when it is first needed."""
        vars(self)["_source"] = Once(model if callable(model) else lambda: model)

    @lazy
    def model(self) -> Model:
        return self._source()

    @lazy
    def _engine(self) -> Engine:
        return Engine(self.model)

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
        return self._engine.aps_in_use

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
        summary = {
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
        if model.last_update is not None:
            summary["update"] = copy.deepcopy(dict(model.last_update))
        return summary

    def warmup(self, tracking: bool = False) -> "Locator":
        """Prepare all that locating needs, or tracking too, so that no later call waits."""
        first = self.model.aps.names[int(self.model.kept.argmax())]
        self.explain({first: -60})
        self.locate_many([{first: -60}] * (FEW_SCANS + 1))
        if tracking:
            _ = self._engine.tracking.filter, self._engine.tracking.mark
        return self

    def locate(self, scan: Any, ages: Any = None) -> Fix:
        """Locate a `{bssid: dBm}` mapping, or a 1-D array in the order of `aps`.

        `ages`, in either form, has the seconds since each AP was heard.
        """
        engine = self._engine
        return engine.answers.quick(scan, ages) or engine.answers.one(engine.one(scan, ages))

    def locate_many(
        self, scans: Any, threads: int | None = None, *, strict: bool = True, ages: Any = None
    ) -> Fixes:
        """Locate a 2-D array, a sparse matrix, a DataFrame, a list of mappings or a Survey.

        A table that shares no AP's name with the model is an error, unless `strict` is false, as
        suits one part of a longer stream. `ages` is a table like `scans`, or a list of mappings.
        """
        return self._engine.candidates(self._engine.many(scans, strict, ages), 0, threads).fixes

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
        return self._engine.candidates(self._engine.many(scans, strict, ages), count, threads)

    def track(
        self,
        scans: Any,
        smooth: bool = False,
        threads: int | None = None,
        *,
        device: Any = None,
        time: Any = None,
        time_unit: str | None = None,
        ages: Any = None,
    ) -> Fixes:
        """Follow each device of a log through its scans, in time order. Answers are in row order.

        A fix draws on its device's earlier scans and, with `smooth`, on the later ones too. `scans`
        is a Survey, or any form that `locate_many` takes with a `time` and `device` for each scan.
        `time_unit` is "s", "ms", "us" or "ns", for a clock that does not count from 1970.
        """
        encoded = self._engine.inputs.many(scans, True, ages)
        timeline = timeline_of(scans, len(encoded.readings), device, time, time_unit)
        return self._engine.tracked(encoded, timeline, smooth, threads).fixes

    def locate_average(self, scans: Any, ages: Any = None) -> Fix:
        """Locate several scans taken at one spot, by each AP's mean over those that heard it."""
        encoded = self._engine.many(scans, ages=ages)
        if not len(encoded.readings):
            raise InputError("locate_average needs at least one scan")
        fix: Fix = self._engine.candidates(encoded.averaged(), 0, 1).fixes[0]
        return fix

    def encode(self, scans: Any) -> Readings:
        """The scans as the model sees them: `Readings` of the APs in use."""
        return self._engine.many(scans).readings

    def explain(self, scan: Any, ages: Any = None) -> Explanation:
        """The fix for one scan, with the places and APs behind it."""
        encoded = offsets, aps, rss, heard, _, seconds = self._engine.one(scan, ages)
        own = Readings(offsets.copy(), aps[:heard].copy(), rss[:heard].copy(), 0, ages=seconds)
        matched = match_with_candidates(self._engine.run, own, MOST_CANDIDATES, 1)
        _, aps, rss, heard, _, _ = fresh_scan(encoded)
        fix = self._engine.answers.one(encoded)
        aps, rss = aps[:heard].copy(), rss[:heard].copy()
        return explain(self.model, self.aps_in_use, fix, aps, rss, matched)

    def changes(self, scans: Any, threads: int | None = None) -> "Changes":
        """Which APs are gone, new or moved, going by any scans that `update` takes."""
        from vtrs_fast.locator.updating import changes_at

        return changes_at(self._engine, scans, threads)

    def update(self, scans: Any, threads: int | None = None) -> "Locator":
        """A new locator that has learnt from these scans which APs are gone, new or moved.

        They are a Survey, a table, mappings, or any number of such parts, as from `iter_scans`.
        What a log teaches is a layer over the survey, which later logs replace. Scans with
        positions or labels join the survey. `info()["update"]` says what was done.
        """
        from vtrs_fast.locator.updating import updated

        return Locator(updated(self._engine, scans, threads))

    def as_surveyed(self) -> "Locator":
        """This locator without what logs have taught it. Scans with positions or labels stay."""
        from vtrs_fast.locator.updating import as_surveyed

        return Locator(as_surveyed(self.model))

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
        settings = carried_over(model, survey, changes)
        threads, progress = settings.pop("threads", None), settings.pop("progress", None)
        earlier_aps = model.aps if model.layer is None else model.layer.surveyed.aps
        return Locator(build_model(survey, model.method, settings, threads, progress, earlier_aps))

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
