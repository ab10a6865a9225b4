"""The fixes of a batch as numbers, which the engine makes and tracking checks and revises."""

from typing import NamedTuple

from vtrs_fast.arrays import Array, Floats, Ints


class AnswerArrays(NamedTuple):
    """The fixes of a batch, before they get names. A field that the survey lacks is None."""

    xy: Floats | None  # planar
    radius: Floats | None
    place: Ints
    status: Array  # positions in `STATUSES`
    floor_probability: Floats | None
    label_probability: Floats | None

    def tracked_fields(self) -> dict[int, Array]:
        """Those that a tracker revises, by their column of `Log.answers`."""
        x, y = (None, None) if self.xy is None else self.xy.T
        fields = x, y, self.radius, self.place, self.floor_probability, self.label_probability
        return {column: values for column, values in enumerate(fields) if values is not None}
