"""Excel and Parquet."""

import io
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vtrs_fast as vf

WHEN = datetime(2024, 1, 31, 12)
ROWS = [["room", "time", "AP1", "AP2"], ["007", WHEN, -50, "-60,5"], [12, WHEN, "\u221255", None]]
EXPECTED = {
    "scans": [{"AP1": -50, "AP2": -60.5}, {"AP1": -55}],
    "label": ["007", "12"],
    "time": [1706702400] * 2,
}
NOTES = [["Survey of May"], ["Floor", 2]]


def test_excel(read, workbook, described):
    shifted = [[], [], [None, "Title"], *([None, *row] for row in ROWS)]
    for sheets in ({"a": ROWS}, {"a": shifted}, {"notes": NOTES, "empty": [], "a": ROWS}):
        assert described(read(workbook(sheets))) == EXPECTED
    with pytest.raises(vf.InputError, match="column 'AP1', line 7: 'weak'"):
        read(workbook({"a": [*shifted, [None, "lab", WHEN, "weak"]]}))


def test_several_surveys_in_a_workbook_need_a_choice(read, workbook):
    data = workbook({"train": ROWS, "test": ROWS[:2]})
    with pytest.raises(vf.InputError, match=r"several of the sheets 'train', 'test'.*--sheet"):
        read(data)
    assert [len(read(data, sheet=sheet)) for sheet in ("train", "test", 1, "2")] == [2, 1, 2, 1]
    with pytest.raises(vf.InputError, match="counted from 1"):
        read(data, sheet=0)


def _parquet(columns, **settings):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **settings)
    return file.getvalue()


@pytest.mark.parametrize(
    "columns",
    [
        {"AP1": pa.array([-50, -55], pa.int8()), "AP2": pa.array([-60.5, None], pa.float32())},
        {"AP1": ["-50", "-55"], "AP2": [Decimal("-60.5"), None]},
        {"AP1": [-50, -55], "AP2": [-60.5, 100], "tags": [[1], []], "__index_level_0__": [4, 9]},
    ],
)
@pytest.mark.parametrize("row_group_size", [1, 10])
def test_parquet(read, described, columns, row_group_size):
    times = pa.array([WHEN.replace(tzinfo=UTC)] * 2, pa.timestamp("ns", "UTC"))
    table = {"room": ["007", "12"], "time": times, **columns}
    assert described(read(_parquet(table, row_group_size=row_group_size))) == EXPECTED


def test_long_parquet(stream):
    table = {"scan": [2**60, 2**60, 2**60 + 1], "bssid": ["a", "b", "a"], "rssi": [-50, -60, -70]}
    assert stream(_parquet(table)) == [{"a": -50, "b": -60}, {"a": -70}]


def test_a_parquet_row_of_nulls_is_a_scan(stream):
    assert stream(_parquet({"AP1": [-50, None], "AP2": [100, None]})) == [{"AP1": -50}, {}]


def test_parquet_without_rows_has_no_scans(read):
    with pytest.raises(vf.InputError, match="no scans"):
        read(_parquet({"AP1": pa.array([], pa.int8())}))


class Pipe(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *_):
        raise io.UnsupportedOperation


def test_any_format_comes_through_a_pipe(workbook):
    for data in (workbook({"a": [["AP1"], [-50]]}), _parquet({"AP1": [-50]}), b"AP1\n-50\n"):
        assert vf.read_survey(pipe := Pipe(data)).scan(0) == {"AP1": -50}
        assert not pipe.closed


def test_one_reading_under_an_aps_name_marks_the_sheet(read, workbook):
    sheets = {"notes": [["About"], ["this"]], "scans": [["room", "AP1"], ["lab", -50]]}
    assert read(workbook(sheets)).scan(0) == {"AP1": -50}


@pytest.mark.parametrize("cell", ["B2", "A3"])
def test_an_error_cell_is_an_error(read, workbook, cell):
    rows = [["room", "AP1"], ["lab", "#REF!" if cell == "B2" else -50], ["hall", -60]]
    rows[2][0] = "#VALUE!" if cell == "A3" else "hall"
    for data in (workbook({"a": rows}), "\n".join(f"{room},{rss}" for room, rss in rows)):
        with pytest.raises(vf.InputError, match=f"line {cell[1]}: '#"):
            read(data)


def test_an_old_workbook_may_hold_a_zipped_theme(read):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("a")
    sheet.write(0, 0, "AP1")
    sheet.write(1, 0, -50)
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file, "a") as theme:
        theme.writestr("theme/theme1.xml", "<theme/>")
    padded = file.getvalue().ljust(-(-len(file.getvalue()) // 512) * 512, b"\0")
    assert zipfile.is_zipfile(io.BytesIO(padded))
    assert read(padded).scan(0) == {"AP1": -50}


def test_nested_parquet_fields_take_roles(read, described):
    scan = [{"bssid": "02:00:00:00:00:0a", "freq": 2412, "rssi": -50}]
    table = {"pose": [{"x": 1.5, "y": 2.0}], "time_ms": [WHEN], "aps": [scan]}
    expected = {"scans": [{"02:00:00:00:00:0a": -50}], "xy": [[1.5, 2]], "time": [1706702400]}
    assert described(read(_parquet(table))) == expected


def test_files_of_arrays_are_named_with_the_way_in(read):
    from scipy.io import savemat

    writers = {"scipy.io.loadmat": lambda file: savemat(file, {"rss": np.zeros(2)})}
    writers["numpy.load"] = lambda file: np.savez(file, rss=np.zeros(2))
    for loader, write in writers.items():
        write(file := io.BytesIO())
        with pytest.raises(vf.InputError, match=rf"{loader}.*Survey\(rss"):
            read(file.getvalue())
