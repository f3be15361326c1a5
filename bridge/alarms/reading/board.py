"""The open alarms, held in memory for a server, so that many readers cost the store no more than one."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from bridge.alarms.reading.reader import Annotator, Reader
from bridge.alarms.reading.summaries import OpenShards, by_urgency
from bridge.alarms.summary import TreeSummary
from bridge.common.errors import Unavailable
from bridge.store.database import Database
from bridge.store.freshness import Freshness, read_freshness
from bridge.store.markers import ShardCopies

Result = TypeVar("Result")

_ANSWERS_KEPT = 64
_MOMENTS_KEPT = 3


@dataclass
class _Shared:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    answer: Any = None
    version: int | None = None
    good_until: float = 0


class _AsOf(NamedTuple):
    at: int
    name: str


class Board(Reader):
    def __init__(self, db: Database, annotators: Sequence[Callable[[Database], Annotator]]) -> None:
        super().__init__(db, annotators)
        self.version = 0
        self.freshness = Freshness()
        self.open: list[TreeSummary] = []
        """The open alarms, worst first."""
        self.newest_setback = 0
        """When the latest setback among them was known. Whoever looks at the board has seen none after that."""
        self._shards = ShardCopies(db.store, self._read_shard)
        self._reads_sorted = 0
        self._checked = 0.0
        self._next_change = math.inf
        self._failure: Unavailable | None = None
        self._turn = asyncio.Lock()
        self._answers: OrderedDict[Hashable, _Shared] = OrderedDict()

    @property
    def stale(self) -> bool:
        return self.freshness.stale(self.db.now())

    async def refresh(self, max_age: float = 0) -> None:
        """Afterwards the board is at most `max_age` seconds behind. Only shards whose marker has changed are read."""
        asked = time.monotonic()
        async with self._turn:
            if self._checked < asked - max_age:
                began = time.monotonic()
                try:
                    await self._reload()
                    self._checked = began
                    self._failure = None
                except Unavailable as outage:
                    # All who waited for this attempt share its failure; they do not each wait for their own.
                    self._checked = time.monotonic()
                    self._failure = outage
            if self._failure:
                raise Unavailable(self._failure.words.template, **self._failure.words.facts)

    async def refresh_freshness(self) -> None:
        self.freshness = await read_freshness(self.db.store, self.db.now())

    def expire(self) -> None:
        """Makes the next refresh read the store, so that the author of a write sees it at once."""
        self._checked = 0

    def for_action(self) -> Reader:
        """A reader that goes by the store itself, since the board trusts markers that are outside the promise.

        It reads every row, but does not decode or annotate again one that the board has seen as it is.
        """
        reader = Reader(self.db, self._annotators)
        reader._parts = {kind: self.part(kind) for kind in (OpenShards, *self._annotators)}
        return reader

    def expect_change(self, at: int) -> None:
        self._next_change = min(self._next_change, at)

    async def _read_shard(self, shard: int) -> list[TreeSummary]:
        """Shards that are each in order are quick to merge."""
        return by_urgency(await self.part(OpenShards).read(shard))

    async def _reload(self) -> None:
        freshness = await read_freshness(self.db.store, self.db.now())
        await self._shards.renew()
        if (reads := self._shards.reads) != self._reads_sorted:
            trees = await self.open_now()
            self.open = await self.annotated(trees)
            self.newest_setback = max((tree.setback.known for tree in trees), default=0)
            self._reads_sorted = reads
            self.version += 1
        if self.db.now() >= self._next_change:
            self._next_change = math.inf
            self.version += 1
        self.freshness = freshness

    async def shared(self, key: Hashable, ask: Callable[[], Awaitable[Result]], *, costly: bool = False) -> Result:
        """`ask`'s answer, kept until the store changes. A `costly` one is renewed with a tenth of the time at most."""
        return await self._answer(key, ask, lambda: self.version, costly=costly)

    async def kept(self, key: Hashable, ask: Callable[[], Awaitable[Result]]) -> Result:
        """`ask`'s answer, for a `key` that holds all that the answer depends on."""
        return await self._answer(key, ask, lambda: 0)

    async def _answer(
        self, key: Hashable, ask: Callable[[], Awaitable[Result]], wanted: Callable[[], int], *, costly: bool = False
    ) -> Result:
        entry = self._answers.setdefault(key, _Shared())
        self._answers.move_to_end(key)
        if len(self._answers) > _ANSWERS_KEPT:
            self._answers.popitem(last=False)
        async with entry.turn:
            version = wanted()
            began = time.monotonic()
            if entry.version != version and began >= entry.good_until:
                entry.answer = await ask()
                entry.version = version
                entry.good_until = began + 10 * (time.monotonic() - began) if costly else 0
            answer: Result = entry.answer
            return answer

    async def open_now(self) -> list[TreeSummary]:
        return list(chain.from_iterable(self._shards.by_shard.values()))

    async def trees(self, at: int | None = None) -> list[TreeSummary]:
        return self.open if at is None else await self.as_of(at, "trees", partial(super().trees, at))

    async def trees_where(self, test: Callable[[TreeSummary], bool]) -> list[TreeSummary]:
        return list(filter(test, self.open))

    async def as_of(self, at: int | None, name: str, ask: Callable[[], Awaitable[Result]]) -> Result:
        if at is None:
            return await self.shared(name, ask)
        # Only a few moments are kept, since each can be as large as the board itself.
        past = [key for key in self._answers if isinstance(key, _AsOf) and key.at != at]
        recent = list(dict.fromkeys(key.at for key in past))[-_MOMENTS_KEPT:]
        for key in past:
            if key.at not in recent:
                del self._answers[key]
        return await self.shared(_AsOf(at, name), ask, costly=True)
