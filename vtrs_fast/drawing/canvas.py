"""Matplotlib figures that pyplot does not know of. Importing this needs the `plot` extra."""

from io import BytesIO

from matplotlib.figure import Figure


class Picture(Figure):
    """A figure that a notebook can show, though pyplot has chosen no backend."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()
