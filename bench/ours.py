"""The bridge: worker, backfill, latency, and small batches."""

import asyncio
import json
import os
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from statistics import median, quantiles

import orjson
from cassandra.cluster import Cluster

from bench import truth
from bench.meter import Meter, ThreadMeter, memory_of
from bridge.alarms.writing.sweep import sweep
from bridge.common.ids import entity_id
from bridge.shell.settings import Settings
from bridge.shell.wiring import open_store
from bridge.sources.kafka.producer import Outgoing, open_producer
from bridge.sources.kafka.reader import open_reader
from bridge.sources.messages.files import Message
from bridge.store.cassandra.session import Connection
from bridge.store.tables import ACTIVE_ALARMS, JOURNAL
from tests.support.deployment import Deployment
from tests.support.program import COMMAND
from tests.support.stores import fresh_name, intake_of, observe
from tests.support.workloads import night, storm

_ELEMENT_FIELDS = ("node_name", "baseline_id", "object_id", "api_id")


class Ours:
    def __init__(self, cassandra, kafka, command=COMMAND):
        self.cassandra = cassandra
        self.kafka = kafka
        self.command = command

    @contextmanager
    def topic(self, records):
        """A full topic with no store, for `deployment` to read. It has as many partitions as `init` gives one."""
        source = Deployment(store="", kafka=self.kafka.address)
        source.create_topic(partitions=6)
        publish(source, records)
        yield source

    @contextmanager
    def deployment(self, topic_of=None):
        """A new store, with a new topic or that of another deployment."""
        keyspace = fresh_name()
        deployment = Deployment(f"cassandra://{self.cassandra.address}/{keyspace}", self.kafka.address)
        deployment.run.command = self.command
        del deployment.run.env["BRIDGE_SESSION_TIMEOUT"]
        if topic_of:
            deployment.kafka = topic_of.kafka
            deployment.run.env["BRIDGE_TOPIC"] = topic_of.kafka.topic
        deployment.run("init")
        yield deployment
        with self.cluster() as cluster:
            session = cluster.connect()
            session.execute(f"DROP KEYSPACE {keyspace}", timeout=300)
            # It keeps each conditional insert for a day, and the next measurement would pay for compacting them.
            session.execute("TRUNCATE system.paxos", timeout=300)

    def compacted(self):
        """The bytes that Cassandra's compactions have read since it started, by table."""
        read = Counter()
        with self.cluster() as cluster:
            for row in cluster.connect().execute("SELECT columnfamily_name, bytes_in FROM system.compaction_history"):
                read[row.columnfamily_name] += row.bytes_in
        return read

    def cluster(self):
        options = {
            "protocol_version": 4,
            "connection_class": Connection,
            "compression": False,
            "sockopts": [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        }
        return Cluster(["127.0.0.1"], self.cassandra.port, schema_metadata_enabled=False, **options)

    def meter(self, **sides):
        return Meter(cassandra=[self.cassandra.process.pid], kafka=[self.kafka.process.pid], **sides)

    def drain(self, deployment, count, workers=1, after=0):
        """From the command's start, on a full topic, until the last offset is committed. `after` were so already."""
        with ExitStack() as stack:
            running = [stack.enter_context(deployment.run.running("worker")) for _ in range(workers)]
            pids = [worker.process.pid for worker in running]
            memory = {}
            meter = self.meter(worker=pids)
            threads = ThreadMeter(self.cassandra.process.pid)

            async def wait():
                async with open_reader(deployment.kafka) as reader:
                    while (done := sum((await reader.committed(deployment.group)).values()) - after) < count:
                        memory[f"MB at {25 * (1 + 4 * done // count)}%"] = memory_of(pids[0], "VmRSS")
                        threads.sample()
                        await asyncio.sleep(0.2)

            asyncio.run(wait())
            figures = meter.read(count) | threads.read(count) | {"peak MB": max(map(memory_of, pids))}
            assert all(worker.stop() == 0 for worker in running)
        return figures | (memory if count > 100_000 else {})

    def backfill(self, deployment, count):
        """The whole command, its start-up and its sweep included."""
        meter = self.meter()
        peak = 0
        process = subprocess.Popen(
            [self.command, "backfill"], env=deployment.run.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        # wait4's own figure for memory would be this process's, from before the exec.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(TypeError):  # It has just exited.
                peak = memory_of(process.pid)
            time.sleep(0.1)
        _, status, usage = ended
        assert status == 0
        own = round(1e6 * (usage.ru_utime + usage.ru_stime) / count)
        return meter.read(count) | {"backfill CPU µs/alert": own, "peak MB": peak}

    def latency(self, seconds=30):
        """100 alerts a second. Every fourth is a new failure, timed from its send until `activealarms` has it."""
        with self.deployment() as deployment, deployment.run.running("worker") as worker:
            worker.wait_for_log("started")
            count = 100 * (seconds + 5)
            now = int(time.time())
            alerts = night(count, now)
            alerts[::4] = storm(count // 4, now, seed=2)
            records = records_of(alerts)
            elements = [entity_id(observe(alert)[0].alert.about.address.element.key, 0) for alert in alerts]

            async def send(producer, failures):
                start = time.monotonic()
                async with asyncio.TaskGroup() as sending:
                    for number, record in enumerate(records):
                        await asyncio.sleep(start + number / 100 - time.monotonic())
                        sending.create_task(producer.send([record]))
                        if number % 4 == 0 and number >= 500:  # The first five seconds warm up.
                            failures.put_nowait((elements[number], time.monotonic()))
                failures.put_nowait(None)

            async def watch(store, failures):
                """Only for the oldest that is missing. To ask for each would load the machine more as it slows."""
                times = []
                while failure := await failures.get():
                    element, sent = failure
                    while not await store.read(ACTIVE_ALARMS, (1, element), columns=["r"]):
                        await asyncio.sleep(0.02)
                    times.append(1000 * (time.monotonic() - sent))
                return times

            async def measure():
                failures = asyncio.Queue()
                # The store is opened with no look at its format, since the worker may be of an earlier release.
                settings = Settings.model_construct(store=deployment.store)
                async with open_store(settings) as store, open_producer(deployment.kafka) as producer:
                    _, times = await asyncio.gather(send(producer, failures), watch(store, failures))
                return times

            times = asyncio.run(measure())
            assert worker.stop() == 0
        return {"median ms": round(median(times)), "99th percentile ms": round(quantiles(times, n=100)[-1])}

    def few_at_a_time(self, alerts, size=5):
        """The worker's own write path, without Kafka, each batch waiting for the one before."""
        messages = [Message(json.dumps(alert).encode(), "bench") for alert in alerts]

        async def write(bridge):
            intake = intake_of(bridge)
            meter = self.meter(worker=[os.getpid()])
            for first in range(0, len(messages), size):
                await intake.store(intake.take_all(messages[first : first + size]))
            return meter.read(len(messages))

        with self.deployment() as deployment:
            return deployment.ask(write)


def raw(alerts):
    """As a user's own relay sends them: with the recipient's details, and with no key."""
    return [Outgoing(None, orjson.dumps(alert)) for alert in alerts]


def records_of(alerts):
    """As the intake would send them, keyed by element, at a fraction of the time that mapping them takes."""
    records = []
    for alert in alerts:
        fields = alert["message_metadata"].get("events", [alert["message_metadata"]])[0]
        key = next((fields[name] for name in _ELEMENT_FIELDS if name in fields), "")
        kept = {name: alert[name] for name in ("message_type", "receiver_message", "message_metadata", "received_at")}
        records.append(Outgoing(key.encode(), orjson.dumps(kept)))
    return records


def publish(deployment, records):
    async def send():
        async with open_producer(deployment.kafka) as producer:
            for first in range(0, len(records), 2_000):
                await producer.send(records[first : first + 2_000])

    asyncio.run(send())


def late_revisions(deployment):
    async def count(bridge):
        late = [row["late"] async for row in bridge.db.store.scan(JOURNAL, ["late"])]
        return round(1000 * sum(late) / len(late))

    return deployment.ask(count)


def wrong_rows(deployment, groups):
    """Rows of `alarm`, `activealarms` and `timetrace` that a plain fold does not give, or that are missing."""

    async def compare(bridge):
        await sweep(bridge, until := bridge.db.now())
        expected = truth.expected(groups, until)
        stored = await truth.stored(bridge)
        return (expected - stored).total() + (stored - expected).total()

    return deployment.ask(compare)
