"""The columns that could have each role, collected before any role is decided."""

from collections.abc import Sequence
from typing import NamedTuple

STATED = -1  # the rank of a column that an option names, which beats every other rank
MOST_EXAMINED = 40  # columns whose values are examined, so that a very wide table stays quick


class Candidate(NamedTuple):
    """A column that could have a role. The candidate with the lowest rank gets the role."""

    rank: int
    column: int

    @property
    def is_stated(self) -> bool:
        return self.rank == STATED


class Candidates:
    """A table's candidates for each role. A column is given by its position in `names`."""

    def __init__(self, names: Sequence[str], stated: dict[str, list[int]]) -> None:
        self.names = names
        self.stated = stated  # the columns that options name, by role
        # A role without candidates has no entry.
        self.by_role = {role: [Candidate(STATED, columns[0])] for role, columns in stated.items()}
        self.unclear: list[int] = []  # columns whose names suggest no role
        self.named_aps: list[int] = []  # columns that are named like an AP

    def of(self, role: str) -> list[Candidate]:
        return self.by_role.get(role, [])

    def has(self, *roles: str) -> bool:
        """Whether each of the roles has a candidate."""
        return all(role in self.by_role for role in roles)

    def add(self, role: str, rank: int, column: int) -> None:
        self.by_role.setdefault(role, []).append(Candidate(rank, column))

    def reassign(self, role: str, rank: int, column: int) -> None:
        """Make a column a candidate for this role, and for no other."""
        for other_role, candidates in list(self.by_role.items()):
            candidates[:] = [each for each in candidates if each.column != column]
            if not candidates:
                del self.by_role[other_role]
        self.unclear = [other for other in self.unclear if other != column]
        self.add(role, rank, column)
