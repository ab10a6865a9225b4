import pytest

import vtrs_fast as vf

NAME = "<b>$mine$\x1b"


@pytest.fixture(scope="module")
def results(building):
    test = building[1].replace(label=NAME)
    report = vf.score(test, test.xy + 1, test.floor, test.building, name=NAME, unit="m")
    comparison = vf.compare(test, methods={f"{NAME}{number}": report for number in range(9)})
    return {"report": report, "comparison": comparison, "audit": vf.audit(test, "knn")}


@pytest.mark.parametrize("kind", ["report", "comparison", "audit"])
def test_the_repr_is_one_line_and_printing_gives_the_tables(results, kind):
    result = results[kind]
    assert repr(result).startswith(f"<{kind.title()} of ")
    assert len(repr(result)) < 160
    assert repr(result).isprintable()
    assert "95% interval" in str(result)
    assert "<table>" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_a_repr_does_not_hide_a_warning(building):
    report = vf.evaluate(vf.fit(building[0], "knn"), building[0])
    assert repr(report).endswith(", 1 warning>")
