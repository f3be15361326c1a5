"""What the comparison measures. A trial prepares one side, and gives a function that measures it once.

Trials reach a side only through its command, HTTP and Kafka, so they work on a commit whose code is laid out otherwise.
"""

import asyncio
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx

from bench.bounds import embedded_store
from bench.meter import cpu_of, memory_of
from bench.notifications import route_everything
from bench.ours import Ours, raw
from bridge.features.demo.samples.alerts import batch
from bridge.sources.kafka.reader import open_reader
from tests.support.program import lines
from tests.support.serving import serving
from tests.support.stand_in import Reply, StandIn
from tests.support.stores import TONIGHT
from tests.support.workloads import night, storm

_WAIT = 2
_GIVE_UP = 900


@dataclass(frozen=True)
class Side:
    name: str
    ours: Ours


@dataclass(frozen=True)
class Figure:
    name: str
    more_is_better: bool = False


@dataclass(frozen=True)
class Drained:
    seconds: float
    cpu_seconds: float
    peak_mb: int


def _now():
    return int(time.time())


def _wait_until(condition, *running):
    """Looks often, since the moment at which it returns is measured."""
    give_up = time.monotonic() + _GIVE_UP
    while not condition():
        assert time.monotonic() < give_up, [each.log for each in running]
        assert all(each.process.poll() is None for each in running), [each.log for each in running]
        time.sleep(0.02)


def _seconds(work, *arguments):
    start = time.monotonic()
    work(*arguments)
    return time.monotonic() - start


def _drain(side, source, count, workers=1):
    """From the workers' first line of log to their last commit. Start-up would hide much of a small topic's time."""

    async def wait_for_commits(deployment, running):
        async with open_reader(deployment.kafka) as reader, asyncio.timeout(_GIVE_UP):
            while sum((await reader.committed(deployment.group)).values()) < count:
                assert all(worker.process.poll() is None for worker in running), [worker.log for worker in running]
                await asyncio.sleep(0.05)

    with side.ours.deployment(source) as deployment, ExitStack() as stack:
        running = [stack.enter_context(deployment.run.running("worker")) for _ in range(workers)]
        pids = [worker.process.pid for worker in running]
        _wait_until(lambda: all("started" in worker.log for worker in running), *running)
        cpu_before = sum(map(cpu_of, pids))
        seconds = _seconds(asyncio.run, wait_for_commits(deployment, running))
        return Drained(seconds, sum(map(cpu_of, pids)) - cpu_before, max(map(memory_of, pids)))


def warm_up(side, sizes):
    """A new Cassandra spends a third of its CPU on compiling itself. One in service does not."""
    alerts = storm(sizes.warm_up // 2, _now(), seed=2) + night(sizes.warm_up // 2, _now(), seed=2)
    with side.ours.topic(raw(alerts)) as source:
        _drain(side, source, len(alerts))


@contextmanager
def _one_worker(side, work, alerts):
    def measure():
        drained = _drain(side, source, len(alerts))
        return {
            Figure(f"Worker, {work}: alerts a second", more_is_better=True): len(alerts) / drained.seconds,
            Figure(f"Worker, {work}: its CPU for each alert, ms"): 1000 * drained.cpu_seconds / len(alerts),
            Figure(f"Worker, {work}: peak memory, MB"): drained.peak_mb,
        }

    with side.ours.topic(raw(alerts)) as source:
        yield measure


def worker_in_storm(side, sizes):
    return _one_worker(side, f"storm of {sizes.storm:,}", storm(sizes.storm, _now()))


def worker_at_night(side, sizes):
    return _one_worker(side, f"raw night of {sizes.night:,}", night(sizes.night, _now()))


@contextmanager
def latency(side, _):
    name = "A new failure from Kafka to `activealarms`, at 100 alerts a second"
    yield lambda: {Figure(f"{name}: {figure}"): value for figure, value in side.ours.latency().items()}


@contextmanager
def two_workers(side, sizes):
    figure = Figure(f"Two workers, raw night of {sizes.night:,}: their CPU for each alert, ms")
    with side.ours.topic(raw(night(sizes.night, _now()))) as source:
        yield lambda: {figure: 1000 * _drain(side, source, sizes.night, workers=2).cpu_seconds / sizes.night}


@contextmanager
def backfill_at_night(side, sizes):
    figure = Figure(f"Backfill, raw night of {sizes.night:,}, with start-up: alerts a second", more_is_better=True)

    def measure():
        with side.ours.deployment(source) as deployment:
            return {figure: sizes.night / _seconds(deployment.run, "backfill")}

    with side.ours.topic(raw(night(sizes.night, _now()))) as source:
        yield measure


@contextmanager
def listings(side, sizes):
    """On Cassandra. A command's time includes its start-up, and the page is the first of a new server."""
    among = f"{sizes.listed:,} open"

    def measure():
        figures = {Figure(f"`{word}`, {among}: seconds"): _seconds(run, word) for word in ("active", "incidents")}
        with serving(run) as server, httpx.Client(timeout=_GIVE_UP) as client:
            first_page = _seconds(lambda: client.get(server.url).raise_for_status())
        return figures | {Figure(f"The console's first page, {among}: seconds"): first_page}

    with side.ours.deployment() as deployment:
        run = deployment.run
        run("ingest", "-", input=lines(storm(sizes.listed, _now())))
        run("analyse")
        yield measure


@contextmanager
def _one_server(side, open_alarms):
    """An embedded store with that many failures open, and a webhook that hears of everything."""
    with embedded_store() as run, StandIn() as hooks:
        run.command = side.ours.command
        run("init")
        if open_alarms:
            run("ingest", "-", input=lines(storm(open_alarms, _now())))
            run("analyse")
        route_everything(run, run.cwd, hooks.url, wait=f"{_WAIT}s")
        yield run, hooks


@contextmanager
def idle_server(side, sizes):
    """Both sides' servers stay up through all the turns. Everything has been told before the first."""
    figure = Figure(f"`serve`, idle, {sizes.idle:,} open and the notifier on, over {sizes.watched} s: % of a core")

    def is_quiet():
        heard = len(hooks.received)
        time.sleep(3)
        return 0 < heard == len(hooks.received)

    def measure():
        before = cpu_of(server.process.pid)
        time.sleep(sizes.watched)
        return {figure: 100 * (cpu_of(server.process.pid) - before) / sizes.watched}

    with _one_server(side, sizes.idle) as (run, hooks):
        # A robot gets one digest of a storm. A webhook would hear of every incident, for minutes.
        routes = {"receivers": {"team": {"slack": {"url": hooks.url}}}, "routes": [{"to": "team", "wait": f"{_WAIT}s"}]}
        (run.cwd / "routes.yaml").write_text(json.dumps(routes))
        hooks.mishap = lambda _: Reply("ok")
        with serving(run) as server:
            _wait_until(is_quiet, server)
            yield measure


@contextmanager
def _serving_a_copy(run, hooks):
    """Each turn starts with nobody told, and with no lease to wait for."""
    hooks.received.clear()
    with embedded_store() as copy:
        shutil.copytree(run.cwd, copy.cwd, dirs_exist_ok=True)
        copy.command = run.command
        copy.env["BRIDGE_ROUTES"] = run.env["BRIDGE_ROUTES"]
        with serving(copy) as server, httpx.Client(base_url=server.url, timeout=_GIVE_UP) as client:
            yield server, client


@contextmanager
def longest_wait(side, sizes):
    """Each alarm has a route of its own. `/healthz` is asked from the server's start until after its first message."""
    figure = Figure(f"The longest wait behind a job, {sizes.routes:,} open and as many routes: ms")

    def measure():
        waits = []

        def probe_until(condition):
            def probe():
                waits.append(_seconds(lambda: client.get("/healthz").raise_for_status()))
                return condition()

            _wait_until(probe, server)

        with _serving_a_copy(run, hooks) as (server, client):
            probe_until(lambda: hooks.received)
            end = time.monotonic() + 2
            probe_until(lambda: time.monotonic() > end)
        return {figure: 1000 * max(waits)}

    with _one_server(side, sizes.routes) as (run, hooks):
        file = run.cwd / "routes.yaml"
        content = json.loads(file.read_text())
        (route,) = content["routes"]
        routes = [route | {"match": {"element": f"*.dwd_table_1_{n}"}} for n in range(sizes.routes)]
        file.write_text(json.dumps(content | {"routes": routes}))
        yield measure


@contextmanager
def first_message(side, sizes):
    """Alerts are posted one at a time, as fast as `serve` takes them, until a message comes or the storm is over."""
    figure = Figure(f"A storm's first alert to its first message, with `wait: {_WAIT}s`: seconds")

    def post(client, alerts):
        for alert in alerts:
            if hooks.received:
                return
            client.post("/api/v1/alerts", json=alert).raise_for_status()

    def measure():
        with _serving_a_copy(run, hooks) as (server, client), ThreadPoolExecutor(1) as pool:
            now = _now()
            alerts = [batch(now, "ERROR", f"dwd_table_{n}", TONIGHT, f"project_{n % 40}") for n in range(sizes.storm)]
            posting = pool.submit(post, client, alerts)
            seconds = _seconds(_wait_until, lambda: hooks.received, server)
            posting.result()
        return {figure: seconds}

    with _one_server(side, open_alarms=0) as (run, hooks):
        yield measure
