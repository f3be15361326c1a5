"""When alerts alone suggest that an incident is over, and the near misses."""

from random import Random

import pytest

from bridge.alarms import codec
from bridge.alarms.reading.summaries import open_trees
from bridge.features.demo.samples import alerts
from bridge.features.incidents.correlation.recovery import KEY_TASK, LATER_RUN, RULES_TASK, with_hints
from bridge.features.incidents.hints import read_finishes
from bridge.features.incidents.lineage.imports import save_lineage
from bridge.shell.context import reader_for
from tests.features.incidents.test_incidents import at, baseline, rule
from tests.support.serving import client_for
from tests.support.stores import TONIGHT, feed


def fails(minutes, task, **fields):
    return alerts.batch(at(minutes), "ERROR", task, TONIGHT, **fields)


def finishes(minutes, task, date=TONIGHT, **fields):
    return alerts.batch(at(minutes), "FINISH", task, date, **fields)


def broken(minutes):
    return baseline(minutes, "BROKEN_LINE", "finance", "orders", run=TONIGHT)


THREE, FOUR = "2026-01-01 03:00:00", "2026-01-01 04:00:00"
SOURCE = alerts.quality(at(0), "DATA_SOURCE", "db", object_id="7001")
RULE_FAILS_A_RUN = [rule(0, "orders"), fails(1, "orders")]

TIMELINES = {
    "a baseline whose key task has finished": ([broken(0), finishes(10, "orders")], True),
    "a baseline that alerts again": ([broken(0), finishes(10, "orders"), broken(20)], False),
    "a baseline whose key task finished for another date": ([broken(0), finishes(10, "orders", "20251101")], False),
    "a rule whose run has finished": ([*RULE_FAILS_A_RUN, finishes(10, "orders")], True),
    "a rule whose run is still failed": (RULE_FAILS_A_RUN, False),
    "a rule that fires again": ([*RULE_FAILS_A_RUN, finishes(10, "orders"), rule(20, "orders")], False),
    "a rule that failed no run": ([rule(0, "orders"), finishes(10, "orders")], False),
    "a source whose readers have all finished": (
        [SOURCE, fails(1, "a"), fails(2, "b"), finishes(10, "a"), finishes(11, "b")],
        True,
    ),
    "a source with one reader left": ([SOURCE, fails(1, "a"), fails(2, "b"), finishes(10, "a")], False),
    "a source that failed no reader": ([SOURCE, finishes(10, "a")], False),
}


@pytest.mark.parametrize(("sent", "expected"), TIMELINES.values(), ids=TIMELINES)
async def test_timeline(bridge, sent, expected):
    await save_lineage(bridge.db, {"7001": ["ods.a", "ods.b"]})
    await feed(bridge, sent)
    client = client_for(bridge)

    (incident,) = (await client.get("/api/v1/incidents")).json()

    assert incident["probably_over"] is expected
    for path in ("/", "/handover", f"/alarms/{incident['id']}"):
        assert ("Probably over" in (await client.get(path)).text) is expected, path


async def test_the_terminal_says_so(bridge, run):
    await feed(bridge, [broken(0), finishes(10, "orders")])
    (tree,) = await reader_for(bridge.db).trees()
    said = f"Probably over: the runs behind it had finished by {alerts.local(at(10))[5:16]}"

    for command in (["incidents"], ["show", tree.root], ["handover"]):
        assert said in " ".join(run(*command).stdout.split()), command


@pytest.mark.parametrize(
    ("failed", "finished", "expected"), [(THREE, THREE, True), (THREE, FOUR, False), ("", "", False)]
)
async def test_only_a_finish_for_the_same_hour_hints_at_an_hourly_run(bridge, failed, finished, expected):
    await feed(
        bridge, [fails(0, "hourly", due_time=failed), finishes(60, "hourly", instance_id="t_2", due_time=finished)]
    )

    (tree,) = await reader_for(bridge.db).trees()
    assert bool(tree.hint) is expected


async def test_a_historic_finish_says_nothing_of_a_rule(bridge):
    await feed(bridge, [rule(0, "orders"), finishes(10, "orders", "20251101")])

    (tree,) = await reader_for(bridge.db).trees()
    assert tree.hint is None


@pytest.mark.parametrize(("seed", "unrelated"), [(0, 0), (1, 40), (2, 40)])
async def test_hints_are_those_that_all_the_finishes_give(either, seed, unrelated):
    """With many `unrelated` finishes, those that matter are looked up by name."""
    bridge = either
    rng = Random(seed)
    sent = [finishes(1, f"unrelated_{number}") for number in range(unrelated)]
    for number in range(20):
        task = f"task_{number}"
        alarms = [
            rule(0, task),
            baseline(0, "BROKEN_LINE", f"baseline_{number}", task, run=TONIGHT),
            fails(0, task, due_time=THREE),
            fails(0, f"other_{number}"),
        ]
        other_run = {"instance_id": f"again_{number}"} if number % 3 == 0 else {}
        sent += [
            alarms[number % len(alarms)],
            fails(0, f"unfinished_{number}"),
            finishes(rng.randint(-2, 20), task, due_time=THREE, **other_run),
        ]
    await feed(bridge, sent)

    every_finish = await read_finishes(bridge.db.store, at(-60), at(60))
    expected = {tree.root: tree.hint for tree in with_hints(await open_trees(bridge.db), every_finish)}

    assert {tree.root: tree.hint for tree in await reader_for(bridge.db).trees()} == expected
    assert {hint.wording for hint in expected.values() if hint} == {RULES_TASK, KEY_TASK, LATER_RUN}


async def test_one_open_alarm_does_not_read_every_finish(bridge, monkeypatch):
    await feed(bridge, [broken(0), *(finishes(5, f"task_{number}") for number in range(30)), finishes(10, "orders")])
    decoded = []
    decode = codec.decode_run
    monkeypatch.setattr(codec, "decode_run", lambda text: decoded.append(text) or decode(text))

    (tree,) = await reader_for(bridge.db).trees()

    assert tree.hint == (KEY_TASK, at(10))
    assert len(decoded) == 1
