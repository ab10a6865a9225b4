"""The service's OpenAPI paths. FastAPI cannot infer them, since the routes parse for themselves."""

from typing import Annotated, Any

from msgspec import Meta, defstruct
from msgspec.json import schema_components

from vtrs_fast.server import schema

_EXAMPLE = {"02:00:00:00:00:01": -51, "02:00:00:00:00:02": -74}


def describe(limits: schema.Limits) -> tuple[dict[str, Any], dict[str, Any]]:
    """The paths, and the schemas that they refer to."""

    def scans(least: int) -> Any:
        return Annotated[list[schema.Scan], Meta(min_length=least, max_length=limits.max_scans)]

    each_scans_ages: Any = Annotated[
        list[schema.Ages | None], Meta(description="An entry for each scan.")
    ]
    forms = [
        defstruct(title, [member, ("ages", ages | None, None)], forbid_unknown_fields=True)
        for title, (member, ages) in {
            "OneScan": (("scan", schema.Scan), schema.Ages),
            "ScansOfOneSpot": (("average", scans(1)), each_scans_ages),
            "Batch": (("scans", scans(0)), each_scans_ages),
        }.items()
    ]
    answers = (schema.Fix, schema.Fixes, schema.ModelInfo, schema.Health, schema.Problem)
    references, components = schema_components(
        [*forms, *answers, schema.Step, schema.TrackedFix],
        ref_template="#/components/schemas/{name}",
    )
    *requests, fix, fixes, model, health, problem, step, tracked = references

    def response(description: str, body: Any, media: str = "application/json") -> dict[str, Any]:
        return {"description": description, "content": {media: {"schema": body}}}

    def get(name: str, summary: str, body: Any, *media: str) -> dict[str, Any]:
        responses = {"200": response(summary, body, *media)}
        return {"get": {"operationId": name, "summary": summary, "responses": responses}}

    examples = {
        "one scan": {"value": {"scan": _EXAMPLE}},
        "a scan with ages": {"value": {"scan": _EXAMPLE, "ages": dict.fromkeys(_EXAMPLE, 1.5)}},
        "several scans of one spot": {"value": {"average": [_EXAMPLE, _EXAMPLE]}},
        "a batch": {"value": {"scans": [_EXAMPLE, _EXAMPLE]}},
    }
    locate: dict[str, Any] = {
        "operationId": "locate",
        "summary": "Locate one scan, several scans of one spot, or a batch",
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": {"oneOf": requests}, "examples": examples}},
        },
        "responses": {
            "200": response("`Fixes` for a batch, or else a `Fix`", {"oneOf": [fix, fixes]}),
            "400": response("The body is not JSON in UTF-8", problem),
            "413": response(
                f"The body is over {limits.max_body_bytes:,} bytes, "
                f"or one scan is over {schema.MAX_SCAN_BYTES:,} bytes",
                problem,
            ),
            "422": response("The JSON does not fit the schema, or repeats a key or an AP", problem),
        },
    }
    first = {"a first scan": {"value": {"scan": _EXAMPLE, "time": 1_700_000_000.0}}}
    track = {
        "operationId": "track",
        "summary": "Follow a device from scan to scan",
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": step, "examples": first}},
        },
        "responses": locate["responses"]
        | {
            "200": response("The fix, and the track's new state", tracked),
            "422": response("As for `/v1/locate`, or the state is damaged", problem),
        },
    }
    paths = {
        "/v1/locate": {"post": locate},
        "/v1/track": {"post": track},
        "/v1/model": get("model", "The model in use", model),
        "/healthz": get("health", "The service is ready", health),
        "/metrics": get("metrics", "Prometheus metrics", {"type": "string"}, "text/plain"),
    }
    return paths, components
