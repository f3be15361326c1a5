"""Tells servers, which hold the open alarms in memory, what to read again."""

import asyncio
import math
import secrets
import time
from collections.abc import Awaitable, Callable, Collection
from typing import Generic, TypeVar

from bridge.common.ids import SHARDS
from bridge.store.base import Store
from bridge.store.concurrency import together
from bridge.store.records import ABOVE_ANY_CLOCK, Notes
from bridge.store.stamps import stamp_above
from bridge.store.table import Change

Copy = TypeVar("Copy")

# A marker is a random token and its stamp. None is ever deleted, so the stamps need no note of their own.
_MARKERS = Notes("shard marker", str)
# Markers are outside the promise, so nothing is trusted for longer than this without being read again.
_TRUSTED = 60


async def shard_markers(store: Store, shards: Collection[int]) -> list[Change]:
    """New markers for shards whose alarms have changed. Ask for them once those alarms' rows are written."""
    if not shards:
        return []
    stamps = (int(marker.partition(" ")[2] or 0) for marker in (await read_shard_markers(store)).values())
    stamp = stamp_above(max(stamps, default=0))
    marker = f"{secrets.token_hex(8)} {stamp}"
    return [Change(_MARKERS.row(str(shard), marker), ABOVE_ANY_CLOCK + stamp) for shard in shards]


async def mark_context_changed(store: Store) -> None:
    """For a change to what alarms are shown with: dependencies, tickets, findings, or who was told.

    A server works all of that out again whenever it reads any shard, so one shard's marker is enough.
    """
    await store.write(await shard_markers(store, [0]))


async def read_shard_markers(store: Store) -> dict[int, str]:
    return {int(shard): marker for shard, marker in (await _MARKERS.read(store)).items()}


class ShardCopies(Generic[Copy]):
    """What `read` last gave for each shard. `reads` counts the times that it was asked."""

    def __init__(self, store: Store, read: Callable[[int], Awaitable[Copy]]) -> None:
        self.by_shard: dict[int, Copy] = {}
        self.reads = 0
        self._store = store
        self._read = read
        self._markers: dict[int, str | None] = {}
        self._trusted_until = -math.inf
        self._turn = asyncio.Lock()

    async def renew(self) -> None:
        """Reads the shards whose markers have moved."""
        async with self._turn:
            # All the copies lapse together, since each lapse makes a server work everything out again.
            if time.monotonic() > self._trusted_until:
                self._markers.clear()
                self._trusted_until = time.monotonic() + _TRUSTED
            markers = await read_shard_markers(self._store)
            latest = {shard: markers.get(shard) for shard in range(SHARDS)}
            await together(self._renew_shard(shard, marker) for shard, marker in latest.items() - self._markers.items())

    async def _renew_shard(self, shard: int, marker: str | None) -> None:
        self.by_shard[shard] = await self._read(shard)
        self._markers[shard] = marker
        self.reads += 1
