import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import vtrs_fast as vf
from benchmarks.papers import dnn_knn, vtrs_dr
from benchmarks.papers.published import FEWER_APS, WRONG_ANSWERS

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.usefixtures("data_dir")
class TestFirstPaper:
    @pytest.mark.parametrize(
        ("case", "points", "errors", "mean", "leaked"),
        [
            (1, [14, 43, 85, 160], [1.00, 3.35, 1.80, 0.71], 0.033, 204),
            (2, [45, 61, 85, 98], [1.58, 3.16, 1.80, 1.41], 0.039, 205),
        ],
    )
    def test_the_four_wrong_answers(self, case, points, errors, mean, leaked):
        report = vtrs_dr.reports("VTRS-DR")[case]
        wrong = report.errors > 0
        assert vtrs_dr.hunan(f"Case{case}").label[wrong].tolist() == points
        assert report.errors[wrong].round(2).tolist() == errors
        assert (round(report.mean, 3), round(report.hit_rate, 4)) == (mean, 0.9805)
        assert str(report).startswith(f"Warning: {leaked} of 205 test scans also stand")

    @pytest.mark.parametrize(
        ("name", "means"),
        [("1-NN", [1.129, 1.190]), ("WKNN", [1.173, 1.256]), ("RS", [0.939, 1.167])],
    )
    def test_the_baselines_means(self, name, means):
        assert [round(report.mean, 3) for report in vtrs_dr.reports(name).values()] == means

    @pytest.mark.parametrize("case", vtrs_dr.CASES)
    @pytest.mark.parametrize("name", vtrs_dr.METHODS)
    def test_tables_6_and_7(self, name, case):
        expected = list(WRONG_ANSWERS[case][name])
        if (name, case) == ("WKNN", 2):
            expected[4] = 1.17  # published as 1.20
        assert vtrs_dr.wrong_answers(name, case) == pytest.approx(expected, abs=0.01)

    @pytest.mark.parametrize(("count", "case"), FEWER_APS)
    @pytest.mark.parametrize("name", vtrs_dr.METHODS)
    @pytest.mark.slow
    def test_tables_8_to_11(self, name, count, case):
        expected = dict(
            zip(combinations(vtrs_dr.ALL_APS, count), FEWER_APS[count, case][name], strict=True)
        )
        if (name, count) == ("VTRS-DR", 3):
            expected[1, 3, 4] = {1: 1.519, 2: 1.524}[case]  # published as 3.486 and 3.390
        assert vtrs_dr.mean_errors(name, count, case) == pytest.approx(
            list(expected.values()), abs=0.015 if name == "WKNN" else 0.006
        )

    @pytest.mark.parametrize("case", vtrs_dr.CASES)
    def test_wknn_follows_its_definition_where_it_strays_from_the_paper(self, case):
        train, test = vtrs_dr.hunan("Training_Data"), vtrs_dr.hunan(f"Case{case}")
        means = train.rss.reshape(205, 100, 5).mean(axis=1)
        xy = np.median(train.xy.reshape(205, 100, 2), axis=1)
        gaps = np.linalg.norm((test.rss[:, None] - means)[..., [0, 3, 4]], axis=2)
        nearest = gaps.argsort(axis=1)[:, :3]
        weights = 1 / np.take_along_axis(gaps, nearest, axis=1)[..., None]
        fixes = (weights * xy[nearest]).sum(axis=1) / weights.sum(axis=1)
        errors = np.linalg.norm(fixes - xy, axis=1)
        assert vtrs_dr.reports("WKNN", (1, 4, 5))[case].errors == pytest.approx(errors, abs=1e-6)

    def test_held_out_scans(self):
        report = vtrs_dr.held_out()["VTRS-DR"]
        assert (report.scans, round(report.hit_rate, 2), round(report.mean, 2)) == (
            4100,
            0.48,
            1.52,
        )
        assert round(vtrs_dr.unmatched_share(), 2) == 0.23

    def test_the_docs_hold_the_commands_tables(self):
        page = (ROOT / "docs" / "papers.md").read_text("utf-8")
        blocks = list(vtrs_dr.blocks())
        lines = [line for block in blocks for line in block.splitlines()]
        assert sum(block.startswith("| ") for block in blocks) == 7
        assert [line for line in lines if line not in page] == []


class TestSecondPaper:
    def test_the_average_filter_joins_five_scans_of_one_place(self):
        train = vf.Survey([[-40, -80], [-60, -60], [-80, -40]], xy=[(0, 0), (10, 0), (20, 0)])
        astray = [[-40, -80], [-80, -40], [-40, -80], [-80, -40], [-60, -60]]
        test = vf.Survey([*astray, [-40, -80], *astray], xy=[(10, 0)] * 6 + [(0, 0)] * 5)
        single, averaged = dnn_knn.measure(vf.fit(train, "knn", neighbors=1), test)
        assert single.mean == pytest.approx(100 / 11)
        assert averaged.tolist() == [10, 0]

    @pytest.mark.usefixtures("data_dir")
    @pytest.mark.slow
    def test_it_beats_a_rival_and_averaging_helps(self):
        for module in ("torch", "sklearn"):
            pytest.importorskip(module)
        ours = dnn_knn.result("dnn-knn", neighbors=4)
        assert len(ours.averaged) == 2 * 86
        assert ours.averaged.mean() < ours.single.mean < 2.51
        assert len(dnn_knn.rivals()) == 6
        assert dnn_knn.result(dnn_knn.rivals()["KNN"]).single.mean > 2 * ours.single.mean


def test_the_command_says_when_the_data_are_missing(tmp_path):
    run = subprocess.run(
        [sys.executable, "-m", "benchmarks.papers", "vtrs-dr"],
        cwd=ROOT,
        env={**os.environ, "VTRS_DATA": str(tmp_path / "absent")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert run.returncode == 1
    assert "VTRS_DATA" in run.stderr
    assert "Traceback" not in run.stderr
