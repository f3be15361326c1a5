"""The open alarms, held in memory for a server, so that many readers cost the store no more than one."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bridge.core.correlation.incidents import Incident
from bridge.core.errors import Unavailable
from bridge.core.ids import SHARDS
from bridge.core.summary import Summary
from bridge.engine.engine import Bridge
from bridge.engine.sweep import Freshness, read_freshness
from bridge.query.incidents import incidents_among
from bridge.query.summaries import by_urgency, open_in_shard, trees_at
from bridge.store.concurrency import together
from bridge.store.notes import Topic, read_notes

Answer = TypeVar("Answer")

# Markers are outside the promise, so nothing is trusted for longer than this without being read again.
_TRUSTED = 60
_ANSWERS_KEPT = 64
_MOMENTS_KEPT = 3


@dataclass
class _Shared:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    answer: Any = None
    version: int | None = None
    good_until: float = 0


class Board:
    def __init__(self, bridge: Bridge) -> None:
        self.bridge = bridge
        self.version = 0
        self.freshness = Freshness(None, None, has_worker=False, has_server=False)
        self._open: list[Summary] = []
        self._shards: dict[int, tuple[str | None, float, list[Summary]]] = {}
        self._checked = 0.0
        self._failure: Unavailable | None = None
        self._turn = asyncio.Lock()
        self._answers: OrderedDict[Hashable, _Shared] = OrderedDict()

    async def refresh(self, max_age: float = 0) -> None:
        """Afterwards the board is at most `max_age` seconds behind. Only shards whose marker has changed are read."""
        asked = time.monotonic()
        async with self._turn:
            if self._checked < asked - max_age:
                began = time.monotonic()
                try:
                    await self._reload(began)
                    self._checked, self._failure = began, None
                except Unavailable as outage:
                    # All who waited for this attempt share its failure; they do not each wait for their own.
                    self._checked, self._failure = time.monotonic(), outage
            if self._failure:
                raise Unavailable(str(self._failure))

    async def refresh_freshness(self) -> None:
        self.freshness = await read_freshness(self.bridge.store)

    def expire(self) -> None:
        """After a write through this server, so that its author sees it at once."""
        self._checked = 0

    async def _reload(self, now: float) -> None:
        store = self.bridge.store
        freshness, markers = await read_freshness(store), await read_notes(store, Topic.SHARD)
        changed = [
            shard
            for shard in range(SHARDS)
            if (held := self._shards.get(shard)) is None or held[0] != markers.get(str(shard)) or held[1] < now
        ]
        for shard, trees in zip(changed, await together(open_in_shard(store, shard) for shard in changed), strict=True):
            self._shards[shard] = markers.get(str(shard)), now + _TRUSTED, trees
        if changed:
            self._open = by_urgency([tree for _, _, trees in self._shards.values() for tree in trees])
            self.version += 1
        self.freshness = freshness

    async def shared(self, key: Hashable, ask: Callable[[], Awaitable[Answer]], *, costly: bool = False) -> Answer:
        """`ask`'s answer, kept until the store changes. A `costly` one is renewed with a tenth of the time at most."""
        entry = self._answers.setdefault(key, _Shared())
        self._answers.move_to_end(key)
        if len(self._answers) > _ANSWERS_KEPT:
            self._answers.popitem(last=False)
        async with entry.turn:
            if entry.version != self.version and time.monotonic() >= entry.good_until:
                version, began = self.version, time.monotonic()
                entry.answer, entry.version = await ask(), version
                entry.good_until = began + 10 * (time.monotonic() - began) if costly else 0
            answer: Answer = entry.answer
            return answer

    async def trees(self, at: int | None) -> list[Summary]:
        return self._open if at is None else (await self._past(at))[0]

    async def incidents(self, at: int | None) -> list[Incident]:
        if at is None:
            return await self.shared("incidents", lambda: incidents_among(self.bridge, self._open))
        return (await self._past(at))[1]

    async def _past(self, at: int) -> tuple[list[Summary], list[Incident]]:
        async def read() -> tuple[list[Summary], list[Incident]]:
            trees = await trees_at(self.bridge, at)
            return trees, await incidents_among(self.bridge, trees, at)

        # Each can be as large as the board itself.
        for key in [key for key in self._answers if isinstance(key, int)][:-_MOMENTS_KEPT]:
            del self._answers[key]
        return await self.shared(at, read, costly=True)
