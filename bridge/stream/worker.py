"""The worker: the agent, the clock sweep, and a clean stop."""

import asyncio
import os
import signal
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from bridge.engine.sweep import STALE_AFTER, SWEEP_EVERY, announce, sweep
from bridge.ingest.intake import Intake
from bridge.mapping.envelope import Unreadable
from bridge.mapping.files import Message
from bridge.runtime.logs import log
from bridge.runtime.retry import Patience
from bridge.stream.agent import build_app
from bridge.stream.losses import LossWatch
from bridge.stream.reader import open_reader
from bridge.stream.topic import Kafka
from bridge.upkeep.metrics import Metrics

_FINISH_BATCH_WITHIN = 10
_EXIT_WITHIN = 20


class Worker:
    def __init__(self, intake: Intake, kafka: Kafka, group: str, session_timeout: float) -> None:
        self._intake, self._bridge, self._kafka, self._group = intake, intake.bridge, kafka, group
        self._session_timeout = session_timeout
        self._patiently = Patience(None)
        self.metrics = Metrics(intake, self._patiently)
        self._started = False
        self._writing = asyncio.Lock()

    def troubles(self) -> list[str]:
        """Why the worker is not doing its job right now."""
        return sorted(set(self._patiently.waiting_for.copy().values())) or ([] if self._started else ["Starting"])

    async def run(self) -> None:
        """Runs until SIGTERM or SIGINT. Outages are waited out; anything else is raised."""
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        with tempfile.TemporaryDirectory(prefix="alarm-bridge-") as datadir:
            async with open_reader(self._kafka) as reader:
                await reader.partitions()
                await announce(self._bridge, "worker")
                app = build_app(self._kafka, self._group, self._session_timeout, Path(datadir), self._write)
                await self._supervise(app, LossWatch(self._bridge, reader, self._group), stop)
        log.info("stopped")

    async def _supervise(self, app: Any, watch: LossWatch, stop: asyncio.Event) -> None:
        tasks = [asyncio.create_task(work) for work in (self._consume(app, watch), self._keep_time(watch), stop.wait())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            _exit_after(_EXIT_WITHIN, 0 if stop.is_set() else 1)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._writing.acquire(), _FINISH_BATCH_WITHIN)
            for task in tasks:
                task.cancel()
            await app.stop()

    async def _consume(self, app: Any, watch: LossWatch) -> None:
        # Before the first commit, which would hide any loss.
        await self._patiently(watch.backlog)
        log.info("started", store=self._bridge.store.label, topic=self._kafka.topic, group=self._group)
        await app.start()
        self._started = True
        await app._crashed.wait()
        raise app.crash_reason

    async def _write(self, records: list[Any]) -> None:
        async with self._writing:
            # A record without a value is a compacted topic's tombstone, not a message.
            messages = (self._kafka.message(record) for record in records if record.value is not None)
            observations = [observation for message in messages for observation in self._intake.take(message)]
            with self.metrics.write_seconds.time():
                await self._patiently(lambda: self._intake.store(observations))

    async def _keep_time(self, watch: LossWatch) -> None:
        while True:
            behind = await self._patiently(lambda: self._sweep(watch))
            # The store counts as stale until the sweep after a backlog, so that one should not wait.
            for _ in range(SWEEP_EVERY // 2):
                read = self._intake.tally.read
                await asyncio.sleep(2)
                if behind and read == self._intake.tally.read and not self._writing.locked():
                    break

    async def _sweep(self, watch: LossWatch) -> bool:
        """Sweeps no further than the oldest record that the group has yet to write, which may keep an alarm alive."""
        now = self._bridge.now()
        backlog = await watch.backlog()
        self.metrics.set_lag({part.partition: part.lag for part in backlog})
        until = min([now, *(self._time_of(part.oldest) for part in backlog if part.oldest)])
        await sweep(self._bridge, until)
        await self._intake.save_status()
        await self.metrics.read_store()
        return now - until > STALE_AFTER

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
