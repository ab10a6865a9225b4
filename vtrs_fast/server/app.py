"""The FastAPI app and its routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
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
from vtrs_fast.server.model_source import ModelSource
from vtrs_fast.server.openapi import describe_routes
from vtrs_fast.server.schema import Health, Limits, ModelInfo
from vtrs_fast.server.track import TrackEndpoint


class _Service(FastAPI):
    """A FastAPI app whose OpenAPI document also describes the plain ASGI routes."""

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()  # This has any routes that the host has added.
        paths, schemas = describe_routes(self.state.limits)
        document["paths"] = paths | document["paths"]
        components = document.setdefault("components", {})
        components.setdefault("schemas", {}).update(schemas)
        return document


def create_app(
    model: Locator | StrPath,
    *,
    max_body_bytes: int = Limits.max_body_bytes,
    max_scans: int = Limits.max_scans,
) -> FastAPI:
    """Create the HTTP service as an app, to mount in your own or to run on any ASGI server.

    docs/server.md describes its routes.

    Parameters
    ----------
    model : Locator, str or path
        The model, or the path of its file. A file is watched, and loaded again when it is
        replaced. If the new file cannot be loaded, the old model stays in use.
    max_body_bytes : int, default 4 MiB
        A larger request is refused with status 413.
    max_scans : int, default 10,000
        A request with more scans is refused with status 422.

    Returns
    -------
    fastapi.FastAPI
        The app. Its model is loaded and warmed up, so the first request is not slow.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a model, or is from a newer release.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from fastapi.testclient import TestClient
    >>> from vtrs_fast.server import create_app
    >>> scans = [{"AP1": -40, "AP2": -80}, {"AP1": -80, "AP2": -40}]
    >>> locator = vf.fit(vf.Survey.from_scans(scans, label=["kitchen", "study"]))
    >>> client = TestClient(create_app(locator))
    >>> client.post("/v1/locate", json={"scan": {"AP1": -43, "AP2": -78}}).json()["label"]
    'kitchen'
    """
    limits = Limits(max_body_bytes, max_scans)
    metrics = metrics_for_app()
    source = ModelSource(model, metrics)

    app = _Service(
        title="vtrs_fast",
        summary="Indoor positions from Wi-Fi scans.",
        version=__version__,
        redoc_url=None,
        lifespan=_start_watching,
    )
    # The routes find these through the app. FastAPI caches route functions, so a closure would
    # keep the model in memory after the app is deleted.
    app.state.source = source
    app.state.limits = limits
    app.state.metrics = metrics
    app.add_api_route("/v1/model", _model, include_in_schema=False)
    app.add_api_route("/healthz", _health, include_in_schema=False)
    app.add_api_route("/metrics", _metrics, include_in_schema=False)

    # Routes are tried in order, so the ones that get most requests go first.
    locate = LocateEndpoint(source, limits, metrics)
    track = TrackEndpoint(source, limits, metrics)
    app.router.routes[:0] = [
        Route("/v1/locate", locate, methods=["POST"], name="locate"),
        Route("/v1/track", track, methods=["POST"], name="track"),
    ]
    return app


@asynccontextmanager
async def _start_watching(app: FastAPI) -> AsyncIterator[None]:
    """Watch the model file from start-up, and not only from the first request."""
    app.state.source.current()
    yield


def _model(request: Request) -> Response:
    state = request.app.state
    model = state.source.current()
    fields = {
        **model.locator.info(),
        "checksum": model.locator.checksum,
        "modified": model.modified,
        "reload_warning": model.warning,
        "reload_error": state.source.reload_error,
        **asdict(state.limits),
    }
    return Response(encode(convert(fields, ModelInfo)), media_type="application/json")


async def _health(request: Request) -> Response:
    request.app.state.source.current()  # In a mounted app, this starts watching the model file.
    return Response(encode(Health("ok")), media_type="application/json")


def _metrics(request: Request) -> Response:
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE)
