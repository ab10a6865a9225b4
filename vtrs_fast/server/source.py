"""The locator in use, kept in step with its file."""

import logging
import os
import time
import weakref
from datetime import UTC, datetime
from threading import Thread
from typing import NamedTuple

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import InputError, ModelFileError
from vtrs_fast.locator.locator import Locator, load
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.survey.names import ap_key

_POLL_SECONDS = 0.25
_FEW_SHARED = 0.1
_log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    locator: Locator
    modified: str | None = None
    warning: str | None = None


class ModelSource:
    """Holds a warm locator. A request takes it once, so a reload never changes it midway."""

    def __init__(self, model: Locator | StrPath, metrics: Metrics) -> None:
        self.reload_error: str | None = None
        self._metrics = metrics
        self._watching_in: int | None = None
        self._seen: tuple[int, ...] | None = None
        if isinstance(model, Locator):
            self._path, self._loaded = "", Loaded(model.warmup(tracking=True))
        elif isinstance(model, str | os.PathLike):
            # Links stay unresolved, since pointing one at another file replaces the model too.
            self._path = os.path.join(os.getcwd(), model)
            self._load_if_changed()
        else:
            raise TypeError(f"model must be a Locator or a path, not {type(model).__name__}")

    def current(self) -> Loaded:
        # A mounted app hears of no start-up, and threads do not survive a fork, so each process
        # starts its watcher when it is first asked. By then the file may be long replaced.
        if self._path and self._watching_in != (process := os.getpid()):
            self._watching_in = process
            self.refresh()
            Thread(
                target=_watch, args=(weakref.ref(self),), name="vtrs-reload", daemon=True
            ).start()
        return self._loaded

    def _load_if_changed(self) -> bool:
        # Read before the content: a file that changes while it loads is then loaded again.
        status = os.stat(self._path)
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if version == self._seen:
            return False
        modified = datetime.fromtimestamp(status.st_mtime, UTC).isoformat()
        try:
            locator = load(self._path).warmup(tracking=True)
            last = self._loaded if hasattr(self, "_loaded") else None
            self._loaded = Loaded(locator, modified, last and _estranged(last.locator, locator))
        except ModelFileError:  # after any other error the file may be fine, so it is tried again
            self._seen = version
            raise
        self._seen = version  # only now, or a worker forked meanwhile would keep the old model
        return True

    def refresh(self) -> None:
        """Load and warm the file if it has changed, and keep the old locator if that fails."""
        try:
            if self._load_if_changed():
                self._metrics.loaded.inc()
                self.reload_error = None
                _log.info("Loaded the new model in %s", self._path)
                if self._loaded.warning:
                    _log.warning("%s: %s", self._path, self._loaded.warning)
        except Exception as error:
            if isinstance(error, OSError):
                self._seen = None  # the same file may come back, as when a link is restored
            if (cause := self._cause(error)) != self.reload_error:
                self._metrics.refused.inc()
                self.reload_error = cause
                _log.warning("Keeping the old model. %s: %s", self._path, cause)

    def _cause(self, error: Exception) -> str:
        """The reason without the path, which is no business of a client's."""
        if isinstance(error, InputError):
            return str(error).removeprefix(f"{self._path}: ")
        return getattr(error, "strerror", None) or type(error).__name__


def _estranged(last: Locator, new: Locator) -> str | None:
    """A warning, if the new model may be another site's."""
    ours, theirs = ({ap_key(ap) for ap in each.aps_in_use} for each in (last, new))
    if (shared := len(ours & theirs)) > _FEW_SHARED * min(len(ours), len(theirs)):
        return None
    return f"this model shares {shared:,} of its {len(theirs):,} APs with the one before it"


def _watch(reference: "weakref.ref[ModelSource]") -> None:
    """Poll for as long as the app exists. Unlike file events, that works on any file system."""
    while (source := reference()) is not None:
        source.refresh()
        del source
        time.sleep(_POLL_SECONDS)
