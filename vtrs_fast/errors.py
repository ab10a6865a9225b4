"""The errors and warnings that users see."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from vtrs_fast.text import spelled_options


class Advice(NamedTuple):
    """Options that avoid an error, and the case in which they are the right ones."""

    condition: str  # such as "If they are metres", or empty
    options: Mapping[str, Any]

    def __str__(self) -> str:
        start = f"{self.condition}, use" if self.condition else "Use"
        return f"{start} {spelled_options(self.options)}."


class InputError(ValueError):
    """A bad value or a bad file.

    Parameters
    ----------
    cause : str
        What is wrong.
    advice : sequence of Advice, optional
        The options that may help, best first. They are added to the message.

    Attributes
    ----------
    suggestions : list of dict
        Keywords to add to the refused call, best first. The message shows the same ones, with
        their flags. The list is empty if no option can help.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> try:
    ...     vf.Survey([[-50]]).select(floor=2)
    ... except vf.InputError as error:
    ...     print(error, error.suggestions)
    the survey has no floor []
    """

    def __init__(self, cause: str = "", advice: Sequence[Advice] = ()) -> None:
        self.cause = cause
        self.advice = list(advice)
        message = " ".join([f"{cause}.", *map(str, advice)]) if advice else cause
        super().__init__(message)

    @property
    def suggestions(self) -> list[dict[str, Any]]:
        return [dict(advice.options) for advice in self.advice]

    def reworded(self, cause: str) -> "InputError":
        """An error of the same class and with the same suggestions, but with another cause."""
        return type(self)(cause, self.advice)


class LimitError(InputError):
    """Input past a stated limit, or too large for memory. It is refused before the work starts.

    It has the parameters and attributes of `InputError`.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> vf.Survey([[-50]], label="x" * 300)
    Traceback (most recent call last):
    vtrs_fast.errors.LimitError: a label has 300 characters; the limit is 256
    """


class NoScansError(InputError):
    """A file that holds no scans, such as a page of notes in a folder of surveys."""


class ModelFileError(InputError):
    """A file that is not a model, is damaged, or comes from a newer release.

    It has the parameters and attributes of `InputError`.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> vf.Survey([[-50]]).save("survey.csv")
    >>> vf.load("survey.csv")
    Traceback (most recent call last):
    vtrs_fast.errors.ModelFileError: survey.csv: ...
    """


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed.

    The message names the extra to install.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> try:
    ...     frame = vf.Survey([[-50]]).to_frame()
    ... except vf.MissingExtraError:
    ...     frame = None  # pandas is not installed
    """


class SurveyWarning(UserWarning):
    """The work succeeded, but something about the survey should be checked.

    Examples
    --------
    Turn these warnings into errors:

    >>> import warnings
    >>> import vtrs_fast as vf
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", vf.SurveyWarning)
    ...     survey = vf.Survey([[-50]])
    """


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingExtraError(
            f"{purpose} needs {package}: install the '{extra}' extra, "
            f'with pip install ".[{extra}]" in the vtrs_fast source folder'
        ) from error
