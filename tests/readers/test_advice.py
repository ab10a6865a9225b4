"""Each message's advice is followed, and must lead to the right survey."""

import numpy as np
import pytest

import vtrs_fast as vf


@pytest.fixture
def refusal(read, advice):
    def refusal(text, **options):
        with pytest.raises(vf.InputError) as caught:
            read(text, **options)
        return advice(str(caught.value))

    return refusal


def test_positive_readings_offer_both_meanings(read, refusal, workbook):
    rows = [["x", "y", "RSSI A", "RSSI B"], [1, 1, 40, 70], [1, 3, 55, 100]]
    book = workbook({"BLE": rows, "WiFi": rows})
    assert refusal(book) == [("sheet", "BLE")]
    assert refusal(book, sheet="BLE") == [("units", "unsigned"), ("units", "percent")]
    np.testing.assert_equal(read(book, sheet=2, units="unsigned").rss, [[-40, -70], [-55, np.nan]])
    assert read(book, sheet=2, units="percent").rss.tolist() == [[-80, -65], [-72.5, -50]]
    free = "room,home,cafe\nlab,40,70\n"
    assert read(free, **dict(refusal(free)[:1])).scan(0) == {"home": -40, "cafe": -70}


@pytest.mark.parametrize("names", ["Beacon_1,Beacon_2", "home,cafe"])
def test_scaled_readings_get_no_option(read, refusal, names):
    text = f"label,{names}\n1,0.91,0.12\n2,0.0,0.83\n"
    assert refusal(text) == []
    with pytest.raises(vf.InputError, match="scaled"):
        read(text)


def test_degrees_under_x_and_y_ask_which_is_which(read, refusal):
    text = "X,Y,AP1\n60.10001,10.20001,-50\n60.10001,10.20011,-60\n60.10011,10.20001,-70\n"
    planar, as_named, *swapped = refusal(text)
    assert read(text, **dict([planar])).coordinates == "planar"
    assert read(text, **dict([as_named])).xy[0].tolist() == [60.10001, 10.20001]
    assert read(text, **dict(swapped)).xy[0].tolist() == [10.20001, 60.10001]
    far_east = text.replace("10.2", "120.2")
    assert read(far_east, **dict(refusal(far_east)[1:])).xy[0].tolist() == [120.20001, 60.10001]


@pytest.mark.parametrize(
    ("typed", "choices"),
    [
        (("3/4/2024 10:00", "3/4/2024 10:05"), 2),
        (("4/05/2031 9:15:00.5", "4/05/2031 9:20:00.5"), 2),
        (("4/5/24 1:15 PM", "4/5/24 1:20 PM"), 2),
        (("Mon Mar 04 10:00:00 CET 2024", "Mon Mar 04 10:05:00 CET 2024"), 1),
    ],
)
def test_only_work_that_needs_an_unclear_time_refuses(read, advice, typed, choices):
    text = f"Time,Room,AP1\n{typed[0]},a,-50\n{typed[1]},b,-70\n"
    with pytest.warns(vf.SurveyWarning, match="the time is left out"):
        survey = read(text)
    assert (len(survey), survey.time) == (2, None)
    with pytest.raises(vf.InputError, match="cannot split by time") as caught:
        vf.split(survey, by="time")
    times = [read(text, **dict([each])).time for each in advice(str(caught.value))]
    assert [second - first for first, second in times] == [300] * choices
    with pytest.raises(vf.InputError, match=r"cannot gather packets.*--time-format"):
        read(text, window=1)


@pytest.mark.parametrize(
    ("rows", "aps", "labels"),
    [
        ("-50,-60,1\n-51,-61,2\n", 2, [1, 2]),
        ("lab,-50,100,-60\nhall,-51,100,-61\n", 3, ["lab", "hall"]),
        ("1.5,2,-50,-60\n7,4.5,-51,-61\n", 2, None),
        ("lab,02:00:00:00:00:0a,-50\nhall,02:00:00:00:00:0a,-51\n", 1, ["lab", "hall"]),
    ],
)
def test_names_for_a_bare_table_follow_its_values(read, advice, rows, aps, labels):
    # A column of numbers that never repeat may count the rows, so that one is refused.
    expected = pytest.raises(vf.InputError) if labels == [1, 2] else pytest.warns(vf.SurveyWarning)
    with expected as caught:
        implied = read(rows)
    message = str(caught.value if labels == [1, 2] else caught[0].message)
    survey = read(rows, **dict(advice(message)))
    assert labels == [1, 2] or implied.rss.tobytes() == survey.rss.tobytes()
    assert (len(survey.aps), survey.rss[:, 0].tolist()) == (aps, [-50, -51])
    assert labels == (None if survey.label is None else survey.label.tolist())


@pytest.mark.parametrize(
    ("text", "scans"),
    [
        ("room,AP1,AP2\nlab,-50,weak\n", [{"AP1": -50}]),
        ("x,X,y,AP1\n1,2,3,-50\n", [{"AP1": -50}]),
        ('x,y,AP1\n"1,200",5,-50\n', [{"AP1": -50}]),
        ("Café,AP1\n1,-50\n".encode("cp1252"), [{"AP1": -50}]),
        ("room,AP1\nlab,-50\n,-60\n", [{"AP1": -50}, {"AP1": -60}]),
        (
            "time,mac,rssi\n"
            + "".join(f"{n / 2},{'ab'[n % 2]},-{50 + n // 2}\n" for n in range(4)),
            [{"a": -50, "b": -50}, {"a": -51, "b": -51}],
        ),
        (
            "time,room,mac,rssi\n1,p,a,-5\n1,p,b,-6\n1,q,c,-7\n"
            + "".join(f"{n // 2},q,{'ab'[n % 2]},-8\n" for n in range(4, 8)),
            [{"a": -5, "b": -6}, {"c": -7}, *[{"a": -8, "b": -8}] * 2],
        ),
    ],
)
def test_the_first_option_offered_reads_the_file(read, refusal, described, text, scans):
    assert described(read(text, **dict(refusal(text)[:1])))["scans"] == scans


def test_positions_under_unknown_names_are_pointed_out(read, advice):
    text = "u,v,AP1\n1.5,2.5,-50\n4,6.5,-70\n"
    with pytest.warns(vf.SurveyWarning, match="no place is named") as seen:
        assert read(text).xy is None
    assert read(text, **dict(advice(str(seen[0].message)))).xy[0].tolist() == [1.5, 2.5]


def test_heights_that_show_no_storeys_say_how_to_keep_them_apart(read, advice):
    text = "x,y,z,AP1\n1,1,0,-50\n1,1,350,-70\n"
    with pytest.warns(vf.SurveyWarning, match="'z' is left out") as seen:
        read(text)
    assert read(text, **dict(advice(str(seen[0].message)))).floor.tolist() == [0, 350]
