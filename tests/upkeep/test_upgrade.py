"""What a released version stored must open, whole."""

import json
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count

import pytest

from bridge.cli import wiring
from bridge.cli.settings import Settings
from bridge.core import tables
from bridge.core.durations import DAY
from bridge.core.errors import Unavailable, WrongFormat
from bridge.core.ids import shard_of
from bridge.core.tables import HISTORY
from bridge.core.tree import RecordType
from bridge.query.filters import Filters
from bridge.query.json_forms import JsonForms
from bridge.query.names import unknown_names
from bridge.query.reader import Reader
from bridge.query.records import stored_record
from bridge.runtime.progress import no_progress
from bridge.samples import alerts
from bridge.store.database import is_ready, open_database
from bridge.upkeep.upgrade import upgrade
from tests.support.program import Program
from tests.support.released import FOLDER, WRITTEN, load_keyspace, load_sqlite, released, released_alerts
from tests.support.serving import serving
from tests.support.stores import ZONE, differences, feed, opened, records_of, rows
from tests.support.upkeep import faults, rewritten


@pytest.fixture
def old_store(store_url, request):
    if store_url.startswith("sqlite"):
        load_sqlite(store_url)
    else:
        load_keyspace(store_url, request.getfixturevalue("cql"))
    return store_url


def as_it_is(url):
    return wiring.open_store(Settings.model_construct(store=url))


async def dataminer_rows(store):
    return Counter([(table.name, repr(row)) for table in tables.DATAMINER async for row in store.scan(table)])


async def assert_whole(url, before):
    async with opened(url) as bridge:
        bridge.db.clock = lambda: WRITTEN + 10
        assert not differences(before, await dataminer_rows(bridge.db.store))
        assert await faults(bridge) == []
        (reject,) = await rows(bridge, tables.REJECTS)
        assert reject["content"] == b"<receiver_phone>***</receiver_phone><mail>***</mail>"
        assert await unknown_names(bridge.db.store, Filters(owner="second", type="task")) == []
        was = json.loads(released("active.json"))
        now = [JsonForms(ZONE).alarm(tree) for tree in await Reader(bridge.db).trees()]
        assert [{name: alarm[name] for name in was[0]} for alarm in now] == was

        assert (await feed(bridge, released_alerts()[::-1])).tally.new == 0
        assert not differences(before, await dataminer_rows(bridge.db.store))

        (root,) = (alarm["root"] for alarm in was if alarm["owner"] == "second")
        await feed(bridge, [alerts.batch(WRITTEN + 60, "FINISH", "orders")])
        clear = (await records_of(bridge, root))[-1]
        assert (clear.type, clear.user, clear.comment) == (RecordType.CLEARED, "second", "Finished")
        await feed(bridge, [alerts.batch(WRITTEN - 9_000, "UNDONE", "orders")])
        assert await faults(bridge) == []


async def test_an_upgrade_keeps_every_record_and_the_store_carries_on(old_store):
    async with as_it_is(old_store) as store:
        before = await dataminer_rows(store)
        assert {name for name, _ in before} == {table.name for table in tables.DATAMINER}
        assert (await upgrade(store, no_progress)).damaged == []
        assert await upgrade(store, no_progress) is None
    await assert_whole(old_store, before)


async def test_an_upgrade_that_is_killed_at_any_write_can_be_run_again(old_store, monkeypatch):
    async with as_it_is(old_store) as store:
        before = await dataminer_rows(store)
        write = store.write

        async def dying(changes, deadline=None):
            if next(writes) == survives:
                await write(changes[::2])
                raise Unavailable("killed")
            await write(changes, deadline)

        monkeypatch.setattr(store, "write", dying)
        monkeypatch.setattr("bridge.upkeep.upgrade.OUTAGE_LIMIT", 0)
        for survives in range(100):  # noqa: B007
            writes = count()
            with suppress(Unavailable):
                await upgrade(store, no_progress)
            if await is_ready(store):
                break
            with pytest.raises(WrongFormat, match="run `alarm-bridge init`"):
                await open_database(store, {})
        assert survives > 3
    await assert_whole(old_store, before)


async def test_a_write_that_the_old_release_left_half_done_is_finished(old_store):
    async with as_it_is(old_store) as store:
        before = await dataminer_rows(store)
        (record,) = [row async for row in store.scan(tables.ALARM) if row["u"] == "上游数据延迟"]
        alarm = stored_record(record).alarm
        (last,) = await store.read(tables.JOURNAL, (alarm,), descending=True, limit=1, columns=["revision", "base"])
        (head,) = await store.pick(tables.HEADS, (shard_of(alarm),), [alarm])
        behind = rewritten(tables.HEADS, head, revision=last["revision"] - 1, state=last["base"])
        await store.write([behind._replace(stamp=head["stamp"] + 1)])
        await upgrade(store, no_progress)
    await assert_whole(old_store, before)


def test_an_embedded_store_upgrades_itself_and_keeps_a_copy(run, sqlite_url, tmp_path):
    load_sqlite(sqlite_url)
    assert "alarms.db.format-1" in run("history", "--since", "3000d").stderr
    assert "Upgraded" not in run("status").stderr
    with closing(sqlite3.connect(tmp_path / "alarms.db.format-1")) as copy:
        assert '"format":1' in copy.execute("SELECT value FROM notes WHERE name = 'profile'").fetchone()[0]
        assert copy.execute("SELECT count(*) FROM journal").fetchone()[0] > 50
    for path in tmp_path.iterdir():
        assert path.stat().st_mode & 0o077 == 0 and b"13600000001" not in path.read_bytes()


def test_a_keyspace_waits_for_init_and_then_takes_a_worker(deployment, cql):
    run = deployment.run
    load_keyspace(deployment.store, cql)
    for command in ("active", "worker", "backfill", "verify", "export"):
        assert "then run `alarm-bridge init`" in run(command, code=1).stderr
    assert "Upgraded" in run("init").stderr
    (root,) = (alarm["root"] for alarm in json.loads(released("active.json")) if alarm["owner"] == "second")

    deployment.send(released_alerts())
    assert run.json("backfill")["new"] == 0
    deployment.send([alerts.batch(WRITTEN + 60, "FINISH", "orders")])
    with run.running("worker") as worker:
        deployment.wait_until_read(worker)
    alarm = run.json("show", root)["alarm"]
    assert (alarm["ending"], alarm["owner"], alarm["comment"]) == ("finished", "second", "上游数据延迟")
    assert "0 faults" in run("verify").stdout


def test_a_format_1_export_restores(store_url, tmp_path):
    run = Program(tmp_path, BRIDGE_STORE=store_url, BRIDGE_RETENTION="3653d")
    run("init")
    assert "mappings were applied" in run("ingest", "-", input=released("export.jsonl")).stderr
    then = run.json("active", "--at", WRITTEN + 10)
    for was in json.loads(released("active.json")):
        if was["owner"] or was["masked"]:
            assert {name: was[name] for name in ("root", "owner", "masked", "comment")} in [
                {name: alarm[name] for name in ("root", "owner", "masked", "comment")} for alarm in then
            ]
    assert len(then) == 16  # Today's mapping also finds the failed rerun that format 1 took for a straggler.
    assert len(run.json("history", "--events", "--since", WRITTEN - DAY)) == 2
    assert "0 faults" in run("verify").stdout


async def test_a_store_of_the_first_release_of_format_1_carries_on(sqlite_url, monkeypatch):
    load_sqlite(sqlite_url, (FOLDER / "first-release.sql").read_text(encoding="utf-8"))
    monkeypatch.setattr(time, "time", lambda: WRITTEN)  # Or its rows would expire one day.
    async with as_it_is(sqlite_url) as store:
        await upgrade(store, no_progress)
    async with opened(sqlite_url) as bridge:
        bridge.db.clock = time.time
        assert await faults(bridge) == []
        assert (await feed(bridge, [alerts.batch(WRITTEN - 600, "ERROR", "orders")])).tally.new == 0
        await feed(bridge, [alerts.batch(WRITTEN + 60, "FINISH", "orders")])
        assert [tree.element for tree in await Reader(bridge.db).trees()] == ["finance"]


def test_a_table_or_column_that_an_embedded_store_lacks_is_added(run, tmp_path):
    run("init")
    with closing(sqlite3.connect(tmp_path / "alarms.db")) as db:
        db.executescript("DROP TABLE leases; ALTER TABLE rejects DROP COLUMN cause")
    run("ingest", "-", input="oops\n", code=3)
    assert "not JSON" in run.json("rejects", "list")[0]["cause"]


def test_a_running_writer_stops_when_a_later_release_upgrades_the_store(run, tmp_path):
    with serving(run) as server:
        with closing(sqlite3.connect(tmp_path / "alarms.db")) as db, db:
            db.execute("UPDATE notes SET value = ? WHERE name = 'profile'", [json.dumps({"format": 99})])
        assert server.process.wait(60) == 1
        assert "has format 99" in server.log


async def test_tables_of_history_are_compacted_by_time_unless_an_admin_chose_otherwise(cassandra_url, cql):
    keyspace = cassandra_url.rpartition("/")[2]
    async with opened(cassandra_url) as bridge:
        for table, strategy in [("alarm", "SizeTiered"), ("info", "Leveled")]:
            cql.execute(f"ALTER TABLE {keyspace}.{table} WITH compaction = {{'class': '{strategy}CompactionStrategy'}}")
        await bridge.db.store.create()

    found = cql.execute("SELECT table_name, compaction FROM system_schema.tables WHERE keyspace_name = %s", [keyspace])
    by_time = {row.table_name for row in found if "TimeWindow" in row.compaction["class"]}
    assert by_time == {table.name for table in HISTORY} - {"info"}
