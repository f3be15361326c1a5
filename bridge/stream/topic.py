"""The alert topic: how to reach it, and how to create it."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    AuthenticationFailedError,
    GroupAuthorizationFailedError,
    KafkaError,
    SaslAuthenticationFailed,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnsupportedSaslMechanismError,
    for_code,
)

from bridge.core.durations import DAY
from bridge.core.errors import BridgeError, Unavailable
from bridge.mapping.envelope import MAX_BYTES
from bridge.mapping.files import Message

# Above our own limit, so that a relay's oversized alert becomes a reject that someone can see.
MAX_RECORD_BYTES = 4 * MAX_BYTES
_ANSWER_WITHIN = 10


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
                raise await self._why_unreachable() from None
            yield client
        finally:
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(2):
                    await (client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop())

    async def _why_unreachable(self) -> BridgeError:
        """aiokafka only logs why it could not connect, so this tries the first server again, to hear the cause."""
        options = self.options()
        cause = "no answer"
        host, port, _ = collect_hosts(options.pop("bootstrap_servers"), randomize=False)[0]
        try:
            (await create_conn(host, port, request_timeout_ms=3_000, **options)).close()
        except (AuthenticationFailedError, SaslAuthenticationFailed, UnsupportedSaslMechanismError):
            settings = "BRIDGE_KAFKA_USER, BRIDGE_KAFKA_PASSWORD and BRIDGE_KAFKA_MECHANISM"
            return BridgeError(f"Kafka at {self.servers} refused the sign-in. Check {settings}.")
        except (OSError, KafkaError) as error:
            cause = str(error) or cause
        return Unavailable(
            f"Cannot reach Kafka at {self.servers}: {cause}. Start it, or check BRIDGE_KAFKA, TLS and SASL."
        )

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
