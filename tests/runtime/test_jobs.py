"""The job runner and its lease."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from bridge.common.durations import DAY, HOUR
from bridge.common.errors import Unavailable, WrongFormat
from bridge.features.upkeep.status import ask_status
from bridge.runtime import jobs
from bridge.runtime.jobs import Job, JobRunner, read_failing_jobs
from bridge.runtime.lease import RENEW_EVERY, TERM, Lease
from bridge.runtime.retry import BackOff
from bridge.store.concurrency import together
from tests.support.stores import opened


async def until(condition):
    async with asyncio.timeout(60):
        while not await condition():
            await asyncio.sleep(0.02)


async def test_a_job_that_fails_is_counted_and_shown_and_stops_nothing_else(bridge):
    turns = Counter()
    mended = False

    async def breaks():
        if not mended:
            raise ValueError("a secret")

    async def works():
        turns["works"] += 1

    async def failing():
        return (await ask_status(bridge.db, None)).failing_jobs

    async def recovered():
        return not await failing()

    async def watch():
        nonlocal mended
        await until(failing)
        ((name, cause),) = (await failing()).items()
        assert name.startswith("breaks on ") and "ValueError" in cause and "secret" not in cause
        mended = True
        await until(recovered)

    runner = JobRunner(bridge.db)
    await runner.run([Job("breaks", breaks, 0.01), Job("works", works, 0.01)], watch())
    assert runner.failures["breaks"] > 0 == runner.failures["works"] and turns["works"] > 1


def on_host(db, ahead):
    return replace(db, clock=lambda: time.time() + ahead)


async def test_one_of_several_takes_the_lease_until_it_stands_still_or_is_released(either):
    now = 0
    leases = [Lease(either.db, "job", lambda: now) for _ in range(3)]
    held = await asyncio.gather(*(lease.hold() for lease in leases))
    assert sum(held) == 1
    first = leases[held.index(True)]
    second = leases[held.index(False)]

    now += TERM - 1
    assert await first.hold() and not await second.hold()
    now += TERM - 1
    assert not await second.hold()
    now += 1
    assert await second.hold() and not await first.hold()
    await second.release()
    assert await first.hold()


@pytest.mark.parametrize("ahead", [40, -40, 8 * HOUR, -8 * HOUR])
async def test_hosts_whose_clocks_differ_never_both_hold_the_lease(either, ahead):
    now = 0
    holder = Lease(on_host(either.db, ahead), "job", lambda: now)
    other = Lease(either.db, "job", lambda: now)
    while now < 3 * TERM:
        assert await holder.hold() and not await other.hold()
        now += RENEW_EVERY
    now += TERM
    assert await other.hold() and not await holder.hold()


async def test_a_command_waits_out_a_dead_holder_and_gives_way_to_a_live_one(bridge, monkeypatch):
    monkeypatch.setattr("bridge.runtime.lease._LOOK_EVERY", 0)
    seconds = count()
    holder = Lease(on_host(bridge.db, 8 * HOUR), "job", lambda: next(seconds))

    async def renew():
        while await holder.hold():
            await asyncio.sleep(0)

    assert await holder.hold()
    renewing = asyncio.create_task(renew())
    assert not await Lease(bridge.db, "job", lambda: next(seconds)).hold_unless_in_use()
    renewing.cancel()
    await asyncio.gather(renewing, return_exceptions=True)
    assert await Lease(bridge.db, "job", lambda: next(seconds)).hold_unless_in_use()


async def test_a_single_job_runs_in_one_process_and_stops_when_its_lease_is_lost(bridge, monkeypatch):
    monkeypatch.setattr(jobs, "RENEW_EVERY", 0.05)
    running = set()

    def job(name):
        async def work():
            running.add(name)
            try:
                await asyncio.Event().wait()
            finally:
                running.discard(name)

        return Job("single", work, 0.01, single=True)

    async def nobody_runs():
        return not running

    async def watch():
        await asyncio.sleep(0.5)
        assert len(running) == 1
        # To this process, a whole term passes between any two looks.
        rival = Lease(bridge.db, "single", count(step=TERM).__next__)
        await until(rival.hold)
        await until(nobody_runs)

    await JobRunner(bridge.db).run([job("first")], JobRunner(bridge.db).run([job("second")], watch()))


async def test_a_job_that_lets_go_does_so_after_a_failure_too(bridge):
    async def fail():
        raise RuntimeError

    runner = JobRunner(bridge.db)

    async def has_failed():
        return runner.failures["pass"]

    async def watch():
        await until(has_failed)
        assert await Lease(bridge.db, "pass").hold()

    await runner.run([Job("pass", fail, DAY, single=True, releases_lease=True)], watch())


@pytest.mark.parametrize(("host", "ahead"), [("this", 0), ("this", 8 * HOUR), ("gone", 8 * HOUR)])
async def test_a_failure_from_before_a_restart_or_under_a_fast_clock_ends_when_the_job_works(
    bridge, monkeypatch, host, ahead
):
    async def fail():
        raise RuntimeError

    async def has_ended():
        return not await read_failing_jobs(bridge.db)

    monkeypatch.setattr("socket.gethostname", lambda: host)
    await JobRunner(on_host(bridge.db, ahead)).run(
        [Job("pass", fail, DAY)], until(lambda: read_failing_jobs(bridge.db))
    )
    assert not await has_ended()

    monkeypatch.setattr("socket.gethostname", lambda: "this")
    await JobRunner(bridge.db).run([Job("pass", lambda: asyncio.sleep(0), DAY)], until(has_ended))


def test_a_back_off_doubles_up_to_its_limit_and_starts_afresh():
    pause = BackOff(first=1, longest=5)
    assert [pause.lengthen() for _ in range(5)] == [1, 2, 4, 5, 5]
    pause.reset()
    assert (pause.seconds, pause.lengthen()) == (0, 1)


async def test_any_process_takes_up_a_backup_and_keeps_its_lease_in_it(sqlite_url, tmp_path):
    async with opened(f"sqlite:///{tmp_path}/backup.db") as backup:
        assert await Lease(backup.db, "notify").hold()
    async with opened(sqlite_url) as bridge:
        lease = Lease(bridge.db, "notify")
        assert await lease.hold()
        (tmp_path / "backup.db").replace(tmp_path / "alarms.db")

        async def is_reopened():
            return bridge.db.store.reopenings

        await JobRunner(bridge.db).run([], until(is_reopened))
        assert await lease.hold() and not await Lease(bridge.db, "notify").hold()


async def test_a_job_that_swallows_its_cancellation_does_not_keep_the_process_alive(bridge):
    turns = Counter()
    is_working = asyncio.Event()

    async def swallows():
        turns["taken"] += 1
        if not is_working.is_set():
            is_working.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
        else:
            raise WrongFormat("It was run again after the stop")

    await JobRunner(bridge.db).run([Job("swallows", swallows, every=0.01)], is_working.wait())

    assert turns["taken"] == 1


@pytest.mark.parametrize("rounds", range(5))
async def test_requests_side_by_side_can_be_cancelled_while_they_fail(rounds):
    async def request(seconds):
        try:
            await asyncio.sleep(seconds)
        finally:
            raise Unavailable("The store is away")

    reading = asyncio.create_task(together(request(seconds) for seconds in (0, 60)))
    for _ in range(1 + rounds):
        await asyncio.sleep(0)

    assert reading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await reading


async def test_a_job_goes_on_after_requests_side_by_side_have_failed(bridge):
    turns = Counter()

    async def request():
        await asyncio.sleep(0)
        raise Unavailable("The store is away")

    async def reads():
        turns["taken"] += 1
        if turns["taken"] == 1:
            await together([request()])

    async def has_gone_on():
        return turns["taken"] > 3

    await JobRunner(bridge.db).run([Job("reads", reads, every=0.01)], until(has_gone_on))

    assert turns["taken"] > 3
