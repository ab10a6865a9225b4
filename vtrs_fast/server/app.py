"""The FastAPI app and its routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from msgspec import convert
from msgspec.json import encode
from starlette.routing import Route

from vtrs_fast import __version__
from vtrs_fast._util.files import StrPath
from vtrs_fast.locator.locator import Locator
from vtrs_fast.server.locate import LocateEndpoint
from vtrs_fast.server.metrics import CONTENT_TYPE, metrics_for_app
from vtrs_fast.server.openapi import describe
from vtrs_fast.server.schema import Health, Limits, ModelInfo
from vtrs_fast.server.source import ModelSource
from vtrs_fast.server.track import TrackEndpoint


class _Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Our routes, beside any that the host has added."""
        document = super().openapi()
        paths, schemas = describe(self.state.limits)
        document["paths"] = paths | document["paths"]
        document.setdefault("components", {}).setdefault("schemas", {}).update(schemas)
        return document


def create_app(
    model: Locator | StrPath,
    *,
    max_body_bytes: int = Limits.max_body_bytes,
    max_scans: int = Limits.max_scans,
) -> FastAPI:
    """An app that serves a locator, or the model file at a path. It is warm when this returns.

    Given a path, it picks up each replacement of the file, and keeps its model if that is bad.
    """
    limits, metrics = Limits(max_body_bytes, max_scans), metrics_for_app()
    source = ModelSource(model, metrics)

    app = _Service(
        title="vtrs_fast",
        summary="Indoor positions from Wi-Fi scans.",
        version=__version__,
        redoc_url=None,
        lifespan=_watch_from_the_start,
    )
    # FastAPI caches endpoints, so a closure over the model would outlive the app.
    app.state.source, app.state.limits, app.state.metrics = source, limits, metrics
    for path, endpoint in (("/v1/model", _model), ("/healthz", _health), ("/metrics", _metrics)):
        app.add_api_route(path, endpoint, include_in_schema=False)
    # Routes are tried in order, so the busy ones go first.
    for name, kind in (("track", TrackEndpoint), ("locate", LocateEndpoint)):
        busy = Route(f"/v1/{name}", kind(source, limits, metrics), methods=["POST"], name=name)
        app.router.routes.insert(0, busy)
    return app


@asynccontextmanager
async def _watch_from_the_start(app: FastAPI) -> AsyncIterator[None]:
    app.state.source.current()
    yield


def _model(request: Request) -> Response:
    state = request.app.state
    locator, modified, warning = state.source.current()
    file = {"checksum": locator.checksum, "modified": modified, "reload_warning": warning}
    file["reload_error"] = state.source.reload_error
    info = convert(locator.info() | file | vars(state.limits), ModelInfo)
    return Response(encode(info), media_type="application/json")


async def _health(request: Request) -> Response:
    request.app.state.source.current()
    return Response(encode(Health("ok")), media_type="application/json")


def _metrics(request: Request) -> Response:
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE)
