"""Sends alerts to the topic."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

import orjson
from aiokafka import AIOKafkaProducer

from bridge.core.model import Observation
from bridge.mapping.envelope import MAX_BYTES, TOO_LARGE, Unreadable
from bridge.mapping.mapper import Timed
from bridge.stream.reader import open_reader
from bridge.stream.topic import MAX_RECORD_BYTES, Kafka

Outgoing = tuple[bytes, bytes]


def outgoing(timed: Timed, observations: list[Observation]) -> Outgoing:
    """Key and value: the alert without its recipient, stamped with its arrival.

    The key is the element, so that one worker usually has an alarm to itself. Nothing depends on that but speed.
    """
    report = observations[0].report
    assert report
    value = orjson.dumps(vars(timed.alert) | {"received_at": datetime.fromtimestamp(timed.arrived, UTC)})
    if len(value) > MAX_BYTES:
        raise Unreadable(TOO_LARGE)
    return report.about.address.element.key.encode(), value


class Producer:
    def __init__(self, kafka: Kafka, client: Any) -> None:
        self._kafka, self._client = kafka, client

    async def send(self, records: Iterable[Outgoing]) -> None:
        """Returns once Kafka holds them all."""
        async with self._kafka.answering():
            await asyncio.gather(*[await self._client.send(self._kafka.topic, value, key) for key, value in records])


@asynccontextmanager
async def open_producer(kafka: Kafka) -> AsyncIterator[Producer]:
    async with open_reader(kafka) as reader:
        await reader.partitions()
    client = AIOKafkaProducer(**kafka.options(), acks="all", max_request_size=MAX_RECORD_BYTES, max_batch_size=256_000)
    async with kafka.started(client):
        yield Producer(kafka, client)
