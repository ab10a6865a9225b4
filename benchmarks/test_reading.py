"""Reading files, beside pandas. We also check the readings and compact them; pandas does not."""

import json

import numpy as np
import pandas as pd
import pytest

import vtrs_fast as vf


def _table(scans, aps, heard, fractional=False):
    rng = np.random.default_rng(scans)
    rss = (
        rng.integers(-95, -30, (scans, aps)) - fractional * rng.integers(0, 100, (scans, aps)) / 100
    )
    rss = np.where(rng.random((scans, aps)) < heard / aps, rss, np.nan).round(2)
    table = pd.DataFrame(
        rss, columns=[(2 << 40 | ap).to_bytes(6, "big").hex(":") for ap in range(aps)]
    )
    place = np.arange(scans) // 10
    known = pd.DataFrame({"x": place % 50 * 1.5, "y": place // 50 * 1.5})
    return table, known.assign(room=[f"room {number % 200}" for number in place])


def _check(survey, rss):
    assert len(survey) == len(rss)
    assert len(survey.readings.rss) == np.count_nonzero(~np.isnan(rss))
    assert survey.readings.rss.sum() == pytest.approx(np.nansum(rss))


@pytest.mark.parametrize(
    "name",
    ["ujiindoorloc/trainingData.csv.gz", "tampere/train.csv.gz", "sod/Training_HCXY_AP_30.csv.gz"],
)
def test_public_csv(race, data_dir, name):
    path = data_dir / name
    peers = {"pandas.read_csv": lambda: pd.read_csv(path)}
    survey, answers = race(f"read {name}", lambda: vf.read_survey(path), peers)
    rss = answers["pandas.read_csv"][list(survey.aps)].replace(100, np.nan)
    np.testing.assert_array_equal(survey.rss, rss)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pandas")
def test_excel(race, data_dir):
    path = data_dir / "hunan/Training_Data.xlsx"
    peers = {"pandas.read_excel, calamine": lambda: pd.read_excel(path, engine="calamine")}
    survey, answers = race("read Hunan's workbook", lambda: vf.read_survey(path), peers)
    np.testing.assert_array_equal(survey.rss, answers[next(iter(peers))].iloc[:, 3:])


@pytest.mark.parametrize(
    ("scans", "aps", "heard", "fractional"),
    [(20, 10, 8, False), (1000, 30, 15, False), (100_000, 10, 9, True), (2000, 2000, 25, True)],
)
def test_wide_csv(race, tmp_path, scans, aps, heard, fractional):
    table, known = _table(scans, aps, heard, fractional)
    path = tmp_path / "wide.csv"
    known.join(table).to_csv(path, index=False)
    work = f"read a CSV of {scans:,} scans and {aps:,} APs"
    survey, _ = race(
        work, lambda: vf.read_survey(path), {"pandas.read_csv": lambda: pd.read_csv(path)}
    )
    _check(survey, table.to_numpy())


def test_parquet(race, tmp_path):
    table, known = _table(20_000, 500, 20)
    path = tmp_path / "wide.parquet"
    known.join(table).to_parquet(path)
    peers = {"pandas.read_parquet": lambda: pd.read_parquet(path)}
    survey, _ = race("read Parquet, 20,000 scans and 500 APs", lambda: vf.read_survey(path), peers)
    _check(survey, table.to_numpy())


def _long_rows():
    table, known = _table(25_000, 200, 20)
    scans, aps = np.nonzero(table.notna().to_numpy())
    rows = known.iloc[scans].assign(
        scan=scans, bssid=table.columns[aps], rssi=table.to_numpy()[scans, aps].astype(int)
    )
    return table, rows


def test_long_csv(race, tmp_path):
    table, rows = _long_rows()
    path = tmp_path / "long.csv"
    rows.to_csv(path, index=False)
    peers = {
        "pandas.read_csv and pivot": lambda: pd.read_csv(path).pivot(
            index=["scan", "x", "y", "room"], columns="bssid", values="rssi"
        ),
        "pandas.read_csv alone, rows not grouped into scans": lambda: pd.read_csv(path),
    }
    work = "read a long CSV of 500,000 readings"
    survey, _ = race(work, lambda: vf.read_survey(path), peers)
    _check(survey, table.to_numpy())


@pytest.mark.parametrize("oddity", ["a text time in each row", "blank lines"])
def test_odd_long_csv(race, tmp_path, oddity):
    table, rows = _long_rows()
    if oddity == "blank lines":
        lines = rows.to_csv(index=False, lineterminator="\n").splitlines(keepends=True)
        text = "\n".join("".join(lines[at : at + 20]) for at in range(0, len(lines), 20))
    else:
        millis = 1.7e12 + 5000 * rows.scan + 3 * rows.groupby("scan").cumcount()
        rows["time"] = pd.to_datetime(millis.to_numpy(), unit="ms")
        text = rows.drop(columns="scan").to_csv(index=False, lineterminator="\n")
    (path := tmp_path / "long.csv").write_text(text)
    peers = {"pandas.read_csv alone, rows not grouped into scans": lambda: pd.read_csv(path)}
    survey, _ = race(f"read the same with {oddity}", lambda: vf.read_survey(path), peers)
    _check(survey, table.to_numpy())


def test_walks_with_ages(race, data_dir, tmp_path):
    rows = pd.read_parquet(data_dir / "mall/train.parquet")
    rows.to_csv(path := tmp_path / "mall.csv", index=False)
    peers = {"pandas.read_csv alone, rows not grouped into scans": lambda: pd.read_csv(path)}
    survey, _ = race("read the mall's walks as CSV", lambda: vf.read_survey(path), peers)
    assert survey.readings.rss.sum() == rows.rssi.sum()
    assert survey.readings.ages.sum(dtype=float) == pytest.approx(rows.age.sum())


def test_json_lines(race, tmp_path):
    table, known = _table(20_000, 200, 20)
    path = tmp_path / "find3.jsonl"
    names = table.columns.tolist()
    with path.open("w") as file:
        for time, (room, row) in enumerate(zip(known.room, table.to_numpy(), strict=True)):
            wifi = {names[ap]: int(row[ap]) for ap in np.flatnonzero(~np.isnan(row))}
            print(json.dumps({"d": "phone", "t": time, "l": room, "s": {"wifi": wifi}}), file=file)
    peers = {"pandas.read_json, scans left as dicts": lambda: pd.read_json(path, lines=True)}
    survey, _ = race("read 20,000 FIND3 lines", lambda: vf.read_survey(path), peers)
    _check(survey, table.to_numpy())
