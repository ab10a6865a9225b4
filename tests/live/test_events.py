"""The stream of events and the replay, on an event loop with no network."""

import asyncio
import json

import numpy as np
import pytest

import vtrs_fast as vf


class Viewer:
    def __init__(self, events, stalls=False):
        self.text, self.status = "", None
        self.reads, self.leaves = asyncio.Event(), asyncio.Event()
        if not stalls:
            self.reads.set()
        self.task = asyncio.create_task(
            events({"type": "http", "method": "GET"}, self._receive, self._send)
        )

    async def _receive(self):
        await self.leaves.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message):
        self.status = message.get("status", self.status)
        if "body" in message:
            await self.reads.wait()
            self.text += message["body"].decode()

    async def sees(self, words):
        async with asyncio.timeout(120):
            while words not in self.text:
                await asyncio.sleep(0.01)

    def fixes(self):
        texts = self.text.split("\n\n")
        return [json.loads(text[6:]) for text in texts if text.startswith("data: ")]


@pytest.fixture
def devices(locator):
    from vtrs_fast.live.devices import Devices

    return Devices(lambda: locator)


@pytest.fixture
def events(devices, monkeypatch):
    from vtrs_fast.live.events import Events

    monkeypatch.setattr("vtrs_fast.live.events.STALL_SECONDS", 3600)
    return Events(devices)


def test_a_viewer_gets_the_present_then_each_change(devices, events, scan):
    async def watch():
        devices.update("first", scan, None, 1)
        viewer = Viewer(events)
        await viewer.sees("first")
        fix = devices.update("second", scan, None, 2)
        devices.forget("first")
        await viewer.sees('event: gone\ndata: {"device":"first"}\n\n')
        viewer.leaves.set()
        await viewer.task
        first, second = viewer.fixes()
        assert first["trail"] == [[fix.x, fix.y]]
        assert second.items() >= {**fix.to_dict(), "device": "second", "time": 2}.items()
        assert events.viewers == 0

    asyncio.run(watch())


def test_a_stalled_viewer_holds_up_nobody_and_then_gets_only_the_latest(devices, events, scan):
    async def watch():
        slow, quick = Viewer(events, stalls=True), Viewer(events)
        await quick.sees("alive")
        for second in range(500):
            devices.update("a", scan, None, float(second))
            await asyncio.sleep(0)
        await quick.sees('"time":499')
        slow.reads.set()
        await slow.sees('"time":499')
        assert len(slow.fixes()) == 1
        events.close()
        await asyncio.gather(slow.task, quick.task)

    asyncio.run(watch())


def test_a_viewer_that_fell_behind_is_told_the_true_age(devices, events, scan):
    async def watch():
        devices.clock = lambda: 100
        slow, quick = Viewer(events, stalls=True), Viewer(events)
        await quick.sees("alive")
        devices.update("a", scan)
        await quick.sees('"age"')
        devices.clock = lambda: 107
        slow.reads.set()
        await slow.sees('"age"')
        assert [fix["age"] for fix in quick.fixes() + slow.fixes()] == [0, 7]
        events.close()
        await asyncio.gather(slow.task, quick.task)

    asyncio.run(watch())


def test_viewers_are_limited_and_a_stalled_one_loses_its_place(events, monkeypatch):
    monkeypatch.setattr("vtrs_fast.live.events.MAX_VIEWERS", 1)
    monkeypatch.setattr("vtrs_fast.live.events.STALL_SECONDS", 0.05)

    async def watch():
        stalled, refused = Viewer(events, stalls=True), Viewer(events)
        await asyncio.gather(stalled.task, refused.task)
        assert (stalled.status, refused.status, events.viewers) == (200, 429, 0)

    asyncio.run(watch())


@pytest.mark.parametrize("together", [False, True])
def test_a_replay_ends_where_tracking_does(devices, locator, walks, together):
    from vtrs_fast.live.feeds import Replay

    shuffled = walks[np.random.default_rng(0).permutation(len(walks))]
    asyncio.run(Replay(shuffled, speed=1e6, together=together)(devices))
    expected = locator.track(walks)
    for row in (29, 59):
        fix = devices.by_name[str(walks.device[row])].fix
        assert (fix.x, fix.y, fix.time) == (*expected.xy[row], walks.time[row])


@pytest.mark.parametrize(("together", "due"), [(False, [0, 1, 6, 8]), (True, [0, 0, 1, 2])])
def test_a_replay_keeps_the_pace_but_shortens_long_gaps(devices, walks, monkeypatch, together, due):
    from vtrs_fast.live import feeds

    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    log = walks[:4].replace(device=["a", "a", "b", "b"], time=[0, 2, 5000, 5004])
    monkeypatch.setattr(feeds, "monotonic", lambda: 0)
    monkeypatch.setattr(feeds.asyncio, "sleep", sleep)
    asyncio.run(feeds.Replay(log, speed=2, together=together)(devices))
    assert waits[:4] == due


def test_a_log_needs_times_and_the_models_aps(locator, walks):
    from vtrs_fast.live.feeds import Replay

    with pytest.raises(vf.InputError, match="time"):
        Replay(walks.replace(time=None))
    with pytest.raises(vf.InputError, match="elsewhere"):
        Replay(vf.Survey.from_scans([{"elsewhere": -50}], time=1)).check(locator)
