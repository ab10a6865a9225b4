import subprocess
import sys

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.evaluation import plots

matplotlib = pytest.importorskip("matplotlib")

MARKUP = r"_$\nosuchcommand{$ <b>"


def titles(figure):
    return [ax.get_title() for ax in figure.axes if ax.get_title()]


def coloured(ax):
    """The coloured markers, as sorted rows of x, y and value."""
    (dots,) = (each for each in ax.collections if each.get_array() is not None)
    return sorted(np.column_stack([dots.get_offsets(), dots.get_array()]).tolist())


def test_unlocated_scans_keep_the_cdf_below_100(corridor):
    report = vf.evaluate(corridor.locator(), corridor.scans([2, 0, 1, None], xy=(0, 0)))
    (ax,) = report.plot_cdf().axes
    assert ax.lines[0].get_xydata()[1:4].tolist() == [[0, 25], [10, 50], [20, 75]]
    assert ax.lines[0].get_ydata().max() == 75
    assert ax.get_legend().get_texts()[0].get_text() == "knn (mean 10.00, 1 unlocated)"


def test_a_comparison_has_a_curve_for_each_method(building):
    assert len(vf.compare(*building, ["knn", "wknn"]).plot_cdf().axes[0].lines) == 2


def test_the_plan_shows_mean_errors_wrong_floors_and_lost_places(corridor):
    locator = corridor.locator(floor=[0, 0, 0, 0, 0, 1])
    test = corridor.scans([0, 2, 5, None], xy=corridor.xy([0, 0, 1, 2]), floor=0)
    figure = vf.evaluate(locator, test).plot_errors()
    assert coloured(figure.axes[0]) == [[0, 0, 10], [10, 0, 40]]
    _, wrong_floor, lost = figure.axes[0].collections
    assert (wrong_floor.get_offsets().tolist(), lost.get_offsets().tolist()) == (
        [[10, 0]],
        [[20, 0]],
    )


def test_a_panel_for_each_floor(report):
    assert titles(report.plot_errors()) == ["building 0, floor 0", "building 0, floor 1"]
    assert titles(report.plot(floor=1)) == titles(report.plot(floor="1")) == ["building 0, floor 1"]
    with pytest.raises(vf.InputError, match="no floor 7 to draw; there are 0, 1"):
        report.plot_errors(floor=7)


def test_a_picture_of_leaked_scans_says_so(building):
    report = vf.evaluate(vf.fit(building[0], "knn"), building[0])
    assert "400 of 400 scans are training scans" in report.plot_errors().get_suptitle()
    legend = plots.plot_cdf({"a": report, "b": report}).axes[0].get_legend()
    assert legend.get_title().get_text() == "400 of 400 scans are training scans"
    other = vf.evaluate(vf.fit(building[0], "knn"), building[1])
    texts = plots.plot_cdf({"a": report, "b": other}).axes[0].get_legend().get_texts()
    assert ["training scans" in text.get_text() for text in texts] == [True, False]


def test_a_stray_fix_does_not_shrink_the_plan(corridor):
    test = corridor.scans([0, 0, 0, 1, 1, 5], xy=corridor.xy([0, 0, 0, 1, 1, 1]))
    assert vf.evaluate(corridor.locator(), test).plot_errors().axes[0].dataLim.x1 == 10


def test_the_signal_map_of_a_survey_and_of_its_locator():
    rss = [[np.nan, -40, -70], [np.nan, -50, -70], [np.nan, np.nan, -60], [np.nan, -80, -50]]
    survey = vf.Survey(rss, ["idle", "AP1: hall", "b"], xy=[(0, 0), (0, 0), (1, 0), (2, 1)])
    for source in (survey, vf.fit(survey, "knn")):
        figure = plots.plot_signal(source, "ap1")
        assert figure.get_suptitle() == "Signal of AP1: hall"
        assert coloured(figure.axes[0]) == [[0, 0, -45], [2, 1, -80]]
        with pytest.raises(vf.InputError, match="never heard"):
            plots.plot_signal(source, "idle")
        with pytest.raises(vf.InputError, match="no AP 'c'"):
            plots.plot_signal(source, "c")


def test_users_text_is_drawn_as_it_is(report, tmp_path):
    survey = vf.Survey([[-50]], [MARKUP], xy=(0, 0), floor="$x^$", building="a\0b")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plots.plot_signal(survey, MARKUP, tmp_path / "signal.svg")
        plots.plot_cdf({MARKUP: report}, tmp_path / "cdf.svg")
    for name in ("signal.svg", "cdf.svg"):
        assert r"_$\nosuchcommand{$ &lt;b&gt;" in (tmp_path / name).read_text("utf-8")
    assert r"building a\x00b, floor $x^$" in (tmp_path / "signal.svg").read_text("utf-8")


@pytest.mark.parametrize("coordinates", ["planar", "lonlat"])
def test_one_perfect_scan(corridor, coordinates):
    test = corridor.scans([1], xy=(10, 0), coordinates=coordinates)
    figure = vf.evaluate(corridor.locator(coordinates=coordinates), test).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_drawing_on_the_callers_axes(report):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    left, right = figure.subplots(1, 2)
    assert report.plot_cdf(ax=left) is report.plot_errors(floor=0, ax=right) is figure
    assert len(coloured(right)) == 40
    with pytest.raises(vf.InputError, match="choose a floor"):
        report.plot_errors(ax=right)


def test_what_cannot_be_drawn(corridor):
    labelled = corridor.locator(xy=None, label=range(6))
    with pytest.raises(vf.InputError, match="no errors to draw"):
        vf.evaluate(labelled, corridor.scans([0], label=0)).plot()
    with pytest.raises(vf.InputError, match="needs positions"):
        plots.plot_signal(labelled, "AP1")
    with pytest.raises(vf.LimitError, match="99 floors"):
        plots.plot_signal(corridor.scans([0] * 99, xy=(0, 0), floor=range(99)), "AP1")


def test_without_the_extra(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(vf.MissingExtraError, match="'plot' extra"):
        report.plot_cdf()


def test_plotting_leaves_pyplot_and_the_settings_alone(tmp_path):
    script = """
import sys
import vtrs_fast as vf
from vtrs_fast.evaluation.plots import plot_signal
assert "matplotlib" not in sys.modules
import matplotlib
before = dict(dict.items(matplotlib.rcParams))
plot_signal(vf.Survey([[-50], [-60]], xy=[(0, 0), (1, 1)]), "AP1", sys.argv[1])
assert "matplotlib.pyplot" not in sys.modules
assert before == dict(dict.items(matplotlib.rcParams))
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "map.png"], check=True, timeout=120)
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_a_unit_is_not_read_as_mathtext(corridor):
    report = vf.evaluate(corridor.locator(), corridor.scans([1], xy=(0, 0)), unit=r"$\nosuch{$")
    assert report.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_site_across_180_degrees_is_in_one_piece():
    survey = vf.Survey([[-50], [-60]], xy=[(179.9999, 0), (-179.9999, 0)], coordinates="lonlat")
    drawn = coloured(plots.plot_signal(survey, "AP1").axes[0])
    np.testing.assert_allclose(drawn, [[179.9999, 0, -50], [180.0001, 0, -60]])


@pytest.mark.parametrize("top", [0, 20])
def test_a_plan_fills_its_panel_the_right_way_up(building, tmp_path, top):
    pytest.importorskip("matplotlib.image").imsave(tmp_path / "plan.png", np.eye(4))
    plan = vf.Plan(tmp_path / "plan.png", (0, 40, 20 - top, top))
    test = building[1][:2].replace(xy=[(5, 5), (30, 15)], floor=[0, 1])
    figure = vf.score(test, test.xy + 1, test.floor).plot(tmp_path / "errors.png", plans=plan)
    panels = [ax for ax in figure.axes if ax.images]
    assert len(panels) == 2
    for ax in panels:
        assert (*ax.get_xlim(), *ax.get_ylim()) == pytest.approx(plan.extent, abs=0.5)
