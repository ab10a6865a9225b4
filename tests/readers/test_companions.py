"""Columns that stand beside the readings and look like them, or like devices."""

import json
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


def test_a_quality_that_restates_the_reading_is_no_device(inspected):
    rows = [
        [f"{reading + 110}/70", reading, mac, place]
        for _, place, dbm in scans()
        for mac, reading in zip(MACS, dbm, strict=True)
    ]
    assert inspected(table(rows))[0].rss.tolist() == READINGS


def test_a_cached_reading_stays_in_the_scan_that_lists_it(read):
    rows = [
        [f"r{place}", mac, reading, 10**6 * (time - 1_899_990_000) + ap - 700_001 * (ap % 2)]
        for time, place, dbm in scans()
        for ap, (mac, reading) in enumerate(zip(MACS, dbm, strict=True))
    ]
    assert read(table([["room", "bssid", "level", "timestamp"], *rows])).rss.tolist() == READINGS


def test_cells_may_be_written_as_a_program_prints_its_objects(read):
    def cells(dbm):
        return [f"Beacon(mac={mac} rssi={each})" for mac, each in zip(MACS, dbm, strict=False)]

    heard = [dbm[: 3 + number % 2] for number, dbm in enumerate(READINGS)]
    survey = read("room,beacons\n" + table(["lab", *cells(dbm)] for dbm in heard))
    assert [list(survey.scan(row).values()) for row in range(len(survey))] == heard
    quoted = read("time,rssi,bssid\n1, '-52', '02:00:00:00:00:01'\n1, '-65', '02:00:00:00:00:02'\n")
    assert quoted.rss.tolist() == [[-52, -65]]


def test_keys_under_the_readings_are_aps_and_no_places(read):
    records = [{"x": x, "y": 1, "rssi_values": {"a": [-50, -51], "b": [-70, -71]}} for x in (0, 4)]
    survey = read(json.dumps(records))
    assert (survey.rss.tolist(), survey.label) == ([[-50, -70], [-51, -71]] * 2, None)


def test_bluetooth_beside_wifi_is_not_left_out_in_silence(inspected):
    records = json.dumps([{"room": "lab", "wifiScan": {MACS[0]: -50}, "bleScan": {MACS[1]: -70}}])
    survey, layout = inspected(records)
    assert survey.scan(0) == {MACS[0]: -50}
    assert "'bleScan' is left out" in layout.warnings[0]
    assert inspected(records, sensors="bluetooth")[0].scan(0) == {MACS[1]: -70}


@pytest.mark.parametrize("header", ["x,y,rssi", "time,rssi"])
def test_each_ap_may_have_a_file_of_its_own(advised, tmp_path, header):
    for ap, name in enumerate("abcd"):
        rows = [
            [time + ap / 8, dbm[ap]] if "time" in header else [place + 0.5, 1, dbm[ap]]
            for time, place, dbm in scans()
        ]
        (tmp_path / f"{name}.csv").write_text(f"{header}\n{table(rows)}")
    survey = advised(tmp_path)
    assert (list(survey.aps), survey.rss.tolist()) == (list("abcd"), READINGS)


def test_a_rows_id_and_a_points_number_are_no_position(advised):
    rows = [[31 + row, place + 1, *dbm] for row, (_, place, dbm) in enumerate(scans())]
    survey = advised(table(rows))
    assert (survey.xy, survey.label[::10].tolist()) == (None, [1, 2, 3, 4])


def test_the_words_of_a_networks_name_are_no_label(advised):
    names = ["attic", "lab", "Guest Net 2", "den"]
    lines = [
        f"{time} {mac} {reading} 2437 {name}\n"
        for time, _, dbm in scans()
        for mac, reading, name in zip(MACS, dbm, names, strict=True)
    ]
    survey = advised("".join(lines))
    assert (survey.rss.tolist(), survey.label) == (READINGS, None)


def test_keys_whose_scans_are_alike_are_no_places(advised):
    walk = [dict(zip(MACS, dbm, strict=True)) for dbm in READINGS]
    survey = advised(json.dumps({"red": walk, "blue": walk}))
    assert (survey.label, set(survey.device)) == (None, {"red", "blue"})


def test_a_channels_width_is_no_label_in_files_of_one_scan(advised, tmp_path):
    for x, dbm in enumerate(READINGS[::10]):
        rows = [[9, mac, dbm[ap], f"{20 << ap % 2}MHz wide"] for ap, mac in enumerate(MACS)]
        (tmp_path / f"{x},1.txt").write_text(table([["time", "mac", "rssi", "width"], *rows]))
    assert advised(tmp_path).xy.tolist() == [[x, 1] for x in range(4)]


def test_coordinates_may_end_in_metres(read):
    assert read("x,y,AP1,AP2\n0.60 m,2m,-50,-60\n").xy.tolist() == [[0.6, 2]]


def test_a_scan_may_be_written_across_two_seconds(read):
    rows = [
        [time + 3 * number + (ap >= number % 5 > 0), f"r{place}", MACS[ap], dbm[ap]]
        for number, (time, place, dbm) in enumerate(scans())
        for ap in range(4)
    ]
    assert read(table([["time", "room", "mac", "rssi"], *rows])).rss.tolist() == READINGS


def test_a_magnetic_field_that_differs_by_room_is_no_position(suggested):
    rng = random.Random(0)
    rows = [
        [*dbm, *(rng.gauss(mean, 1) for mean in (6 * place, 9 - 5 * place, -44))]
        for _, place, dbm in scans()
    ]
    assert suggested(table([[*MACS, "x", "y", "z"], *rows]))[0] == {"ignore": "x,y,z"}
