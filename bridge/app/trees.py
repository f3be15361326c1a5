"""Reads summaries and chains."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from bridge.app.context import Bridge
from bridge.core import tables
from bridge.core.errors import NotFound
from bridge.core.ids import SHARDS, shard_of
from bridge.core.periods import DAY
from bridge.core.summary import Summary
from bridge.core.text import KEY_LENGTH, shorten
from bridge.store.base import Store, Stored
from bridge.store.concurrency import together

read_summary = TypeAdapter(Summary).validate_json


@dataclass
class Chain:
    """A tree's records, oldest first. An information event has one record and no summary."""

    records: list[Stored]
    summary: Summary | None


async def open_in_shard(store: Store, shard: int) -> list[Summary]:
    return [read_summary(row["summary"]) for row in await store.read(tables.OPEN_TREES, (shard,), columns=["summary"])]


async def open_trees(store: Store) -> list[Summary]:
    return [tree for trees in await together(open_in_shard(store, shard) for shard in range(SHARDS)) for tree in trees]


def alarm_of(record: Stored) -> str:
    return f"{record['di']}_{record['ei']}_{record['pi']}_{record['i']}"


async def read_chain(bridge: Bridge, root: str, limit: int | None = None) -> Chain:
    store = bridge.store
    if 0 < len(root) <= KEY_LENGTH and root.isascii():
        if records := await store.read(tables.ALARM, (root,), limit=limit):
            summary = await _summary(store, records[0])
            if summary and (summary.ended or bridge.now()) >= bridge.horizon():
                return Chain(records, summary)
        elif (events := await store.read(tables.INFO, (root,))) and events[0]["at"] >= bridge.horizon():
            return Chain(events, None)
    raise NotFound(
        f"No alarm has the root {shorten(root, 50)}. Late data may have given it an earlier one, or it may be past"
        " retention. `alarm-bridge active` lists the open alarms."
    )


async def _summary(store: Store, record: Stored) -> Summary | None:
    shard, root = shard_of(alarm_of(record)), [record["r"]]
    rows = await store.pick(tables.OPEN_TREES, (shard,), root)
    rows = rows or await store.pick(tables.CLOSED_TREES, (record["rt"] // DAY, shard), root)
    return read_summary(rows[0]["summary"]) if rows else None
