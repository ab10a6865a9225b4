import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.validation.splits import folds


def survey_of(places, scans, **fields):
    """Unrelated scans, whose time is their row number."""
    rng = np.random.default_rng(0)
    place = np.repeat(np.arange(places), scans)
    known = {"xy": np.column_stack([place, place]), "time": np.arange(len(place)), **fields}
    return vf.Survey(-rng.uniform(30, 90, (len(place), 10)), **known)


def test_the_default_holds_out_whole_places():
    train, test = vf.split(survey_of(50, 4))
    assert (len(train), len(test)) == (160, 40)
    assert not set(train.xy[:, 0]) & set(test.xy[:, 0])


def test_the_seed_decides_the_places():
    survey = survey_of(50, 4)
    first, again, other = (vf.split(survey, seed=seed)[1].time.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_rooms_hold_out_their_later_scans():
    survey = survey_of(3, 10, xy=None, label=np.repeat(["a", "b", "c"], 10))
    assert vf.split(survey)[1].time.tolist() == [8, 9, 18, 19, 28, 29]
    assert sorted(vf.split(survey[::-1], by="later")[1].time) == [8, 9, 18, 19, 28, 29]


@pytest.mark.parametrize("with_positions", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_burst_of_near_copies_stays_on_one_side(with_positions, seed):
    rng = np.random.default_rng(seed)
    burst = np.repeat(np.arange(60), 7)
    rss = -rng.uniform(30, 90, (60, 10))[burst] + rng.uniform(0, 0.9, (len(burst), 10))
    known = {"xy": rng.random((len(burst), 2))} if with_positions else {"label": burst // 12}
    train, test = vf.split(vf.Survey(rss, time=burst, **known), seed=seed)
    assert len(test) >= 60
    assert not set(train.time) & set(test.time)


def test_a_scan_repeated_at_another_place_stays_on_one_side():
    survey = survey_of(40, 1)
    twice = survey.join(survey.replace(xy=survey.xy + 100, time=survey.time + 100))
    train, test = vf.split(twice)
    assert not set(train.time % 100) & set(test.time % 100)


def test_by_time_and_by_device():
    survey = survey_of(5, 4, device=list("pqrs") * 5)
    assert vf.split(survey, by="time")[1].time.tolist() == [16, 17, 18, 19]
    train, test = vf.split(survey, by="device")
    assert (len(set(train.device)), len(set(test.device))) == (3, 1)


def test_folds_hold_out_each_scan_once():
    held = np.concatenate([test for _, test in folds(survey_of(23, 3))])
    assert sorted(held) == list(range(69))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "random"}, "by must be one of"),
        ({"by": "device"}, "no devices"),
        ({"by": "place"}, "too few places"),
        ({"test_share": 1}, "between 0 and 1"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(arguments, message):
    with pytest.raises(vf.InputError, match=message):
        vf.split(survey_of(1, 5), **arguments)


def test_near_copies_stay_together_when_rooms_are_listed_in_turns():
    rng = np.random.default_rng(0)
    bursts = np.repeat(rng.integers(-90, -40, (4, 3, 10)), 6, axis=0)  # time, room, AP
    rss = (bursts + rng.integers(0, 2, bursts.shape)).reshape(-1, 10)
    train, test = vf.split(vf.Survey(rss, label=list("abc") * 24), test_share=0.3)
    assert np.abs(test.rss[:, None] - train.rss).max(axis=2).min() > 1


def test_a_vanishing_share_holds_out_one_place():
    survey = vf.simulate(floors=1, places_per_floor=20)
    assert len(vf.split(survey, test_share=1e-18)[1].places) == 1
