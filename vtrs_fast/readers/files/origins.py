"""Using the name of a file, of its folder or of a sheet as a column for all the scans in it."""

from collections.abc import Mapping
from dataclasses import replace

from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import FIELD_ROLES, PLACE_ROLES, ReadOptions
from vtrs_fast.readers.values.cells import Column


class Origin:
    """The values that a file's path gives to all its scans, as if they were constant columns.

    Their names are `@file`, `@folder` and `@sheet`, or keys such as `floor` for a folder called
    `floor=2`. The attribute `options` has the caller's options, except those that name one of these
    values: the file's own columns are read with it.
    """

    def __init__(self, values: Mapping[str, str], options: ReadOptions, layout: Layout) -> None:
        self._values = values
        self._layout = layout
        stated = {role: getattr(options, role) for role in FIELD_ROLES}
        self._stated = {role: name for role, name in stated.items() if name in values}
        self.options = replace(options, **dict.fromkeys(self._stated)) if self._stated else options
        # A key such as `floor` gets its role by its name, unless an option gives that role.
        unused = values.keys() - {*self._stated.values(), *options.names("ignore")}
        named = {role_of(name): name for name in sorted(unused) if not name.startswith("@")}
        free_roles = {role for role, name in stated.items() if name is None}
        self._named = {role: name for role, name in named.items() if role in free_roles}
        if not set(PLACE_ROLES).isdisjoint(self._stated | self._named):
            layout.state.place_is_in_name = True

    def added_to(self, chunk: Chunk) -> Chunk:
        """Add the values to a chunk. Only a value that an option names replaces a column."""
        implied = {role: name for role, name in self._named.items() if role not in chunk.columns}
        for role, name in (implied | self._stated).items():
            self._layout.give_role(role, [name])
            column = Column.constant(name, self._values[name], chunk.lines)
            chunk = chunk.with_columns({role: column})
        return chunk
