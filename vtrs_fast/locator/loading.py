"""`load`, which opens a saved `Locator`."""

import os

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import ModelFileError
from vtrs_fast.locator import container
from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.migration import migrated


def load(path: StrPath | container.Readable) -> Locator:
    """Open a model that `Locator.save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : path or binary file
        A file object is read from its current position to the end of the model, and is left
        open. It need not be seekable, so a pipe or a member of an archive will do.

    Returns
    -------
    Locator
        It holds a copy of the model, so later changes to the file do not affect it.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a model, or has a newer format than this release reads.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> vf.fit(vf.Survey([[-40, -80], [-80, -40]], label=["hall", "lab"])).save("site.vtrs")
    >>> vf.load("site.vtrs")
    <Locator graded: 2 places, 2 APs>
    """
    try:
        content = container.read(path)
        model = migrated(content.version, content.header, content.arrays)
    except ModelFileError as error:
        if isinstance(path, str | bytes | os.PathLike):
            raise ModelFileError(f"{os.fspath(path)}: {error}") from None
        raise
    return Locator(model, content.checksum)
