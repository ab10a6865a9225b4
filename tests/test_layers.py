"""Imports run one way, as docs/architecture.md lays them out."""

import re
from pathlib import Path

import pytest

import vtrs_fast

ROOT = Path(vtrs_fast.__file__).parent
LAYERS = [
    *("_core", "errors", "text", "scalars", "arrays", "runtime", "roughset", "survey", "readers"),
    "drawing",
    *("methods", "tracking", "locator", "evaluation"),
    *("server", "collect", "live", "sklearn", "dask", "cli", "__main__"),
]


def layers_imported(source):
    found = set(re.findall(r"^\s*(?:from|c?import) vtrs_fast\.(\w+)", source, re.M))
    for names in re.findall(r"^\s*from vtrs_fast c?import (\([^)]*\)|.*)", source, re.M):
        for name in re.findall(r"(?:^|[(,])\s*(\w+)", names):
            found.add(vtrs_fast._HOMES.get(name, name).partition(".")[0])
    assert not re.search(r"^\s*from \.", source, re.M), "imports are absolute"
    return found - {"__version__"}


@pytest.mark.parametrize(
    "line",
    [
        "import vtrs_fast.readers.files",
        "    from vtrs_fast.readers import files",
        "from vtrs_fast import readers",
        "from vtrs_fast import __version__, readers as reading",
        "from vtrs_fast import (\n    read_survey,\n)",
    ],
)
def test_every_form_of_import_is_seen(line):
    assert layers_imported(line) == {"readers"}


def test_no_layer_imports_a_later_one():
    imports = {
        (source.relative_to(ROOT).parts[0].partition(".")[0], imported)
        for source in (*ROOT.rglob("*.py"), *ROOT.rglob("*.pyx"))
        if source != ROOT / "__init__.py"
        for imported in layers_imported(source.read_text("utf-8"))
    }
    assert ("locator", "methods") in imports
    assert [pair for pair in imports if LAYERS.index(pair[0]) < LAYERS.index(pair[1])] == []
