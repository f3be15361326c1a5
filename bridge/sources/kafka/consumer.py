"""Faust's Kafka consumer, mended where it would lose records, stall or crash.

This overrides private methods, which is why faust-streaming, aiokafka and mode are pinned. It is right only for one
agent that acknowledges in order.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    InvalidGroupIdError,
    InvalidSessionTimeoutError,
    KafkaError,
    TopicAuthorizationFailedError,
)
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from bridge.common.errors import BridgeError
from bridge.sources.kafka.in_step import InStep
from bridge.sources.kafka.topic import Kafka

_RECORDS_PER_FETCH = 2_000
_BYTES_PER_FETCH = 2_500_000
_BYTES_PER_PARTITION = 1_500_000
_RECORDS_AT_FIRST = 8
_RECORDS_IN_A_STEP = 24
_STEP_WITHIN = 0.1
_REFUSALS = (GroupAuthorizationFailedError, TopicAuthorizationFailedError, InvalidGroupIdError)


@dataclass(eq=False)
class Fetch:
    """The records of all partitions that the agent has yet to take."""

    records: list[Any]
    size: int
    is_written: bool = False

    def hand_over(self) -> list[Any]:
        """The first of the fetch's events gets all of its records, and the others get none."""
        records, self.records = self.records, []
        self.size = 0
        return records


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        """Replaces Faust's own consumer, which delivers aborted transactions."""
        kafka = self.consumer.kafka  # type: ignore[attr-defined]
        conf = self.app.conf
        return AIOKafkaConsumer(
            **kafka.options(),
            group_id=conf.id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            # A fetch leaves out partitions whose records we have not taken yet, and they wait for it to end.
            fetch_max_wait_ms=40,
            # Under a trickle, a fetch for each record would cost more than writing it.
            fetch_min_bytes=64_000,
            max_partition_fetch_bytes=_BYTES_PER_PARTITION,
            fetch_max_bytes=12 * _BYTES_PER_PARTITION,
            max_poll_records=_RECORDS_PER_FETCH,
            # The agent blocks for as long as an outage lasts, and a worker that leaves its group never returns.
            max_poll_interval_ms=2**31 - 1,
            session_timeout_ms=int(conf.broker_session_timeout * 1000),
            heartbeat_interval_ms=int(conf.broker_session_timeout * 1000 / 10),
            rebalance_timeout_ms=30_000,
        )

    async def _fetch_records(
        self, consumer: Any, active_partitions: Any, timeout: float | None = None, max_records: int | None = None
    ) -> Any:
        """Takes a few records at a time, up to a size: a compressed fetch of large messages can unpack to gigabytes."""
        fetched: dict[Any, list[Any]] = defaultdict(list)
        count = size = 0
        while count < _RECORDS_PER_FETCH and size < _BYTES_PER_FETCH:
            wanted = min(max(count, _RECORDS_AT_FIRST), _RECORDS_IN_A_STEP)
            self._in_step.note_fetched(consumer._fetcher._records)
            slowest = self._in_step.next_among(_behind(consumer, active_partitions))
            partitions, wait = ({slowest}, _STEP_WITHIN) if slowest else (active_partitions, 0 if count else timeout)
            some = await super()._fetch_records(consumer, partitions, wait, wanted)
            if not some:
                if slowest:
                    self._in_step.found_nothing(slowest)
                break
            for partition, records in some.items():
                self._in_step.took(partition, records)
                fetched[partition] += records
                count += len(records)
                size += _size_of(records)
        return fetched

    @cached_property
    def _in_step(self) -> InStep:
        return InStep()

    async def check_membership(self) -> None:
        """aiokafka keeps a refusal for the next call of `getmany`, which Faust never makes."""
        if (coordinator := self._consumer and self._consumer._coordinator) is not None:
            await self.call_thread(_check, coordinator)

    async def seek_to_committed(self) -> Any:
        return await self.call_thread(self._rewind)

    async def _rewind(self) -> Any:
        """A rebalance drops what was fetched. Faust goes back for it only where an offset has been committed."""
        consumer = self._ensure_consumer()
        committed = await consumer.seek_to_committed()
        if uncommitted := [partition for partition, offset in committed.items() if not offset]:
            await consumer.seek_to_beginning(*uncommitted)
        # Told the offsets, Faust would ignore all below them, though a log that was cut short uses them again.
        return dict.fromkeys(committed)


def _behind(consumer: Any, partitions: Any) -> Iterator[Any]:
    """The partitions that had committed records past our position at the last fetch, or have not been fetched."""
    subscription = consumer._subscription.subscription
    assignment = subscription and subscription.assignment
    for partition in partitions or ():
        state = assignment and assignment.state_value(partition)
        if state and (state.lso is None or not state.has_valid_position or state.lso > state.position):
            yield partition


async def _check(coordinator: Any) -> None:
    coordinator.check_errors()


def _size_of(records: list[Any]) -> int:
    return sum(len(record.value or b"") for record in records)


class Consumer(driver.Consumer):
    kafka: Kafka
    commit_failure: KafkaError | None = None
    """Why the last commit failed, if it did."""

    async def check_standing(self) -> None:
        """Raises if Kafka has refused to let this worker join its group, or commit."""
        try:
            await self._thread.check_membership()  # type: ignore[attr-defined]
        except KafkaError as error:
            if not error.retriable:
                raise self.explained(error) from None
        if isinstance(self.commit_failure, _REFUSALS):
            raise self.explained(self.commit_failure)

    def explained(self, error: BaseException) -> BaseException:
        conf = self.app.conf
        if isinstance(error, InvalidSessionTimeoutError):
            return BridgeError(
                f"Kafka refused a session timeout of {conf.broker_session_timeout:g} s. Set BRIDGE_SESSION_TIMEOUT to"
                " the broker's group.min.session.timeout.ms or more; that is 6 s by default."
            )
        if isinstance(error, KafkaError):
            return BridgeError(
                f"Kafka refused to let the worker join the group {conf.id}, read or commit ({type(error).__name__})."
                " Give its user the right to read the group and the topic. Where groups must be made beforehand, make"
                " one and name it in BRIDGE_GROUP."
            )
        return error

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        """One event for each partition of a fetch, since each event costs Faust about 95 µs.

        Each carries the whole fetch. The agent may get them apart, and one partition alone would be out of step.
        """
        if self._has_enough_queued():
            await asyncio.sleep(0.02)
            return {}
        fetched = await super()._getmany(active_partitions, timeout)
        self._read_offset.clear()  # With it Faust drops offsets that it has seen, and tracks gaps. We need neither.
        all_records = [record for records in fetched.values() for record in records]
        whole = Fetch(all_records, _size_of(all_records))
        return {tp: [replace(records[-1], key=None, value=whole)] for tp, records in fetched.items() if records}

    def _has_enough_queued(self) -> bool:
        """Faust bounds its queue by events, and ours hold anything from one record to thousands."""
        queues: Any = self.app.flow_control._queues
        fetches = {event.message.value for queue in queues for event in queue._queue}
        count = sum(len(fetch.records) for fetch in fetches)
        size = sum(fetch.size for fetch in fetches)
        return count >= _RECORDS_PER_FETCH // 2 or size >= _BYTES_PER_FETCH // 2

    def ack(self, message: Any) -> bool:
        """Where its C extension is missing, Faust also acknowledges the events that it skips in a rebalance."""
        return bool(message.value.is_written) and super().ack(message)

    def on_buffer_full(self, tp: TP) -> None:
        """A full queue already holds the fetcher up. Faust would also put it to sleep for a second."""

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """Commits past the last acknowledged record. Faust would stop at each gap, and crash if Kafka were away."""
        assigned = self.assignment()
        offsets = {tp: max(acked) + 1 for tp, acked in self._acked.items() if acked and tp in assigned}
        if not offsets:
            return False
        try:
            commit = self._thread._ensure_consumer().commit
            await self._thread.call_thread(commit, {TopicPartition(*tp): offset for tp, offset in offsets.items()})
        except KafkaError as error:
            self.commit_failure = error
            return False  # The next commit tries again, or the partition's next owner reads the records again.
        self.commit_failure = None
        for tp, offset in offsets.items():
            self._acked[tp] = [later for later in self._acked[tp] if later >= offset]
            self._acked_index[tp] = set(self._acked[tp])
        return True
