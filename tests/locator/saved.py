"""Models of earlier formats, each with test scans of its simulated site, their truth and answers.

Format 1: `small` is tested at its own points, `rooms` has labels and no positions, `degrees` is in
longitude and latitude, `buildings` has three of those, and `dense` is so dense that format 1's
`graded` searched its overview for 147 of the 200 scans.

Format 2: `updated` and `rooms` (labels only) were updated from a log, and `resurveyed` from scans
with positions. `walked` is in degrees, and has ages and sibling BSSIDs.

Format 3: `updated` has a layer.

Only the release that wrote a format can write its files again.
"""

import json
import lzma
from pathlib import Path
from typing import NamedTuple

import numpy as np

import vtrs_fast as vf

FOLDER = Path(__file__).with_name("models")
SITES = {
    "small": ["graded"],
    "rooms": ["graded", "vtrs", "wknn"],
    "degrees": ["graded", "knn"],
    "buildings": ["graded", "vtrs", "mahalanobis"],
    "dense": ["graded"],
}
SAVED = [(site, method) for site, methods in SITES.items() for method in methods]
SITES_OF_VERSION_2 = ("updated", "resurveyed", "rooms", "walked")


class Saved(NamedTuple):
    path: Path
    test: vf.Survey  # the scans, and where they were really taken
    info: dict
    fixes: dict  # as `Fixes.to_dict` gave them


def unpack(site, method, folder, version=1):
    path = folder / f"v{version}-{site}-{method}.vtrs"
    path.write_bytes(lzma.decompress((FOLDER / f"{path.name}.xz").read_bytes()))
    record = json.loads(lzma.decompress((FOLDER / f"v{version}-{site}.json.xz").read_bytes()))
    rss = np.array(record["rss"], float)
    test = vf.Survey(rss, record["aps"], **record["truth"], coordinates=record["coordinates"])
    return Saved(path, test, **record["answers"][method])
