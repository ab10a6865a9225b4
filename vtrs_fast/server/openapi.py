"""The service's OpenAPI description.

FastAPI cannot infer it, because the routes parse their own requests.
"""

from typing import Annotated, Any

from msgspec import Meta, defstruct
from msgspec.json import schema_components

from vtrs_fast.server import schema

_JsonObject = dict[str, Any]

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"
_EXAMPLE_SCAN = {"02:00:00:00:00:01": -51, "02:00:00:00:00:02": -74}


def describe_routes(limits: schema.Limits) -> tuple[_JsonObject, _JsonObject]:
    """The document's paths, and the schemas that they refer to."""
    requests = _locate_request_types(limits)
    responses = [schema.Fix, schema.Fixes, schema.ModelInfo, schema.Health, schema.Problem]
    _, schemas = schema_components(
        [*requests, *responses, schema.Step, schema.TrackedFix], ref_template=_REFERENCE
    )
    paths = {
        "/v1/locate": {"post": _locate_operation(requests, limits)},
        "/v1/track": {"post": _track_operation(limits)},
        "/v1/model": _get_path("model", "The model in use", _reference(schema.ModelInfo)),
        "/healthz": _get_path("health", "The service is ready", _reference(schema.Health)),
        "/metrics": _get_path("metrics", "Prometheus metrics", {"type": "string"}, "text/plain"),
    }
    return paths, schemas


def _locate_request_types(limits: schema.Limits) -> list[type]:
    """A type for each form of request. They are made here, as they depend on the app's limits."""

    def list_of_scans(min_length: int) -> Any:
        lengths = Meta(min_length=min_length, max_length=limits.max_scans)
        return Annotated[list[schema.Scan], lengths]

    def request_type(name: str, key: str, scans: Any, ages: Any) -> type:
        optional_ages = ("ages", ages | None, None)
        return defstruct(name, [(key, scans), optional_ages], forbid_unknown_fields=True)

    list_of_ages = Annotated[list[schema.Ages | None], Meta(description="An entry for each scan.")]
    return [
        request_type("OneScan", "scan", schema.Scan, schema.Ages),
        request_type("ScansOfOneSpot", "average", list_of_scans(min_length=1), list_of_ages),
        request_type("Batch", "scans", list_of_scans(min_length=0), list_of_ages),
    ]


def _locate_operation(requests: list[type], limits: schema.Limits) -> _JsonObject:
    examples = {
        "one scan": {"scan": _EXAMPLE_SCAN},
        "a scan with ages": {"scan": _EXAMPLE_SCAN, "ages": dict.fromkeys(_EXAMPLE_SCAN, 1.5)},
        "several scans of one spot": {"average": [_EXAMPLE_SCAN, _EXAMPLE_SCAN]},
        "a batch": {"scans": [_EXAMPLE_SCAN, _EXAMPLE_SCAN]},
    }
    answer = _one_of(schema.Fix, schema.Fixes)
    return {
        "operationId": "locate",
        "summary": "Locate one scan, several scans of one spot, or a batch",
        "requestBody": _request_body(_one_of(*requests), examples),
        "responses": {
            "200": _response("`Fixes` for a batch, or else a `Fix`", answer),
            **_unreadable_body_responses(limits),
            "422": _problem("The JSON does not fit the schema, or repeats a key or an AP"),
        },
    }


def _track_operation(limits: schema.Limits) -> _JsonObject:
    examples = {"a first scan": {"scan": _EXAMPLE_SCAN, "time": 1_700_000_000.0}}
    return {
        "operationId": "track",
        "summary": "Follow a device from scan to scan",
        "requestBody": _request_body(_reference(schema.Step), examples),
        "responses": {
            "200": _response("The fix, and the track's new state", _reference(schema.TrackedFix)),
            **_unreadable_body_responses(limits),
            "422": _problem("As for `/v1/locate`, or the state is damaged"),
        },
    }


def _unreadable_body_responses(limits: schema.Limits) -> _JsonObject:
    return {
        "400": _problem("The body is not JSON in UTF-8"),
        "413": _problem(
            f"The body is over {limits.max_body_bytes:,} bytes, "
            f"or one scan is over {schema.MAX_SCAN_BYTES:,} bytes"
        ),
    }


def _get_path(name: str, summary: str, body: _JsonObject, media_type: str = _JSON) -> _JsonObject:
    responses = {"200": _response(summary, body, media_type)}
    return {"get": {"operationId": name, "summary": summary, "responses": responses}}


def _request_body(body: _JsonObject, examples: _JsonObject) -> _JsonObject:
    wrapped = {title: {"value": example} for title, example in examples.items()}
    return {"required": True, "content": {_JSON: {"schema": body, "examples": wrapped}}}


def _response(description: str, body: _JsonObject, media_type: str = _JSON) -> _JsonObject:
    return {"description": description, "content": {media_type: {"schema": body}}}


def _problem(description: str) -> _JsonObject:
    return _response(description, _reference(schema.Problem))


def _one_of(*types: type) -> _JsonObject:
    return {"oneOf": [_reference(each) for each in types]}


def _reference(struct: type) -> _JsonObject:
    return {"$ref": _REFERENCE.format(name=struct.__name__)}
