"""The bare driver writing only DataMiner's rows: no Kafka, mapping, fold, journal or summaries, and no asyncio."""

import os
import time
from queue import SimpleQueue

from cassandra import ConsistencyLevel

from bridge.alarms.fold.fold import fold
from bridge.alarms.rows import rows_of
from bridge.alarms.tree import State
from bridge.store import tables
from bridge.store.cassandra.batches import WIDEST, requests_for
from bridge.store.cassandra.packed import PackedBatches
from bridge.store.table import Change, marks, quoted

_TABLES = (tables.ALARM, tables.ACTIVE_ALARMS, tables.TIMETRACE, tables.ELEMENT_DATA)
_IN_FLIGHT = 128


def write_rows(ours, groups):
    """Rows are made beforehand. Encoding each record once, and batching by partition, are in the time."""
    rows = []
    numbers = {}
    for observations in groups.values():
        for entity in (entity for each in observations for entity in each.alert.entities()):
            entity.agent = 1
            entity.id = numbers.setdefault(entity.key, len(numbers) + 1)
        alarm = observations[0].alert.about.address.key
        outcome = fold(State(), observations)
        rows += [row for row in rows_of(alarm, outcome, 366 * 86_400).values() if row.table in _TABLES]
    with ours.deployment() as deployment, ours.cluster() as cluster:
        session = cluster.connect(deployment.store.rpartition("/")[2])
        session.client_protocol_handler = PackedBatches
        session.default_serial_consistency_level = ConsistencyLevel.LOCAL_SERIAL
        prepared = {
            (table, False): session.prepare(
                f"INSERT INTO {table.name} ({quoted(table.columns)}) VALUES ({marks(table.columns)})"
                " USING TIMESTAMP ? AND TTL ?"
            )
            for table in _TABLES
        }
        meter = ours.meter(driver=[os.getpid()])
        _send(session, requests_for([Change(row, 1) for row in rows], prepared, time.time(), WIDEST))
        figures = meter.read(len(groups))
        assert sum(1 for _ in session.execute("SELECT ai FROM alarm")) == len(groups)
        return figures


def _send(session, requests):
    """Keeps _IN_FLIGHT requests under way. A failed one, as after a timeout, is sent again."""
    answers = SimpleQueue()
    in_flight = 0

    def send(request):
        session.execute_async(request).add_callbacks(lambda _: answers.put(None), lambda _: answers.put(request))

    def await_one():
        while (failed := answers.get()) is not None:
            time.sleep(0.001)
            send(failed)

    for request in requests:
        if in_flight == _IN_FLIGHT:
            await_one()
        else:
            in_flight += 1
        send(request)
    for _ in range(in_flight):
        await_one()
