"""The routes change while the notifier runs."""

import asyncio
import time

import pytest

from bridge.alarms.writing.sweep import sweep
from bridge.features.notify import notifier
from bridge.features.notify.channels.base import Miss
from bridge.features.notify.channels.webhook import Webhook
from bridge.features.notify.succession import Succession
from bridge.shell.context import board_for
from bridge.shell.process import health_for
from tests.support.notifying import Pager, minute, routes_from, run
from tests.support.stores import feed, set_clock


class Reloading(Pager):
    def restart(self):
        db = self.bridge.db
        self.succession = Succession(board_for(db), lambda: self.routes, None, health_for(db))

    @property
    def notifier(self):
        return self.succession.notifier

    async def change(self, receivers=None, routes=({"to": "team", "wait": "0s"},), **more):
        receivers = receivers or {"team": {"webhook": {"url": f"{self.hooks.url}/team"}}}
        earlier = self.notifier
        self.routes = routes_from({"receivers": receivers, "routes": routes} | more)
        await self.succession.follow_routes()
        assert self.notifier is not earlier


async def test_a_wait_and_a_thread_carry_on(either, hooks):
    routes = [{"to": "team", "wait": "2m"}]
    pager = Reloading(either, hooks, routes)
    await pager.at(0)
    assert await pager.at(1, run(1, "ERROR")) == []
    await pager.change(routes=routes)
    assert await pager.at(2.9) == []
    assert await pager.at(3) == ["team new"]

    await pager.change(routes=routes)
    assert await pager.at(4) == []
    assert await pager.at(10, run(10, "FINISH")) == ["team recovered"]


async def with_a_message_under_way(bridge, hooks, monkeypatch):
    """Gives the pager, and an event until which no message gets through."""

    async def slowly(channel, message, http):
        await answered.wait()
        return await send(channel, message, http)

    answered = asyncio.Event()
    send = Webhook.send
    monkeypatch.setattr(Webhook, "send", slowly)
    pager = Reloading(bridge, hooks, [{"to": "team", "wait": "0s"}])
    set_clock(bridge, minute(0))
    await feed(bridge, [run(0, "ERROR")])
    await sweep(bridge, minute(0))
    await pager.notifier.look()
    return pager, answered


async def test_a_message_under_way_is_finished_and_not_repeated(bridge, hooks, monkeypatch):
    pager, answered = await with_a_message_under_way(bridge, hooks, monkeypatch)

    changing = asyncio.create_task(pager.change())
    await asyncio.sleep(0)
    assert not changing.done()
    answered.set()
    await changing
    assert len(hooks.received) == 1 and await pager.at(1) == []


async def test_a_receiver_that_hangs_holds_up_no_change_and_hears_only_once(bridge, hooks, monkeypatch):
    pager, answered = await with_a_message_under_way(bridge, hooks, monkeypatch)
    monkeypatch.setattr(notifier, "_FINISH_WITHIN", 0.01)

    for prefix in ("[first]", "[second]"):
        await pager.change(prefix=prefix)
        await pager.notifier.look()
    answered.set()

    assert await pager.look() == ["team new"]
    assert await pager.at(1) == []
    assert await pager.at(10, run(10, "FINISH")) == ["team recovered"]
    assert pager.notifier.senders["team"].wording.routes is pager.routes


@pytest.mark.parametrize("name", ["team", "trade"])
async def test_a_message_that_hangs_goes_by_the_receivers_new_settings(bridge, hooks, monkeypatch, name):
    pager, answered = await with_a_message_under_way(bridge, hooks, monkeypatch)
    monkeypatch.setattr(notifier, "_FINISH_WITHIN", 0.01)

    await pager.change({name: {"webhook": {"url": f"{hooks.url}/mended"}}}, [{"to": name, "wait": "0s"}])
    answered.set()

    assert await pager.look() == ["mended new"]
    assert await pager.at(1) == []


async def test_a_rate_is_kept_through_a_change_of_name(bridge, hooks):
    pager = Reloading(bridge, hooks)
    robot = {"dingtalk": {"url": f"{hooks.url}/robot"}}
    await pager.change({"team": robot})
    now = time.time()
    pager.notifier.senders["team"]._pace.add((now - each / 100 for each in range(20)), now)

    await pager.change({"trade": robot}, [{"to": "trade"}])
    assert pager.notifier.senders["trade"].is_resting


async def test_a_failing_receiver_rests_on_unless_its_settings_change(bridge, hooks):
    pager = Reloading(bridge, hooks)
    pager.notifier.senders["team"]._rests_until = time.monotonic() + 600
    await pager.change()
    assert pager.notifier.senders["team"].is_resting
    await pager.change({"team": {"webhook": {"url": f"{hooks.url}/mended"}}})
    assert not pager.notifier.senders["team"].is_resting


async def test_what_is_owed_is_kept_for_the_addresses_that_stay(bridge, hooks):
    urls = [f"{hooks.url}/{name}" for name in ("stays", "leaves")]
    pager = Reloading(bridge, hooks)
    await pager.change({"team": {"alertmanager": {"url": urls}}})
    sender = pager.notifier.senders["team"]
    sender._stragglers.owe(sender.wording.test(0), [Miss(url, "down") for url in urls])

    await pager.change({"team": {"alertmanager": {"url": urls[:1]}}})
    assert list(pager.notifier.senders["team"]._stragglers.behind(time.monotonic())) == urls[:1]
