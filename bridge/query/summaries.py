"""Reads summaries and chains."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import TypeAdapter

from bridge.core import tables
from bridge.core.durations import DAY
from bridge.core.errors import NotFound, UsageError
from bridge.core.ids import SHARDS, shard_of
from bridge.core.model import ALARM_SEVERITIES
from bridge.core.rows import MASKED
from bridge.core.summary import Summary
from bridge.core.text import KEY_LENGTH, shorten
from bridge.engine.engine import Bridge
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


async def count_open(store: Store) -> dict[str, int]:
    """By severity, with the masked ones apart."""
    shards = await together(store.read(tables.OPEN_TREES, (shard,), columns=["standing"]) for shard in range(SHARDS))
    counts = Counter(row["standing"] for rows in shards for row in rows)
    return {name: counts[name] for name in (*(severity.label for severity in ALARM_SEVERITIES), MASKED)}


async def trees_between(bridge: Bridge, since: int, until: int) -> AsyncIterator[Summary]:
    """Each tree that was open at some time in the span, once."""
    # Open ones first: a tree that closes meanwhile is then read twice, which can be told, and not missed.
    still_open = {tree.root: tree for tree in await open_trees(bridge.store)}
    first = since // DAY
    for day in range(first, min(until, bridge.now() + 2 * DAY) // DAY + 1):
        reads = (bridge.store.read(tables.CLOSED_TREES, (day, shard), columns=["summary"]) for shard in range(SHARDS))
        for tree in (read_summary(row["summary"]) for rows in await together(reads) for row in rows):
            still_open.pop(tree.root, None)
            if day == max(first, tree.opened // DAY) and tree.opened <= until and tree.ends >= since:
                yield tree
    for tree in still_open.values():
        if tree.opened <= until:
            yield tree


async def trees_at(bridge: Bridge, at: int | None) -> list[Summary]:
    """The trees that are open, or were at a past moment, as they stood then. The worst come first."""
    if at is None:
        return by_urgency(await open_trees(bridge.store))
    if not bridge.horizon() <= at <= bridge.now():
        raise UsageError("That moment is in the future" if at > bridge.now() else "That moment is past retention")
    return by_urgency([then async for tree in trees_between(bridge, at, at) if (then := tree.at(at))])


def by_urgency(trees: list[Summary]) -> list[Summary]:
    return sorted(trees, key=lambda tree: tree.urgency)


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
