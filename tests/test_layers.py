"""Imports run one way, as docs/architecture.md lays them out, and never in a circle.

Those inside functions, and those for type checking alone, count too.
"""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import vtrs_fast

ROOT = Path(vtrs_fast.__file__).parent
LAYERS = [
    *("_core", "text", "errors", "scalars", "arrays", "_util"),
    *("roughset", "survey", "validation", "diagnostics", "datasets"),
    *("readers", "plotting"),
    *("methods", "tracking", "upkeep", "locator", "evaluation"),
    *("server", "collect", "live", "sklearn", "dask", "cli", "__main__"),
]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (*ROOT.glob("*/**/*.pyi"), *ROOT.rglob("*.py"), *ROOT.rglob("*.pyx"))
    if path != ROOT / "__init__.py"
}
PUBLIC = re.findall(r"from \.([\w.]+) import (\w+)", (ROOT / "__init__.pyi").read_text("utf-8"))
HOMES = {name: module for module, name in PUBLIC}


def imported(source):
    source = re.sub(r'(?s)""".*?"""', "", source)
    assert not re.search(r"^\s*from \.", source, re.M), "imports are absolute"
    found = set(re.findall(r"^\s*c?import vtrs_fast\.([\w.]+)", source, re.M))
    statement = r"^\s*from vtrs_fast\.?([\w.]*) c?import (\([^)]*\)|.*)"
    for module, names in re.findall(statement, source, re.M):
        for name in re.findall(r"(?:^|[(,])\s*(\w+)", names):
            inner = f"{module}.{name}"
            found.add(inner if inner in SOURCES else module or HOMES.get(name, name))
    return found - {"__version__"}


IMPORTS = {module: imported(path.read_text("utf-8")) for module, path in SOURCES.items()}


def circle(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1]


@pytest.mark.parametrize(
    ("line", "module"),
    [
        ("import vtrs_fast.validation.splits", "validation.splits"),
        ("    from vtrs_fast.validation import splits", "validation.splits"),
        ("from vtrs_fast.validation.splits import groups, split", "validation.splits"),
        ("from vtrs_fast import __version__, readers as reading", "readers"),
        ("from vtrs_fast import (\n    split,\n)", "validation.splits"),
    ],
)
def test_every_form_of_import_is_seen(line, module):
    assert imported(line) == {module}


def test_no_layer_imports_a_later_one():
    def rank(module):
        return LAYERS.index(module.partition(".")[0])

    assert "methods.registry" in IMPORTS["locator.fitting"]
    assert [(a, b) for a in IMPORTS for b in IMPORTS[a] if rank(a) < rank(b)] == []


def test_no_modules_import_each_other():
    assert circle(IMPORTS) is None
    assert circle(IMPORTS | {"errors": {"locator.locator"}})


def test_no_test_imports_a_benchmark():
    statement = re.compile(r"^\s*(from|import) benchmarks\b", re.M)
    tests = Path(__file__).parent.rglob("*.py")
    assert [path.name for path in tests if statement.search(path.read_text("utf-8"))] == []
