import asyncio
import gc
import weakref
from contextlib import suppress
from urllib.parse import quote

import pytest

import vtrs_fast as vf


def post(client, name, scan, **body):
    return client.post(f"/v1/devices/{quote(name, safe='')}", json={"scan": scan, **body})


def everyone(client):
    return {each["device"]: each for each in client.get("/v1/devices").json()["devices"]}


def test_each_device_gets_its_own_track(client, locator, walks):
    expected = locator.track(walks)
    for row in sorted(range(len(walks)), key=lambda row: row % 30):  # the walks take batcher
        name, body = str(walks.device[row]), {"time": walks.time[row], "ages": walks.ages(row)}
        assert post(client, name, walks.scan(row), **body).json() == expected[row].to_dict()
    last = everyone(client)[name]
    assert last.items() >= {**expected[row].to_dict(), "time": walks.time[row]}.items()
    assert last["trail"] == expected.xy[-20:].tolist()
    assert client.get(f"/v1/devices/{name}").json()["x"] == last["x"]


def test_a_scan_without_a_time_is_from_now_and_idle_devices_go(client, clock, scan, eventually):
    post(client, "early", scan)
    post(client, "late", scan)
    clock.now += 400
    post(client, "early", scan, time=None)
    assert {name: each["age"] for name, each in everyone(client).items()} == {
        "early": 0,
        "late": 400,
    }
    assert everyone(client)["early"]["time"] == clock.now
    assert len(everyone(client)["early"]["trail"]) == 1
    clock.now += 201
    eventually(lambda: list(everyone(client)) == ["early"])


def test_a_late_scan_does_not_move_the_device_unless_its_clock_was_set_back(client, clock, survey):
    here = post(client, "a", survey.scan(0), time=1.7e12).json()
    there = post(client, "a", survey.scan(-1), time=1.7e9 - 5).json()
    assert everyone(client)["a"]["label"] == here["label"] != there["label"]
    clock.now += 31
    post(client, "a", survey.scan(-1), time=26)
    assert everyone(client)["a"]["label"] == there["label"]


def test_a_trail_stays_on_one_floor(client, survey):
    for second, row in enumerate([0, 1, 2, -1, -2, -3, -4]):
        post(client, "a", survey.scan(row), time=2 * second)
    assert everyone(client)["a"]["floor"] == 1
    assert 1 <= len(everyone(client)["a"]["trail"]) <= 4


def test_a_device_that_hears_nothing_known_has_no_position(client, scan):
    post(client, "a", scan)
    assert post(client, "a", {"elsewhere": -50}).json()["status"] == "no_known_ap"
    assert everyone(client)["a"]["x"] is None


@pytest.mark.parametrize("name", ["Zoë's phone", "a/b", "<img src=x>", "50%+#?", "x" * 128])
def test_names_stay_as_they_are(client, scan, name):
    post(client, name, scan)
    assert list(everyone(client)) == [name]
    assert client.delete(f"/v1/devices/{quote(name, safe='')}").status_code == 204
    assert client.get(f"/v1/devices/{quote(name, safe='')}").status_code == 404


def test_spaces_around_a_name_do_not_count(client, scan):
    post(client, " a ", scan)
    assert client.get("/v1/devices/%20a%20").json()["device"] == "a"


def test_what_is_refused_makes_no_device(client, scan):
    for name in ("", " ", "x" * 129, "a\x1b[2J"):
        assert post(client, name, scan).status_code == 422
    for body in (
        {"scan": {"a": 50}},
        {"scan": scan, "state": ""},
        {"scan": scan, "time": "now"},
        [],
    ):
        assert client.post("/v1/devices/a", json=body).status_code == 422
    assert client.post("/v1/devices/a", content=b"{").status_code == 400
    assert client.post("/v1/devices/a", content=b" " * 300_000).status_code == 413
    assert everyone(client) == {}


@pytest.mark.parametrize(
    "members",
    [
        '"scan": {"a": -50, "a": -60}',
        '"scan": {"a": -50}, "scan": {"a": -60}',
        '"scan": {"a": -50}, "time": 1, "time": null',
        '"scan": {"a": -50}, "ages": {"a": 1, "a": 2}',
    ],
)
def test_a_repeated_key_is_refused(client, members):
    assert "duplicate key" in client.post("/v1/devices/a", content=f"{{{members}}}").text


def test_scans_that_come_together_keep_their_order_and_their_own_faults():
    from vtrs_fast.live.batching import Batcher

    async def take():
        batcher, done = Batcher(), []
        first, bad, left, last = (
            batcher.run(lambda n: done.append(n) or 6 // n, n) for n in (1, 0, 2, 3)
        )
        left.cancel()
        assert (await first, await last, done) == (6, 2, [1, 0, 3])
        assert isinstance(bad.exception(), ZeroDivisionError)
        assert await batcher.run(abs, -4) == 4

    asyncio.run(take())


def test_a_refused_body_is_freed_without_a_collection(request):
    from vtrs_fast.live.batching import Batcher

    async def refuse():
        kept = weakref.ref(body := set())
        with suppress(TypeError):
            await Batcher().run(lambda given: given + 1, body)
        del body
        await asyncio.sleep(0)
        assert kept() is None

    gc.disable()
    request.addfinalizer(gc.enable)
    asyncio.run(refuse())


def test_a_full_server_refuses_only_new_devices(client_of, locator, scan):
    client = client_of(locator, max_devices=2)
    assert [post(client, name, scan).status_code for name in "abca"] == [200, 200, 429, 200]
    client.delete("/v1/devices/b")
    assert post(client, "c", scan).status_code == 200


def test_a_new_model_takes_over_and_the_old_is_freed(
    client_of, model_file, survey, scan, eventually
):
    client = client_of(model_file)
    post(client, "silent", scan)
    before, old = post(client, "a", scan).json(), weakref.ref(client.app.devices.locator())
    vf.fit(survey.replace(xy=survey.xy + 1000), "wknn").save(model_file)
    eventually(lambda: client.get("/v1/site").json()["storeys"][0]["origin"][0] > 1000)
    assert post(client, "a", scan).json()["x"] == pytest.approx(before["x"] + 1000)
    assert len(everyone(client)["a"]["trail"]) == 1
    eventually(lambda: (gc.collect(), old() is None)[1])


def test_the_stateless_routes_are_there_too(client, locator, scan):
    assert client.post("/v1/locate", json={"scan": scan}).json() == locator.locate(scan).to_dict()
    post(client, "private-name", scan)
    metrics = client.get("/metrics").text
    assert 'form="device"' in metrics
    assert "private-name" not in metrics


def test_the_site_has_each_floors_places_rooms_and_plan(client_of, locator, survey):
    plan = vf.Plan(b"\x89PNG and so on", (40, 25), floor="1")
    client = client_of(locator, plans=[plan])
    ground, upper = client.get("/v1/site").json()["storeys"]
    assert sorted(upper["places"]) == sorted(survey.select(floor=1).places.xy.tolist())
    assert {room["label"] for room in ground["rooms"]} == set(survey.select(floor=0).label)
    assert (ground["plan"], upper["plan"]) == (None, {"number": 0, "extent": [0, 40, 0, 25]})
    assert client.get("/v1/plans/0").content == plan.data
    assert client.get("/v1/plans/1").status_code == 404
    with pytest.raises(vf.InputError, match="no plan fits"):
        client_of(locator, plans=[vf.Plan(plan.data, (40, 25), floor=7)])
    with pytest.raises(vf.InputError, match="positions"):
        client_of(vf.fit(survey.replace(xy=None), "wknn"), plans=[plan])


def test_the_age_of_a_network_with_no_name_does_not_count(client, scan):
    assert post(client, "a", scan, ages={"": 3}).json() == post(client, "b", scan).json()
