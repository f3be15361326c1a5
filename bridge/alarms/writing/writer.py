"""The write protocol: the only way in which alarm rows change. See docs/guarantees.md."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Protocol

from bridge.alarms.journal.arrivals import Arrivals
from bridge.alarms.journal.claims import add_to_journals
from bridge.alarms.journal.heads import Head, read_heads
from bridge.alarms.journal.replay import Gap, state_at
from bridge.alarms.journal.revisions import pick_revisions
from bridge.alarms.model import Observation, in_order
from bridge.alarms.silences.log import SilenceLog
from bridge.alarms.tree import State
from bridge.alarms.writing.appending import Draft, PendingWrite, draft, draft_repair, gap_fillers, unfinished_step
from bridge.alarms.writing.cache import Alarm, AlarmCache
from bridge.alarms.writing.last_seen import last_seen_rows
from bridge.common.durations import HOUR
from bridge.common.ids import shard_of
from bridge.store.changed_days import ChangedDays
from bridge.store.concurrency import together
from bridge.store.database import Database
from bridge.store.markers import shard_markers
from bridge.store.table import Change, Row, Table, Values, deletion
from bridge.store.tables import OPEN_TREES

# Tombstones last a day. A writer that has stalled for much less than that reloads instead of writing what it held.
STALL_LIMIT = HOUR
# While one round waits for Cassandra, the others work out their rows.
_ROUNDS_AT_ONCE = 3
_ALARMS_IN_A_ROUND = 200
_ALERT_BYTES_IN_A_ROUND = 480_000

Choose = Callable[[str, State], Observation | None]
"""Given an alarm and how it stands, says what to add to its journal."""


class Follower(Protocol):
    """A feature that must learn of every change. Its rows are written with the alarm's, so a crash loses neither."""

    async def is_on(self) -> bool:
        """Asked before and after the alarm's rows are written, so that turning it on misses nothing."""

    def rows_for(self, steps: list[PendingWrite]) -> list[Change]: ...


@dataclass
class _Attempt:
    """One try at one alarm. It `is_behind` if its journal has gone on without it. `left` is for the next try."""

    alarm: Alarm
    draft: Draft | None = None
    step: PendingWrite | None = None
    is_behind: bool = False
    left: list[Observation] = field(default_factory=list)
    new_messages: int = 0

    @property
    def key(self) -> str:
        return self.alarm.head.alarm

    @property
    def is_done(self) -> bool:
        return not self.is_behind and not self.left

    def settle(self, step: PendingWrite | None) -> None:
        """`step` is that of its draft, or None if another writer's revision stands in its place."""
        self.draft = None
        self.step = step
        if step is None:
            self.is_behind = True
            return
        taken = step.revision.observations
        journalled = {each.position for each in taken}
        self.left = [each for each in self.left if each.position not in journalled]
        self.new_messages = _new_messages(self.alarm, taken)


@dataclass
class Repair:
    """Rows to write and to delete, as found with the journal ending at `head`.

    `gaps` are no longer to be reported, and ticks after `clock` are taken back.
    """

    head: Head
    right: list[Row] = field(default_factory=list)
    left_over: list[tuple[Table, Values]] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    clock: int | None = None


class Writer:
    """If a call fails, make it again, or let any other writer do so."""

    def __init__(self, db: Database, followers: Sequence[Follower]) -> None:
        self._db = db
        self._cache = AlarmCache(db.store, STALL_LIMIT)
        self._turn = asyncio.Semaphore(_ROUNDS_AT_ONCE)
        self._followers = followers
        self.silences = SilenceLog(db)
        self.changed_days = ChangedDays()

    async def apply(self, observations: Mapping[str, Iterable[Observation]]) -> int:
        """Returns how many messages were new."""
        return sum(await together(map(self._apply_part, _in_bounded_parts(observations)), _ROUNDS_AT_ONCE))

    async def _apply_part(self, waiting: dict[str, list[Observation]]) -> int:
        new_messages = 0
        while waiting:
            attempts = await self._try_each(waiting, partial(self._attempt, waiting))
            new_messages += sum(attempt.new_messages for attempt in attempts)
            waiting = {attempt.key: attempt.left for attempt in attempts if not attempt.is_done}
            del attempts  # Or this round's rows would stay in memory beside the next round's.
        return new_messages

    async def apply_chosen(self, keys: Iterable[str], choose: Choose) -> dict[str, State]:
        """Adds what `choose` gives, only if the alarm still stands as it was shown; else asks again.

        Returns the state on which each choice was made.
        """
        chosen_on: dict[str, State] = {}
        for part in _in_parts(keys):
            while undecided := [key for key in part if key not in chosen_on]:
                attempts = await self._try_each(undecided, partial(self._attempt_choice, choose))
                chosen_on |= {attempt.key: attempt.alarm.state for attempt in attempts if attempt.is_done}
        return chosen_on

    async def finish(self, keys: Iterable[str]) -> None:
        """Writes the revisions that other writers journalled and did not finish."""
        await self.apply_chosen(keys, lambda key, state: None)

    async def repair(self, repairs: list[Repair]) -> list[bool]:
        """False for each alarm whose journal another writer has added to since."""
        async with self._round() as deadline:
            drafts = await together(draft_repair(self._db, repair.head, repair.clock) for repair in repairs)
            steps, releases = await self._offer(drafts, deadline)
            repairing = [_repairing(step, repair) for step, repair in zip(steps, repairs, strict=True) if step]
            await self._write(repairing, releases, deadline)
        return [step is not None for step in steps]

    async def count_new(self, observations: Mapping[str, Iterable[Observation]]) -> int:
        """How many messages `apply` would find new. Writes nothing."""

        async def count(alarm: Alarm) -> int:
            unseen = await alarm.arrivals.unseen(self._db.store, in_order(observations[alarm.head.alarm]))
            return _new_messages(alarm, unseen)

        async with self._turn:
            alarms = await self._take(observations)
            counts = await together(map(count, alarms))
            self._cache.keep(alarms)
        return sum(counts)

    @asynccontextmanager
    async def _round(self) -> AsyncIterator[float]:
        """Gives the time after which the round may send nothing."""
        async with self._turn, self._db.store.transaction():
            deadline = time.time() + STALL_LIMIT
            await self.silences.refresh()
            yield deadline

    async def _try_each(
        self, keys: Collection[str], attempt_at: Callable[[Alarm], Coroutine[None, None, _Attempt]]
    ) -> list[_Attempt]:
        async with self._round() as deadline:
            attempts = await together(map(attempt_at, await self._take(keys)))
            # 2. Add the drafts to the journals. Where another writer has taken the revision, finish theirs instead.
            steps, releases = await self._offer([attempt.draft for attempt in attempts if attempt.draft], deadline)
            for attempt, step in zip([attempt for attempt in attempts if attempt.draft], steps, strict=True):
                attempt.settle(step)
            await self._catch_up([attempt for attempt in attempts if attempt.is_behind])
            await self._write([attempt.step for attempt in attempts if attempt.step], releases, deadline)
        # An alarm that is behind and has no step must be read again.
        self._cache.keep(_after(attempt) for attempt in attempts if attempt.step or attempt.is_done)
        return attempts

    async def _attempt(self, waiting: Mapping[str, list[Observation]], alarm: Alarm) -> _Attempt:
        # 1. Drop what the journal holds, up to the head.
        fresh = await alarm.arrivals.unseen(self._db.store, waiting[alarm.head.alarm])
        if not fresh:
            return _Attempt(alarm)
        return _Attempt(alarm, await draft(self._db, alarm, fresh, self.silences.known), left=fresh)

    async def _offer(self, drafts: list[Draft], deadline: float) -> tuple[list[PendingWrite | None], list[Change]]:
        """Gives the step of each draft that its journal has taken, and the releases of the claims."""
        journalled = await add_to_journals(self._db.store, [each.row for each in drafts], deadline)
        return [each.step() if each.row.key in journalled.won else None for each in drafts], journalled.releases

    async def _catch_up(self, behind: list[_Attempt]) -> None:
        """Where the stored head has not moved either, the writer of the next revision may have died."""
        heads = await read_heads(self._db.store, (attempt.key for attempt in behind))
        stuck = [attempt for attempt in behind if heads[attempt.key].revision <= attempt.alarm.head.revision]
        steps = await together(unfinished_step(self._db, attempt.alarm) for attempt in stuck)
        for attempt, step in zip(stuck, steps, strict=True):
            attempt.step = step

    async def _write(self, steps: list[PendingWrite], releases: list[Change], deadline: float) -> None:
        store = self._db.store
        changes = [change for step in steps for change in step.changes]
        observations = (each for step in steps for each in step.revision.observations)
        # 3. Write the difference that each revision makes, at its own stamp, so that doing it twice changes nothing.
        rows = [change for change in changes if change.row.table is not OPEN_TREES]
        following = [each for each in self._followers if await each.is_on()]
        rows += [row for each in following for row in each.rows_for(steps)]
        await store.write(rows + last_seen_rows(observations, self._db.fixed.retention), deadline)
        # 4. Open summaries wait for that: while one stands, the sweep comes back and finishes a half-done timed end.
        await store.write([change for change in changes if change.row.table is OPEN_TREES], deadline)
        for follower in self._followers:
            if follower not in following and await follower.is_on():
                await store.write(follower.rows_for(steps), deadline)
        # 5. Only now may a head say that its revision is whole.
        heads = [Change(step.head.row(is_open=bool(step.state.tree)), step.head.stamp) for step in steps]
        shards = {shard_of(step.head.alarm) for step in steps if step.changes}
        markers = await shard_markers(store, shards)
        await store.write(heads + markers + releases + self.changed_days.marks_for(changes), deadline)

    async def _attempt_choice(self, choose: Choose, alarm: Alarm) -> _Attempt:
        head = alarm.head
        if chosen := choose(head.alarm, alarm.state):
            return _Attempt(alarm, await draft(self._db, alarm, [chosen], self.silences.known))
        # No revision tests a choice to add nothing, so look whether the alarm has moved on.
        return _Attempt(alarm, is_behind=bool(await pick_revisions(self._db.store, head.alarm, [head.revision + 1])))

    async def _take(self, keys: Collection[str]) -> list[Alarm]:
        cached = self._cache.take(keys)
        heads = await read_heads(self._db.store, (key for key in keys if key not in cached))
        return [*cached.values(), *[await self._load(head) for head in heads.values()]]

    async def _load(self, head: Head) -> Alarm:
        state = await state_at(self._db, head)
        return Alarm(head, state, Arrivals(head.alarm, head.revision, state.position))


def _by_shard(keys: Iterable[str]) -> list[str]:
    """A round makes several requests for each shard that it touches, so it should touch few."""
    return sorted(keys, key=shard_of)


def _in_parts(keys: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(_by_shard(keys))
    while part := list(islice(rest, _ALARMS_IN_A_ROUND)):
        yield part


def _in_bounded_parts(observations: Mapping[str, Iterable[Observation]]) -> Iterator[dict[str, list[Observation]]]:
    """An alert's rows take many times its own size in memory, until they are written."""
    part: dict[str, list[Observation]] = {}
    size = 0
    for key in _by_shard(observations):
        if len(part) == _ALARMS_IN_A_ROUND or size > _ALERT_BYTES_IN_A_ROUND:
            yield part
            part = {}
            size = 0
        part[key] = in_order(observations[key])
        size += sum(len(each.alert.source) for each in part[key] if each.alert)
    yield part


def _repairing(step: PendingWrite, repair: Repair) -> PendingWrite:
    stamp = step.revision.stamp
    step.changes += [Change(row, stamp) for row in repair.right]
    step.changes += [deletion(table, key, stamp) for table, key in repair.left_over]
    step.changes += gap_fillers(step.revision, repair.gaps)
    return step


def _after(attempt: _Attempt) -> Alarm:
    if (step := attempt.step) is None:
        return attempt.alarm
    attempt.alarm.arrivals.add(step.revision.observations)
    return Alarm(step.head, step.state, attempt.alarm.arrivals)


def _new_messages(alarm: Alarm, unseen: list[Observation]) -> int:
    """Counts the new alerts: not ticks or actions, nor copies that only arrived earlier."""
    return sum(bool(each.alert) and each.leads_message and each.position not in alarm.arrivals for each in unseen)
