"""Runs the background jobs of `worker` and `serve`, beside the command's own work."""

import asyncio
import signal
import socket
import time
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.common.clocks import is_future
from bridge.common.durations import MINUTE
from bridge.common.errors import BridgeError, Unavailable, WrongFormat
from bridge.common.logs import load_logger, log
from bridge.runtime.lease import RENEW_EVERY, Lease
from bridge.runtime.retry import Retry
from bridge.runtime.timeouts import within
from bridge.store.concurrency import run_until
from bridge.store.database import Database, open_database
from bridge.store.fixed_settings import read_fixed_settings
from bridge.store.records import Records

_LOOK_EVERY = 2
_FAILURE_SHOWN_FOR = 10 * MINUTE
_CHECK_FORMAT_EVERY = 10
_CHECK_FILE_EVERY = 1


class _Failure(NamedTuple):
    cause: str
    noted: int


_FAILURES = Records("job failure", _Failure)
"""By the job's name and its host."""


@dataclass
class Job:
    """`work` runs at the start, and then `every` seconds after it last ended, or sooner if `is_due` says so.

    A `single` job runs in one process at a time.
    """

    name: str
    work: Callable[[], Awaitable[object]]
    every: float
    single: bool = False
    rests_first: bool = False
    """It has no turn at the start, when a server is busy with its first pages."""
    is_due: Callable[[], bool] | None = None
    is_wanted: Callable[[], Awaitable[bool]] | None = None
    """A job that is not wanted skips its turn, and takes no lease."""
    releases_lease: bool = False
    """It gives its lease up after each turn."""
    runs_at_stop: bool = False
    """It has a last turn when the process stops, to save what it has counted."""
    give_way: Callable[[], Awaitable[object]] | None = None
    """It is called in place of `work` while another process holds the lease."""
    close: Callable[[], Awaitable[object]] | None = None


class JobRunner:
    """A job that fails is logged, counted and shown in `status`, and is tried again at its next turn."""

    def __init__(self, db: Database) -> None:
        load_logger()
        self._db = db
        self.retrying = Retry(None)
        self.failures: Counter[str] = Counter()
        self._failing: dict[str, str] = {}
        self._known_to_work: set[str] = set()

    def troubles(self) -> list[str]:
        """What is being waited for, and why jobs are failing. Any thread may ask."""
        return sorted({*self.retrying.waiting_for.copy().values(), *self._failing.copy().values()})

    async def run(self, jobs: Iterable[Job], *main: Awaitable[object]) -> None:
        """Runs until one of `main` ends or fails, or a later release upgrades the store."""
        format_check = Job("format check", self._check_format, _CHECK_FORMAT_EVERY)
        file_check = Job("store file", self._reopen_if_replaced, _CHECK_FILE_EVERY)
        running: asyncio.Future[None] = asyncio.Future()  # It is cancelled together with the jobs.
        repeating = [self._repeat(job, running) for job in [format_check, file_check, *jobs]]
        await until_first_ends(*main, running, *repeating)

    async def _check_format(self) -> None:
        await read_fixed_settings(self._db.store)

    async def _reopen_if_replaced(self) -> None:
        """Whatever keeps rows in memory notices the new file by the store's count of `reopenings`."""
        db = self._db
        if not await db.store.recover():
            return
        found = (await open_database(db.store, {})).fixed
        if replace(found, id=db.fixed.id) != db.fixed:
            raise WrongFormat(f"{db.store.label} is now a store with another zone, agent id or retention. Start again.")
        log.warning("opened the store again", store=db.store.label)

    async def _repeat(self, job: Job, running: asyncio.Future[None]) -> None:
        self.failures[job.name] += 0  # Or Prometheus would not see the first failure as an increase.
        lease = Lease(self._db, job.name) if job.single else None
        try:
            if job.rests_first:
                await _rest(job)
            while True:
                await self._take_turn(job, lease)
                if running.cancelled():
                    return  # A library has swallowed the job's own cancellation.
                await _rest(job)
        finally:
            if job.runs_at_stop:
                await briefly(job.work())
            if job.close:
                await job.close()
            if lease:
                await briefly(lease.release())

    async def _take_turn(self, job: Job, lease: Lease | None) -> None:
        try:
            if job.is_wanted and not await self.retrying(job.is_wanted):
                return
            if lease is None:
                await self.retrying(job.work)
            elif await self.retrying(lease.hold):
                await self._work_under(lease, job)
            elif job.give_way:
                await job.give_way()
        except WrongFormat:
            raise
        except Exception as error:
            await self._note_failure(job, error)
        else:
            await self._note_success(job)

    async def _work_under(self, lease: Lease, job: Job) -> None:
        try:
            await until_first_ends(self.retrying(job.work), _keep(lease))
        finally:
            if job.releases_lease:
                await briefly(lease.release())

    async def _note_failure(self, job: Job, error: Exception) -> None:
        self.failures[job.name] += 1
        # Only our own messages are known to hold no secret.
        is_ours = isinstance(error, BridgeError)
        cause = str(error) if is_ours else f"a bug ({type(error).__name__}): see the log"
        if self._failing.get(job.name) != cause:
            where = {} if is_ours else {"traceback": "".join(traceback.format_tb(error.__traceback__))}
            log.error("job failed", job=job.name, cause=cause, **where)
        self._failing[job.name] = cause
        self._known_to_work.discard(job.name)
        keep = _FAILURE_SHOWN_FOR + int(job.every)
        with suppress(BridgeError):
            await _FAILURES.put(self._db.store, _on_this_host(job), _Failure(cause, self._db.now()), keep)

    async def _note_success(self, job: Job) -> None:
        if self._failing.pop(job.name, None):
            log.info("job recovered", job=job.name)
        if job.name not in self._known_to_work:
            with suppress(BridgeError):
                await self._forget_failures(job)
                self._known_to_work.add(job.name)

    async def _forget_failures(self, job: Job) -> None:
        """Removes the job's own, which may be from before a restart, and any that a fast clock dated.

        Those would not lapse for hours. A job that is still failing notes its failure again at its next turn.
        """
        for name, failure in (await _FAILURES.read(self._db.store)).items():
            if name == _on_this_host(job) or is_future(failure.noted, self._db.now()):
                await _FAILURES.remove(self._db.store, name)


async def read_failing_jobs(db: Database) -> dict[str, str]:
    """Why each job is failing, by its name and its host."""
    return {name: failure.cause for name, failure in (await _FAILURES.read(db.store)).items()}


def _on_this_host(job: Job) -> str:
    return f"{job.name} on {socket.gethostname()}"


async def run_once(job: Job, db: Database) -> bool:
    """Does a single job's work once, for a command. False if another process holds its lease."""
    lease = Lease(db, job.name)
    if not await lease.hold_unless_in_use():
        return False
    try:
        await until_first_ends(job.work(), _keep_or_fail(lease))
    finally:
        if job.close:
            await job.close()
        await lease.release()
    return True


async def briefly(tidying: Awaitable[object]) -> None:
    """A store that does not answer must not hold up a stop. A lease that is not released runs out by itself."""
    with suppress(BridgeError, TimeoutError):
        await within(tidying, 2)


async def _keep_or_fail(lease: Lease) -> None:
    await _keep(lease)
    raise Unavailable("The store stopped answering, or another process took the work over. Run it again.")


async def _rest(job: Job) -> None:
    wake = time.monotonic() + job.every
    while (left := wake - time.monotonic()) > 0:
        await asyncio.sleep(min(left, _LOOK_EVERY) if job.is_due else left)
        if job.is_due and job.is_due():
            return


async def _keep(lease: Lease) -> None:
    """Returns once the lease may be lost, which stops the job."""
    with suppress(Unavailable, TimeoutError):
        while True:
            await asyncio.sleep(RENEW_EVERY)
            if not await within(lease.hold(), RENEW_EVERY):
                return


async def until_first_ends(*work: Awaitable[object]) -> None:
    """Cancels the rest, and raises what the first raised."""
    await run_until(asyncio.FIRST_COMPLETED, [asyncio.ensure_future(each) for each in work])


def stop_signal() -> asyncio.Event:
    """An event that is set by SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
