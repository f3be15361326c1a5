"""An alarm's journal: numbered revisions of observations, and a head that says which of them are fully written."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import orjson
from pydantic import TypeAdapter

from bridge.core.durations import DAY
from bridge.core.fold import Outcome, fold
from bridge.core.ids import shard_of
from bridge.core.model import Observation, Position, in_order
from bridge.core.rows import expiry
from bridge.core.tables import HEADS, JOURNAL, Row
from bridge.core.tree import State
from bridge.store.base import Store, Stored
from bridge.store.concurrency import together

_REVISION_BYTES = 1_000_000
_read_state = TypeAdapter(State).validate_json
read_observations = TypeAdapter(list[Observation]).validate_json


@dataclass
class Revision:
    stamp: int
    expires: int
    observations: list[Observation]
    before: Outcome
    after: Outcome


@dataclass
class Head:
    """An alarm after `revision`. Revisions never change, so this can fall behind but never be wrong."""

    alarm: str
    revision: int = 0
    stamp: int = 0
    expires: int = 0
    state: State = field(default_factory=State)
    state_text: str = "{}"
    # When each observation arrived, for the revisions after `unread`. The others hold nothing after `unread_until`.
    arrivals: dict[Position, int] = field(default_factory=dict)
    unread: int = 0
    unread_until: int = 0

    def after(self, revision: Revision) -> "Head":
        """The next head. It takes this one's arrivals over, so this one must not be used again."""
        self.arrivals.update((each.position, each.arrived) for each in revision.observations)
        state, text = revision.after.state, orjson.dumps(revision.after.state).decode()
        kept = (self.arrivals, self.unread, self.unread_until)
        return Head(self.alarm, self.revision + 1, revision.stamp, revision.expires, state, text, *kept)

    def row(self) -> Row:
        # It outlives its revisions, so that a number is never used twice, and stays while there is a tree to end.
        expires = None if self.state.tree else self.expires + DAY
        values = (self.alarm, self.revision, self.stamp, self.expires, self.state_text)
        return HEADS.row(shard_of(self.alarm), *values, expires=expires)


class Journal:
    def __init__(self, store: Store, retention: int) -> None:
        self._store, self._retention = store, retention

    async def heads(self, alarms: Iterable[str]) -> dict[str, Head]:
        heads = {alarm: Head(alarm) for alarm in alarms}
        shards = defaultdict(list)
        for alarm in heads:
            shards[shard_of(alarm)].append(alarm)
        for rows in await together(self._store.pick(HEADS, (shard,), keys) for shard, keys in shards.items()):
            for row in rows:
                state = _read_state(row["state"])
                known = (row["alarm"], row["revision"], row["stamp"], row["expires"], state, row["state"])
                heads[row["alarm"]] = Head(*known, unread=row["revision"], unread_until=state.position[0])
        return heads

    async def unseen(self, head: Head, observations: list[Observation]) -> list[Observation]:
        """Those of `observations` (in order) that the journal lacks, or holds with a later arrival."""
        if observations and head.unread and observations[0].position <= head.state.position:
            await self._read_arrivals(head, observations[0].time)
        return [each for each in observations if each.arrived < head.arrivals.get(each.position, each.arrived + 1)]

    async def _read_arrivals(self, head: Head, since: int) -> None:
        if head.unread_until < since:
            return
        async for row in self._backwards(head.alarm, head.unread, ["follows", "arrivals"], 1_000):
            for time, rank, identity, arrived in orjson.loads(row["arrivals"]):
                head.arrivals.setdefault((time, rank, identity), arrived)
            head.unread, head.unread_until = row["revision"] - 1, row["follows"]
            if head.unread_until < since:
                return
        head.unread = 0

    async def append(self, head: Head, observations: list[Observation], now: float) -> Revision | None:
        """Adds as many of `observations` as fit in the revision after `head`. None if there is one already."""
        encoded = list(_fitting(observations))
        taken = observations[: len(encoded)]
        base, before, after = await self._refold(head, taken)
        stamp = max(head.stamp + 2, int(now * 1_000_000))
        expires = max(head.expires, expiry(taken[-1].time, self._retention) if taken else int(now) + DAY)
        late = base is not head.state
        row = JOURNAL.row(
            head.alarm,
            head.revision + 1,
            stamp,
            expires,
            head.state.position[0],
            taken[-1].time if taken else 0,
            late,
            orjson.dumps([(*each.position, each.arrived) for each in taken]).decode(),
            orjson.dumps(base).decode() if late else head.state_text,
            f"[{b','.join(encoded).decode()}]",
            expires=expires,
        )
        return Revision(stamp, expires, taken, before, after) if await self._store.insert_new([row]) else None

    async def unfinished(self, head: Head) -> Revision | None:
        """The revision after `head`, if the store's head has not reached it: its writer may have died."""
        if (await self.heads([head.alarm]))[head.alarm].revision != head.revision:
            return None
        for row in await self._store.pick(JOURNAL, (head.alarm,), [head.revision + 1]):
            observations = read_observations(row["observations"])
            _, before, after = await self._refold(head, observations)
            return Revision(row["stamp"], row["expires"], observations, before, after)
        return None

    async def _refold(self, head: Head, added: list[Observation]) -> tuple[State, Outcome, Outcome]:
        """The state just before `added`, and the fold from there without them and with them."""
        if not added or added[0].position > head.state.position:
            return head.state, Outcome(head.state), fold(head.state, added)
        state, stored = await self.since(head, added[0].position)
        split = bisect_left(stored, added[0].position, key=lambda each: each.position)
        base, later = fold(state, stored[:split]).state, stored[split:]
        combined = [each for each in in_order([*later, *added]) if each.position > base.position]
        return base, fold(base, later), fold(base, combined)

    async def since(self, head: Head, position: Position) -> tuple[State, list[Observation]]:
        """The newest saved state from before `position` that is still true, and all observations after it.

        Each revision saves the state just before its first observation. That stays true until a later revision adds
        something earlier.
        """
        state, revisions = head.state, []
        columns = ["follows", "late", "base", "observations"]
        async for row in self._backwards(head.alarm, head.revision, columns, 32):
            revisions.append(observations := read_observations(row["observations"]))
            position = min(position, observations[0].position) if observations else position
            if (state := _read_state(row["base"])).position < position:
                if row["late"]:
                    revisions += await self._reaching(head.alarm, row["revision"] - 1, state.position[0])
                break
        stored = in_order(each for observations in reversed(revisions) for each in observations)
        return state, [each for each in stored if each.position > state.position]

    async def _reaching(self, alarm: str, newest: int, time: int) -> list[list[Observation]]:
        """The observations of those revisions up to `newest` that reach `time`, the newest revision first."""
        wanted = []
        async for row in self._backwards(alarm, newest, ["follows", "latest"], 1_000):
            if row["latest"] >= time:
                wanted.append(row["revision"])
            if row["follows"] < time:
                break
        rows = sorted(await self._store.pick(JOURNAL, (alarm,), wanted), key=lambda row: -row["revision"])
        return [read_observations(row["observations"]) for row in rows]

    async def newest(self, head: Head) -> Head:
        """`head`, moved on to the journal's last revision, finished or not. Its state stays as it was."""
        columns = ["revision", "stamp", "expires"]
        for row in await self._store.read(JOURNAL, (head.alarm,), descending=True, limit=1, columns=columns):
            return replace(head, **row)
        return head

    async def _backwards(self, alarm: str, newest: int, columns: Sequence[str], most: int) -> AsyncIterator[Stored]:
        """Pages start small, because what is sought is nearly always in the last few revisions."""
        limit = 4
        while newest > 0:
            rows = await self._store.read(
                JOURNAL, (alarm,), stop=(newest + 1,), descending=True, limit=limit, columns=["revision", *columns]
            )
            for row in rows:
                yield row
            newest = rows[-1]["revision"] - 1 if len(rows) == limit else 0
            limit = min(4 * limit, most)


def _fitting(observations: list[Observation]) -> Iterator[bytes]:
    size = 0
    for observation in observations:
        yield (encoded := orjson.dumps(observation))
        if (size := size + len(encoded)) > _REVISION_BYTES:
            return
