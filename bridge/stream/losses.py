"""Notices records that Kafka deleted before the group had read them."""

import asyncio

from bridge.core.durations import DAY
from bridge.runtime.logs import log
from bridge.store.database import Database
from bridge.store.notes import NoteKind, note, read_notes
from bridge.stream.backlog import Backlog, read_backlog
from bridge.stream.reader import TopicReader


class LossWatch:
    """Keeps a copy of the group's offsets in the store.

    Kafka forgets a stopped group's offsets after a week, so they are gone before the records that it left unread.
    """

    def __init__(self, db: Database, reader: TopicReader, group: str) -> None:
        self._db = db
        self._reader = reader
        self._group = group
        self._prefix = f"{group}/{reader.kafka.topic}/"
        self._reported: set[str] = set()
        self._turn = asyncio.Lock()

    async def backlog(self) -> list[Backlog]:
        store = self._db.store
        prefix = self._prefix
        async with self._turn:
            noted = await read_notes(store, NoteKind.OFFSET)
            copy = {int(name.removeprefix(prefix)): int(noted[name]) for name in noted if name.startswith(prefix)}
            backlog = await read_backlog(self._reader, self._group, copy)
            now = self._db.clock()
            for part in backlog:
                if (name := part.lost) and name not in self._reported:
                    log.error("Kafka deleted records before they were read", lost=name)
                    await store.write([note(NoteKind.LOST, name, int(now), now, keep=30 * DAY)])
                    self._reported.add(name)
            moved = (part for part in backlog if part.start != copy.get(part.partition))
            await store.write([note(NoteKind.OFFSET, f"{prefix}{part.partition}", part.start, now) for part in moved])
        return backlog
