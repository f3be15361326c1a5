"""The worker: the agent, the clock sweep, and a clean stop."""

import asyncio
import gc
import os
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bridge.alarms.writing.sweep import SWEEP_EVERY, sweep
from bridge.common.errors import BridgeError
from bridge.common.logs import log
from bridge.runtime.health.monitor import HealthMonitor
from bridge.runtime.jobs import Job, JobRunner, stop_signal
from bridge.runtime.timeouts import within
from bridge.sources.intake.intake import Batch, Intake
from bridge.sources.kafka.agent import build_app
from bridge.sources.kafka.conveyor import Conveyor, OnWritten
from bridge.sources.kafka.losses import LossWatch, landmarks_of
from bridge.sources.kafka.reader import open_reader
from bridge.sources.kafka.topic import Kafka
from bridge.sources.messages.envelope import Unreadable
from bridge.sources.messages.files import Message
from bridge.sources.metrics import Metrics
from bridge.store.catching_up import CatchingUp
from bridge.store.freshness import STALE_AFTER, announce

_FINISH_BATCH_WITHIN = 10
_EXIT_WITHIN = 20
# Longer than a rebalance, during which commits are expected to fail.
_COMMITS_FAIL_FOR = 45


class Worker:
    def __init__(self, intake: Intake, health: HealthMonitor, kafka: Kafka, group: str, session_timeout: float) -> None:
        self._intake = intake
        self._db = intake.db
        self._kafka = kafka
        self._group = group
        self._session_timeout = session_timeout
        self._jobs = JobRunner(intake.db)
        self.health = health
        self.metrics = Metrics(intake, self._jobs, self.health)
        self._started = False
        self._conveyor = Conveyor(intake, self._write)
        self._writing = asyncio.Lock()
        self._last_write = 0.0
        self._is_behind = False
        self._catching_up = CatchingUp(intake.db)
        self._commit_trouble: str | None = None

    def troubles(self) -> list[str]:
        """Why the worker is not doing its job right now."""
        troubles = self._jobs.troubles() + ([self._commit_trouble] if self._commit_trouble else [])
        return troubles or ([] if self._started else ["Starting"])

    async def run(self, more_jobs: Iterable[Job] = ()) -> None:
        """Runs until SIGTERM or SIGINT. Outages are waited out; any other failure to write is raised."""
        stop = stop_signal()
        with tempfile.TemporaryDirectory(prefix="alarm-bridge-") as datadir:
            async with open_reader(self._kafka) as reader:
                await reader.partitions()
                await announce(self._db, "worker")
                watch = LossWatch(self._db, reader, self._group, self._write_records)
                take = partial(self._take, watch)
                app = build_app(await self._kafka.reachable(), self._group, self._session_timeout, Path(datadir), take)
                jobs = [
                    Job("sweep", partial(self._sweep, watch), SWEEP_EVERY, is_due=self._has_caught_up),
                    Job("clock watch", self._intake.clock_watch.save, SWEEP_EVERY, runs_at_stop=True),
                    self._intake.turned_away.job(),
                    *self.health.jobs(),
                    *more_jobs,
                ]
                try:
                    await self._jobs.run(jobs, self._consume(app, watch), self._watch_standing(app), stop.wait())
                except Exception as error:
                    # Said at once, since Faust may never finish stopping.
                    log.error("stopping", cause=str(error) if isinstance(error, BridgeError) else type(error).__name__)
                    raise
                finally:
                    await self._stop(app, code=0 if stop.is_set() else 1)
                with suppress(BridgeError, TimeoutError):
                    await within(watch.backlog(), 2)  # To note how far it came.
        log.info("stopped")

    async def _stop(self, app: Any, code: int) -> None:
        _exit_after(_EXIT_WITHIN, code)
        with suppress(TimeoutError):
            await within(self._writing.acquire(), _FINISH_BATCH_WITHIN)
        await app.stop()

    async def _consume(self, app: Any, watch: LossWatch) -> None:
        # Before the first commit, which would hide any loss.
        await self._jobs.retrying(watch.backlog)
        log.info("started", store=self._db.store.label, topic=self._kafka.topic, group=self._group)
        await app.start()
        # As a task of the app, it goes on until the app stops, and its failure crashes the app.
        app.add_future(self._conveyor.run())
        gc.freeze()  # Or each collection would walk all that Faust and the drivers have loaded.
        self._started = True
        await app._crashed.wait()
        raise app.consumer.explained(app.crash_reason)

    async def _watch_standing(self, app: Any) -> None:
        """A worker that is not in its group, or cannot commit, must not look as if it were working."""
        failing_since = None
        while True:
            await asyncio.sleep(1)
            await app.consumer.check_standing()
            failure = app.consumer.commit_failure
            failing_since = failure and (failing_since or time.monotonic())
            is_lasting = failing_since and time.monotonic() - failing_since > _COMMITS_FAIL_FOR
            trouble = f"Kafka is not taking commits ({type(failure).__name__})" if is_lasting else None
            if trouble and not self._commit_trouble:
                log.error("commits fail", cause=trouble)
            self._commit_trouble = trouble

    async def _take(self, watch: LossWatch, records: list[Any], acknowledge: OnWritten) -> None:
        landmarks = landmarks_of(records)

        async def on_written() -> None:
            watch.wrote(landmarks)
            await acknowledge()

        await self._conveyor.put(self._messages_in(records), on_written)

    async def _write_records(self, records: list[Any]) -> None:
        for batch in self._intake.take_in_batches(self._messages_in(records)):
            await self._write(batch)

    def _messages_in(self, records: list[Any]) -> Iterator[Message]:
        """A record without a value is a compacted topic's tombstone, not a message."""
        return (self._kafka.message(record) for record in records if record.value is not None)

    async def _write(self, batch: Batch) -> None:
        async with self._writing:
            stale_before = self._db.now() - STALE_AFTER
            if any(each.arrived < stale_before for each in batch.observations):
                await self._jobs.retrying(self._catching_up.mark)
                self._is_behind = True
            with self.metrics.write_seconds.time():
                await self._jobs.retrying(partial(self._intake.store, batch))
            self._last_write = time.monotonic()

    def _has_caught_up(self) -> bool:
        """The store counts as stale until the sweep after a backlog, so that one should not wait."""
        return self._is_behind and not self._writing.locked() and time.monotonic() - self._last_write > 1

    async def _sweep(self, watch: LossWatch) -> None:
        """Sweeps no further than the oldest record that the group has yet to write, which may keep an alarm alive."""
        now = self._db.now()
        backlog = await watch.backlog()
        self.metrics.lag = {part.partition: part.lag for part in backlog}
        until = min([now, *(self._time_of(part.oldest) for part in backlog if part.oldest)])
        await sweep(self._intake.engine, until, self.metrics.census)
        await self.metrics.read_store()
        self._is_behind = now - until > STALE_AFTER
        if not self._is_behind and not self._writing.locked():
            await self._catching_up.end()

    def _time_of(self, message: Message) -> int:
        stamped = message.timestamp or 0
        with suppress(Unreadable):
            return min(stamped, self._intake.mapper.read(message.content, message.timestamp).time)
        return stamped


def _exit_after(seconds: float, code: int) -> None:
    """Faust waits without limit for a server that is away. To leave is safe: nothing unwritten is acknowledged."""

    def leave() -> None:
        log.warning("stopped without waiting for the servers; what was not committed will be read again")
        os._exit(code)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()
