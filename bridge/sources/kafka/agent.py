"""The Faust app: one agent that hands records to `take`, and acknowledges them only once they are written."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import faust
import mode
from faust.app.base import BootStrategy

from bridge.sources.kafka.consumer import Consumer
from bridge.sources.kafka.conveyor import OnWritten
from bridge.sources.kafka.topic import Kafka

_EVENTS_AT_ONCE = 256
_TAKE_WITHIN = 0.01

Take = Callable[[list[Any], OnWritten], Awaitable[None]]
"""Is given records, and what to call once they and all before them are written."""


class _ConsumerOnly(BootStrategy):
    enable_web = False
    enable_kafka_producer = False


def build_app(kafka: Kafka, group: str, session_timeout: float, datadir: Path, take: Take) -> faust.App:
    app = faust.App(
        group,
        broker=[f"kafka://{server}" for server in kafka.servers.split(",")],
        env={},  # Otherwise Faust's own environment variables overrule these settings.
        datadir=datadir,
        key_serializer="raw",
        value_serializer="raw",
        # The default supervisor restarts a failed agent without going back for its batch.
        agent_supervisor=mode.CrashingSupervisor,
        broker_session_timeout=session_timeout,
        broker_commit_interval=1,
        stream_buffer_maxsize=_EVENTS_AT_ONCE,
        # A rebalance need not wait for the batch: its next owner writes the same rows.
        stream_wait_empty=False,
        stream_recovery_delay=0,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    app.boot_strategy = _ConsumerOnly(app)
    app.transport.Consumer = type("Consumer", (Consumer,), {"kafka": kafka})  # type: ignore[misc]

    @app.agent(app.topic(kafka.topic), name="alarms")
    async def alarms(stream: Any) -> None:
        # Every other way to read a stream acknowledges in `finally`, and so commits the records that failed.
        async for events in stream.noack_take(_EVENTS_AT_ONCE, within=_TAKE_WITHIN):
            await take(_records_of(events), partial(_acknowledge, stream, events))

    return app


def _records_of(events: list[Any]) -> list[Any]:
    records = [record for event in events for record in event.message.value.hand_over()]
    return sorted(records, key=lambda record: record.timestamp or 0)


async def _acknowledge(stream: Any, events: list[Any]) -> None:
    for event in events:
        event.message.value.is_written = True
        await stream.ack(event)
