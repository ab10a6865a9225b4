"""Columns that stand beside the readings and look like them, or like devices."""

import random

import pytest

MACS = [f"02:00:00:00:00:0{number}" for number in range(1, 5)]


def scans():
    """Each scan's time, place and readings."""
    rng = random.Random(0)
    for number in range(40):
        place = number // 10
        means = [-45 - 12 * ((place + ap) % 4) for ap in range(4)]
        yield 1_900_000_000 + 2 * number, place, [mean + rng.randint(-2, 2) for mean in means]


def table(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


READINGS = [dbm for _, _, dbm in scans()]


@pytest.mark.parametrize("header", ["", "time,room,ap1,ap2,ap3,ap4\n", "time,room,a,b,c,d\n"])
def test_each_cell_may_hold_one_mac_and_its_reading(inspected, header):
    rows = [[time, f"r{place}", *map("{}:{}".format, MACS, dbm)] for time, place, dbm in scans()]
    survey, _ = inspected(header + table(rows))
    assert (list(survey.aps), survey.rss.tolist()) == (MACS, READINGS)
    assert survey.label[-1] == "r3"


def test_a_constant_beside_a_packets_reading_is_no_ap(advised):
    rows = [[time + ap / 8, ap + 1, dbm[ap], -59] for time, _, dbm in scans() for ap in range(4)]
    assert advised(table(rows), window=1).rss.tolist() == READINGS


def test_a_flag_of_each_reading_is_no_device(read):
    rows = [
        [time, mac, reading, reading > -65]
        for time, _, dbm in scans()
        for mac, reading in zip(MACS, dbm, strict=True)
    ]
    survey = read(table([["time", "mac", "rssi", "line_of_sight"], *rows]))
    assert (survey.rss.tolist(), survey.device) == (READINGS, None)


@pytest.mark.parametrize("statistic", ["q25", "p90", "percentile"])
def test_a_quantile_of_an_aps_readings_is_no_ap(read, statistic):
    names = [f"rssi_{ap}" for ap in "ABCD"] + [f"rssi{ap}_{statistic}" for ap in "ABCD"]
    rows = [[f"r{place}", *dbm, *(each - 2 for each in dbm)] for _, place, dbm in scans()]
    assert read(table([["room", *names], *rows])).rss.tolist() == READINGS


def test_the_name_of_each_position_is_its_label(read):
    rows = [[f"P{place}", 3 * place, 1, *dbm] for _, place, dbm in scans()]
    survey = read(table([["ground_truth_cell", "x", "y", *MACS], *rows]))
    assert survey.label[::10].tolist() == ["P0", "P1", "P2", "P3"]
