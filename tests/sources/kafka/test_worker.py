"""The worker, on real servers."""

import asyncio
import gc
import signal
import socket
from types import SimpleNamespace
from unittest.mock import AsyncMock

import faust.streams
import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewPartitions
from aiokafka.consumer.fetcher import PartitionRecords

from bridge.alarms import codec
from bridge.common.durations import HOUR
from bridge.features.demo.samples import alerts
from bridge.sources.intake.rejects import list_rejects
from bridge.sources.kafka.agent import build_app
from bridge.sources.kafka.reader import TopicReader
from bridge.sources.kafka.topic import Kafka
from bridge.store import tables
from tests.support.deployment import shuffled_twice, steady_night
from tests.support.program import eventually, lines
from tests.support.stores import NOW, rows


def test_a_shuffled_night_with_bad_records_gives_the_clean_tables(deployment):
    sent = steady_night(1_500)
    deployment.run("init")
    bad = deployment.send([b"not an alert", b"x" * 1_100_000, b'{"receiver_phone": "13600001111"}'], partition=0)
    deployment.send([None], key=b"tombstone")
    deployment.send(shuffled_twice(sent))
    with deployment.run.running("worker") as worker:
        deployment.wait_until_read(worker)
        deployment.assert_tables_match(sent)
        assert worker.stop() == 0
        assert "1360000" not in worker.log
        assert "without waiting" not in worker.log
    rejects = deployment.ask(lambda bridge: list_rejects(bridge.db.store))
    assert {reject.origin for reject in rejects} == {f"{deployment.kafka.topic}/0@{each.offset}" for each in bad}
    assert "1360000" not in repr(deployment.ask(lambda bridge: rows(bridge, tables.REJECTS)))


def test_published_alerts_lose_their_recipient_and_reach_a_running_worker(deployment):
    deployment.run("init", "--partitions", "1")
    sent = lines([alerts.batch(NOW, "ERROR", "orders") | {"received_at": None}])
    assert deployment.run.json("publish", "-", input=sent + "oops\n", code=3) == {"sent": 1, "rejected": 1}
    published = deployment.backlog()[0].oldest.content
    assert b"received_at" in published and b"receiver_phone" not in published
    with deployment.run.running("worker") as worker:
        deployment.wait_until_read(worker)
        assert [alarm["element"] for alarm in deployment.run.json("active")] == ["ods.orders"]
        deployment.run("publish", "-", input=lines([alerts.batch(NOW + 1, "FINISH", "orders")]))
        eventually(lambda: deployment.run.json("active") == [])


def test_aborted_records_are_left_out_and_commits_pass_the_gaps(deployment):
    deployment.run("init", "--partitions", "1")
    kept = [alerts.batch(NOW, "ERROR", f"kept_{n}") for n in range(20)]

    async def send():
        async with deployment.producer(transactional_id=deployment.group) as producer:
            for alert in kept:
                async with producer.transaction():
                    await producer.send(deployment.kafka.topic, lines([alert]).encode())
                await producer.begin_transaction()
                await producer.send_and_wait(
                    deployment.kafka.topic, lines([alerts.batch(NOW, "ERROR", "aborted")]).encode()
                )
                await producer.abort_transaction()

    asyncio.run(send())
    with deployment.run.running("worker") as worker:
        deployment.wait_until_read(worker)
    deployment.assert_tables_match(kept)


def test_a_write_that_fails_for_good_stops_the_worker_and_commits_nothing(deployment, cql):
    deployment.run("init")
    with deployment.run.running("worker") as worker:
        worker.wait_for_log("started")
        cql.execute(f"DROP TABLE {deployment.store.rpartition('/')[2]}.timetrace")
        deployment.send([alerts.batch(NOW, "ERROR", "orders")])
        assert worker.process.wait(60) == 1
    assert deployment.committed() == 0

    deployment.run("init")
    with deployment.run.running("worker") as worker:
        deployment.wait_until_read(worker)
    deployment.assert_tables_match([alerts.batch(NOW, "ERROR", "orders")])


def test_watching_a_backlog_piles_up_no_fetches(deployment):
    deployment.run("init", "--partitions", "1")
    deployment.send([b"one", b"two"])
    gc.disable()
    try:
        assert [deployment.backlog()[0].lag for _ in range(5)] == [2] * 5
        assert sum(isinstance(each, PartitionRecords) for each in gc.get_objects()) <= 1
    finally:
        gc.enable()


def test_a_missing_keyspace_or_topic_says_what_to_do(deployment):
    assert "no store at" in deployment.run("worker", code=1).stderr
    deployment.run("init")
    assert "has no topic other. Run `alarm-bridge init`" in deployment.run("worker", "--topic", "other", code=1).stderr


def test_a_rebalance_before_the_first_commit_goes_back_for_what_was_fetched(deployment, tmp_path):
    deployment.create_topic(1)
    deployment.send([b"only"])

    async def consume():
        delivered = asyncio.Queue()
        written = asyncio.Event()

        async def take(records, acknowledge):
            delivered.put_nowait([record.offset for record in records])
            await written.wait()
            await acknowledge()

        app = build_app(deployment.kafka, deployment.group, 10, tmp_path, take)
        await app.start()
        try:
            async with asyncio.timeout(30):
                first = await delivered.get()
                await app.consumer.perform_seek()  # What Faust does after a rebalance has emptied its queue.
                written.set()
                return first, await delivered.get()
        finally:
            await app.stop()

    assert asyncio.run(consume()) == ([0], [0])


def test_a_record_that_a_rebalance_skips_is_not_committed_without_fausts_c_extension(deployment, tmp_path, monkeypatch):
    monkeypatch.setattr(faust.streams, "_CStreamIterator", None)
    deployment.create_topic(1)
    deployment.send([b"taken"])

    async def consume():
        delivered = asyncio.Queue()

        async def take(records, acknowledge):
            delivered.put_nowait(records)

        app = build_app(deployment.kafka, deployment.group, 10, tmp_path, take)
        skipped = asyncio.Event()
        await app.start()
        try:
            async with asyncio.timeout(30):
                await delivered.get()
                acknowledge = app.consumer.ack
                app.consumer.ack = lambda message: (skipped.set(), acknowledge(message))[1]
                app.flow_control.is_active = lambda: False  # As it is during a rebalance.
                await asyncio.to_thread(deployment.send, [b"skipped"])
                await skipped.wait()
                await app.consumer.force_commit()
        finally:
            await app.stop()

    asyncio.run(consume())
    assert deployment.committed() == 0


def commit(deployment, offset):
    async def send():
        partition = TopicPartition(deployment.kafka.topic, 0)
        async with AIOKafkaConsumer(
            **deployment.kafka.options(), group_id=deployment.group, enable_auto_commit=False
        ) as consumer:
            consumer.assign([partition])
            await consumer.commit({partition: offset})

    asyncio.run(send())


def test_a_log_that_was_cut_short_of_the_committed_offset_is_read_again(deployment):
    deployment.run("init", "--partitions", "1")
    deployment.send([alerts.batch(NOW, "ERROR", "orders")])

    commit(deployment, 100)
    with deployment.run.running("worker"):
        eventually(lambda: deployment.committed() == 1, within=30)
    assert len(deployment.run.json("active")) == 1


@pytest.mark.parametrize("read_by", ["this worker", "an earlier release"])
def test_a_topic_that_is_made_again_under_a_paused_worker_is_read_from_its_start(deployment, read_by):
    run = deployment.run
    run("init", "--partitions", "1")
    sent = [alerts.api(NOW, "OFFLINE", f"api_{n}") for n in range(50)]

    async def delete():
        async with deployment.admin() as admin:
            await admin.delete_topics([deployment.kafka.topic])

    deployment.send(sent[:20])
    if read_by == "an earlier release":
        run("backfill")
        commit(deployment, 20)
    with run.running("worker", "--session-timeout", "30") as worker:
        worker.wait_for_log("started")
        deployment.wait_until_read(worker)
        worker.process.send_signal(signal.SIGSTOP)
        asyncio.run(delete())
        eventually(lambda: "was created" in run("init", "--partitions", "1").stdout)
        deployment.send(sent[20:])
        worker.process.send_signal(signal.SIGCONT)
        eventually(lambda: len(run.json("active")) == 50, explain=lambda: worker.log)
        eventually(lambda: "its log was replaced" in run("status", code=None).stdout)


def test_a_session_timeout_that_kafka_refuses_is_named(deployment):
    deployment.run("init")
    assert "refused a session timeout of 5 s" in deployment.run("worker", "--session-timeout", "5", code=1).stderr


def test_a_silent_broker_among_those_listed_delays_nothing(deployment):
    deployment.run("init")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        listed = ",".join([f"127.0.0.1:{silent.getsockname()[1]}"] * 5 + [deployment.kafka.servers])
        deployment.run("publish", "-", "--kafka", listed, input=lines([alerts.batch(NOW, "ERROR", "orders")]))
        with deployment.run.running("worker", "--kafka", listed) as worker:
            deployment.wait_until_read(worker)


def test_a_new_partition_is_read_soon(deployment):
    deployment.run("init", "--partitions", "1")

    async def grow():
        async with deployment.admin() as admin:
            await admin.create_partitions({deployment.kafka.topic: NewPartitions(2)})

    with deployment.run.running("worker") as worker:
        deployment.send([b"first"])
        deployment.wait_until_read(worker)
        asyncio.run(grow())
        eventually(lambda: len(deployment.backlog()) == 2)
        deployment.send([alerts.batch(NOW, "ERROR", "orders")], partition=1)
        eventually(lambda: deployment.run.json("active"))


def test_a_coordinator_that_is_loading_is_asked_again():
    kafka = Kafka("nowhere", "alerts")
    loading = SimpleNamespace(error_code=14, topics=[])
    loaded = SimpleNamespace(error_code=0, topics=[(kafka.topic, [(0, 7, "", 0)])])
    admin = SimpleNamespace(find_coordinator=AsyncMock(), _send_request=AsyncMock(side_effect=[loading, loaded]))
    assert asyncio.run(TopicReader(kafka, None, admin).committed("group")) == {0: 7}


def test_a_backlog_with_no_keys_is_read_in_step_and_so_in_order(deployment):
    deployment.run("init")
    sent = [alerts.stream(NOW - 40 * HOUR + n, "BIZ_DELAY", f"job_{n % 50}", str(n)) for n in range(9_000)]
    deployment.send(sent)
    with deployment.run.running("worker") as worker:
        deployment.wait_until_read(worker)

    async def overtaken_by(bridge):
        """How far back, in seconds, each late revision reached."""
        late = [row for row in await rows(bridge, tables.JOURNAL) if row["late"]]
        return [row["follows"] - min(codec.decode_arrivals(row["arrivals"])).time for row in late]

    assert max(deployment.ask(overtaken_by), default=0) < 1_000
