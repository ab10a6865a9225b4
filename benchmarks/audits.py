"""How often an audit finds a walk that was moved: `python -m benchmarks.audits [TRIALS]`."""

import sys
from time import process_time

import numpy as np

import vtrs_fast as vf
from benchmarks.markdown import table
from tests.support.sites import DATA, NO_DATA, site

_LEAST_SCANS, _FIRST = 20, 5
_LARGE = {
    "standing": {"places_per_floor": 500},
    "walked": {"walks_per_floor": 100, "scans_per_walk": 25},
}


def moved(survey, rng, metres):
    """The survey with one walk shifted by some metres or, for 0, put on another floor."""
    walks, sizes = np.unique(survey.device, return_counts=True)
    rows = survey.device == rng.choice(walks[sizes >= _LEAST_SCANS])
    xy, floor, angle = survey.xy.copy(), survey.floor.copy(), rng.uniform(0, 2 * np.pi)
    xy[rows] += metres * np.array([np.cos(angle), np.sin(angle)])
    if not metres:
        floor[rows] = rng.choice(np.setdiff1d(floor, floor[rows][0]))
    return survey.replace(xy=xy, floor=floor), rows


def thinned(survey, rng, share):
    walks = np.unique(survey.device)
    return survey[np.isin(survey.device, walks[rng.random(len(walks)) < share])]


def found(survey, rows):
    return any(rows[each.scans].mean() > 0.5 for each in vf.audit(survey).suspects[:_FIRST])


def _seconds(work, survey):
    survey, began = survey[:], process_time()  # a copy, whose walks are not yet known
    return work(survey), process_time() - began


def main(trials=10):
    if not DATA.is_dir():
        raise SystemExit(NO_DATA)
    rng, lines = np.random.default_rng(0), []
    for name, share in (("mall", 1), ("mall", 0.5), ("mall", 0.25), ("wifine", 1)):
        whole = site(name)[0]
        survey = thinned(whole, rng, share)
        vf.audit(survey[::10])
        (_, fit), (clean, audit) = _seconds(vf.fit, survey), _seconds(vf.audit, survey)
        hits = (
            sum(found(*moved(thinned(whole, rng, share), rng, metres)) for _ in range(trials))
            for metres in (0, 60)
        )
        rates = (f"{each} of {trials}" for each in hits)
        lines.append((name, f"{share:.0%}", *rates, len(clean.suspects), f"{audit / fit:.1f}"))
        print(*lines[-1], file=sys.stderr)
    header = "Site", "Walks kept", "Another floor", "60 m off", "Suspects as it is", "Time in fits"
    print(table(header, lines))
    for kind, shape in _LARGE.items():
        survey = vf.simulate(buildings=10, floors=4, aps_per_floor=15, **shape)
        (_, fit), (_, audit) = _seconds(vf.fit, survey), _seconds(vf.audit, survey)
        print(f"{len(survey):,} simulated scans, {kind}: {audit / fit:.1f} fits")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
