"""A fix as a record, the devices and times of a log's fixes, and how results are shown."""

import pickle
import re
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import vtrs_fast as vf
from vtrs_fast.methods.registry import METHODS

LOG = vf.simulate(labels=True, walks_per_floor=2, visit=1)[::-1]


@cache
def locator():
    return vf.fit(vf.simulate(labels=True))


def test_a_fix_is_a_record_of_all_its_fields():
    fix = locator().locate(LOG.scan(0))
    *_, unknown_aps, floor_probability, label_probability = fix
    assert unknown_aps == 0
    assert 0 < floor_probability == fix.floor_probability <= 1
    assert 0 < label_probability == fix.label_probability <= 1
    assert len(fix) == 10
    assert pd.DataFrame([fix]).iloc[0].to_dict() == fix._asdict() == fix.to_dict()
    assert pickle.loads(pickle.dumps(fix)) == vf.Fix(*fix) == fix
    assert fix._replace(label_probability=0.123) != fix
    assert not hasattr(fix, "__dict__")


def test_a_fix_without_an_answer_has_no_probabilities():
    assert locator().locate({"other": -50}) == (*[None] * 6, "no_known_ap", 1, None, None)


@pytest.mark.parametrize(
    "locate",
    [
        lambda log: locator().track(log),
        lambda log: locator().track(log.rss, device=log.device, time=log.time),
        lambda log: locator().locate_many(log),
        lambda log: locator().candidates(log).fixes,
        lambda log: vf.Trackers(locator()).update(log),
    ],
)
def test_the_frame_of_a_log_has_its_devices_and_times(locate):
    fixes = locate(LOG)
    for rows in (slice(None), slice(5, 70, 3), [90, 2], np.arange(len(LOG)) % 2 == 0):
        frame = fixes[rows].to_frame()
        assert list(frame)[-3:] == ["label_probability", "device", "time"]
        assert_array_equal(frame["device"], LOG.device[rows])
        assert_array_equal(frame["time"], LOG.time[rows])
    assert tuple(fixes.to_dict()) == vf.Fix._fields


def test_the_frame_has_only_what_the_scans_have():
    def extra_columns(fixes):
        return [name for name in fixes.to_frame() if name not in vf.Fix._fields]

    assert extra_columns(locator().locate_many(LOG.rss)) == []
    assert extra_columns(locator().locate_many(LOG.replace(time=None))) == ["device"]
    assert extra_columns(locator().track(LOG.rss[:2], time=[0, 2])) == ["time"]


def test_given_times_replace_the_surveys_and_become_seconds():
    fixes = locator().track(LOG[:2], device="cart", time=[500, 2500], time_unit="ms")
    assert fixes.device.tolist() == ["cart", "cart"]
    assert fixes.time.tolist() == [0.5, 2.5]


def test_a_report_lists_the_devices_and_times_last():
    columns = list(vf.evaluate(locator(), LOG).per_scan())
    assert columns[-2:] == ["device", "time"]


def test_reprs_are_one_short_line():
    candidates = locator().candidates(LOG)
    for result in (candidates, candidates.fixes, locator().explain(LOG.scan(0))):
        assert re.fullmatch(rf"<{type(result).__name__}.{{5,70}}>", repr(result))
    assert repr(candidates.fixes[:0]) == "<Fixes of 0 scans>"


def test_a_notebook_shows_an_explanation_with_names_as_text():
    survey = vf.Survey([[-40, -80], [-80, -40]], ["<i>a", "b&c"], label=["<b>hall", "lab"])
    named = vf.fit(survey)
    page = ElementTree.fromstring(named.explain(survey.scan(0))._repr_html_())
    assert len(list(page.iter("table"))) == 3
    assert {"<i>a", "b&c", "<b>hall", "-40.0"} <= set(page.itertext())
    assert "hears no AP" in named.explain({})._repr_html_()


def test_the_help_of_fit_lists_every_method():
    assert tuple(re.findall(r'^ *- "([\w-]+)": ', vf.fit.__doc__, re.M)) == METHODS
