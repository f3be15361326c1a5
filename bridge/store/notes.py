"""Small facts about a store, in the `notes` table. None of them is part of the promise."""

from enum import StrEnum

from bridge.core.rows import Change
from bridge.core.tables import NOTES
from bridge.store.base import Store


class Topic(StrEnum):
    STORE = "store"
    """Its profile, how far it has been swept, its newest alert, and which long-running writers have used it."""
    ADDRESSING = "addressing"
    SHARD = "shard"
    """A value that changes whenever the rows of a shard's alarms do."""
    WRITER = "writer"
    LAST_ERROR = "last error"
    LAST_FINISH = "last finish"
    UNKNOWN_REASON = "unknown reason"
    LOST = "lost"
    OFFSET = "offset"


def note(topic: Topic, name: str, value: object, time: float, keep: int | None = None) -> Change:
    """Of two notes with one name, the one with the later `time` stands."""
    row = NOTES.row(topic.value, name, str(value), expires=None if keep is None else int(time) + keep)
    return Change(row, int(time * 1_000_000))


async def read_notes(store: Store, topic: Topic) -> dict[str, str]:
    return {row["name"]: row["value"] for row in await store.read(NOTES, (topic.value,))}


async def note_once(store: Store, topic: Topic, values: dict[str, str]) -> dict[str, str]:
    """Stores those of `values` that nobody has stored before, and returns what stands."""
    while True:
        standing = await read_notes(store, topic)
        missing = [NOTES.row(topic.value, name, value) for name, value in values.items() if name not in standing]
        if not missing:
            return standing
        await store.insert_new(missing)
