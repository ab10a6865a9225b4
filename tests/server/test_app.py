import asyncio
import gc
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import vtrs_fast as vf


def x_of(client, scan, prefix=""):
    return client.post(f"{prefix}/v1/locate", json={"scan": scan}).json()["x"]


def test_the_model_and_the_limits_are_described(client_of, locator):
    client = client_of(locator, max_scans=7)
    assert client.get("/healthz").json() == {"status": "ok"}
    assert client.get("/v1/model").json() == {
        "checksum": locator.checksum,
        "reload_warning": None,
        **locator.info(),
        "modified": None,
        "reload_error": None,
        "max_body_bytes": 4 << 20,
        "max_scans": 7,
    }
    batch = client.get("/openapi.json").json()["components"]["schemas"]["Batch"]
    assert batch["properties"]["scans"]["maxItems"] == 7


def test_bad_arguments_are_refused_at_once(client_of, locator, tmp_path):
    from vtrs_fast.server import serve

    (tmp_path / "notes.txt").write_text("no model")
    with pytest.raises(vf.ModelFileError, match="not a vtrs_fast model"):
        client_of(tmp_path / "notes.txt")
    with pytest.raises(FileNotFoundError):
        serve(tmp_path / "absent.vtrs", port=0, workers=2)
    with pytest.raises(TypeError, match="Locator or a path"):
        client_of(3)
    with pytest.raises(vf.InputError, match="max_scans"):
        client_of(locator, max_scans=0)
    for name, value in {"workers": 0, "port": 70_000, "host": ""}.items():
        with pytest.raises(vf.InputError, match=name):
            serve(tmp_path / "absent.vtrs", **{name: value})


def test_two_mounted_apps_keep_apart(model_file, locator, moved, scans, counts, eventually):
    from fastapi import FastAPI
    from fastapi.testclient import TestClient
    from prometheus_client import generate_latest

    from vtrs_fast.server import create_app

    host = FastAPI()
    host.mount("/a", create_app(model_file))
    host.mount("/b", create_app(locator))
    with TestClient(host) as client:
        here = x_of(client, scans[0], "/a")
        assert counts(client.get("/a/metrics").text, "vtrs_request_seconds_count") == {
            "200 scan": 1
        }
        assert counts(client.get("/b/metrics").text, "vtrs_request_seconds_count") == {}
        assert b"vtrs_" not in generate_latest()
        assert client.get("/a/openapi.json").json()["servers"] == [{"url": "/a"}]
        assert "/a/openapi.json" in client.get("/a/docs").text
        moved.save(model_file)
        eventually(lambda: x_of(client, scans[0], "/a") == pytest.approx(here + 1000))
        assert x_of(client, scans[0], "/b") == here


def test_the_host_s_middleware_and_routes_apply(client_of, locator):
    from fastapi import Response

    client = client_of(locator)
    client.app.get("/mine")(lambda: 1)

    @client.app.middleware("http")
    async def require_key(request, call_next):
        return await call_next(request) if "key" in request.headers else Response(status_code=401)

    assert client.post("/v1/locate", json={"scan": {}}).status_code == 401
    assert client.post("/v1/locate", json={"scan": {}}, headers={"key": "k"}).status_code == 200
    assert {"/mine", "/v1/locate"} <= client.app.openapi()["paths"].keys()


def test_a_client_that_leaves_is_no_error_in_the_host(client_of, locator):
    app, sent = client_of(locator).app, []
    app.middleware("http")(lambda request, call_next: call_next(request))

    async def leave():
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/v1/locate", "headers": []}
    asyncio.run(app(scope, leave, send))
    assert sent[0]["status"] == 400


def test_single_scans_are_answered_while_a_batch_runs(client_of, locator, scans, monkeypatch):
    client, sizes = client_of(locator), []
    running, may_finish = threading.Event(), threading.Event()

    def held(self, batch, threads, ages, locate_many=vf.Locator.locate_many):
        sizes.append(len(batch))
        running.set()
        assert may_finish.wait(120)
        return locate_many(self, batch, threads)

    monkeypatch.setattr(vf.Locator, "locate_many", held)
    with client, ThreadPoolExecutor(1) as pool:  # entered, the client keeps one event loop
        batch = pool.submit(client.post, "/v1/locate", json={"scans": scans[:1] * 2000})
        assert running.wait(120)
        assert x_of(client, scans[0]) == locator.locate(scans[0]).x
        may_finish.set()
        assert len(batch.result().json()["fixes"]) == 2000
    assert max(sizes) <= 256, "parsing a slice holds the GIL, so it must be short"


def test_metrics_count_requests_under_fixed_labels(client_of, locator, scans, counts):
    client = client_of(locator)
    for body in ({"scan": {}}, {"scans": [{}, {}]}, {"average": [{}]}, {"scan": 1}, {"odd": 1}):
        client.post("/v1/locate", json=body)
    client.get("/odd")
    client.request("ODD", "/v1/locate")
    text = client.get("/metrics").text
    assert counts(text, "vtrs_request_seconds_count") == dict.fromkeys(
        ("200 scan", "200 scans", "200 average", "422 scan", "422 unknown"), 1
    )
    assert counts(text, "vtrs_fixes_total") == {"no_known_ap": 4}
    assert "odd" not in text.lower()


def test_the_live_model_is_named_and_another_sites_is_flagged(
    client_of, model_file, moved, eventually, caplog
):
    client = client_of(model_file)
    other = moved.rename_aps({ap: f"other {n}" for n, ap in enumerate(moved.aps)})
    for locator, warning in ((moved, None), (other, "shares 0 of its 20 APs"), (other, None)):
        locator.save(model_file)
        checksum = hashlib.sha256(model_file.read_bytes()).hexdigest()

        def is_live(checksum=checksum, warning=warning):
            told = client.get("/v1/model").json()
            flagged = told["reload_warning"]
            return told["checksum"] == checksum and (
                warning in (flagged or "") if warning else not flagged
            )

        eventually(is_live)
    assert caplog.text.count("shares 0 of its 20 APs") == 1


def test_a_bad_file_leaves_the_old_model(client_of, model_file, moved, scans, counts, eventually):
    client = client_of(model_file)
    here, whole = x_of(client, scans[0]), model_file.read_bytes()

    def reload_error():
        return client.get("/v1/model").json()["reload_error"] or ""

    for damage, cause in (
        (lambda: model_file.write_bytes(whole[:500]), "truncated"),
        (lambda: model_file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1])), "checksum"),
        (model_file.unlink, "No such file"),
    ):
        damage()
        eventually(lambda cause=cause: cause in reload_error())
        assert model_file.parent.name not in reload_error()
        assert x_of(client, scans[0]) == here
        assert client.get("/healthz").status_code == 200
    moved.save(model_file)
    eventually(lambda: not reload_error())
    assert x_of(client, scans[0]) == pytest.approx(here + 1000)
    reloads = counts(client.get("/metrics").text, "vtrs_model_reloads_total")
    assert reloads["loaded"] == 1
    assert reloads["refused"] >= 3


def test_the_old_model_serves_while_the_new_one_warms(
    client_of, model_file, moved, scans, eventually, monkeypatch
):
    client = client_of(model_file)
    here = x_of(client, scans[0])
    warming, may_finish = threading.Event(), threading.Event()

    def slow_warmup(self, tracking):
        warming.set()
        may_finish.wait(120)
        return self

    monkeypatch.setattr(vf.Locator, "warmup", slow_warmup)
    moved.save(model_file)
    assert warming.wait(120)
    assert x_of(client, scans[0]) == here
    may_finish.set()
    eventually(lambda: x_of(client, scans[0]) != here)


def test_the_first_request_gets_the_file_as_it_is_by_then(client_of, model_file, moved, scans):
    client = client_of(model_file)
    moved.save(model_file)
    assert x_of(client, scans[0]) == moved.locate(scans[0]).x


def test_a_relative_link_is_followed_anew(
    client_of, model_file, moved, scans, eventually, monkeypatch
):
    monkeypatch.chdir(model_file.parent)
    link = model_file.with_name("current")
    link.symlink_to(model_file)
    client = client_of("current")
    here = x_of(client, scans[0])
    monkeypatch.undo()
    moved.save(model_file.with_name("next.vtrs"))
    link.unlink()
    link.symlink_to("next.vtrs")
    eventually(lambda: x_of(client, scans[0]) != here)


def test_the_watcher_ends_with_its_app(client_of, model_file, eventually):
    before = set(threading.enumerate())
    client = client_of(model_file)
    client.get("/healthz")
    (watcher,) = (each for each in set(threading.enumerate()) - before if "vtrs" in each.name)
    del client
    eventually(lambda: gc.collect() is not None and not watcher.is_alive())
