"""The first paper's rules, on its own data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import vtrs_fast as vf
from tests.support.sites import HUNAN_K


@pytest.fixture(scope="module")
def rules(data_dir):
    survey = vf.read_survey(data_dir / "hunan/Training_Data.xlsx")
    return vf.build_rules(survey.rss, survey.label, HUNAN_K)


def test_pairs_and_credibility(rules):
    assert rules.relation.nnz == rules.support.sum() == 158_376
    assert np.count_nonzero(rules.credibility == 0) == 430
    assert np.count_nonzero(rules.credibility == 1) == 8145


@pytest.mark.parametrize(("case", "wrong"), [(1, [14, 43, 85, 160]), (2, [45, 61, 85, 98])])
def test_the_wrong_points(rules, data_dir, case, wrong):
    test = vf.read_survey(data_dir / f"hunan/Case{case}.xlsx")
    answers = rules.classify(test.rss, no_match="paper")
    assert test.label[answers != test.label].tolist() == wrong
    assert_array_equal(rules.classify(test.rss[wrong], "reference", "paper"), answers[wrong])
