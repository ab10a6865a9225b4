"""What the name of a file, of its folder or of a sheet says about all the scans in it."""

from collections.abc import Mapping
from dataclasses import replace

from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FIELD_ROLES, PLACE_ROLES, ReadOptions
from vtrs_fast.readers.values.cells import Column


class Origin:
    """Values that stand for columns, under names such as `@file`, or `floor` for `floor=2/`.

    `options` are the caller's, less those that name one of these.
    """

    def __init__(self, values: Mapping[str, str], options: ReadOptions, layout: Layout) -> None:
        self._values = values
        self._layout = layout
        stated = {role: getattr(options, role) for role in FIELD_ROLES}
        self._stated = {role: name for role, name in stated.items() if name in values}
        self.options = replace(options, **dict.fromkeys(self._stated)) if self._stated else options
        unused = values.keys() - {*self._stated.values(), *options.names("ignore")}
        named = {role_of(name): name for name in sorted(unused) if not name.startswith("@")}
        self._named = {role: name for role, name in named.items() if stated.get(role, "") is None}
        if not set(PLACE_ROLES).isdisjoint(self._stated | self._named):
            layout.state.place_is_in_name = True

    def added_to(self, chunk: Chunk) -> Chunk:
        """A stated role replaces the file's own column. One that a name implies does not."""
        implied = {role: name for role, name in self._named.items() if role not in chunk.columns}
        for role, name in (implied | self._stated).items():
            self._layout.give_role(role, [name])
            chunk = chunk.with_columns(
                {role: Column.constant(name, self._values[name], chunk.lines)}
            )
        return chunk
