import json
import os
import sys

import pytest
from click.testing import CliRunner

from vtrs_fast.cli import main

# Prints its next answer to a question that holds one of its words, and the last one for ever.
_STAND_IN = """#!/bin/sh
echo "$*" >> "$0.calls"
case "$*" in
{cases}
esac
"""
_CASE = """*'{words}'*) read n < "$0.{key}"; [ $n -lt {last} ] && echo $((n + 1)) > "$0.{key}"
    . "$0.{key}.$n";;"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder, and a PATH with no real scanner on it."""
    (tmp_path / "bin").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("VTRS_TOKEN", raising=False)
    return tmp_path


@pytest.fixture
def stand_in(folder):
    """`stand_in(name, {words: [answer, ...]})`, where an answer is text or `(error, exit code)`.

    It gives a function that lists the calls so far.
    """
    if sys.platform == "win32":
        pytest.skip("the stand-ins are shell scripts")

    def install(name, answers):
        program, cases = folder / "bin" / name, []
        for key, (words, listed) in enumerate(answers.items()):
            cases.append(_CASE.format(words=words, key=key, last=len(listed) - 1))
            program.with_name(f"{name}.{key}").write_text("0\n")
            for number, answer in enumerate(listed):
                text, code = (answer, 0) if isinstance(answer, str) else answer
                script = f"printf %s '{text}'{' >&2' * bool(code)}; exit {code}\n"
                program.with_name(f"{name}.{key}.{number}").write_text(script)
        program.write_text(_STAND_IN.format(cases="\n".join(cases)))
        os.chmod(program, 0o755)
        return lambda: program.with_name(f"{name}.calls").read_text().splitlines()

    return install


@pytest.fixture
def collect():
    """Runs `vtrs collect`, and gives all that it printed. `scans` go in as lines of JSON."""

    def run(*arguments, code=0, scans=None, input=None):
        if scans is not None:
            input = "".join(json.dumps(scan) + "\n" for scan in scans)
        source = ["--interval", "0"] if input is None else ["--stdin"]
        words = ["collect", *source, *map(str, arguments)]
        result = CliRunner().invoke(main, words, input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run
