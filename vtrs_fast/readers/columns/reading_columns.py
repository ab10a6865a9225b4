"""Finding the columns of APs and readings, in a table with a row for each reading."""

from collections.abc import Sequence

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.columns.contents import Sample
from vtrs_fast.readers.columns.vocabulary import is_measurement
from vtrs_fast.text import some_of

_MOST_JUDGED = 40


def unclear_aps(names: Sequence[str], sample: Sample, rssi: int, others: list[int]) -> InputError:
    """The refusal of a table with one column of readings, and nothing known to name their APs."""

    def changes(column: int) -> float:
        """An AP's name changes in most rows, but has few values."""
        codes = sample.first_rows(column).numbered()
        distinct = len(set(codes.tolist()))
        return int((codes[1:] != codes[:-1]).sum()) - distinct

    kinds = ("text", "whole", "bssid")
    naming = [c for c in others[:_MOST_JUDGED] if sample.kind(c) in kinds and sample.holds_names(c)]
    varied = [column for column in naming if len(sample.distinct(column)) > 1]
    varied.sort(key=lambda column: (is_measurement(names[column]), -changes(column)))
    advice = [
        Advice(f"If {names[column]!r} names them", {"bssid": names[column], "rssi": names[rssi]})
        for column in varied[:3]
    ]
    advice.append(Advice("If there is only one AP", {"aps": names[rssi]}))
    return InputError(
        f"among the columns {some_of(names, 8)}, it is unclear which name APs", advice
    )
