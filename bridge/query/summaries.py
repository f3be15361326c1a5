"""Reads the summaries of trees."""

from collections import Counter
from collections.abc import AsyncIterator

from bridge.core import codec, tables
from bridge.core.durations import DAY
from bridge.core.errors import UsageError
from bridge.core.ids import SHARDS
from bridge.core.model import ALARM_SEVERITIES
from bridge.core.rows import MASKED
from bridge.core.summary import Summary
from bridge.store.base import Store
from bridge.store.concurrency import together
from bridge.store.database import Database


async def open_in_shard(store: Store, shard: int) -> list[Summary]:
    return [
        codec.decode_summary(row["summary"])
        for row in await store.read(tables.OPEN_TREES, (shard,), columns=["summary"])
    ]


async def open_trees(store: Store) -> list[Summary]:
    return [tree for trees in await together(open_in_shard(store, shard) for shard in range(SHARDS)) for tree in trees]


async def count_open(store: Store) -> dict[str, int]:
    """By severity, with the masked ones apart."""
    shards = await together(store.read(tables.OPEN_TREES, (shard,), columns=["standing"]) for shard in range(SHARDS))
    counts = Counter(row["standing"] for rows in shards for row in rows)
    return {name: counts[name] for name in (*(severity.label for severity in ALARM_SEVERITIES), MASKED)}


async def trees_between(db: Database, since: int, until: int) -> AsyncIterator[Summary]:
    """Each tree that was open at some time in the span, once."""
    # Open ones first: a tree that closes meanwhile is then read twice, which can be told, and not missed.
    still_open = {tree.root: tree for tree in await open_trees(db.store)}
    first = since // DAY
    for day in range(first, min(until, db.now() + 2 * DAY) // DAY + 1):
        reads = (db.store.read(tables.CLOSED_TREES, (day, shard), columns=["summary"]) for shard in range(SHARDS))
        for tree in (codec.decode_summary(row["summary"]) for rows in await together(reads) for row in rows):
            still_open.pop(tree.root, None)
            if day == max(first, tree.opened // DAY) and tree.opened <= until and tree.ends >= since:
                yield tree
    for tree in still_open.values():
        if tree.opened <= until:
            yield tree


async def trees_at(db: Database, at: int | None) -> list[Summary]:
    if at is None:
        return by_urgency(await open_trees(db.store))
    if not db.horizon() <= at <= db.now():
        raise UsageError("That moment is in the future" if at > db.now() else "That moment is past retention")
    return by_urgency([then async for tree in trees_between(db, at, at) if (then := tree.at(at))])


def by_urgency(trees: list[Summary]) -> list[Summary]:
    return sorted(trees, key=lambda tree: tree.urgency)
