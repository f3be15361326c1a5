"""Run times, findings and alarm focus, from alerts to answers."""

from collections import Counter
from random import Random

import httpx
import pytest

from bridge.alarms.reading.listing import ListingRequest
from bridge.alarms.runs import FINISH_TIME, RUN_TIME
from bridge.common.durations import DAY, HOUR, MINUTE
from bridge.common.errors import Unavailable
from bridge.features.browse.active import ask_active
from bridge.features.browse.elements import ask_projects
from bridge.features.dataphin.sync import Sync
from bridge.features.demo.samples import alerts
from bridge.features.demo.samples.demo import demo_night
from bridge.features.demo.samples.weeks import finished, run_date
from bridge.features.insights import tables as insights_tables
from bridge.features.insights.analysis.outlook import Sample, crossing_of
from bridge.features.insights.analysis.passes import Analysis
from bridge.features.insights.listing import InsightsRequest, ask_insights
from bridge.features.insights.run_trend import RunTrendOptions, ask_run_trend
from bridge.shell.context import board_for, context_for, reader_for
from bridge.store import tables
from tests.support.acting import context_of
from tests.support.dataphin import RUNS_FOR, Dataphin
from tests.support.notifying import routes_from
from tests.support.program import eventually
from tests.support.serving import client_for, serving
from tests.support.stores import NOW, TONIGHT, default_mapper, differences, feed, rows, scratch_bridge, with_policy
from tests.support.upkeep import faults, restore
from tests.test_docs import blocks, shell

MIDNIGHT = NOW - (NOW + 8 * HOUR) % DAY
LEARNED = [
    *(
        insights_tables.AVERAGES,
        tables.DATA_POINTS,
        insights_tables.CHANGE_POINTS,
        insights_tables.CHANGE_SUGGESTIONS,
        insights_tables.TREND_ALARMS,
    ),
    *(
        insights_tables.ARROW_WINDOWS,
        insights_tables.PARAMETER_INFO,
        insights_tables.WAVE_STREAM,
        insights_tables.FINDINGS,
        insights_tables.LEARNED,
    ),
    *(insights_tables.ALARM_FOCUS, insights_tables.CHILD_ELEMENTS),
]


def nightly(minutes, task="orders", starts=2 * HOUR):
    """A run each night up to last night, that takes so many minutes."""
    return [finished(task, MIDNIGHT - (len(minutes) - n) * DAY + starts, 60 * each) for n, each in enumerate(minutes)]


def noisy(levels, share=0.05):
    rng = Random(1)
    return [level * rng.gauss(1, share) for level in levels]


async def analyse(bridge, mapper=None):
    analysis = Analysis(bridge.db, (mapper or default_mapper()).mappings)
    await analysis.one_pass()
    return analysis.analysed


async def findings(bridge):
    return await ask_insights(context_of(bridge), InsightsRequest(since="365d"))


async def trend(bridge, element="ods.orders", **options):
    return (await ask_run_trend(reader_for(bridge.db), RunTrendOptions(element=element, **options))).series


async def learned(bridge):
    return Counter([(table.name, repr(row)) for table in LEARNED for row in await rows(bridge, table)])


async def test_a_step_is_one_finding_and_a_second_pass_reads_nothing(either):
    await feed(either, nightly(noisy([40] * 30 + [62] * 10)) + nightly(noisy([20] * 40), "steady"))

    assert (await analyse(either)).runs == 80
    (change,) = await findings(either)
    assert (change.element, change.parameter, (MIDNIGHT - change.time) // DAY) == ("ods.orders", RUN_TIME, 9)
    assert (change.before / 60, change.after / 60) == (pytest.approx(40, abs=2), pytest.approx(62, abs=3))
    assert [row["st"] for row in await rows(either, insights_tables.CHANGE_POINTS)] == [change.time]
    assert vars(await analyse(either)) == {"days": 0, "runs": 0, "tasks": 0}
    assert await reader_for(either.db).trees() == [] and await faults(either) == []


async def test_any_order_of_alerts_and_passes_and_a_rebuild_learn_the_same(bridge, tmp_path):
    mapper = with_policy(tmp_path, "rules: [{finish_by: '04:10'}]")
    sent = nightly(noisy([40] * 25 + [62] * 12)) + nightly([60 + 2 * n for n in range(30)], "growing") + demo_night(NOW)
    await feed(bridge, sent)
    await analyse(bridge, mapper)
    expected = await learned(bridge)
    assert sorted({each.kind for each in await findings(bridge)}) == ["change", "forecast"]

    in_order = sorted(sent, key=lambda alert: alert["received_at"])
    for arriving in (in_order, Random(1).sample(sent, len(sent))):
        async with scratch_bridge() as other:
            for first in range(0, len(sent), 30):
                await feed(other, arriving[first : first + 30])
                await analyse(other, mapper)
            assert not differences(expected, await learned(other))
    async with scratch_bridge() as rebuilt:
        await restore(bridge, rebuilt)
        await analyse(rebuilt, mapper)
        assert not differences(expected, await learned(rebuilt))


async def test_a_pass_that_dies_is_made_again(bridge, monkeypatch):
    async def dies(changes, deadline=None):
        if any(change.row.table is insights_tables.ANALYSED_DAYS for change in changes):
            raise Unavailable("killed")
        await write(changes)

    write = bridge.db.store.write
    await feed(bridge, nightly([40] * 5))
    with monkeypatch.context() as patched, pytest.raises(Unavailable):
        patched.setattr(bridge.db.store, "write", dies)
        await analyse(bridge)
    await analyse(bridge)

    assert [row["fw"] for row in await rows(bridge, insights_tables.ARROW_WINDOWS)] == [5, 5]


async def test_averages_have_the_least_and_the_greatest_over_several_passes(either):
    for hour, minutes in [(1, 10), (1.5, 20), (5, 60)]:
        alert = finished("orders", MIDNIGHT - DAY + int(hour * HOUR), 60 * minutes)
        alert["message_metadata"]["instance_id"] += str(hour)
        await feed(either, [alert])
        await analyse(either)

    assert [each[:5] for each in (await trend(either, window="day"))[RUN_TIME]] == [
        (RUN_TIME, MIDNIGHT - DAY, 1800, 600, 3600)
    ]
    assert [each.value for each in (await trend(either, window="hour"))[RUN_TIME]] == [900, 3600]
    assert [each.value for each in (await trend(either, window="5m"))[FINISH_TIME]] == [
        70 * MINUTE,
        110 * MINUTE,
        6 * HOUR,
    ]


async def test_a_finish_with_no_start_has_only_a_finish_time(bridge):
    await feed(bridge, [alerts.batch(NOW, "FINISH", "orders", TONIGHT, execute_start_time="")])
    await analyse(bridge)

    assert {parameter: len(points) for parameter, points in (await trend(bridge)).items()} == {
        RUN_TIME: 0,
        FINISH_TIME: 1,
    }


async def test_runs_that_the_sync_sees_count_once_and_are_exported(bridge):
    ended = NOW - 600
    await feed(bridge, [alerts.batch(NOW - 3_000, "ERROR", task, TONIGHT) for task in ("orders", "a", "b")])
    with Dataphin() as dataphin:
        for task in ("orders", "a", "b", "quiet"):
            dataphin.knows(task, ended=ended, date=TONIGHT)
        await Sync(bridge, dataphin.access()).once()
    await feed(bridge, [alerts.batch(ended + 20, "FINISH", "orders", TONIGHT, execute_start_time="")])

    async with scratch_bridge() as restored:
        await restore(bridge, restored)
        for each in (bridge, restored):
            assert (await analyse(each)).runs == 4
            for task in ("ods.orders", "ods.quiet"):
                assert [(point.time, point.value) for point in (await trend(each, task))[RUN_TIME]] == [
                    (ended, RUNS_FOR)
                ]


@pytest.mark.parametrize("expected", ["00:20", "00:20:00", "2026-01-01 00:20:00"])
async def test_a_forecast_goes_by_the_last_late_alert_across_midnight_unless_the_policy_says(
    bridge, tmp_path, expected
):
    late = alerts.batch(NOW - 20 * DAY, "UNDONE", "orders", run_date(NOW - 20 * DAY), threshold=[expected])
    await feed(bridge, [late, *nightly([60 + 2 * n for n in range(32)], starts=-2 * HOUR)])

    async def days_left(mapper=None):
        await analyse(bridge, mapper)
        return [round((each.expected - each.time) / DAY) for each in await findings(bridge) if each.kind == "forecast"]

    assert await days_left() == [9]
    assert await days_left(with_policy(tmp_path, "rules: [{match: {project: ods}, finish_by: '00:42'}]")) == [20]
    assert await days_left(with_policy(tmp_path, "rules: [{finish_by: '07:00'}]")) == []
    assert await rows(bridge, insights_tables.TREND_ALARMS) == []


def test_steady_tasks_and_steps_get_no_forecast_and_a_range_holds_the_truth():
    rng = Random(1)

    def crossings(shape):
        return [crossing_of([Sample(n * DAY, shape(n) + rng.gauss(0, 4)) for n in range(56)], 130) for _ in range(200)]

    assert not any(crossings(lambda n: 110))
    assert sum(map(bool, crossings(lambda n: 90 if n < 35 else 115))) <= 2
    assert sum(each.earliest <= 65 * DAY <= each.latest for each in filter(None, crossings(lambda n: 65 + n))) >= 180


async def test_arrows_and_projects(bridge):
    shapes = {"rising": [40] * 16 + [60] * 5, "falling": [60] * 16 + [40] * 5, "steady": [40] * 21}
    await feed(bridge, [alert for task, levels in shapes.items() for alert in nightly(noisy(levels), task)])
    await feed(bridge, [alerts.batch(NOW, "ERROR", "steady"), alerts.api(NOW, "OFFLINE", "stock")])
    await analyse(bridge)

    ods, others = await ask_projects(context_for(bridge.db))
    assert (ods.name, ods.severity.label, others.name) == ("ods", "Major", None)
    assert [(each.name, each.arrow) for each in ods.children] == [
        (f"ods.{name}", name) for name in ("steady", "falling", "rising")
    ]
    assert sorted(row["n"] for row in await rows(bridge, insights_tables.CHILD_ELEMENTS)) == [
        f"ods.{name}" for name in sorted(shapes)
    ]


async def test_focus_tells_the_usual_from_the_unexpected(either):
    def nights(task, reason, days, hours_earlier=0):
        times = [NOW - day * DAY - hours_earlier * HOUR for day in days]
        return [
            alerts.batch(time + late, each, task, run_date(time))
            for time in times
            for late, each in [(0, reason), (60, "FINISH")]
        ]

    past = (
        nights("usual", "ERROR", range(1, 13)) + nights("worse", "UNDONE", range(1, 13)) + nights("new", "ERROR", [20])
    )
    past += nights("moved", "ERROR", range(1, 13), hours_earlier=6) + nights("rare", "ERROR", [3])
    await feed(
        either,
        past + [alerts.batch(NOW, "ERROR", task, run_date(NOW)) for task in ("usual", "worse", "new", "moved", "rare")],
    )
    reader = reader_for(either.db)
    assert (await ask_active(context_for(reader.db), ListingRequest(unexpected=True))).total == 5
    await analyse(either)

    assert {tree.element: tree.focus.text for tree in await reader.trees()} == {
        "ods.usual": "opened on 12 of the last 14 days, at about this hour",
        "ods.worse": "opened on 12 of the last 14 days, but is worse than usual",
        "ods.moved": "opened on 12 of the last 14 days, mostly at other hours",
        "ods.rare": "opened on 1 of the last 14 days, at about this hour",
        "ods.new": "first time in 14 days",
    }
    assert [
        tree.element for tree in (await ask_active(context_for(reader.db), ListingRequest(unexpected=False))).items
    ] == ["ods.usual"]
    routes = routes_from(
        {
            "receivers": {"a": {"webhook": {"url": "http://127.0.0.1:9"}}},
            "routes": [{"to": "a", "match": {"unexpected": "true"}}],
        }
    )
    assert sum(any(routes.matching(tree)) for tree in await reader.trees()) == 4


async def test_historic_runs_leave_no_run_time_deadline_or_opening(bridge):
    old = [alerts.batch(NOW - day * DAY, "ERROR", "orders", f"202511{day:02}") for day in range(1, 13)]
    old += [alerts.batch(NOW - 900, "UNDONE", "orders", "20251201", threshold=["03:00"])]
    old += [alerts.batch(NOW - 600, "FINISH", "orders", "20251201", execute_start_time=alerts.local(NOW - 700))]
    await feed(bridge, [*nightly([40] * 3), *old, alerts.batch(NOW, "ERROR", "orders", TONIGHT)])
    await analyse(bridge)

    assert [point.value for point in (await trend(bridge))[RUN_TIME]] == [40 * MINUTE] * 3
    assert await rows(bridge, tables.DEADLINES) == []
    days = {(tree.is_historic, tree.focus and tree.focus.days) for tree in await reader_for(bridge.db).trees()}
    assert days == {(False, 0), (True, None)}


async def test_the_sync_clears_a_historic_run_and_keeps_no_time_of_it(bridge):
    await feed(bridge, [alerts.batch(NOW - 3_000, "ERROR", "orders", "20251101")])
    with Dataphin() as dataphin:
        dataphin.knows("orders", ended=NOW - 600, date="20251101")
        await Sync(bridge, dataphin.access()).once()

    assert await reader_for(bridge.db).trees() == []
    assert await rows(bridge, tables.SYNCED_RUNS) == []


async def test_a_new_store_does_not_pretend_to_know_two_weeks(bridge):
    await feed(bridge, [alerts.batch(NOW, "ERROR", "orders", TONIGHT), alerts.batch(NOW - 3 * DAY, "FINISH", "other")])
    await analyse(bridge)

    (tree,) = await reader_for(bridge.db).trees()
    assert tree.focus.text == "too little history to say how usual it is"
    assert "first time" not in (await client_for(bridge).get("/active")).text


def test_the_manual_and_the_weekly_report(run):
    run("ingest", "-", input=run("demo", "--weeks", "--alerts").stdout)
    root = run.json("active")[0]["root"]

    shown = shell(run, "".join(blocks("insights.md", "sh")), ROOT=root)

    assert "trade.dwd_orders has taken" in shown and "At this rate it misses" in shown
    assert "finance_daily broke on 3 of 7 days, against 1" in shown
    assert {each["kind"] for each in run.json("insights", "--since", "30d")} == {"change", "forecast"}
    days = run.json("report", "--since", "7d", "--by", "day", "--compare")
    assert len(days["groups"]) == 8 and sum(each["opened"] for each in days["groups"]) == days["total"]["opened"]
    assert "opened_before" in run("report", "--by", "team", "--compare", "--csv").stdout


def test_a_server_analyses_by_itself_and_shows_it(run):
    run("ingest", "-", input=run("demo", "--weeks", "--alerts").stdout)
    with serving(run) as server, httpx.Client(base_url=server.url) as client:
        eventually(lambda: "first time in 14 days" in client.get("/active").text)
        assert "has taken" in client.get("/insights").text
        assert "起运行" in client.get("/insights", headers={"Accept-Language": "zh"}).text
        assert "get_stock_level" not in client.get("/active?unexpected=true").text
        assert client.get("/api/v1/trend?element=trade.dwd_orders").json()["findings"]
        trade = next(each for each in client.get("/api/v1/elements?tree=true").json() if each["project"] == "trade")
        pages = [client.get(f"/elements/{child['id']}").text for child in trade["children"]]
        assert any('class="change"' in page for page in pages) and "trade.dwd_orders" in client.get("/elements").text
        assert 'class="bars"' in client.get("/report?since=7d&by=baseline&compare=true").text
        run("analyse")


async def test_the_focus_that_a_server_keeps_is_that_of_a_new_reader(bridge):
    def failure(task, days_ago=0, reason="ERROR"):
        return alerts.batch(NOW - days_ago * DAY, reason, task, run_date(NOW - days_ago * DAY))

    board = board_for(bridge.db)
    steps = [
        [failure("orders"), failure("stock", reason="UNDONE"), failure("stock", 1, "UNDONE")],
        "analyse",
        [failure("stock")],
        [failure("orders", 1), failure("orders", 2)],
        "analyse",
    ]
    seen = set()
    for step in steps:
        await (analyse(bridge) if step == "analyse" else feed(bridge, step))
        await board.refresh()
        assert board.open == await reader_for(bridge.db).trees()
        seen.add(tuple(tree.focus for tree in board.open))
    assert len(seen) == len(steps)
