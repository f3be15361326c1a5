"""A replica that was away for days brings deleted rows back."""

from bridge.alarms.journal.heads import read_heads
from bridge.features.demo.samples import alerts
from bridge.features.upkeep.revived import RevivedRows
from bridge.features.upkeep.verify.expected import key_of
from bridge.shell.context import engine_for
from bridge.store import tables
from tests.support.stores import NOW, differences, feed, rows, snapshot
from tests.support.upkeep import faults, rewritten

OPEN = (tables.OPEN_TREES, tables.ACTIVE_ALARMS)


async def test_an_open_row_that_its_journal_has_closed_is_removed_and_the_rest_stay(either):
    await feed(either, [alerts.batch(NOW - 60, "UNDONE", task) for task in ("cleared", "worse", "same")])
    earlier = [(table, row) for table in OPEN for row in await rows(either, table)]
    await feed(either, [alerts.batch(NOW, "FINISH", "cleared"), alerts.batch(NOW, "ERROR", "worse")])
    clean = await snapshot(either)
    standing = {(table, key_of(table, row)) for table in OPEN for row in await rows(either, table)}
    revived = [rewritten(table, row) for table, row in earlier if (table, key_of(table, row)) not in standing]
    await either.db.store.write(revived)
    assert len(await faults(either)) == 3

    await RevivedRows(either).take_turn()

    assert not differences(clean, await snapshot(either))


async def test_an_open_row_whose_journal_is_lost_stays_in_view(bridge):
    await feed(bridge, [alerts.batch(NOW, "ERROR", "orders")])
    for table in (tables.JOURNAL, tables.HEADS):
        await bridge.db.store.write([rewritten(table, row, delete=True) for row in await rows(bridge, table)])

    await RevivedRows(engine_for(bridge.db)).take_turn()

    assert [len(await rows(bridge, table)) for table in OPEN] == [1, 1]


async def test_an_alarm_that_ends_during_the_look_is_not_taken_for_revived(bridge, monkeypatch):
    await feed(bridge, [alerts.batch(NOW - 60, "ERROR", "orders")])

    async def after_a_finish(store, alarms):
        await feed(bridge, [alerts.batch(NOW, "FINISH", "orders")])
        return await read_heads(store, alarms)

    monkeypatch.setattr("bridge.features.upkeep.revived.read_heads", after_a_finish)
    await RevivedRows(bridge).take_turn()

    # A third revision would be a repair, which comes with a warning that the keyspace needs one too.
    assert [row["revision"] for row in await rows(bridge, tables.HEADS)] == [2]
