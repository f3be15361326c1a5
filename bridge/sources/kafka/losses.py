"""Notices records that Kafka deleted, or replaced, before the group had read them."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self

from bridge.common.durations import DAY
from bridge.common.logs import log
from bridge.sources.kafka.backlog import REACHED, Backlog, partition_name, read_backlog, read_by_partition, read_reached
from bridge.sources.kafka.reader import Deleted, TopicReader
from bridge.store.database import Database
from bridge.store.records import Records
from bridge.store.sightings import LOST_RECORDS

Write = Callable[[list[Any]], Awaitable[None]]


class Landmark(NamedTuple):
    """A record that has been stored. If another stands at its offset, the log is not the one that was read."""

    offset: int
    timestamp: int
    checksum: int

    @classmethod
    def of(cls, record: Any) -> Self:
        return cls(record.offset, record.timestamp or 0, zlib.crc32(record.value or b""))


_LANDMARKS = Records("landmark", Landmark)


def landmarks_of(records: list[Any]) -> dict[int, Landmark]:
    """The last of the records in each partition."""
    newest = {record.partition: record for record in sorted(records, key=lambda each: each.offset)}
    return {partition: Landmark.of(record) for partition, record in newest.items()}


class LossWatch:
    """Keeps in the store how far the group has read, and a landmark in each partition.

    Kafka forgets a stopped group's offsets after a week, so they are gone before the records that it left unread. And
    in a topic that was deleted and made again, a consumer goes on from its old offset, past records that it never saw.
    """

    def __init__(self, db: Database, reader: TopicReader, group: str, write: Write) -> None:
        self._db = db
        self._reader = reader
        self._group = group
        self._topic = reader.kafka.topic
        self._write = write
        self._reported: set[str] = set()
        self._first_written: dict[int, Landmark] = {}
        self._last_written: dict[int, Landmark] = {}
        self._checked: dict[int, tuple[int | None, int]] = {}
        self._turn = asyncio.Lock()

    def wrote(self, landmarks: dict[int, Landmark]) -> None:
        self._last_written |= landmarks
        self._first_written = landmarks | self._first_written

    async def backlog(self) -> list[Backlog]:
        async with self._turn:
            reached = await read_reached(self._db.store, self._group, self._topic)
            backlog = await read_backlog(self._reader, self._group, reached)
            for part in backlog:
                if part.lost:
                    await self._report(part.lost)
            await self._check_landmarks(backlog)
            moved = (part for part in backlog if part.next != reached.get(part.partition))
            await REACHED.put_all(self._db.store, {self._name(part.partition): part.next for part in moved})
        return backlog

    async def _check_landmarks(self, backlog: list[Backlog]) -> None:
        moved = [part for part in backlog if self._checked.get(part.partition) != (part.committed, part.end)]
        if not moved:
            return
        # Taken before the check, so that a new landmark is never from a log that the check has not seen.
        newest = dict(self._last_written)
        noted = await read_by_partition(self._db.store, _LANDMARKS, self._group, self._topic)
        for part in moved:
            partition = part.partition
            landmark = noted.get(partition) or self._first_written.get(partition)
            if landmark and not await self._still_stands(part, landmark):
                await self._report(
                    f"{self._topic}/{partition}@{landmark.offset + 1} onwards, when its log was replaced"
                )
                await self._read_again(part)
                await self._forget(partition)
                continue
            if partition in newest:
                await _LANDMARKS.put(self._db.store, self._name(partition), newest[partition])
                self._first_written.pop(partition, None)
                if self._last_written[partition] == newest[partition]:
                    del self._last_written[partition]  # The partition may go to another worker.
            elif landmark is None and part.committed:
                await self._choose_landmark(partition, part.committed)
            self._checked[partition] = part.committed, part.end

    async def _choose_landmark(self, partition: int, committed: int) -> None:
        """Gives a landmark to a partition that was read before they were kept, or whose log was replaced."""
        if record := await self._reader.first_record(partition, committed - 1, committed):
            await _LANDMARKS.put(self._db.store, self._name(partition), Landmark.of(record))

    async def _still_stands(self, part: Backlog, landmark: Landmark) -> bool:
        """A record that retention or compaction has removed proves nothing."""
        if landmark.offset >= part.end:
            _, end = await self._reader.bounds()  # It may have been written since the backlog was read.
            return landmark.offset < end[part.partition]
        record = await self._reader.first_record(part.partition, landmark.offset, landmark.offset + 1)
        return record is None or Landmark.of(record) == landmark

    async def _read_again(self, part: Backlog) -> None:
        first, _ = await self._reader.bounds()
        position = first[part.partition]
        with suppress(Deleted):
            while position < part.end:
                records, position = await self._reader.fetch(part.partition, position, part.end)
                await self._write(records)

    async def _forget(self, partition: int) -> None:
        await _LANDMARKS.remove(self._db.store, self._name(partition))
        self._first_written.pop(partition, None)
        self._last_written.pop(partition, None)

    async def _report(self, lost: str) -> None:
        if lost not in self._reported:
            log.error("Kafka deleted records before they were read", lost=lost)
            await self._db.store.write([LOST_RECORDS.seen(lost, self._db.now(), keep=30 * DAY)])
            self._reported.add(lost)

    def _name(self, partition: int) -> str:
        return partition_name(self._group, self._topic, partition)
