"""What a group has yet to read."""

from contextlib import suppress
from dataclasses import dataclass

from bridge.app.views import View
from bridge.mapping.files import Message
from bridge.stream.reader import Deleted, Reader, open_reader
from bridge.stream.topic import Kafka


@dataclass
class Backlog:
    """One partition. `lost` is the range that Kafka deleted before the group had read it."""

    partition: int
    committed: int | None
    end: int
    lag: int
    oldest: Message | None
    lost: str | None


async def read_backlog(reader: Reader, group: str) -> list[Backlog]:
    # In this order, an offset that is committed meanwhile cannot look lost.
    (first, end), committed = await reader.bounds(), await reader.committed(group)
    backlog = []
    for partition, stop in end.items():
        done = committed.get(partition)
        start = max(first[partition], done or 0)
        oldest = await _first_message(reader, partition, start, stop)
        lost = f"{reader.kafka.topic}/{partition}@{done}-{start - 1}" if done is not None and done < start else None
        # With no record left, the offsets up to the end are only transaction markers.
        backlog.append(Backlog(partition, done, stop, stop - start if oldest else 0, oldest, lost))
    return backlog


async def read_lag(kafka: Kafka, group: str) -> list[View]:
    async with open_reader(kafka) as reader:
        backlog = await read_backlog(reader, group)
    return [{name: value for name, value in vars(part).items() if name != "oldest"} for part in backlog]


async def _first_message(reader: Reader, partition: int, start: int, stop: int) -> Message | None:
    with suppress(Deleted):
        while start < stop:
            records, start = await reader.fetch(partition, start, stop, most=1)
            if records:
                return reader.kafka.message(records[0])
    return None
