"""Removes open rows that their journals have closed.

Cassandra forgets a deletion after a day. A replica that was away for longer brings the deleted rows back.
"""

from collections import defaultdict
from itertools import cycle

from bridge.alarms.journal.heads import Head, read_heads
from bridge.alarms.journal.replay import replay, state_at
from bridge.alarms.keys import alarm_key, record_key, split_alarm_key
from bridge.alarms.tree import State
from bridge.alarms.writing.engine import Engine
from bridge.alarms.writing.writer import Repair
from bridge.common.ids import SHARDS, shard_of
from bridge.common.logs import log
from bridge.runtime.jobs import Job
from bridge.shell import wiring
from bridge.shell.process import Process
from bridge.store.catching_up import is_catching_up
from bridge.store.concurrency import together
from bridge.store.freshness import read_freshness
from bridge.store.table import Table, Values
from bridge.store.tables import ACTIVE_ALARMS, NAMES, OPEN_TREES

_LOOK_EVERY = 30
_ENOUGH_FOR_A_TURN = 2_000
_HEADS_AT_ONCE = 200

Found = dict[str, set[tuple[Table, Values]]]
"""Rows that say that an alarm is open, by alarm."""


class RevivedRows:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._db = engine.db
        self._shards = cycle(range(SHARDS))

    def job(self) -> Job:
        return Job(
            "revived rows",
            self.take_turn,
            _LOOK_EVERY,
            single=True,
            is_wanted=self._is_calm,
            releases_lease=True,
            rests_first=True,
        )

    async def _is_calm(self) -> bool:
        return not await is_catching_up(self._db) and not (await read_freshness(self._db.store)).stale(self._db.now())

    async def take_turn(self) -> None:
        """A small store is gone through in each turn, and a large one a few shards at a time."""
        looked_at = 0
        for _ in range(SHARDS):
            looked_at += await self._look_at(next(self._shards))
            if looked_at >= _ENOUGH_FOR_A_TURN:
                return

    async def _look_at(self, shard: int) -> int:
        """A row that is newer than its head is safe: a repair is refused once the journal has moved past the head."""
        found, elements = await self._read_open_rows(shard)
        alarms = list(found)
        doubted = []
        for first in range(0, len(alarms), _HEADS_AT_ONCE):
            for head in (await read_heads(self._db.store, alarms[first : first + _HEADS_AT_ONCE])).values():
                if rows := found[head.alarm] - _open_rows(head.alarm, await state_at(self._db, head)):
                    doubted.append((head, rows))
        if doubted:
            # A writer may have deleted a row, and moved the head, since the row was read.
            still_there, _ = await self._read_open_rows(shard)
            for head, rows in doubted:
                await self._remove_revived(head, rows & still_there[head.alarm])
        return elements + len(alarms)

    async def _read_open_rows(self, shard: int) -> tuple[Found, int]:
        """Also gives the number of elements that were read."""
        store = self._db.store
        agent = self._db.fixed.agent_id
        found: Found = defaultdict(set)
        for row in await store.read(OPEN_TREES, (shard,), columns=["root", "alarm"]):
            found[row["alarm"]].add((OPEN_TREES, (shard, row["root"])))
        # A scan of `activealarms` fails on tombstones, so it is read element by element.
        elements = {
            row["id"] for row in await store.read(NAMES, (shard,), columns=["id", "service"]) if not row["service"]
        }
        columns = ["ei", "pi", "i", "r", "a"]
        for rows in await together(store.read(ACTIVE_ALARMS, (agent, each), columns=columns) for each in elements):
            for row in rows:
                key = (agent, row["ei"], row["r"], row["a"])
                found[alarm_key(agent, row["ei"], row["pi"], row["i"])].add((ACTIVE_ALARMS, key))
        return found, len(elements)

    async def _remove_revived(self, head: Head, revived: set[tuple[Table, Values]]) -> None:
        """A journal that is missing or damaged proves nothing, and its alarm stays in view."""
        if not revived or not head.revision:
            return
        journal = await replay(self._db, head)
        revived -= _open_rows(head.alarm, journal.outcome().state)
        if revived and not journal.gaps and all(await self._engine.writer.repair([Repair(head, left_over=[*revived])])):
            log.warning("removed open rows that the journal had closed; repair the keyspace", alarm=head.alarm)


def _open_rows(alarm: str, state: State) -> set[tuple[Table, Values]]:
    if not (state.tree and state.tree.newest):
        return set()
    parts = split_alarm_key(alarm)
    root = record_key(parts.agent, state.tree.root.id)
    newest = record_key(parts.agent, state.tree.root.id + state.tree.newest.number)
    return {(OPEN_TREES, (shard_of(alarm), root)), (ACTIVE_ALARMS, (parts.agent, parts.element, root, newest))}


def jobs(process: Process) -> list[Job]:
    return [] if wiring.is_embedded(process.settings) else [RevivedRows(process.intake.engine).job()]
