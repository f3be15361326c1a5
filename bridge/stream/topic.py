"""The alert topic, apart from consuming it in a group."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaError,
    OffsetOutOfRangeError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from bridge.core.errors import BridgeError, Unavailable
from bridge.core.periods import DAY
from bridge.mapping.envelope import MAX_BYTES
from bridge.mapping.files import Message

# Room for an alert of 1 MiB after its numbers have been quoted and its arrival stamped.
MAX_RECORD_BYTES = 4 * MAX_BYTES
_ANSWER_WITHIN = 10

Offsets = dict[int, int]


@dataclass
class Kafka:
    """How to reach the topic."""

    servers: str
    topic: str
    tls: ssl.SSLContext | None = None
    mechanism: str = "PLAIN"
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def options(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes."""
        plain, secure = ("SASL_PLAINTEXT", "SASL_SSL") if self.username else ("PLAINTEXT", "SSL")
        return {
            "bootstrap_servers": self.servers,
            "client_id": "alarm-bridge",
            "security_protocol": secure if self.tls else plain,
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (TopicAuthorizationFailedError, GroupAuthorizationFailedError) as error:
            raise BridgeError(f"Kafka at {self.servers} refused the request: {error}") from None
        except (KafkaError, TimeoutError, ConnectionError) as error:
            raise Unavailable(f"Kafka at {self.servers} is not answering ({type(error).__name__})") from None

    @asynccontextmanager
    async def answering(self) -> AsyncIterator[None]:
        """aiokafka retries some requests for ever; this gives them an end."""
        with self.explained():
            async with asyncio.timeout(_ANSWER_WITHIN):
                yield

    @asynccontextmanager
    async def started(self, client: Any) -> AsyncIterator[Any]:
        try:
            try:
                async with self.answering():
                    await client.start()
            except Unavailable:
                raise Unavailable(f"Cannot reach Kafka at {self.servers}. Start it, or check BRIDGE_KAFKA.") from None
            yield client
        finally:
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(2):
                    await (client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop())

    def message(self, record: Any) -> Message:
        timestamp = record.timestamp // 1000 if record.timestamp and record.timestamp > 0 else None
        return Message(record.value or b"", f"{self.topic}/{record.partition}@{record.offset}", timestamp)


async def create_topic(kafka: Kafka, partitions: int, replicas: int | None) -> bool:
    """False if the topic was there already."""
    async with kafka.started(AIOKafkaAdminClient(**kafka.options())) as admin, kafka.answering():
        if kafka.topic in await admin.list_topics():
            return False
        replicas = replicas or min(3, len((await admin.describe_cluster())["brokers"]))
        settings = {
            "retention.ms": str(30 * DAY * 1000),
            "max.message.bytes": str(MAX_RECORD_BYTES),
            "min.insync.replicas": str(min(2, replicas)),
        }
        answer = await admin.create_topics([NewTopic(kafka.topic, partitions, replicas, topic_configs=settings)])
        for _, code, *detail in answer.topic_errors:
            if code and for_code(code) is not TopicAlreadyExistsError:
                raise BridgeError(f"Kafka refused to create the topic {kafka.topic}: {detail[0] if detail else code}")
        while kafka.topic not in await admin.list_topics():
            await asyncio.sleep(0.05)
        return True


class Reader:
    """Reads offsets and records outside any group, so that it never moves a worker's offsets."""

    def __init__(self, kafka: Kafka, consumer: Any, admin: Any) -> None:
        self.kafka, self._consumer, self._admin = kafka, consumer, admin

    def _at(self, partition: int) -> Any:
        return TopicPartition(self.kafka.topic, partition)

    async def partitions(self) -> list[int]:
        async with self.kafka.answering():
            # Asked for by name, a missing topic would be created by a broker that is set to do so.
            described = await self._admin.describe_topics(None)
        for topic in described:
            if topic["topic"] == self.kafka.topic and topic["partitions"]:
                return sorted(partition["partition"] for partition in topic["partitions"])
        raise BridgeError(
            f"Kafka at {self.kafka.servers} has no topic {self.kafka.topic}."
            " Run `alarm-bridge init`, or check BRIDGE_TOPIC."
        )

    async def bounds(self) -> tuple[Offsets, Offsets]:
        """For each partition, the first offset that Kafka still holds and the one after the last committed record."""
        partitions = [self._at(partition) for partition in await self.partitions()]
        async with self.kafka.answering():
            first, end = (
                await self._consumer.beginning_offsets(partitions),
                await self._consumer.end_offsets(partitions),
            )
        return {each.partition: first[each] for each in partitions}, {each.partition: end[each] for each in partitions}

    async def offsets_at(self, time: int, end: Offsets) -> Offsets:
        """The first offset of each partition that is stamped `time` or later; its end if there is none."""
        async with self.kafka.answering():
            found = await self._consumer.offsets_for_times(
                {self._at(partition): max(0, time) * 1000 for partition in end}
            )
        return {
            at.partition: min(hit.offset, end[at.partition]) if hit else end[at.partition] for at, hit in found.items()
        }

    async def committed(self, group: str) -> Offsets:
        found = None
        async with self.kafka.answering():
            while found is None:
                try:
                    found = await self._admin.list_consumer_group_offsets(group)
                except KafkaError as error:
                    if not error.retriable:  # A broker that has just started has no coordinator yet.
                        raise
                    await asyncio.sleep(0.1)
        return {
            at.partition: each.offset for at, each in found.items() if at.topic == self.kafka.topic and each.offset >= 0
        }

    async def fetch(self, partition: int, start: int, stop: int, most: int = 2_000) -> tuple[list[Any], int]:
        """The next records below `stop`, and the offset to go on from. Gaps and aborted records are stepped over.

        Raises `Deleted` if Kafka no longer holds `start`.
        """
        at = self._at(partition)
        async with self.kafka.answering():
            if self._consumer.assignment() != {at} or await self._consumer.position(at) != start:
                self._consumer.assign([at])
                self._consumer.seek(at, start)
            while True:
                try:
                    records = (await self._consumer.getmany(timeout_ms=100, max_records=most)).get(at, [])
                except OffsetOutOfRangeError:
                    self._consumer.unsubscribe()
                    raise Deleted from None
                if (position := await self._consumer.position(at)) > start:
                    return [record for record in records if record.offset < stop], min(position, stop)


class Deleted(Exception):
    """Kafka has deleted the offset that was asked for."""


@asynccontextmanager
async def open_reader(kafka: Kafka) -> AsyncIterator[Reader]:
    consumer = AIOKafkaConsumer(
        **kafka.options(), enable_auto_commit=False, auto_offset_reset="none", isolation_level="read_committed"
    )
    async with kafka.started(consumer), kafka.started(AIOKafkaAdminClient(**kafka.options())) as admin:
        yield Reader(kafka, consumer, admin)
