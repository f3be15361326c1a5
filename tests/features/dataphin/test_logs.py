"""From a failed run's alert to its reason, and on to those who read it. The logs are synthetic."""

import asyncio
import json
import random
import tracemalloc

import pytest
from alibabacloud_dataphin_public20230630 import models

from bridge.common.errors import BadFile
from bridge.features.browse.alarm import AlarmRequest, ask_alarm
from bridge.features.dataphin.api import TryLog
from bridge.features.dataphin.logs import abridged
from bridge.features.dataphin.logs.choosing import FEW, failed_try
from bridge.features.dataphin.logs.fetching import LogFetcher
from bridge.features.dataphin.status import read_sync_statuses
from bridge.features.dataphin.sync import Sync
from bridge.features.demo.samples import alerts
from bridge.features.failures.reading.rules import load_rules
from bridge.features.notify.preview.run import PreviewRequest, preview_routes
from bridge.features.silences.changing import SilenceRequest
from bridge.features.tickets.changing import OpenRequest, open_ticket
from bridge.features.upkeep.backup.export import export_lines
from bridge.runtime.progress import no_progress
from bridge.shell.context import board_for, context_for, reader_for
from tests.support.dataphin import refusal
from tests.support.notifying import Pager, date_of, minute, run
from tests.support.program import Program, lines
from tests.support.serving import client_for
from tests.support.stores import NOW, ZONE, feed, scratch_bridge, set_clock, snapshot, with_policy
from tests.support.upkeep import restore

READ_LOG = "GetPhysicalInstanceLog"
NO_MEMORY = "INFO started\njava.lang.OutOfMemoryError: Java heap space\n"
NO_TABLE = "FAILED: ODPS-0130131:[1,15] Table not found - table ods.<b>stock</b> cannot be resolved\n"


def fetcher(bridge, dataphin, **access):
    return LogFetcher(board_for(bridge.db), dataphin.access(**access), load_rules(None), asyncio.Semaphore(1_000))


def failed(dataphin, task, log=NO_MEMORY, **options):
    known = dataphin.knows(task, "FAILED", **options)
    known.logs.append(("FAILED", log))
    return known


async def kinds(bridge):
    return {tree.element: tree.failure and tree.failure.kind for tree in await reader_for(bridge.db).trees()}


async def test_a_reason_is_read_once_changes_no_row_and_is_restored(either, dataphin):
    await feed(either, [alerts.batch(NOW - 60, "ERROR", "orders"), alerts.batch(NOW - 60, "UNDONE", "late")])
    failed(dataphin, "orders")
    before = await snapshot(either)

    await fetcher(either, dataphin).take_turn()
    await fetcher(either, dataphin).take_turn()

    assert await kinds(either) == {"ods.orders": "resources", "ods.late": None}
    assert dataphin.actions == [READ_LOG]
    assert await snapshot(either) == before
    async with scratch_bridge() as other:
        await restore(either, other)
        assert await kinds(other) == await kinds(either)


async def test_a_failed_rerun_never_has_the_reason_of_the_try_before(bridge, dataphin):
    set_clock(bridge, minute(0))
    orders = failed(dataphin, "orders", date=date_of())
    await feed(bridge, [run(0, "ERROR", execute_start_time=alerts.local(minute(-2)))])
    logs = fetcher(bridge, dataphin)
    await logs.take_turn()

    set_clock(bridge, minute(9))
    await feed(bridge, [run(9, "ERROR", execute_start_time=alerts.local(minute(7)))])
    await logs.take_turn()  # Dataphin does not list the rerun yet.
    await logs.take_turn()
    assert (await kinds(bridge), len(dataphin.actions)) == ({"ods.orders": None}, 2)

    orders.logs += [("FAILED", NO_TABLE), ("RUNNING", "")]
    set_clock(bridge, minute(9.1))
    await logs.take_turn()
    assert await kinds(bridge) == {"ods.orders": "missing data"}


def test_a_try_that_was_over_before_the_alerts_began_is_not_the_one():
    tries = [TryLog("1", "FAILED", "2027-01-01 03:00:00", "old"), TryLog("2", "RUNNING", "", "")]

    assert failed_try(tries, "2027-01-01 03:10:00") is None
    assert failed_try(tries, "2027-01-01 02:50:00") is tries[0]


async def test_only_a_few_of_a_burst_are_read_and_a_failure_elsewhere_is_not_crowded_out(bridge, dataphin):
    await feed(bridge, [alerts.batch(NOW - 60, "ERROR", f"t{n}") for n in range(40)])
    await feed(bridge, [alerts.batch(NOW - 7200, "ERROR", "pay", project="trade")])
    for n in range(40):
        failed(dataphin, f"t{n}")
    pay = failed(dataphin, "pay", project="trade")

    for _ in range(3):
        await fetcher(bridge, dataphin).take_turn()

    assert len(dataphin.actions) == FEW + 1
    assert pay.instance in [each.query["InstanceId"] for each in dataphin.received[:2]]


async def test_logs_keep_to_the_days_calls(bridge, dataphin):
    await feed(bridge, [alerts.batch(NOW - 60, "ERROR", task) for task in "abcd"])
    for task in "abcd":
        failed(dataphin, task)

    await fetcher(bridge, dataphin, calls_a_day=2).take_turn()

    assert len(dataphin.actions) == 2


@pytest.mark.parametrize("code", ["Forbidden.RAM", "DPN.Filter.NoPermission"])
async def test_without_the_right_the_rest_of_the_sync_works_and_status_says_so(bridge, dataphin, code):
    await feed(bridge, [alerts.batch(NOW - 600, "ERROR", task) for task in "ab"])
    failed(dataphin, "a")
    dataphin.knows("b", ended=NOW - 60)
    dataphin.mishap = lambda request: refusal(code, 403) if request.headers["x-acs-action"] == READ_LOG else None
    sync = Sync(bridge, dataphin.access())
    sync.read_logs(load_rules(None))

    assert (await sync.once()).cleared == 1
    (status,) = await read_sync_statuses(bridge.db)
    assert "may not read" in status.log_errors[0]
    assert (status.failing_since, dataphin.actions.count(READ_LOG)) == (None, 1)

    dataphin.mishap = lambda request: None
    await sync.once()
    assert (await read_sync_statuses(bridge.db))[0].log_errors == []


async def test_a_log_of_50_mb_gives_its_reason_and_is_not_kept(bridge, dataphin):
    await feed(bridge, [alerts.batch(NOW - 60, "ERROR", "orders")])
    failed(dataphin, "orders", 'INFO read "rows" from C:\\data, all is well\n' * 1_200_000 + NO_MEMORY)

    await fetcher(bridge, dataphin).take_turn()

    assert await kinds(bridge) == {"ods.orders": "resources"}
    assert sum([len(line) async for line in export_lines(bridge.db, no_progress, print)]) < 20_000


def test_a_long_answer_takes_bounded_memory():
    content = abridged.AbridgedJson()
    tracemalloc.start()
    content.extend(b'["')
    for _ in range(800):
        content.extend(b"x" * 65_000 + b"\\n")
    content.extend(b'end"]')
    (text,) = content.parsed()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert text.endswith("x\nend")
    assert peak < 16_000_000


@pytest.mark.parametrize("seed", range(20))
def test_wherever_an_answer_is_split_whole_lines_of_its_two_ends_are_kept(seed, monkeypatch):
    monkeypatch.setattr(abridged, "HEAD_BYTES", 200)
    monkeypatch.setattr(abridged, "TAIL_BYTES", 400)
    rng = random.Random(seed)
    lines = ["".join(rng.choices('an\\"表😀\t', k=rng.randrange(9))) + str(n) for n in range(200)]
    written = json.dumps({"a": lines[0], "log": "\n".join(lines), "z": [1]}, ensure_ascii=seed % 2).encode()
    content = abridged.AbridgedJson()
    while written:
        size = rng.randint(1, 30)
        content.extend(written[:size])
        written = written[size:]

    answer = content.parsed()
    kept = answer.pop("log").split("\n")
    assert answer == {"a": lines[0], "z": [1]}
    assert set(kept) < set(lines)
    assert (kept[0], kept[-1]) == (lines[0], lines[-1])


def test_the_sdk_knows_the_fields_that_are_read():
    tries = [{"TaskrunId": "tr_1", "Status": "FAILED", "StartTime": "1", "EndTime": "2", "LogContent": "text"}]

    answer = models.GetPhysicalInstanceLogResponseBody().from_map({"TaskrunLogList": tries})

    assert answer.to_map()["TaskrunLogList"] == tries


BY_FAILURE = [{"match": {"failure": "resources"}, "to": "lead"}, {"to": "team"}]


@pytest.mark.parametrize(
    ("routes", "known", "expected"),
    [
        (BY_FAILURE, 0.1, [["lead new"], []]),
        (BY_FAILURE, 6, [["team new"], ["lead new"]]),
        (BY_FAILURE, None, [["team new"], []]),
        ([{"match": {"failure": "资源不足"}, "to": "team"}, {"to": "team"}], 6, [["team new"], ["team cause_found"]]),
        ([{"to": "team"}], 6, [["team new"], []]),
    ],
    ids=["within the wait", "after the first message", "never", "the same receiver", "no such route"],
)
async def test_routes_on_failure_and_their_preview(bridge, dataphin, hooks, routes, known, expected):
    failed(dataphin, "orders", date=date_of())
    pager = Pager(bridge, hooks, routes)
    await pager.at(0, run(0, "ERROR"))
    sent = []
    for number in (0.1, 0.5, 6, 20):
        if number == known:
            set_clock(bridge, minute(number))
            await fetcher(bridge, dataphin).take_turn()
        sent.append([each.replace("incident.", "") for each in await pager.at(number)])

    assert sent == [[], *expected, []]
    is_told = known == 0.1 or bool(expected[1])
    assert ("Why it failed: resources — " in pager.last["text"]) == is_told
    preview = await preview_routes(bridge.db, pager.routes, PreviewRequest())
    assert [each.message.time for each in preview.messages] == [minute(0.5), *[minute(6)] * len(expected[1])]


@pytest.mark.parametrize("kind", ["none", "resource"])
def test_a_route_refuses_a_failure_that_is_no_kind(bridge, hooks, kind):
    with pytest.raises(BadFile, match="failure"):
        Pager(bridge, hooks, [{"match": {"failure": kind}, "to": "nobody"}])


def test_silences_and_the_policy_refuse_failure(tmp_path):
    with pytest.raises(BadFile, match="failure"):
        with_policy(tmp_path, "rules: [{match: {failure: sql}, team: platform}]")
    with pytest.raises(ValueError, match="failure"):
        SilenceRequest.model_validate({"filter": {"failure": "sql"}, "period": "1h", "text": "x"})


@pytest.mark.parametrize(("tonight", "is_alike"), [(NO_TABLE.replace("1,15", "2,7"), True), (NO_MEMORY, False)])
async def test_the_last_time_that_it_failed_in_the_same_way(either, dataphin, hooks, tonight, is_alike):
    pager = Pager(either, hooks)
    failed(dataphin, "orders", NO_TABLE, date=date_of())
    await pager.at(0, run(0, "ERROR"))
    await fetcher(either, dataphin).take_turn()
    await pager.act("ack", "ods.orders", text="The file was late")
    (then,) = await reader_for(either.db).trees()
    await open_ticket(context_for(either.db, "li"), OpenRequest(root=then.root, title="Late file"))
    await pager.at(9, run(9, "FINISH"))
    failed(dataphin, "orders", tonight, date=date_of(0))
    await pager.at(1440, run(1440, "ERROR", days_before=0))
    await fetcher(either, dataphin).take_turn()

    (tree,) = await reader_for(either.db).trees()
    precedent = (await ask_alarm(context_for(either.db), AlarmRequest(root=tree.root))).precedent

    assert bool(precedent) == is_alike
    if precedent:
        said = 'rerun, and finished in 9 minutes. li: "The file was late". Ticket #1: Late file'
        assert precedent.in_full(ZONE).endswith(said)


async def test_pages_translate_the_kind_and_leave_the_logs_text_as_text(bridge, dataphin, hooks):
    pager = Pager(bridge, hooks)
    for number, days_before in ((0, 1), (1440, 0)):
        failed(dataphin, "orders", NO_TABLE, date=date_of(days_before))
        await pager.at(number, run(number, "ERROR", days_before=days_before))
        await fetcher(bridge, dataphin).take_turn()
    await pager.at(1441, run(9, "FINISH"))
    (tree,) = await reader_for(bridge.db).trees()

    async with client_for(bridge) as client:
        for path in ("incidents", "alarms"):
            page = (await client.get(f"/{path}/{tree.root}", headers={"Accept-Language": "zh"})).text
            assert "数据缺失" in page
            assert "已重跑，9 分钟后完成" in page
            assert "ods.&lt;b&gt;stock" in page
            assert "<b>stock" not in page
        assert "Why it failed: sql" in (await client.get("/active?failure=sql")).text
        briefing = (await client.get(f"/api/v1/incidents/{tree.root}")).json()
        assert briefing["precedent"]["finished_in"] == 540
        assert len((await client.get("/api/v1/incidents?since=7d&failure=missing data")).json()) == 2
        assert (await client.get("/api/v1/history?failure=sql")).status_code == 400


@pytest.mark.parametrize("is_on", [True, False])
def test_sync_reads_logs_only_if_asked_and_the_commands_show_the_reason(sqlite_url, dataphin, is_on):
    program = Program(BRIDGE_STORE=sqlite_url, **dataphin.settings())
    failed(dataphin, "orders", NO_TABLE)
    program("ingest", "-", input=lines([alerts.batch(NOW - 60, "ERROR", "orders")]))

    program("sync", "--once", *["--dataphin-logs"] * is_on)

    (alarm,) = program.json("active")
    assert (READ_LOG in dataphin.actions) == is_on
    assert alarm["failure"] == ({"kind": "missing data", "text": NO_TABLE.strip()} if is_on else None)
    for words in (["show", alarm["root"]], ["incident", alarm["root"]], ["incidents"]):
        assert ("Why it failed: missing data" in program(*words).stdout) == is_on
