"""What a released version stored must still open, whole. The dumps are SQLite's, but both stores share their tables."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from bridge.query.summaries import read_chain, trees_at
from bridge.samples import alerts
from tests.support.stores import feed, opened
from tests.support.upkeep import faults

WRITTEN = 1_798_675_200


async def test_a_store_of_format_1_verifies_and_carries_on(sqlite_url, monkeypatch):
    with closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as db:
        db.executescript((Path(__file__).parents[1] / "released/format-1.sql").read_text(encoding="utf-8"))
    monkeypatch.setattr(time, "time", lambda: WRITTEN)  # Or its rows would expire one day.
    async with opened(sqlite_url) as bridge:
        bridge.clock = time.time
        assert await faults(bridge) == []
        trees = {tree.element: tree for tree in await trees_at(bridge, None)}
        assert {name: tree.owner for name, tree in trees.items()} == {"ods.orders": "on-call", "finance": None}

        await feed(bridge, [alerts.batch(WRITTEN - 600, "ERROR", "orders")])
        assert bridge.applier.new_messages == 0
        await feed(bridge, [alerts.batch(WRITTEN + 60, "FINISH", "orders")])
        assert [tree.element for tree in await trees_at(bridge, None)] == ["finance"]
        assert len((await read_chain(bridge, trees["ods.orders"].root)).records) == 4
        assert await faults(bridge) == []
