import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vtrs_fast as vf


class TestLabels:
    def test_a_label_takes_its_median_position_from_the_model(self, corridor):
        locator = corridor.locator(label=list("aaabcd"))
        report = vf.evaluate(locator, corridor.scans([3, 4, 5], label=list("bad")))
        assert report.errors.tolist() == [0, 30, 0]
        assert (report.hit_rate, report.warnings) == (2 / 3, ())
        assert "its label's median position" in str(report)

    def test_a_label_tells_its_floor(self, corridor):
        locator = corridor.locator(label=list("abcdef"), floor=[0, 0, 0, 2, 2, 2])
        report = vf.evaluate(locator, corridor.scans([3], label="c"))
        assert (report.floor_rate, report.mean, report.ipin) == (0, 10, 40)

    def test_one_that_the_model_lacks_is_wrong_and_has_no_error(self, corridor):
        locator = corridor.locator(label=list("abcdef"))
        report = vf.evaluate(locator, corridor.scans([1, 5], label=["a", "zoo"]))
        assert (report.hit_rate, report.mean, report.unmeasured, report.unlocated) == (0, 10, 1, 0)
        assert all("'zoo'" in warning for warning in report.warnings)
        assert "true position unknown" in str(report)

    def test_a_position_stands_in_for_an_unknown_label(self, corridor):
        test = corridor.scans([5], label="zoo", xy=(47, 4))
        report = vf.evaluate(corridor.locator(label=list("abcdef")), test)
        assert (report.hit_rate, report.mean, report.unmeasured) == (0, 5, 0)

    def test_none_in_common(self, corridor):
        with pytest.raises(vf.InputError, match=r"share no label.*'A'.*'a', 'b'"):
            vf.evaluate(corridor.locator(label=list("abcdef")), corridor.scans([0], label="A"))

    def test_on_several_floors(self, corridor):
        locator = corridor.locator(label=list("abcabd"), floor=[0, 0, 0, 1, 1, 1])
        told = vf.evaluate(locator, corridor.scans([0, 2], label=["a", "c"], floor=[1, 0]))
        assert told.errors.tolist() == [30, 0]
        assert (told.hit_rate, told.place_rate, told.floor_rate) == (1, 0.5, 0.5)
        untold = vf.evaluate(locator, corridor.scans([0, 2], label=["a", "c"]))
        np.testing.assert_array_equal(untold.errors, [np.nan, 0])
        assert (untold.unmeasured, untold.floor_rate, untold.ipin) == (1, None, None)
        assert "several floors" in untold.warnings[0]

    def test_not_on_the_floor_given(self, corridor):
        locator = corridor.locator(label=list("abcdef"), floor=[0, 0, 0, 1, 1, 1])
        report = vf.evaluate(locator, corridor.scans([0, 5], label=["a", "f"], floor=[1, 7]))
        assert (report.mean, report.unmeasured, report.floor_rate) == (None, 2, 0)

    @pytest.mark.parametrize(
        ("trained", "tested"),
        [
            (range(6), ["1", "2", "hall"]),
            (range(6), ["01", "2.0", "0_5"]),
            (["0", "1", "2", "3", "4", "hall"], [1, 2, 5]),
            (["00", "01", "02", "03", "04", "hall"], [1, 2, 5]),
            ([0.5, 1, 2, 3, 4, 5.5], [1, 2, 5]),
            ([2**60 + step for step in range(6)], [str(2**60 + step) for step in (1, 2, 6)]),
        ],
    )
    def test_numbers_match_their_text(self, corridor, trained, tested):
        report = vf.evaluate(
            corridor.locator(label=list(trained)), corridor.scans([1, 2, 5], -40, label=tested)
        )
        assert (report.hit_rate, report.mean, report.leaked) == (2 / 3, 0, 2)

    def test_a_number_with_two_spellings(self, corridor):
        locator = corridor.locator(label=["1.1", "1.10", "c", "d", "e", "f"])
        with pytest.raises(vf.InputError, match=r"label 1\.1 could be '1\.1', '1\.10'"):
            vf.evaluate(locator, corridor.scans([0], label=1.1))
        assert vf.evaluate(locator, corridor.scans([0, 1], label="1.10")).hit_rate == 0.5

    def test_a_model_of_labels_only(self, corridor):
        locator = corridor.locator(xy=None, label=list("abcdef"))
        report = vf.evaluate(locator, corridor.scans([0, 1], label="a", xy=(0, 0)))
        assert (report.hit_rate, report.mean, report.errors) == (0.5, None, None)
        assert "error" not in str(report)


class TestFloors:
    def test_names_give_a_rate_but_no_distance(self, corridor):
        locator = corridor.locator(floor=["ground"] * 3 + ["top"] * 3)
        report = vf.evaluate(locator, corridor.scans([0, 3], xy=(0, 0), floor="ground"))
        assert (report.floor_rate, report.mean, report.ipin) == (0.5, 15, None)
        assert "no IPIN score" in str(report)
        assert vf.evaluate(locator, corridor.scans([1], xy=(0, 0), floor="ground")).ipin == 10

    def test_numbers_as_text(self, corridor):
        locator = corridor.locator(floor=["-1", "-1", "-1", "2", "2", "roof"])
        report = vf.evaluate(locator, corridor.scans([0, 0], xy=(0, 0), floor=[-1, 2]))
        assert (report.floor_rate, report.ipin) == (0.5, 0.75 * 45)

    def test_one_that_the_model_lacks(self, corridor):
        report = vf.evaluate(
            corridor.locator(floor=0), corridor.scans([0], -40, xy=(0, 0), floor=4)
        )
        assert (report.floor_rate, report.ipin, report.leaked) == (0, 60, 0)
        assert "a floor that the model lacks (4; it has 0)" in report.warnings[0]

    @pytest.mark.parametrize(("trained", "tested"), [([0, 0, 0, 1, 1, 1], None), (None, [0, 1])])
    def test_on_one_side_only(self, corridor, trained, tested):
        test = corridor.scans([0, 3], xy=(0, 0), floor=tested)
        report = vf.evaluate(corridor.locator(floor=trained), test)
        assert report.floor_rate is report.ipin is None
        assert "wrong floor goes unnoticed" in report.warnings[0]

    def test_as_the_only_truth(self, corridor):
        report = vf.evaluate(corridor.locator(floor=range(6)), corridor.scans([0, 3], floor=3))
        assert (report.floor_rate, report.mean) == (0.5, None)


@pytest.mark.parametrize(
    ("trained", "tested", "message"),
    [
        ({}, {}, "no positions, labels or floors"),
        ({}, {"label": "a"}, "nothing to compare"),
        ({"xy": None, "label": range(6)}, {"xy": (0, 0)}, "nothing to compare"),
        ({}, {"xy": (0, 0), "coordinates": "lonlat"}, "planar but the test survey's are lonlat"),
        ({"coordinates": "lonlat"}, {"xy": (0, 0)}, "lonlat but the test survey's are planar"),
    ],
)
def test_a_test_survey_that_cannot_judge_the_model(corridor, trained, tested, message):
    with pytest.raises(vf.InputError, match=message):
        vf.evaluate(corridor.locator(**trained), corridor.scans([0], **tested))


class TestLeaks:
    def test_the_report_leads_with_a_warning_when_most_scans_leak(self, building):
        train, test = building
        locator = vf.fit(train, "knn")
        most = vf.evaluate(locator, train[:11].join(test[:10]))
        assert most.leaked == 11
        assert str(most).startswith("Warning: 11 of 21 test scans also stand in the training set")
        half = vf.evaluate(locator, train[:10].join(test[:10]))
        assert (half.leaked, half.warnings) == (10, ())

    def test_the_order_of_the_aps_does_not_hide_a_leak(self, building):
        train, _ = building
        mirrored = vf.Survey(train.rss[:, ::-1], train.aps[::-1], xy=train.xy)
        assert vf.evaluate(vf.fit(train, "knn"), mirrored).leaked == len(train)

    @settings(max_examples=40)
    @given(st.integers(0, 999), st.sets(st.sampled_from(["xy", "floor", "label"]), min_size=1))
    def test_against_a_plain_count(self, seed, stated):
        rng = np.random.default_rng(seed)

        def draw(fields):
            known = {"xy": rng.integers(2, size=(40, 2))}
            known |= {name: rng.permutation(40) % 2 for name in ("floor", "label")}
            return vf.Survey(
                rng.choice([-50, -60], (40, 2)), **{name: known[name] for name in fields}
            )

        def rows(survey):
            return np.column_stack(
                [survey.rss, *(getattr(survey, name) for name in stated)]
            ).tolist()

        train, test = draw(["xy", "floor", "label"]), draw(stated)
        expected = sum(row in rows(train) for row in rows(test))
        assert vf.evaluate(vf.fit(train, "knn"), test).leaked == expected
