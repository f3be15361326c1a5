"""What a group has yet to read."""

import gc
from contextlib import suppress
from dataclasses import dataclass

from bridge.mapping.files import Message
from bridge.stream.reader import Deleted, Offsets, TopicReader, open_reader
from bridge.stream.topic import Kafka
from bridge.upkeep.status import PartitionLag


@dataclass
class Backlog:
    """One partition, to be read from `start`. `lost` is the range that Kafka deleted before the group had read it."""

    partition: int
    committed: int | None
    start: int
    end: int
    lag: int
    oldest: Message | None
    lost: str | None


async def read_backlog(reader: TopicReader, group: str, remembered: Offsets | None = None) -> list[Backlog]:
    """`remembered` offsets show a loss where Kafka has forgotten the group's own."""
    # In this order, an offset that is committed meanwhile cannot look lost.
    first, end = await reader.bounds()
    committed = await reader.committed(group)
    backlog = []
    for partition, stop in end.items():
        done = committed.get(partition)
        start = max(first[partition], done or 0)
        oldest = await _first_message(reader, partition, start, stop)
        reached = ((remembered or {}) | committed).get(partition, start)
        lost = f"{reader.kafka.topic}/{partition}@{reached}-{start - 1}" if reached < start else None
        # With no record left, the offsets up to the end are only transaction markers.
        lag = stop - start if oldest else 0
        backlog.append(Backlog(partition, committed=done, start=start, end=stop, lag=lag, oldest=oldest, lost=lost))
    if any(part.oldest for part in backlog):
        # aiokafka leaves each half-read fetch, of up to 1 MiB, in a cycle, and the collector seldom runs by itself.
        gc.collect()
    return backlog


async def read_lag(kafka: Kafka, group: str) -> list[PartitionLag]:
    async with open_reader(kafka) as reader:
        backlog = await read_backlog(reader, group)
    return [PartitionLag(part.partition, part.committed, part.end, part.lag, part.lost) for part in backlog]


async def _first_message(reader: TopicReader, partition: int, start: int, stop: int) -> Message | None:
    with suppress(Deleted):
        while start < stop:
            records, start = await reader.fetch(partition, start, stop, most=1)
            if records:
                return reader.kafka.message(records[0])
    return None
