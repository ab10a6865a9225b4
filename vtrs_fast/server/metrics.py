"""Prometheus metrics. Every label's value is one of a few constants, and none tells a position."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from vtrs_fast.locator.fixes import STATUSES

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # where worker processes keep their counts
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SECONDS = (1e-4, 2.5e-4, 1e-3, 2.5e-3, 0.01, 0.025, 0.1, 0.25, 1.0, 10.0)


class Metrics:
    """Instruments in a registry of their own, apart from the host's and from another app's."""

    def __init__(self, shared_folder: str | None = None) -> None:
        self._folder = shared_folder
        self._registry = registry = CollectorRegistry()
        seconds = Histogram(
            "vtrs_request_seconds",
            "Time to answer scans, by the request's form and the HTTP status.",
            ("form", "code"),
            registry=registry,
            buckets=_SECONDS,
        )
        fixes = Counter("vtrs_fixes", "Fixes given, by status.", ("status",), registry=registry)
        reloads = Counter(
            "vtrs_model_reloads", "Replaced model files.", ("result",), registry=registry
        )
        self.requests = cache(seconds.labels)  # looking labels up costs more than counting
        self.fixes = {status: fixes.labels(status) for status in STATUSES}
        self.loaded, self.refused = reloads.labels("loaded"), reloads.labels("refused")

    def collect(self) -> Iterator[Any]:
        if self._folder is None:
            return iter(self._registry.collect())
        families = MultiProcessCollector(None, self._folder).collect()  # type: ignore[no-untyped-call]
        return (family for family in families if family.name.startswith("vtrs_"))

    def text(self) -> bytes:
        return generate_latest(self)  # type: ignore[arg-type, unused-ignore]


# Two sets of instruments in one process would overwrite each other's counts in a shared folder.
_shared = cache(Metrics)


def metrics_for_app() -> Metrics:
    folder = os.environ.get(SHARED_FOLDER)
    return _shared(folder) if folder else Metrics()
