"""The write protocol: the only way in which alarm rows change. See docs/guarantees.md."""

import asyncio
import secrets
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import orjson

from bridge.core.durations import HOUR
from bridge.core.ids import shard_of
from bridge.core.model import Observation, in_order
from bridge.core.rows import Change, difference, rows_of
from bridge.core.tables import OPEN_TREES, Row
from bridge.core.tree import State
from bridge.engine.cache import HeadCache
from bridge.engine.last_seen import sightings
from bridge.journal.journal import Head, Journal, Revision
from bridge.store.base import Store
from bridge.store.concurrency import together
from bridge.store.notes import Topic, note

# Tombstones last a day. A writer that has stalled for much less than that reloads instead of writing what it held.
_STALL_LIMIT = HOUR
_ALARMS_AT_ONCE = 1_000

Waiting = dict[str, list[Observation]]


@dataclass
class Step:
    """One revision of one alarm, journalled and ready to write."""

    head: Head
    changes: list[Change]
    observations: list[Observation] = field(default_factory=list)


class Applier:
    """If `apply` fails, call it again with the same observations, or let any other writer do so."""

    def __init__(self, store: Store, retention: int) -> None:
        self._store, self._retention = store, retention
        self.journal = Journal(store, retention)
        self.new_messages = 0
        self._cache = HeadCache(_STALL_LIMIT)
        self._turn = asyncio.Lock()

    async def apply(self, observations: Mapping[str, Iterable[Observation]]) -> None:
        alarms = list(observations)
        for first in range(0, len(alarms), _ALARMS_AT_ONCE):
            waiting = {alarm: in_order(observations[alarm]) for alarm in alarms[first : first + _ALARMS_AT_ONCE]}
            while waiting:
                async with self._turn:
                    await self._round(waiting)

    async def count_new(self, observations: Mapping[str, Iterable[Observation]]) -> int:
        """How many messages `apply` would find new. Writes nothing."""
        async with self._turn:
            heads = await self._take_heads(observations)
            unseen = await together(self.journal.unseen(head, in_order(observations[head.alarm])) for head in heads)
            self._cache.keep(heads)
            return sum(map(_new_messages, heads, unseen))

    async def finish(self, alarm: str) -> None:
        """Writes the revisions that a writer journalled and did not finish."""
        while True:
            async with self._store.transaction():
                deadline, head = time.time() + _STALL_LIMIT, (await self.journal.heads([alarm]))[alarm]
                if (revision := await self.journal.unfinished(head)) is None:
                    return
                await self._write([self._step_to(head, revision)], deadline)

    async def mend(self, head: Head, state: State, right: list[Row], wrong: list[Row]) -> bool:
        """Writes `right` and deletes `wrong`, as an empty revision. False if another writer has moved past `head`."""
        async with self._store.transaction():
            deadline = time.time() + _STALL_LIMIT
            head = replace(head, state=state, state_text=orjson.dumps(state).decode())
            if revision := await self.journal.append(head, [], time.time()):
                changes = [Change(row, revision.stamp) for row in right]
                changes += [Change(row, revision.stamp, delete=True) for row in wrong]
                await self._write([Step(head.after(revision), changes)], deadline)
        return revision is not None

    async def _take_heads(self, alarms: Collection[str]) -> list[Head]:
        """They leave the cache, so that a failure leaves none behind that is half advanced."""
        heads = self._cache.take(alarms)
        heads |= await self.journal.heads(alarm for alarm in alarms if alarm not in heads)
        return list(heads.values())

    async def _round(self, waiting: Waiting) -> None:
        deadline = time.time() + _STALL_LIMIT
        async with self._store.transaction():
            heads = await self._take_heads(waiting)
            steps = [step for step in await together(self._step(head, waiting) for head in heads) if step]
            await self._write(steps, deadline)
        self._cache.keep(step.head for step in steps)

    async def _step(self, head: Head, waiting: Waiting) -> Step | None:
        # 1. Drop what the journal holds, up to the head.
        fresh = await self.journal.unseen(head, waiting.pop(head.alarm))
        if not fresh:
            self._cache.keep([head])
            return None
        # 2. Append what is new. If another writer has taken the revision, finish theirs first and come back.
        if revision := await self.journal.append(head, fresh, time.time()):
            self.new_messages += _new_messages(head, revision.observations)
            fresh = fresh[len(revision.observations) :]
        else:
            revision = await self.journal.unfinished(head)
        if fresh:
            waiting[head.alarm] = fresh
        return self._step_to(head, revision) if revision else None

    def _step_to(self, head: Head, revision: Revision) -> Step:
        rows = (rows_of(head.alarm, outcome, self._retention) for outcome in (revision.before, revision.after))
        return Step(head.after(revision), difference(*rows, stamp=revision.stamp), revision.observations)

    async def _write(self, steps: list[Step], deadline: float) -> None:
        changes = [change for step in steps for change in step.changes]
        summaries = [change for change in changes if change.row.table is OPEN_TREES]
        # 3. Write the difference that each revision makes, at its own stamp, so that doing it twice changes nothing.
        shared = sightings((each for step in steps for each in step.observations), self._retention)
        await self._store.write([change for change in changes if change.row.table is not OPEN_TREES] + shared, deadline)
        # 4. Open summaries wait for that: while one stands, the sweep comes back and finishes a half-done timed end.
        await self._store.write(summaries, deadline)
        # 5. Only now may a head say that its revision is whole.
        shards = {shard_of(step.head.alarm) for step in steps if step.changes}
        markers = [note(Topic.SHARD, str(shard), secrets.token_hex(8), time.time()) for shard in shards]
        await self._store.write([Change(step.head.row(), step.head.stamp) for step in steps] + markers, deadline)


def _new_messages(head: Head, unseen: list[Observation]) -> int:
    """Not ticks or actions, nor copies that only arrived earlier."""
    return sum(bool(each.report) and each.leads_message and each.position not in head.arrivals for each in unseen)
