"""From each way of asking to what the group is told."""

import re

import pytest

from bridge.alarms.failure import KnownFailure
from bridge.features.chat.answering import Answering
from bridge.features.dataphin.sync import Sync
from bridge.features.demo.samples import alerts
from bridge.features.failures.stored import save_failure
from bridge.features.rerun.handing_back import hand_back_overdue
from bridge.features.rerun.log import RerunLog
from tests.features.chat.test_commands import CHAT, ROUTE, Group
from tests.features.rerun.test_once import ask, at_the_call, the_alarm
from tests.support.notifying import Pager, depends, minute, run
from tests.support.program import lines
from tests.support.serving import TOKENS, bearer, client_for
from tests.support.stand_in import Reply
from tests.support.stores import scratch_bridge, set_clock, snapshot
from tests.support.upkeep import faults, restore

PEOPLE = {
    "li": {"dingtalk_id": "0451", "role": "operate"},
    "wang": {"dingtalk_id": "0452", "role": "operate"},
    "zhao": {"dingtalk_id": "0453"},
}


class Operators(Group):
    def __init__(self, bridge, hooks, dataphin, route=ROUTE):
        self.dataphin = dataphin
        Pager.__init__(self, bridge, hooks, [route], people=PEOPLE, chat=CHAT)

    def restart(self):
        Pager.restart(self)
        self.answering = Answering(self.dataphin.context(self.bridge))

    async def sync(self, number):
        set_clock(self.bridge, minute(number))
        await Sync(self.bridge, self.dataphin.access()).job().work()
        return await self.at(number + 0.1)


def failure(number, task="orders", **fields):
    return run(number, "ERROR", task, **{"execute_start_time": alerts.local(minute(number - 11))} | fields)


@pytest.fixture
def group(bridge, hooks, dataphin):
    return Operators(bridge, hooks, dataphin)


@pytest.fixture
async def several(group, dataphin):
    """One incident, of three failed runs."""
    tasks = ["orders", "items", "shops"]
    await depends(group.bridge, **{"7001": tasks})
    down = alerts.quality(minute(-0.5), "DATA_SOURCE", "db", object_id="7001")
    assert await group.at(0, down, *(failure(0, task) for task in tasks)) == ["team new"]
    await group.at(1)
    return [dataphin.failed(task) for task in tasks]


@pytest.mark.parametrize("lags", [False, True])
async def test_the_group_hears_of_a_rerun_by_the_owner_and_of_its_success(group, dataphin, lags):
    dataphin.lags = lags
    known = dataphin.failed()
    await group.at(0, failure(0))
    await group.at(1)
    await group.say("take 1")
    assert await group.at(6) == ["team taken"]
    await group.at(7)
    assert "已受理重跑" in await group.say("重跑 1")
    assert await group.sync(12) == ["team taken"] and "rerun sent to Dataphin" in group.last["text"]
    assert await group.sync(40) == []

    dataphin.ends(known, "SUCCESS", minute(45))
    assert await group.sync(46) + await group.at(52) == ["team recovered"]


@pytest.mark.parametrize("minutes_ahead", [-1, 3])
async def test_a_rerun_is_told_once_though_the_server_has_another_clock(bridge, hooks, dataphin, minutes_ahead):
    group = Operators(bridge, hooks, dataphin, ROUTE | {"update": "0s"})
    dataphin.failed()
    await group.at(0, failure(0))
    await group.at(1)
    await group.say("take 1")
    assert await group.at(6) == ["team taken"]
    set_clock(bridge, minute(6 + minutes_ahead))
    await group.say("rerun 1")

    assert [await group.at(number) for number in (7, 8, 9, 10)] == [["team taken"], [], [], []]


@pytest.mark.parametrize("story", ["no alert", "an alert too", "a state that lags", "alerts with no start"])
async def test_a_new_failure_is_news_once(group, dataphin, story):
    dataphin.lags = story == "a state that lags"
    known = dataphin.failed()
    await group.at(0, failure(0, **{"execute_start_time": None} if story == "alerts with no start" else {}))
    await group.at(1)
    await group.say("rerun 1", identity="frame")
    assert await group.at(6) == ["team taken"]
    dataphin.ends(known, "FAILED", minute(12))
    sent = [failure(12, execute_start_time=alerts.local(minute(11.5)))] if story == "an alert too" else []

    assert await group.at(12, *sent) + await group.sync(13) + await group.sync(19) == ["team failed_again"]
    assert not (await the_alarm(group.bridge)).is_taken
    group.restart()
    assert "not sent twice" in await group.say("rerun 1", identity="frame") and dataphin.writes == 1
    assert await faults(group.bridge) == []
    async with scratch_bridge() as restored:
        set_clock(restored, group.bridge.db.now())
        await restore(group.bridge, restored)
        assert await snapshot(restored) == await snapshot(group.bridge)


async def test_a_rerun_that_never_starts_is_handed_back_even_with_no_sync(group, dataphin):
    known = dataphin.failed()
    accepted = {"Success": True, "InstanceStatusList": [{"Id": known.instance, "Status": "SUCCESS"}]}
    at_the_call(dataphin, lambda _: Reply(accepted))
    await group.at(0, failure(0))
    await group.at(1)
    await ask(group.bridge, dataphin)
    assert await group.sync(10) == ["team taken"]

    await group.at(17)
    await hand_back_overdue(group.bridge, RerunLog(group.bridge.db))

    assert (await the_alarm(group.bridge)).owner is None
    assert await group.at(17.1) == ["team reminder"]
    assert "lead escalated" in await group.at(28)


async def test_the_chat_can_ask_why_a_rerun_failed(group, dataphin):
    async def read_log(kind, text):
        await save_failure(group.bridge.db, await the_alarm(group.bridge), KnownFailure(kind, text, minute(0)))

    known = dataphin.failed()
    await group.at(0, failure(0))
    await read_log("connection", "Connection refused")
    await group.at(1)
    await group.say("rerun 1")
    await group.at(6)
    dataphin.ends(known, "FAILED", minute(12))
    assert await group.sync(13) == ["team failed_again"]
    assert "Why" not in await group.say("status 1")
    assert "重跑失败" in (await the_alarm(group.bridge)).message

    await read_log("missing data", "FAILED:\nTable not found")
    await group.at(14)

    assert "ods.orders 的失败原因：数据缺失 — FAILED: Table not found" in await group.say("状态 1")


async def test_several_runs_need_a_timely_reply_from_the_same_operator(group, dataphin, several):
    assert "needs role: operate for zhao" in await group.say("rerun 1", "0453")
    assert "You can send" in await group.say("rerun 1 了吗")
    assert (await group.say("rerun 1")).count("\n- ods.") == 3
    assert "No list is waiting" in await group.say("rerun 1 yes", "0452")
    await group.at(7)
    assert "No list is waiting" in await group.say("rerun 1 yes")
    await group.say("rerun 1", arrives=False)
    assert "No list is waiting" in await group.say("rerun 1 yes")
    assert dataphin.actions == []

    await group.say("rerun 1")
    dataphin.ends(several[1], "FAILED", minute(7.5))
    dataphin.failed("late")
    await group.at(8, failure(8, "shops"), failure(8, "late"))
    reply = await group.say("重跑 1 确认")

    assert dataphin.reruns == ["orders"] and reply.count("已恶化") == 2
    assert not (await group.trees())["ods.shops"].is_taken


async def test_the_page_lists_the_runs_and_reruns_those_that_are_ticked(group, dataphin, several):
    client = client_for(group.bridge, dataphin=dataphin.switched_on())
    (incident,) = (await client.get("/api/v1/incidents")).json()
    path = re.search(r'action="(/rerun/[^"]+)"', (await client.get(f"/incidents/{incident['id']}")).text)[1]
    fields = dict(re.findall(r'name="(run:[^"]+|seen_at|request_id)" value="([^"]+)"', (await client.get(path)).text))
    assert len(fields) == 5 and dataphin.actions == []
    fields.popitem()

    answers = [(await client.post(path, data=fields)).text for _ in range(2)]

    assert answers[0].count("has accepted") == answers[1].count("not sent twice") == dataphin.writes == 2
    assert "/rerun/" not in (await client_for(group.bridge).get(f"/incidents/{incident['id']}")).text


async def test_the_api_needs_an_operator_who_has_seen_the_list(group, dataphin, several):
    client = client_for(group.bridge, TOKENS, dataphin=dataphin.switched_on())
    (incident,) = (await client.get("/api/v1/incidents", headers=bearer("read"))).json()

    async def post(role="operate", **fields):
        return await client.post("/api/v1/rerun", json={"root": incident["id"]} | fields, headers=bearer(role))

    assert [(await post("read")).status_code, (await post()).status_code, dataphin.actions] == [403, 409, []]
    listed = (await post(dry_run=True)).json()
    done = await post(seen={each["root"]: each["condition"] for each in listed["runs"]}, seen_at=listed["listed_at"])
    assert (done.status_code, dataphin.writes) == (200, 3)
    assert await group.at(6) == ["team taken"]


async def test_fifty_are_rerun_at_a_time(group, dataphin):
    tasks = [f"task_{number}" for number in range(52)]
    await depends(group.bridge, **{"7001": tasks})
    down = alerts.quality(minute(-0.5), "DATA_SOURCE", "db", object_id="7001")
    await group.at(0, down, *(failure(0, task) for task in tasks))
    for task in tasks:
        dataphin.failed(task)

    for number, writes in [(1, 50), (2, 52)]:
        await group.at(number)
        assert "2 more are left" in await group.say("rerun 1")
        await group.say("rerun 1 yes")
        assert dataphin.writes == len(set(dataphin.reruns)) == writes


def test_the_command(dataphin, request):
    program = request.getfixturevalue("run")
    dataphin.failed()
    program("ingest", "-", input=lines([failure(0)]))
    root = program.json("active")[0]["root"]
    program.env |= dataphin.settings() | {"BRIDGE_DATAPHIN_RERUN": "true"}

    assert f"Rerunning {root} ods.orders" in program("rerun", root).stdout and dataphin.reruns == ["orders"]
