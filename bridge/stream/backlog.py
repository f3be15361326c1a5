"""What a group has yet to read."""

from contextlib import suppress
from dataclasses import dataclass

from bridge.mapping.files import Message
from bridge.stream.topic import Deleted, Reader


@dataclass
class Backlog:
    """One partition. `lost` is the range that Kafka deleted before the group had read it."""

    partition: int
    committed: int | None
    end: int
    lag: int
    oldest: Message | None
    lost: range


async def read_backlog(reader: Reader, group: str) -> list[Backlog]:
    # In this order, an offset that is committed meanwhile cannot look lost.
    (first, end), committed = await reader.bounds(), await reader.committed(group)
    backlog = []
    for partition, stop in end.items():
        done = committed.get(partition)
        start = max(first[partition], done or 0)
        oldest = await _first_message(reader, partition, start, stop)
        lost = range(start if done is None else done, start)
        # With no record left, the offsets up to the end are only transaction markers.
        backlog.append(Backlog(partition, done, stop, stop - start if oldest else 0, oldest, lost))
    return backlog


async def _first_message(reader: Reader, partition: int, start: int, stop: int) -> Message | None:
    with suppress(Deleted):
        while start < stop:
            records, start = await reader.fetch(partition, start, stop, most=1)
            if records:
                return reader.kafka.message(records[0])
    return None
