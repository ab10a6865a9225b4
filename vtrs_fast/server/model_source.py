"""The model that the service answers with, and reloading it when its file changes."""

import logging
import os
import time
import weakref
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from vtrs_fast._util.files import StrPath, file_version
from vtrs_fast._util.threads import start_daemon
from vtrs_fast.errors import InputError, ModelFileError
from vtrs_fast.locator.loading import load
from vtrs_fast.locator.locator import Locator
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.survey.names import ap_key

_POLL_SECONDS = 0.25
# A new model that has at most this fraction of its APs in common with the old one gets a warning.
_OTHER_SITE_OVERLAP = 0.1

_log = logging.getLogger(__name__)


class LoadedModel(NamedTuple):
    """A locator that is ready to answer, and what is known about its file."""

    locator: Locator
    modified: str | None = None  # when the file was written, in ISO 8601
    warning: str | None = None  # why it may be the model of another site


class ModelSource:
    """Provides the current model.

    A request calls `current` once and keeps the result, so one model gives its whole answer.
    """

    def __init__(self, model: Locator | StrPath, metrics: Metrics) -> None:
        self.reload_error: str | None = None  # why the file that is there now is not in use
        self._metrics = metrics
        self._watcher_pid: int | None = None
        self._file_version: tuple[int, ...] | None = None  # of the file that was last read
        if isinstance(model, Locator):
            self._path = ""
            self._model = LoadedModel(model.warmup(tracking=True))
        elif isinstance(model, str | os.PathLike):
            # A symbolic link is not resolved, since pointing it elsewhere also replaces the model.
            self._path = os.path.join(os.getcwd(), model)
            status = os.stat(self._path)
            self._model = self._load(status)
            self._file_version = file_version(status)
        else:
            raise TypeError(f"model must be a Locator or a path, not {type(model).__name__}")

    def current(self) -> LoadedModel:
        """The model to answer with. The first call in each process starts watching the file."""
        # This cannot be done at start-up: a mounted app gets no start-up event, and a thread does
        # not survive a fork.
        if self._path and self._watcher_pid != os.getpid():
            self._watcher_pid = os.getpid()
            self.refresh()  # The file may have been replaced long ago.
            start_daemon(partial(_watch, weakref.ref(self)), "vtrs-reload")
        return self._model

    def refresh(self) -> None:
        """Load the file if it has changed. If that fails, keep the old model and log why."""
        try:
            if not self._reload_if_changed():
                return
        except Exception as error:
            self._record_failure(error)
            return
        self._metrics.models_loaded.inc()
        self.reload_error = None
        _log.info("Loaded the new model in %s", self._path)
        if self._model.warning:
            _log.warning("%s: %s", self._path, self._model.warning)

    def _reload_if_changed(self) -> bool:
        # The status is read first, so a file that changes while it loads is loaded again later.
        status = os.stat(self._path)
        version = file_version(status)
        if version == self._file_version:
            return False
        try:
            model = self._load(status)
        except ModelFileError:
            # A damaged file is not read again. After any other error, the file may be fine.
            self._file_version = version
            raise
        warning = _other_site_warning(self._model.locator, model.locator)
        self._model = model._replace(warning=warning)
        # The version is set last. Otherwise a worker forked in between would keep the old model.
        self._file_version = version
        return True

    def _load(self, status: os.stat_result) -> LoadedModel:
        modified = datetime.fromtimestamp(status.st_mtime, UTC).isoformat()
        return LoadedModel(load(self._path).warmup(tracking=True), modified)

    def _record_failure(self, error: Exception) -> None:
        """Count and log a failed reload, unless the last one failed in the same way."""
        if isinstance(error, OSError):
            self._file_version = None  # The same file may come back, as when a link is restored.
        # Clients can read the cause in /v1/model, so it must not include the path.
        if isinstance(error, InputError):
            cause = str(error).removeprefix(f"{self._path}: ")
        else:
            cause = getattr(error, "strerror", None) or type(error).__name__
        if cause != self.reload_error:
            self._metrics.models_refused.inc()
            self.reload_error = cause
            _log.warning("Keeping the old model. %s: %s", self._path, cause)


def _other_site_warning(old: Locator, new: Locator) -> str | None:
    """A warning if the two models have so few APs in common that their sites may differ."""
    old_aps = {ap_key(ap) for ap in old.aps_in_use}
    new_aps = {ap_key(ap) for ap in new.aps_in_use}
    common = len(old_aps & new_aps)
    if common > _OTHER_SITE_OVERLAP * min(len(old_aps), len(new_aps)):
        return None
    return f"this model shares {common:,} of its {len(new_aps):,} APs with the one before it"


def _watch(reference: "weakref.ref[ModelSource]") -> None:
    """Poll the file until the app is deleted. Unlike file events, this works on any file system."""
    while (source := reference()) is not None:
        source.refresh()
        del source  # The thread must not keep the app alive while it sleeps.
        time.sleep(_POLL_SECONDS)
