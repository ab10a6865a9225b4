"""Which numbers in a table mean that an AP was not heard."""

import numpy as np
import pytest

from vtrs_fast.readers.tables import text_rows


def _with_cells(cells):
    """Forty plain readings in one column, and the given cells in another."""
    rows = (f"{-40 - row},{cells[row % len(cells)]}\n" for row in range(40))
    return "AP1,AP2\n" + "".join(rows)


@pytest.mark.parametrize("marker", [100, -200, -110, -105, -100, -99, 0, -1, "", 255, -999])
def test_the_unheard_marker_is_inferred(read, marker):
    survey = read(_with_cells([marker, -70]))
    np.testing.assert_array_equal(survey.rss[:, 1], [np.nan, -70] * 20)
    assert survey.unheard == (None if marker == "" else marker)


@pytest.mark.parametrize("reading", [0, -104, -100])
def test_a_rare_extreme_beside_a_marker_is_a_reading(read, reading):
    assert read(_with_cells([reading] + [100] * 39)).rss[0, 1] == reading


@pytest.mark.parametrize("cells", [[0, 100], [0, ""], [-110, 100], [-100, ""]])
def test_a_file_may_have_two_markers(read, cells):
    assert np.isnan(read(_with_cells(cells)).rss[:, 1]).all()
    assert np.isnan(read(_with_cells(cells), unheard=[cells[0], 100]).rss[:, 1]).all()
    assert read(_with_cells(cells), unheard=cells[1] or np.nan).rss[0, 1] == cells[0]


def test_an_empty_column_does_not_turn_the_marker_into_a_reading(read):
    text = _with_cells([-100, -70, -71, -72]).replace("\n", ",\n").replace("AP2,", "AP2,AP3")
    assert (read(text).unheard, read(text).scan(0)) == (-100, {"AP1": -40})


def test_a_marker_that_changes_late_in_a_file_is_not_read_as_a_signal(read, monkeypatch):
    monkeypatch.setattr(text_rows, "BLOCK_CHARACTERS", 1000)
    survey = read("AP1,AP2\n" + "-50,100\n" * 10_000 + "-50,0\n" * 10_000)
    assert survey.readings.rss.tolist() == [-50] * 20_000
