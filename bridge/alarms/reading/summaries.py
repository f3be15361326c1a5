"""Reads the summaries of trees."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from bridge.alarms import codec
from bridge.alarms.model import ALARM_SEVERITIES
from bridge.alarms.rows import MASKED
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY
from bridge.common.errors import UsageError
from bridge.common.ids import SHARDS, digest
from bridge.store import tables
from bridge.store.base import Store, Stored
from bridge.store.concurrency import together
from bridge.store.database import Database
from bridge.store.table import AsBytes, Table, Values

SUMMARY = AsBytes("summary")


class OpenShards:
    """For whoever reads the open trees again and again: a row that is as it was is not decoded a second time."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._decoded: dict[int, dict[str, TreeSummary]] = {}
        """The summaries of each shard, by the digests of their rows."""

    async def read(self, shard: int) -> list[TreeSummary]:
        now = self._db.now()
        rows = await self._db.store.read(tables.OPEN_TREES, (shard,), columns=[SUMMARY])
        stored = {digest(row["summary"]): row["summary"] for row in rows}
        known = self._decoded.get(shard, {})
        self._decoded[shard] = {key: known.get(key) or codec.decode_summary(each) for key, each in stored.items()}
        return _as_they_stand(self._decoded[shard].values(), now)

    async def read_all(self) -> list[TreeSummary]:
        return list(chain.from_iterable(await together(map(self.read, range(SHARDS)))))


async def open_in_shard(db: Database, shard: int) -> list[TreeSummary]:
    now = db.now()
    return _as_they_stand(await _summaries(db.store, tables.OPEN_TREES, (shard,)), now)


def open_trees_in(rows: Iterable[Stored], now: int) -> list[TreeSummary]:
    return _as_they_stand((codec.decode_summary(row["summary"]) for row in rows), now)


def _as_they_stand(trees: Iterable[TreeSummary], now: int) -> list[TreeSummary]:
    return [tree.unmasked_if_due(now).without_future_times(now) for tree in trees]


async def open_trees(db: Database) -> list[TreeSummary]:
    return [tree for trees in await together(open_in_shard(db, shard) for shard in range(SHARDS)) for tree in trees]


async def _summaries(store: Store, table: Table, partition: Values) -> list[TreeSummary]:
    return [codec.decode_summary(row["summary"]) for row in await store.read(table, partition, columns=[SUMMARY])]


class Standing(NamedTuple):
    """`severity` is a label, or that it is masked."""

    severity: str
    team: str


STANDINGS = (*(severity.label for severity in ALARM_SEVERITIES), MASKED)


async def trees_between(
    db: Database, since: int, until: int, *, whole: bool = False, open_now: Iterable[TreeSummary] | None = None
) -> AsyncIterator[TreeSummary]:
    """Each tree that was open at some time in the span, with its phases from `since` onwards, or all if `whole`.

    The trees that are open are read, unless they are given as `open_now`.
    """
    # The open trees are read first, so that one that closes meanwhile is seen twice rather than missed.
    still_open = {tree.root: tree for tree in (await open_trees(db) if open_now is None else open_now)}
    first = since // DAY
    phases_from = 0 if whole else since
    for day in range(first, min(until, db.now() + 2 * DAY) // DAY + 1):
        shards = await together(_summaries(db.store, tables.CLOSED_TREES, (day, shard)) for shard in range(SHARDS))
        for tree in chain.from_iterable(shards):
            still_open.pop(tree.root, None)
            if day == max(first, tree.opened // DAY) and tree.opened <= until and tree.ends >= since:
                yield await _reaching_back(db.store, tree, phases_from)
    for tree in still_open.values():
        if tree.opened <= until:
            yield await _reaching_back(db.store, tree, phases_from)


async def _reaching_back(store: Store, tree: TreeSummary, time: int) -> TreeSummary:
    if not tree.earlier_phases or tree.phases[0].time <= time:
        return tree
    rows = await store.read(tables.PHASES, (tree.root,), stop=(tree.earlier_phases,), columns=["phase"])
    earlier = [codec.decode_phase(row["phase"]) for row in rows]
    return replace(tree, phases=earlier + tree.phases, earlier_phases=0)


async def trees_at(db: Database, at: int, open_now: list[TreeSummary]) -> list[TreeSummary]:
    if not db.horizon() <= at <= db.now():
        raise UsageError("That moment is in the future" if at > db.now() else "That moment is past retention")
    return [then async for tree in trees_between(db, at, at, open_now=open_now) if (then := tree.at(at))]


def by_urgency(trees: list[TreeSummary]) -> list[TreeSummary]:
    return sorted(trees, key=attrgetter("urgency"))
