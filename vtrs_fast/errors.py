"""The errors and warnings that users see."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A bad value or a bad file."""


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
