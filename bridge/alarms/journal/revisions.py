"""An alarm's journal is a row for each revision. docs/architecture.md works through an example."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from bridge.alarms import codec
from bridge.alarms.journal.heads import Head
from bridge.alarms.model import Observation
from bridge.common.logs import log
from bridge.store.base import Store, Stored
from bridge.store.table import Row
from bridge.store.tables import JOURNAL


@dataclass
class Revision:
    """`base` is the fold's state just before the first of the observations.

    A revision is `late` if that is an earlier state than the head had. `follows` is the time of the last observation
    in all the revisions before it.
    """

    alarm: str
    number: int
    stamp: int
    expires: int
    follows: int
    late: bool
    base: str
    observations: list[Observation]
    is_unreadable: bool = False
    """Its observations could not be decoded, so it holds none. `verify` reports the journal as damaged."""

    @property
    def is_repair(self) -> bool:
        """A repair adds nothing. It voids the `base` and `follows` of earlier revisions, and ticks past its own."""
        return not self.observations and not self.is_unreadable

    def row(self, encoded: list[bytes]) -> Row:
        """`encoded` are its observations, which whoever filled the revision has had to encode already."""
        return JOURNAL.row(
            alarm=self.alarm,
            revision=self.number,
            stamp=self.stamp,
            expires=self.expires,
            follows=self.follows,
            latest=self.observations[-1].time if self.observations else 0,
            late=self.late,
            arrivals=codec.encode_arrivals(self.observations),
            base=self.base,
            observations=codec.join_observations(encoded).decode(),
            kept_until=self.expires,
        )


def _revision(row: Stored) -> Revision:
    try:
        observations = codec.decode_observations(row["observations"])
    except ValueError as error:
        log.error(
            "cannot read a revision; run `verify`", alarm=row["alarm"], revision=row["revision"], cause=str(error)
        )
        observations = []
    return Revision(
        alarm=row["alarm"],
        number=row["revision"],
        stamp=row["stamp"],
        expires=row["expires"],
        follows=row["follows"],
        late=row["late"],
        base=row["base"],
        observations=observations,
        is_unreadable=not observations and bool(row["latest"]),  # Only a repair has no latest observation.
    )


async def pick_revisions(store: Store, alarm: str, numbers: list[int]) -> list[Revision]:
    """The revisions with those numbers, the newest first."""
    found = map(_revision, await store.pick(JOURNAL, (alarm,), numbers))
    return sorted(found, key=lambda revision: -revision.number)


async def revisions_backwards(store: Store, alarm: str, newest: int) -> AsyncIterator[Revision]:
    async for row in rows_backwards(store, alarm, newest, columns=list(JOURNAL.columns), most=32):
        yield _revision(row)


async def rows_backwards(
    store: Store, alarm: str, newest: int, *, columns: Sequence[str], most: int = 1_000
) -> AsyncIterator[Stored]:
    """Pages start small and grow to `most`, because what is sought is nearly always in the last few revisions."""
    limit = 4
    while newest > 0:
        rows = await store.read(JOURNAL, (alarm,), stop=(newest + 1,), descending=True, limit=limit, columns=columns)
        for row in rows:
            yield row
        newest = rows[-1]["revision"] - 1 if len(rows) == limit else 0
        limit = min(4 * limit, most)


async def journal_end(store: Store, head: Head) -> Head:
    """`head`, moved on to the journal's last revision, finished or not. Its state stays as it was."""
    # The row is read whole. If only one replica has it, Cassandra gives the others just the columns that were read.
    for row in await store.read(JOURNAL, (head.alarm,), start=(head.revision + 1,), descending=True, limit=1):
        return replace(head, revision=row["revision"], stamp=row["stamp"], expires=row["expires"])
    return head
