"""Against a mosquitto of each test's own, on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import pytest
from hypothesis import given, strategies

import vtrs_fast as vf

paho = pytest.importorskip("paho.mqtt.client", reason="needs the mqtt extra")
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH')}{os.pathsep}/usr/sbin")
slow = pytest.mark.slow


class Broker:
    def __init__(self, folder, eventually, stack):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.folder = f"mqtt://127.0.0.1:{self.port}", folder
        self._eventually, self._stack = eventually, stack

    def start(self, rules="allow_anonymous true"):
        config = self.folder / "mosquitto.conf"
        config.write_text(f"listener {self.port} 127.0.0.1\nuser root\nlog_dest none\n{rules}\n")
        self.process = self._stack.enter_context(subprocess.Popen([MOSQUITTO, "-c", config]))
        self._stack.callback(self.process.kill)
        self._eventually(self._answers)
        return self

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @contextmanager
    def home_assistant(self, is_born=True):
        """Gives the last message on each topic since it connected."""
        heard, client, subscribed = {}, paho.Client(paho.CallbackAPIVersion.VERSION2), []
        client.on_message = lambda _, __, got: heard.update({got.topic: got.payload.decode()})
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        try:
            self._eventually(lambda: subscribed)
            if is_born:
                client.publish("homeassistant/status", "online")
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()


@pytest.fixture
def broker(tmp_path, eventually):
    if MOSQUITTO is None:
        pytest.skip("needs mosquitto")
    with ExitStack() as stack:
        yield Broker(tmp_path, eventually, stack)


def post(client, name, scan):
    return client.post(f"/v1/devices/{quote(name, safe='')}", json={"scan": scan}).json()


@slow
def test_discovery_and_restarts(broker, started, model_file, scan, eventually):
    config = "homeassistant/sensor/vtrs/phone/config"

    def learns_all(heard):
        sensor = json.loads(eventually(lambda: heard.get(config)))
        assert sensor["device"] == {"identifiers": ["vtrs.phone"], "name": "phone"}
        assert eventually(lambda: heard.get(sensor["state_topic"])) == fix["label"]
        position = eventually(lambda: heard.get(sensor["json_attributes_topic"]))
        assert json.loads(position).items() >= fix.items()
        eventually(lambda: heard.get(sensor["availability_topic"]) == "online")

    with started("live", model_file, "--mqtt", broker.url) as (server, client):
        fix = post(client, "phone", scan)
        eventually(lambda: "cannot be reached" in server.log.read_text())
        broker.start()
        for _ in range(2):
            with broker.home_assistant() as heard:
                learns_all(heard)
        broker.process.kill()
        broker.process.wait()
        with broker.start().home_assistant() as heard:
            learns_all(heard)
            client.delete("/v1/devices/phone")
            eventually(lambda: heard["vtrs/phone/room"] == "not_home")
            assert json.loads(
                eventually(lambda: "x" not in (p := heard["vtrs/phone/position"]) and p)
            ) == {"device": "phone"}
            server.process.kill()
            eventually(lambda: heard["vtrs/status"] == "offline")
    with broker.home_assistant() as heard:  # what is retained comes before our own message
        eventually(lambda: "homeassistant/status" in heard)
        assert heard == {"vtrs/status": "offline", "homeassistant/status": "online"}


@slow
def test_odd_names_degrees_and_a_clean_stop(broker, started, survey, scan, tmp_path, eventually):
    on_earth = survey.replace(xy=survey.xy / 1e5 + [10, 52], coordinates="lonlat", label=None)
    vf.fit(on_earth, "wknn").save(model := tmp_path / "earth.vtrs")
    flags = ("--mqtt", f"{broker.url}/my/house", "--mqtt-discovery", "ha")
    with broker.start().home_assistant(is_born=False) as heard:
        with started("live", model, *flags) as (_, client):
            fix = post(client, "Zoë/+/#", scan)
            topic = eventually(
                lambda: next((t for t in list(heard) if "device_tracker" in t), None)
            )
            assert re.fullmatch(r"ha/device_tracker/[\w-]+/[\w-]+/config", topic, re.ASCII)
            tracker = json.loads(heard[topic])
            assert tracker["device"]["name"] == "Zoë/+/#"
            position = json.loads(eventually(lambda: heard.get(tracker["json_attributes_topic"])))
            expected = {"longitude": fix["x"], "latitude": fix["y"], "gps_accuracy": fix["radius"]}
            assert position.items() >= expected.items()
            assert heard[tracker["json_attributes_topic"].replace("position", "room")].endswith(
                "floor 0"
            )
        eventually(lambda: heard["my/house/status"] == "offline")


@slow
def test_a_frozen_broker_holds_up_nothing(broker, started, model_file, scan, eventually):
    with (
        broker.start().home_assistant() as heard,
        started("live", model_file, "--mqtt", broker.url) as (_, client),
    ):
        eventually(lambda: heard.get("vtrs/status") == "online")
        broker.process.send_signal(signal.SIGSTOP)
        try:
            assert {post(client, f"d{n % 50}", scan)["status"] for n in range(300)} == {"ok"}
            post(client, "d7", {})
        finally:
            broker.process.send_signal(signal.SIGCONT)
        eventually(lambda: heard.get("vtrs/d7/room") == "not_home")


def test_nothing_queues_for_a_broker_that_takes_nothing(client_of, locator, scan, eventually):
    from unittest.mock import Mock

    from vtrs_fast.live.mqtt import Publisher

    publisher = Publisher("127.0.0.1")
    publisher._client, publisher._is_connected = (stalled := Mock()), True
    stalled.want_write.return_value = True
    client = client_of(locator, jobs=[publisher])
    for _ in range(20):
        post(client, "a", scan)
    eventually(lambda: stalled.want_write.call_count > 3)
    post(client, "a", {})
    assert stalled.publish.call_count == 0
    stalled.want_write.return_value = False
    eventually(lambda: stalled.publish.call_count >= 3)
    assert stalled.publish.call_args_list[1].args == ("vtrs/a/room", "not_home")


@slow
def test_a_password_is_used_and_never_logged(broker, started, model_file, eventually, monkeypatch):
    users = broker.folder / "users"
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "me", "s3cr@t"], check=True)
    broker.start(f"password_file {users}")
    monkeypatch.setenv("VTRS_MQTT_PASSWORD", "s3cr@t")
    for login, outcome in (("me", "is connected"), ("me:s3cr%40x", "refuses the connection")):
        with started("live", model_file, "--mqtt", broker.url.replace("//", f"//{login}@")) as (
            server,
            _,
        ):
            eventually(lambda: outcome in server.log.read_text())  # noqa: B023
            assert "s3cr" not in server.log.read_text()


@given(strategies.sets(strategies.text("aA-_/+# é\0$", min_size=1, max_size=4), max_size=20))
def test_each_name_has_its_own_plain_topic(names):
    from vtrs_fast.live.home_assistant import topic_name

    topics = set(map(topic_name, names))
    assert len(topics) == len(names)
    assert all(re.fullmatch("[a-z0-9_-]+", topic) for topic in topics)
    assert all(topic_name(topic) != topic for topic in topics - names)


@pytest.mark.parametrize(
    "url", ["", "a..b", "http://127.0.0.1:1", "mqtt://me:s3cr/t@127.0.0.1", "127.0.0.1/a/+"]
)
def test_a_bad_address_is_refused_unshown(url):
    from vtrs_fast.live.mqtt import Publisher

    with pytest.raises(vf.InputError, match="MQTT") as refusal:
        Publisher(url)
    assert "s3cr" not in str(refusal.value)
