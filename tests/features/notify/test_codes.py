"""A code means one incident, to everyone, for at least a month."""

import asyncio
from dataclasses import replace

import pytest

from bridge.common.durations import DAY
from bridge.common.errors import Unavailable
from bridge.features.demo.samples import alerts
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.notify.codes.log import CodeLog
from bridge.shell.context import reader_for
from tests.support.notifying import Pager, baseline, depends, minute, run
from tests.support.serving import client_for
from tests.support.stores import feed, scratch_bridge, set_clock
from tests.support.upkeep import restore

ROUTE = {"to": "team", "wait": "0s", "update": "0s", "escalate": [{"after": "10m", "to": "lead"}]}


def codes(hooks):
    return [each.json()["data"]["code"] for each in hooks.received]


async def test_a_code_lasts_through_a_late_cause_a_restart_and_an_escalation_to_the_end(either, hooks):
    pager = Pager(either, hooks, [ROUTE])
    await depends(either, a=["b"])
    await pager.at(0, run(0, "UNDONE", "b"))
    assert await pager.at(1, run(1, "ERROR", "a")) == ["team cause_found"]
    pager.restart()
    await pager.at(2, run(2, "FINISH", "a"))
    assert "lead escalated" in await pager.at(11)
    await pager.at(12, run(12, "FINISH", "b"))

    assert set(codes(hooks)) == {1} and pager.last["type"] == "recovered"
    assert pager.last["text"].startswith("[Dataphin] #1 ")
    assert "robot" not in hooks.received[0].json()["data"]["text"]
    assert '<b id="code">#1</b>' in (await client_for(either).get(f"/incidents/{pager.last['root']}")).text


async def test_two_causes_of_one_effect_do_not_share_its_code(bridge, hooks):
    pager = Pager(bridge, hooks, [ROUTE])
    await depends(bridge, a=["c"], b=["c"])
    await pager.at(0, run(0, "UNDONE", "c"))
    await pager.at(1, run(1, "ERROR", "a"), run(1, "ERROR", "b"))
    assert sorted(codes(hooks)) == [1, 1, 2]


async def test_each_line_of_a_digest_has_its_code(bridge, hooks):
    pager = Pager(bridge, hooks, [ROUTE])
    await pager.at(0, *(alerts.stream(minute(0), "JOB_FAILURE", f"job{number}") for number in range(8)))
    assert sorted(each["code"] for each in pager.last["messages"]) == list(range(1, 9))
    assert all(f"\n- #{number} " in pager.last["text"] for number in range(1, 9))


async def test_a_digest_links_to_its_worst_incident_and_to_the_list(bridge, hooks):
    pager = Pager(bridge, hooks, [ROUTE])
    lesser = [alerts.stream(minute(0), "BACKPRESSURE", f"job{number}") for number in range(7)]
    await pager.at(0, *lesser, alerts.stream(minute(0), "JOB_FAILURE", "stopped"))

    (worst,) = (tree.root for tree in await reader_for(bridge.db).trees() if "stopped" in tree.element)
    assert pager.last["links"] == {
        "The worst": f"https://alarms.example/incidents/{worst}",
        "Console": "https://alarms.example",
    }


async def test_nothing_is_sent_before_its_code_is_stored(bridge, hooks, monkeypatch):
    async def away(*_):
        raise Unavailable("away")

    monkeypatch.setattr(CodeLog, "_insert", away)
    with pytest.raises(Unavailable):
        await Pager(bridge, hooks, [ROUTE]).at(0, baseline(0))
    assert not hooks.received


async def issue(bridge, names, log=None):
    """Gives codes to incidents that differ only in their addresses."""
    (tree,) = await reader_for(bridge.db).trees()
    incidents = [Incident(name, replace(tree, alarm=name, root=name), []) for name in map(str, names)]
    log = log or CodeLog(bridge.db)
    return await log.issue(lambda issuing: [issuing.number_for([each]) for each in incidents], incidents, {}, ())


async def test_no_code_is_used_again_within_a_month_of_a_storm_and_then_they_are_short_again(bridge):
    set_clock(bridge, minute(0))
    await feed(bridge, [run(0, "ERROR")])
    assert await issue(bridge, range(3_000)) == list(range(1, 3_001))
    set_clock(bridge, minute(0) + 32 * DAY)
    assert await issue(bridge, ["later", 0]) == [3_001, 1]
    set_clock(bridge, minute(0) + 50 * DAY)
    assert await issue(bridge, ["much later"]) == [2]
    set_clock(bridge, minute(0) + 100 * DAY)
    assert await issue(bridge, ["last"]) == [3]
    assert sorted((await CodeLog(bridge.db).refresh()).codes) == [1, 2, 3, 3_001]


async def test_two_servers_agree_on_the_codes(either):
    await feed(either, [run(0, "ERROR")])
    one, other = await asyncio.gather(issue(either, range(250)), issue(either, range(400, 150, -1)))
    by_name = dict(zip(range(250), one, strict=True))
    assert all(by_name.setdefault(name, code) == code for name, code in zip(range(400, 150, -1), other, strict=True))
    assert len(set(by_name.values())) == len(by_name)


async def test_codes_are_in_the_export(bridge):
    await feed(bridge, [run(0, "ERROR")])
    await issue(bridge, "ab")
    async with scratch_bridge() as target:
        await restore(bridge, target)
        assert await issue(target, "b") == [2]
        # The lost store may have given 3 to another incident since its export.
        assert await issue(target, "cb") == [303, 2]
        assert await issue(target, "d") == [304]
