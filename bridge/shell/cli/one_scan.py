"""A command's reader. It goes through the open trees once, for both the sweep that comes first and the question."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from bridge.alarms import codec
from bridge.alarms.reading.filters import Filters
from bridge.alarms.reading.reader import Annotator, Reader
from bridge.alarms.reading.summaries import SUMMARY, by_urgency, open_trees_in
from bridge.alarms.summary import Rank, TreeSummary, Urgency
from bridge.alarms.writing.census import Census
from bridge.common.ids import shard_of
from bridge.store.base import Stored
from bridge.store.concurrency import together
from bridge.store.database import Database
from bridge.store.tables import OPEN_TREES

Item = TypeVar("Item")

# An alarm whose journal was damaged keeps its row through an upgrade, and that has no rank. It is read first.
_UNRANKED = Rank(masked=False, masked_until=None, severity=0, opened=0)


class OneScanReader(Reader):
    """The scan brings each tree's summary if the question `wants_all` of them, and otherwise only its rank."""

    def __init__(self, db: Database, annotators: Sequence[Callable[[Database], Annotator]], *, wants_all: bool) -> None:
        super().__init__(db, annotators)
        self._wants_all = wants_all
        self.census = Census(db.store, also=[SUMMARY] if wants_all else ["root", "rank"])
        self._open: list[TreeSummary] | None = None
        self._trees: dict[int | None, list[TreeSummary]] = {}

    async def open_now(self) -> list[TreeSummary]:
        if not self._wants_all:
            return await super().open_now()
        if self._open is None:
            self._open = open_trees_in(await self.census.rows(), self.db.now())
        return self._open

    async def trees(self, at: int | None = None) -> list[TreeSummary]:
        if at not in self._trees:
            self._trees[at] = await super().trees(at)
        return self._trees[at]

    async def worst(self, count: int, filters: Filters) -> tuple[list[TreeSummary], int]:
        """Only the trees that may come among the first are annotated. With no filter, only they are read."""
        if filters.needs_annotations:
            return await super().worst(count, filters)
        if filters.any_given or self._wants_all:
            trees = filters.select(await self.open_now())
            return await _worst_of(trees, [tree.urgency for tree in trees], self.annotated, count)
        now = self.db.now()
        rows = await self.census.rows()
        bounds = [(codec.decode_rank(row["rank"]) or _UNRANKED).urgency_at_most(row["root"], now) for row in rows]
        return await _worst_of(rows, bounds, partial(self._read, now=now), count)

    async def _read(self, rows: list[Stored], now: int) -> list[TreeSummary]:
        roots = defaultdict(list)
        for row in rows:
            roots[shard_of(row["alarm"])].append(row["root"])
        reads = await together(self.db.store.pick(OPEN_TREES, (shard,), own) for shard, own in roots.items())
        return await self.annotated(open_trees_in((row for found in reads for row in found), now))


async def _worst_of(
    items: list[Item], bounds: list[Urgency], read: Callable[[list[Item]], Awaitable[list[TreeSummary]]], count: int
) -> tuple[list[TreeSummary], int]:
    """Reads the items' trees in the order of their `bounds`, until none that is left could come among the first."""
    order = sorted(range(len(items)), key=bounds.__getitem__)
    trees: list[TreeSummary] = []
    done = 0
    while done < len(items) and (len(trees) < count or trees[count - 1].urgency > bounds[order[done]]):
        batch = order[done : 4 * done + count]
        done += len(batch)
        trees = by_urgency(trees + await read([items[place] for place in batch]))
    return trees[:count], len(trees) + len(items) - done
