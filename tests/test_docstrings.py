"""The examples in the docstrings run, and give what they show."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import vtrs_fast as vf

ROOT = Path(vf.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in ROOT.rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    try:
        module = import_module(name)
    except vf.MissingExtraError as error:
        pytest.skip(str(error))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(module, extraglobs={"vf": vf, "np": np}, optionflags=flags)
    failures = capsys.readouterr().out
    if missing := re.search(r"MissingExtraError: .*", failures):
        pytest.skip(missing[0])
    assert result.attempted > 0
    assert result.failed == 0, failures


def public_callables():
    """Each public function and class, and each of their methods that the manual shows."""
    pages = (Path(__file__).parents[1] / "docs").glob("*.md")
    manual = "".join(page.read_text("utf-8") for page in pages)
    for name in vf.__all__:
        value = getattr(vf, name)
        if inspect.isclass(value) and issubclass(value, Exception):
            continue
        yield pytest.param(value, id=name)
        for member, method in vars(value).items() if inspect.isclass(value) else ():
            if inspect.isfunction(method) and re.search(rf"[.`]{member}\(", manual):
                yield pytest.param(method, id=f"{name}.{member}")


@pytest.mark.parametrize("public", list(public_callables()))
def test_each_public_name_is_documented(public):
    sections = set(re.findall(r"^(\w+)\n-+$", inspect.getdoc(public) or "", re.M))
    assert "Examples" in sections
    if inspect.isclass(public):
        assert sections & {"Parameters", "Attributes"}
        return
    signature = inspect.signature(public)
    if signature.parameters.keys() - {"self"}:
        assert "Parameters" in sections
    if signature.return_annotation not in (None, "None"):
        assert sections & {"Returns", "Yields"}
