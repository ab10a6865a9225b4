import re

import pytest

import vtrs_fast as vf


def test_every_route_needs_the_token_but_health_and_the_pages_files(client, token, scan):
    client.post("/v1/devices/a", json={"scan": scan})
    del client.headers["Authorization"]
    routes = [*client.app.router.routes, *client.app.router.default.routes]
    paths = {
        re.sub("{name:path}", "a", route.path).replace("{number:int}", "0") for route in routes
    }
    assert {"/v1/events", "/v1/devices/a", "/metrics", "/v1/model", "/v1/plans/0"} < paths
    public = {path for path in paths if path in ("/", "/healthz") or path.startswith("/static/")}
    assert {client.get(path).status_code for path in public} == {200}
    by_family = {"/data", "//data", "/ws", "//ws", "/passive"}
    wrong = ["", "Bearer", "Bearer x", token, f"Basic {token}", f"Bearer {token.lower()}"]
    for path in [*(paths - public - by_family), "/static/%2e%2e/app.py", "/healthz/x"]:
        for method in ("GET", "POST", "DELETE", "OPTIONS"):
            for header in wrong:
                answer = client.request(method, path, headers={"Authorization": header})
                assert answer.status_code == 401, (method, path)
    assert client.get("/v1/devices", params={"token": token}).status_code == 401
    assert (
        client.get("/v1/devices", headers={"Authorization": f"bearer {token}"}).status_code == 200
    )


@pytest.mark.parametrize("origin", ["http://other.test", "http://testserver:81", "null"])
def test_another_site_is_refused_even_with_the_token(client, token, scan, origin):
    from starlette.websockets import WebSocketDisconnect

    client.headers["Origin"] = origin
    answers = [
        client.get("/v1/devices"),
        client.options("/v1/devices/a", headers={"Access-Control-Request-Method": "POST"}),
        client.post("/v1/devices/a", json={"scan": scan}),
        client.post("/data", json={"f": token, "d": "a", "s": {"wifi": scan}}),
    ]
    assert [answer.status_code for answer in answers] == [403] * 4
    assert not any("access-control" in name for answer in answers for name in answer.headers)
    with (
        pytest.raises(WebSocketDisconnect),
        client.websocket_connect(f"/ws?family={token}&device=a"),
    ):
        pass
    client.headers["Origin"] = "http://testserver"
    assert client.get("/v1/devices").json() == {"devices": []}


def test_answers_are_neither_kept_nor_framed(client):
    for path in ("/", "/", "/v1/devices"):
        headers = client.get(path).headers
        assert headers["cache-control"] == "no-store"
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert "set-cookie" not in headers


@pytest.mark.parametrize("token", ["", " ", "two words", "clé"])
def test_a_token_that_no_header_can_carry_is_refused(locator, token):
    from vtrs_fast.live.app import Live

    with pytest.raises(vf.InputError, match="token"):
        Live(locator, token)
