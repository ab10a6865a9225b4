import numpy as np
import pytest

import vtrs_fast as vf


def test_a_peer_puts_an_empty_scan_in_the_dead_spot():
    pytest.importorskip("sklearn")
    peers = pytest.importorskip("benchmarks.peers")
    rss = [[np.nan], [-50], [np.nan], [np.nan], [np.nan], [-60]]
    survey = vf.Survey(rss, xy=[(0, 0), (5, 0), (40, 0), (41, 0), (42, 0), (9, 0)])
    answers = peers.Task(survey).answers(survey[:2], "scan-knn")
    assert answers.xy.tolist() == [[40.5, 0], [5, 0]]
