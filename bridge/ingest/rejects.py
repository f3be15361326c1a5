"""Messages that could not be read as alerts."""

from dataclasses import dataclass

from bridge.core.durations import DAY
from bridge.core.ids import SHARDS, digest, shard_of
from bridge.core.rows import Change
from bridge.core.tables import REJECTS
from bridge.core.text import VALUE_LENGTH, shorten
from bridge.mapping.files import Message
from bridge.store.base import Store
from bridge.store.concurrency import together

KEPT = 30 * DAY


@dataclass
class Reject:
    id: str
    noted: int
    origin: str
    cause: str

    def change(self, content: bytes = b"", arrived: int | None = None, *, stamp: int, delete: bool = False) -> Change:
        values = (shard_of(self.id), self.id, self.noted, arrived or 0, self.origin, self.cause, content)
        return Change(REJECTS.row(*values, expires=self.noted + KEPT), stamp, delete)


def new_reject(content: bytes, origin: str, cause: str, now: int) -> Reject:
    """The id depends on content and origin alone, so that a replay sets nothing aside twice."""
    origin = shorten(origin.encode(errors="replace").decode(), VALUE_LENGTH)
    return Reject(digest(origin.encode() + content), now, origin, cause)


async def read_reject(store: Store, reject: Reject) -> Message | None:
    for row in await store.pick(REJECTS, (shard_of(reject.id),), [reject.id]):
        return Message(row["content"], row["origin"], row["arrived"] or None)
    return None


async def list_rejects(store: Store) -> list[Reject]:
    """Newest first, without their content."""
    columns = ["id", "noted", "origin", "cause"]
    shards = await together(store.read(REJECTS, (shard,), columns=columns) for shard in range(SHARDS))
    rejects = [Reject(**row) for rows in shards for row in rows]
    return sorted(rejects, key=lambda reject: (-reject.noted, len(reject.origin), reject.origin))
