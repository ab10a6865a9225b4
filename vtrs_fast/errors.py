"""The errors and warnings that users see."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from vtrs_fast.text import spelled_options


class Advice(NamedTuple):
    """Options that settle a refusal, and the case in which they are the right ones."""

    condition: str  # such as "If they are metres"; may be empty
    options: Mapping[str, Any]

    def __str__(self) -> str:
        start = f"{self.condition}, use" if self.condition else "Use"
        return f"{start} {spelled_options(self.options)}."


class InputError(ValueError):
    """A bad value or a bad file.

    Attributes
    ----------
    suggestions : list of dict
        Keywords to add to the refused call, best first. The message shows the same ones, with
        their flags. The list is empty if no option can help.
    """

    def __init__(self, cause: str = "", advice: Sequence[Advice] = ()) -> None:
        self.cause = cause
        self.advice = list(advice)
        super().__init__(" ".join([f"{cause}.", *map(str, advice)]) if advice else cause)

    @property
    def suggestions(self) -> list[dict[str, Any]]:
        return [dict(each.options) for each in self.advice]

    def reworded(self, cause: str) -> "InputError":
        """The same kind of error with the same suggestions, and another account of the cause."""
        return type(self)(cause, self.advice)


class LimitError(InputError):
    """Input past a stated limit, refused before the work starts."""


class NoScansError(InputError):
    """A file that holds no scans to use, as a folder's notes do."""


class ModelFileError(InputError):
    """A model file that is damaged, foreign or newer than this release."""


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed."""


class SurveyWarning(UserWarning):
    """The work went through, but the survey deserves a look."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module.partition('.')[0]}: install the '{extra}' extra, "
            f'with pip install ".[{extra}]" in the vtrs_fast source folder'
        ) from error
