"""Opens and uses models with random faults and right checksums, under caps on time and memory.

python -m tests.locator.fuzz MODEL ROUNDS SEED
"""

import faulthandler
import json
import os
import resource
import sys
import tempfile

import numpy as np

import vtrs_fast as vf
from vtrs_fast.locator import container

SECONDS_A_MODEL, SPARE_BYTES = 20, 1 << 30


def mutated(array, rng):
    """Mostly within the array's own range, so that the fault gets past the loader."""
    values = array.copy().reshape(-1)
    if not values.size:
        return array
    some = rng.random(values.size) < rng.choice([0.02, 0.3, 1])
    kind = rng.integers(6 if array.dtype.kind == "f" else 4)
    if kind == 0:
        values[some] = rng.permutation(values[some])
    elif kind == 1:
        values[some] = np.sort(values)[rng.choice([0, -1])]
    elif kind == 2:  # as offsets, these are still in order
        values[1:-1] = np.sort(rng.choice(rng.choice(values, rng.integers(1, 4)), values[2:].size))
    elif kind == 3 and array.dtype.kind != "U":
        values[some] = np.array(rng.choice([0, 1, 255, 1000, 10**6])).astype(array.dtype)
    elif kind > 3:
        values[some] *= rng.choice([-1, 1e-300, 1e-40, 1e-9, 1e4, 1e9, 1e30])
    return values.reshape(array.shape)


def use(locator, scans):
    """Whatever loads must answer with numbers that JSON can hold."""
    answers = locator.locate_many(scans).to_dict(), locator.explain(scans[0]).to_dict()
    locator.as_surveyed().locate_many(vf.Survey(scans, locator.aps), strict=False)
    json.dumps([locator.info(), *answers], allow_nan=False)


def fuzz(model, rounds, seed):
    # Faults are written in the model's own version, so that an old one goes through its migration.
    container.FORMAT_VERSION, header, arrays, _ = container.read(model)
    rng = np.random.default_rng(seed)
    scans = rng.uniform(-100, 0, (20, len(header["aps"]))).round()
    scans[1:][rng.random(scans[1:].shape) < 0.5] = np.nan
    use(vf.load(model).warmup(), scans)
    with open("/proc/self/statm") as sizes:
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    os.fsync = lambda _: None
    loaded, faults = 0, {}
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "fuzzed.vtrs")
        for _ in range(rounds):
            names = rng.choice(list(arrays), rng.integers(1, 4)).tolist()
            changes = {name: mutated(arrays[name], rng) for name in names}
            container.write(path, header, {**arrays, **changes})
            faulthandler.dump_traceback_later(SECONDS_A_MODEL, exit=True)
            try:
                use(vf.load(path), scans)
                loaded += 1
            except vf.ModelFileError:
                pass
            except Exception as error:
                faults[" ".join(sorted(names))] = repr(error)
    return {"loaded": loaded, "faults": faults}


if __name__ == "__main__":
    faulthandler.enable()
    print(json.dumps(fuzz(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])), indent=1))
