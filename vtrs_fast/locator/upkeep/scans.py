"""The scans that users hand to upkeep, as a log or as a survey in the model's terms."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from vtrs_fast.arrays import distinct_values
from vtrs_fast.errors import InputError
from vtrs_fast.locator.upkeep.sample import sampled
from vtrs_fast.locator.upkeep.site import ANYWHERE, Site
from vtrs_fast.survey.places import NAME_FIELDS, Whereabouts
from vtrs_fast.survey.survey import Survey, joined
from vtrs_fast.text import some_of

_MAPPINGS_AT_ONCE = 1 << 14


def gathered(site: Site, scans: Any) -> tuple[Survey, bool]:
    """The scans, and whether they say where they were taken. Of those that do not, a sample."""
    parts = filter(len, map(site.engine.inputs.survey, _parts(scans)))
    first = list(islice(parts, 1))
    placed = bool(first) and _tells_where(site, first[0])

    def alike(part: Survey) -> Survey:
        if _tells_where(site, part) != placed:
            raise InputError("only some of the scans say where they were taken: give them in turn")
        return part

    every = map(alike, chain(first, parts))
    if not placed:
        bare = dict.fromkeys(("xy", *NAME_FIELDS)) | {"coordinates": "planar"}
        return sampled(site, (part.replace(**bare) for part in every)), False
    return _in_the_models_terms(site, joined([("a part of the scans", part) for part in every]))


def _parts(scans: Any) -> Iterator[Any]:
    """Surveys or tables, from one of those, from several, or from any number of mappings."""
    whole = isinstance(scans, Survey | str | bytes) or hasattr(scans, "shape")
    if whole or hasattr(scans, "keys") or not isinstance(scans, Iterable):
        yield scans
        return
    rest = iter(scans)
    for first in rest:
        is_table = isinstance(first, Survey) or getattr(first, "ndim", 0) == 2
        yield first if is_table else [first, *islice(rest, _MAPPINGS_AT_ONCE)]


def _tells_where(site: Site, part: Survey) -> bool:
    places = site.model.places
    has_rooms = part.label is not None and not part.label_is_id
    by_position = part.xy is not None and places.xy is not None
    return by_position or (has_rooms and places.label is not None)


def _in_the_models_terms(site: Site, scans: Survey) -> tuple[Survey, bool]:
    """With the fields that the model's places have, and no others."""
    places = site.model.places
    for name in ("floor", "building"):
        if getattr(places, name) is None and (told := getattr(scans, name)) is not None:
            if len(distinct_values(told)) > 1:
                raise InputError(
                    f"the scans have several {name}s, and the model has none: refit it"
                )
            scans = scans.replace(**{name: None})
    if places.label is None or places.xy is None:
        scans = scans.replace(**{"label" if places.label is None else "xy": None})
    if scans.xy is None:
        return _by_label(site, scans)
    if scans.coordinates != site.coordinates:
        theirs, ours = scans.coordinates, site.coordinates
        raise InputError(f"the scans' coordinates are {theirs}, but the model's are {ours}")
    for name in ("building", "floor"):
        if (own := getattr(places, name)) is not None and getattr(scans, name) is None:
            if len(distinct_values(own)) > 1:
                raise InputError(f"the model has several {name}s: give each scan's {name} too")
            scans = scans.replace(**{name: own[0]})
    if places.label is not None and scans.label is None:
        where = Whereabouts(scans.xy, scans.floor, scans.building, None)
        away, nearest = site.near(where, 1, ANYWHERE)
        if np.isinf(away).any():
            raise InputError("the model has labels, so scans of a new floor need them too")
        scans = scans.replace(label=places.label[nearest[:, 0]])
    return scans, True


def _by_label(site: Site, scans: Survey) -> tuple[Survey, bool]:
    """A room's name gives what else is known of it. If that is many positions, it only guides."""
    places = site.model.places
    told = [name for name in NAME_FIELDS if getattr(scans, name) is not None]
    lacking = [name for name in places.fields() if name not in told]
    if not lacking:
        return scans, True
    ours, theirs = site.numbered(Whereabouts(None, scans.floor, scans.building, scans.label), *told)
    sizes = np.bincount(ours, minlength=theirs.max() + 1)[theirs]
    if not sizes.all():
        assert scans.label is not None
        rooms = some_of(distinct_values(scans.label[sizes == 0]).tolist())
        needed = " and ".join("position" if name == "xy" else name for name in lacking)
        raise InputError(f"the model has no room {rooms}: give those scans' {needed} too")
    if (sizes > 1).any():
        return sampled(site, [scans]), False
    place = np.empty(ours.max() + 1, np.int64)
    place[ours] = np.arange(len(ours))
    filled: dict[str, Any] = {name: getattr(places, name)[place[theirs]] for name in lacking}
    return scans.replace(**filled, coordinates=site.coordinates), True
