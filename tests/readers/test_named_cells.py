"""Lines whose cells carry their own names."""

import random

import pytest

import vtrs_fast as vf

ROOMS = ["lab", "hall", "den"]


def scans():
    """Each scan's room, and its readings by AP."""
    rng = random.Random(0)
    for number in range(45):
        room = number // 15
        means = {f"AN{ap + 1}": -40 - 15 * ((room + ap) % 3) for ap in range(4)}
        yield ROOMS[room], {ap: mean + rng.randint(-3, 3) for ap, mean in means.items()}


def text_of(line, separator, mark=":"):
    def cells(scan):
        return separator.join(f"{ap}{mark}{dbm}" for ap, dbm in scan.items())

    return "".join(line.format(room=room, scan=cells(scan)) + "\n" for room, scan in scans())


@pytest.mark.parametrize(
    ("line", "separator", "mark"),
    [
        ("{room} {scan}", " ", ":"),
        ("{room} {scan}", " ", ": "),
        ("room={room} {scan}", " ", "="),
        ("{room},{scan}", ",", ":"),
        ("{scan};{room}", ";", ":"),
        ("12:00:01.100 -> {room} {scan}", " ", ":"),
        ("{room},{scan},magz:-41.25,temp:21", ",", ":"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_name_is_a_column(inspected, line, separator, mark, end):
    survey, _ = inspected(text_of(line, separator, mark).replace("\n", end))
    read = [(room, survey.scan(row)) for row, room in enumerate(survey.label)]
    assert read == list(scans())


def test_a_header_names_the_cells_that_have_no_name(read):
    survey = read("room,readings\nlab,My Net:-50,attic:-60\nhall\nden,attic:-70,My Net:-80\n")
    assert survey.label.tolist() == ROOMS
    assert [survey.scan(row) for row in (1, 2)] == [{}, {"attic": -70, "My Net": -80}]


@pytest.mark.parametrize("odd", ["Room: den", "lab AN1:-50 AN1:-60", "AN1:-50 AN2:-60"])
def test_an_odd_line_is_named(read, odd):
    with pytest.raises(vf.InputError, match="line 46 "):
        read(text_of("{room} {scan}", " ") + odd + "\n")
