"""Rules as the paper's Table 3: a row for each, in memory or in a CSV file."""

import codecs
import csv
import os
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError
from vtrs_fast.roughset.columns import Columns
from vtrs_fast.roughset.table import Table
from vtrs_fast.text import spreadsheet_safe


class RuleTable(NamedTuple):
    conditions: Table
    columns: Columns
    outcomes: Mapping[str, Array]  # what follows the conditions, by heading

    def to_dict(self, names: Sequence[str] | None = None) -> dict[str, Array]:
        conditions = list(self.conditions.cells().T)
        for j, categories in self.columns.categories.items():
            conditions[j] = categories[conditions[j].astype(np.int64)]
        values = (np.arange(self.conditions.rows), *conditions, *self.outcomes.values())
        return dict(zip(self._headings(names), values, strict=True))

    def write(self, file: BinaryIO, names: Sequence[str] | None = None) -> None:
        """As CSV. Text that a spreadsheet would run gets an apostrophe before it."""
        writer = csv.writer(codecs.getwriter("utf-8")(file))
        writer.writerow(map(_safe, self._headings(names)))
        outcomes = (map(_safe, column.tolist()) for column in self.outcomes.values())
        for i, outcome in enumerate(zip(*outcomes, strict=True)):
            cells = self.columns.shown(self.conditions.row(i))
            writer.writerow((i, *(map(_safe, cells) if self.columns.codes else cells), *outcome))

    def _headings(self, names: Sequence[str] | None) -> list[str]:
        width, taken = self.conditions.width, {"rule", *self.outcomes}
        if names is None:
            names = []
            for name in self.columns.headings():
                while name in taken:  # a user's column may well be called "class"
                    name += "_"
                names.append(name)
                taken.add(name)
        headings = ["rule", *map(str, names), *self.outcomes]
        if isinstance(names, str) or len(names) != width or len(set(headings)) < len(headings):
            raise InputError(
                f"names must be {width:,} different names, one per column, "
                f"and none of rule, {', '.join(self.outcomes)}"
            )
        return headings


def _safe(value: Any) -> Any:
    return spreadsheet_safe(os.fsdecode(value)) if isinstance(value, str | bytes) else value
