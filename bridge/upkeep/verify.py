"""Compares the tables with a refold of the journal, and mends them.

A first pass compares everything, on disk. Writers may be at work meanwhile, so each alarm that it suspects is then
compared again by itself, at one revision.
"""

import asyncio
import pickle
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Literal

import orjson

from bridge.core import tables
from bridge.core.durations import DAY
from bridge.core.errors import Unavailable
from bridge.core.ids import digest
from bridge.core.rows import Rows, rows_of
from bridge.core.tables import Row, Table, Values
from bridge.engine.engine import Bridge
from bridge.ingest.spool import scratch_database
from bridge.runtime.progress import Progress
from bridge.store.base import Stored
from bridge.store.concurrency import together
from bridge.upkeep.refold import Refolded, refold, refold_all

_SCHEMA = """
    CREATE TABLE seen (name, key, alarm, typed_key, expected, found, PRIMARY KEY (name, key));
    CREATE TABLE unsettled (alarm TEXT);
"""
_OPTIONAL = "optional"
_ATTEMPTS = 30
_WAIT_FOR_WRITER = 5

_RECORD_ADDRESS = ("di", "ei", "pi", "i")
_ADDRESS_COLUMNS = defaultdict(
    lambda: _RECORD_ADDRESS,
    {
        tables.TIMETRACE: ("d", "e", "p", "x"),
        tables.ELEMENT_DATA: ("d", "e", "p", "i"),
        tables.DATA_POINTS: ("d", "e", "p", "i"),
        tables.DATA: ("d", "ei", "p", "i"),
        **dict.fromkeys([tables.OPEN_TREES, tables.CLOSED_TREES, tables.ONSETS], ("alarm",)),
    },
)
_TIME_COLUMN = {
    **dict.fromkeys([tables.ALARM, tables.INFO, tables.INFOTRACE], "at"),
    **dict.fromkeys([tables.TIMETRACE, tables.DATA], "t"),
    tables.ONSETS: "time",
}

Key = tuple[Table, Values]
Problem = Literal["missing", "different", "left over"]


@dataclass
class Fault:
    problem: Problem
    table: str
    key: str
    alarm: str


class Verifier:
    def __init__(self, bridge: Bridge, *, repair: bool) -> None:
        self._bridge, self._repair, self._horizon = bridge, repair, bridge.horizon()
        self.alarms = self.rows = 0

    async def faults(self, progress: Progress) -> AsyncIterator[Fault]:
        with scratch_database(_SCHEMA) as db:
            async for refolded in refold_all(self._bridge, progress):
                alarm, (required, optional) = refolded.stored.alarm, self._expected(refolded)
                marks = dict.fromkeys(optional, _OPTIONAL) | {key: _mark(row) for key, row in required.items()}
                entries = [(*_entry(*key, alarm), mark) for key, mark in marks.items()]
                db.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, ?, NULL)", entries)
                if not _head_is_right(refolded):
                    db.execute("INSERT INTO unsettled VALUES (?)", [alarm])
                self.alarms += 1
            total = db.execute("SELECT count(*) FROM seen").fetchone()[0]
            for table in tables.FOLDED:
                async for row in self._bridge.store.scan(table):
                    entry = _entry(table, _key_of(table, row), _owner(table, row))
                    db.execute(
                        "INSERT INTO seen VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET found = excluded.found",
                        (*entry, _OPTIONAL if self._is_old(table, row) else None, _mark(row)),
                    )
                    self.rows += 1
                    if self.rows % 1_000 == 0:
                        progress("Reading the tables", self.rows, total)
            suspects = db.execute(
                "SELECT alarm, name, typed_key FROM seen WHERE expected IS NOT found AND expected IS NOT ?"
                " UNION ALL SELECT alarm, NULL, NULL FROM unsettled ORDER BY alarm",
                [_OPTIONAL],
            )
            alarms = (
                (alarm, [(tables.TABLES[name], pickle.loads(key)) for _, name, key in rows if name])
                for alarm, rows in groupby(suspects, key=lambda row: row[0])
            )
            while some := list(islice(alarms, 32)):
                for faults in await together(self._recheck(*each) for each in some):
                    for fault in faults:
                        yield fault

    def _expected(self, refolded: Refolded) -> tuple[Rows, set[Key]]:
        """The rows that must be there, and those past retention, which may have expired."""
        alarm, outcome, retention = refolded.stored.alarm, refolded.outcome, self._bridge.profile.retention
        old = {tree.root.id for tree in outcome.closed if (tree.ended or 0) < self._horizon}
        retained = replace(
            outcome,
            records=[record for record in outcome.records if record.root.id not in old],
            closed=[tree for tree in outcome.closed if tree.root.id not in old],
            events=[event for event in outcome.events if event.time >= self._horizon],
            points=[point for point in outcome.points if point.time >= self._horizon],
        )
        rows = rows_of(alarm, retained, retention)
        everything = rows if retained == outcome else rows_of(alarm, outcome, retention)
        soon = self._horizon + retention + DAY
        required = {key: row for key, row in rows.items() if row.expires is None or row.expires > soon}
        return required, everything.keys() - required.keys()

    def _is_old(self, table: Table, row: Stored) -> bool:
        """Whether the journal that explains the row may have expired."""
        time = row["day"] * DAY if table is tables.CLOSED_TREES else row.get(_TIME_COLUMN.get(table, ""))
        return time is not None and time < self._horizon - DAY

    async def _recheck(self, alarm: str, suspects: list[Key]) -> list[Fault]:
        applier = self._bridge.applier
        faults: dict[Key, Fault] = {}
        for attempt in range(_ATTEMPTS):
            refolded = await refold(self._bridge, (await applier.journal.heads([alarm]))[alarm])
            unfinished = refolded.stored.revision < refolded.newest.revision
            if unfinished and attempt < _WAIT_FOR_WRITER:
                await asyncio.sleep(0.5)
                continue
            required, optional = self._expected(refolded)
            found = {key: await self._read(*key) for key in suspects if key not in optional}
            wrong = {key: problem for key, row in found.items() if (problem := _problem(required.get(key), row))}
            if (await applier.journal.newest(refolded.newest)).revision != refolded.newest.revision:
                continue
            faults |= {key: Fault(problem, key[0].name, _spelled(key[1]), alarm) for key, problem in wrong.items()}
            if not _head_is_right(refolded):
                faults[tables.HEADS, ()] = Fault("different", tables.HEADS.name, alarm, alarm)
            if not (faults and self._repair):
                return list(faults.values())
            if unfinished:
                await applier.finish(alarm)
                continue
            right = [required[key] for key in wrong if key in required]
            left_over = [Row(*key, (), (), None) for key in wrong if key not in required]
            if await applier.mend(refolded.newest, refolded.outcome.state, right, left_over):
                return list(faults.values())
        raise Unavailable(f"The alarm {alarm} changes too often to be compared. Try again when it is quieter.")

    async def _read(self, table: Table, key: Values) -> Stored | None:
        split = len(table.partition)
        rows = await self._bridge.store.read(table, key[:split], start=key[split:], limit=1)
        return rows[0] if rows and _key_of(table, rows[0]) == key else None


def _head_is_right(refolded: Refolded) -> bool:
    return refolded.stored.revision == refolded.newest.revision and refolded.stored.state == refolded.outcome.state


def _problem(expected: Row | None, found: Stored | None) -> Problem | None:
    if expected is None:
        return "left over" if found else None
    return "missing" if found is None else "different" if _mark(found) != _mark(expected) else None


def _mark(row: Row | Stored) -> str:
    return digest(orjson.dumps(row.own + row.record if isinstance(row, Row) else list(row.values())))


def _key_of(table: Table, row: Stored) -> Values:
    return tuple(row[name] for name in table.key)


def _owner(table: Table, row: Stored) -> str:
    return "_".join(str(row[name]) for name in _ADDRESS_COLUMNS[table])


def _entry(table: Table, key: Values, alarm: str) -> tuple[str, bytes, str, bytes]:
    return table.name, orjson.dumps(key), alarm, pickle.dumps(key)


def _spelled(key: Values) -> str:
    return ", ".join(map(str, key))
