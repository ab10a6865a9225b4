"""With `window`, a clock of unknown unit is taken for seconds only where that is plausible."""

import pytest


def log(interval, seconds_per_unit=1, packets=30, clock="time"):
    """Four APs that each send a packet every `interval` seconds."""
    rows = (
        f"{(number + ap / 8) * interval / seconds_per_unit},02:00:00:00:00:0{ap},{-50 - ap}\n"
        for number in range(packets)
        for ap in range(4)
    )
    return f"{clock},bssid,rssi\n" + "".join(rows)


@pytest.mark.parametrize("interval", [1, 2, 5, 10])
@pytest.mark.parametrize(("unit", "seconds"), [("min", 60), ("days", 86_400)])
def test_a_clock_in_larger_units_is_not_taken_for_seconds(
    suggested, advised, unit, seconds, interval
):
    text = log(interval, seconds)
    assert suggested(text, window=interval)[0] == {"time_unit": unit}
    assert len(advised(text, window=interval)) == 30


def test_a_long_log_in_minutes_is_refused_too(suggested):
    assert {"time_unit": "min"} in suggested(log(3, 60, packets=2400), window=3)


@pytest.mark.parametrize("clock", ["time_min", "Time (minutes)"])
def test_minutes_need_no_option_if_the_column_says_so(read, clock):
    assert len(read(log(2, 60, clock=clock), window=2)) == 30


def test_a_fast_sender_is_taken_for_one_first(suggested):
    assert suggested(log(0.01, packets=2000), window=1) == [{"time_unit": u} for u in ("s", "min")]


@pytest.mark.parametrize(("window", "seconds"), [(1, 20), (5, 100)])
def test_beacons_at_their_usual_rate_need_no_option(read, window, seconds):
    assert len(read(log(0.1, packets=10 * seconds), window=window)) == 20
