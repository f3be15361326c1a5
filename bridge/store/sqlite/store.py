"""The tables in SQLite.

A deleted row leaves no tombstone here. None is needed, because each round of the write protocol is one transaction.
"""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from bridge.common.language.words import Words, words
from bridge.store.base import Store, Stored
from bridge.store.sqlite import traces
from bridge.store.sqlite.file import LOCK_WAIT, StoreFile
from bridge.store.sqlite.values import affinity, decoder, encoded, own_values, record_values
from bridge.store.table import AsBytes, Change, Row, Table, Values, equal, marks, quoted
from bridge.store.tables import REJECTS, TIMETRACE

_PICK_KEYS = 200
_WORTH_SAYING_AFTER = 3
_LIVE = "(_expires IS NULL OR _expires > ?)"
# The store whose transaction the running task, or the task that started it, has open.
_INSIDE: ContextVar[object] = ContextVar("transaction", default=None)


class SqliteStore(Store):
    has_transactions = True

    def __init__(self, path: Path, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.label = str(path)
        self._file = StoreFile(path)
        self._lock = asyncio.Lock()
        self._locked_out_since: float | None = None

    def obstacle(self) -> Words | None:
        is_lasting = self._locked_out_since and time.monotonic() - self._locked_out_since > _WORTH_SAYING_AFTER
        return words("{store} is locked by another writer", store=self.label) if is_lasting else None

    async def create(self) -> None:
        self._file.make_private()
        async with self._exclusive() as db:
            existing = _columns_in(db)
            for table in self.tables:
                columns = [f'"{name}" {affinity(kind)}' for name, kind in table.lacking(existing).items()]
                if table.name in existing:
                    for column in columns:
                        db.execute(f"ALTER TABLE {table.name} ADD COLUMN {column}")
                    continue
                columns += ["_stamp INTEGER", "_expires INTEGER", f"PRIMARY KEY ({quoted(table.key)})"]
                db.execute(f"CREATE TABLE {table.name} ({', '.join(columns)})")
                db.execute(f"CREATE INDEX {table.name}_expiry ON {table.name} (_expires)")
            traces.split_timetrace(db)

    async def columns(self) -> dict[str, set[str]]:
        if not self._file.path.exists():
            return {}
        with self._file.explained():
            return _columns_in(self._file.connection("read"))

    async def keep_copy(self, suffix: str) -> str:
        """The copy lacks the text of rejects, which in an earlier format may hold phones."""
        copy = self._file.path.with_name(self._file.path.name + suffix)
        with self._file.explained():
            self._file.copy_to(copy, f"UPDATE {REJECTS.name} SET content = x''")
        return str(copy)

    async def recover(self) -> bool:
        async with self._lock:
            with self._file.explained():
                is_reopened = self._file.recover()
        self.reopenings += is_reopened
        return is_reopened

    async def close(self) -> None:
        self._file.close()

    async def read(
        self,
        table: Table,
        partition: Values,
        *,
        start: Values = (),
        stop: Values = (),
        descending: bool = False,
        limit: int | None = None,
        columns: Sequence[str] = (),
    ) -> list[Stored]:
        where = [equal(table.partition)]
        values = [*partition]
        for bound, sign in ((start, ">="), (stop, "<")):
            if bound:
                where.append(f"({quoted(table.clustering[: len(bound)])}) {sign} ({marks(bound)})")
                values += map(encoded, bound)
        order = ", ".join(f'"{name}" {"DESC" if descending else "ASC"}' for name in table.clustering)
        return list(self._select("read", table, columns, where, values, f"ORDER BY {order} LIMIT {limit or -1}"))

    async def pick(self, table: Table, partition: Values, keys: Sequence[Any]) -> list[Stored]:
        rows: list[Stored] = []
        for first in range(0, len(keys), _PICK_KEYS):
            some = keys[first : first + _PICK_KEYS]
            where = [equal(table.partition), f'"{table.clustering[0]}" IN ({marks(some)})']
            rows += self._select("read", table, (), where, [*partition, *some])
        return rows

    async def find(self, table: Table, keys: Sequence[Values]) -> list[Stored]:
        where = [equal(table.key)]
        return [row for key in keys for row in self._select("read", table, (), where, list(map(encoded, key)))]

    async def scan(self, table: Table, columns: Sequence[str] = ()) -> AsyncIterator[Stored]:
        # A connection of its own, or every other read would be held at the moment when the scan began.
        for row in self._select("scan", table, columns, [], []):
            yield row

    def _select(
        self, purpose: str, table: Table, columns: Sequence[str], where: list[str], values: list[Any], rest: str = ""
    ) -> Iterator[Stored]:
        names = columns or list(table.columns)
        decoders = [(name, decode) for name in names if (decode := decoder(table, name))]
        selected = ", ".join(
            f'CAST("{name}" AS BLOB)' if isinstance(name, AsBytes) and not decoder(table, name) else f'"{name}"'
            for name in names
        )
        query = f"SELECT {selected} FROM {table.name} WHERE {' AND '.join([*where, _LIVE])} {rest}"
        with self._file.explained():
            for found in self._file.connection(purpose).execute(query, [*values, time.time()]):
                row = dict(zip(names, found))  # noqa: B905 The query names these columns, and a check slows every row.
                for name, decode in decoders:
                    row[name] = None if row[name] is None else decode(row[name])
                yield row

    async def insert_new(self, rows: Sequence[Row]) -> bool:
        async with self._exclusive() as db:
            for row in rows:
                query = f"SELECT 1 FROM {row.table.name} WHERE {equal(row.table.key)} AND {_LIVE}"
                if db.execute(query, [*row.key, time.time()]).fetchall():
                    return False
            _write(db, [Change(row, time.time_ns() // 1000) for row in rows])
            return True

    async def write(self, changes: Sequence[Change], deadline: float | None = None) -> None:
        if changes:
            async with self._exclusive() as db:
                _write(db, changes)

    async def purge(self) -> None:
        async with self._exclusive() as db:
            for name in (*map(_stored_in, self.tables), traces.RECORDS):
                db.execute(f"DELETE FROM {name} WHERE _expires <= ?", [time.time()])

    def transaction(self) -> AbstractAsyncContextManager[Any]:
        return self._exclusive()

    @asynccontextmanager
    async def _exclusive(self) -> AsyncIterator[sqlite3.Connection]:
        if _INSIDE.get() is self:
            with self._file.explained():
                yield self._file.connection("write")
            return
        async with self._lock:
            with self._file.explained():
                db = await self._begin()
                token = _INSIDE.set(self)
                try:
                    yield db
                    db.commit()
                    self._file.check_in_place()
                finally:
                    _INSIDE.reset(token)
                    db.rollback()

    async def _begin(self) -> sqlite3.Connection:
        """Waits for other processes here, not inside SQLite, where it would hold up the event loop."""
        db = self._file.connection("write")
        give_up = time.monotonic() + LOCK_WAIT
        while True:
            try:
                for statement in ("PRAGMA busy_timeout = 0", "PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"):
                    db.execute(statement).fetchall()
                self._locked_out_since = None
                return db
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                    raise
            self._locked_out_since = self._locked_out_since or time.monotonic()
            await asyncio.sleep(0.005)


def _columns_in(db: sqlite3.Connection) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    query = "SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.name = t.tbl_name"
    for table, column in db.execute(query):
        found.setdefault(table, set()).add(column)
    return found


def _write(db: sqlite3.Connection, changes: Sequence[Change]) -> None:
    """Applies the changes in their order, since a deleted row leaves nothing to outrank an older write."""
    records: dict[int, list[Any]] = {}
    traced: dict[tuple[int, int | None], int] = {}

    def values_of(change: Change) -> list[Any]:
        row = change.row
        if (record := records.get(id(row.record))) is None:
            record = records[id(row.record)] = record_values(row)
        if row.table is TIMETRACE:
            if (key := (id(row.record), row.expires)) not in traced:
                traced[key] = traces.add_record(db, record, row.expires)
            record = [traced[key]]
        return [*own_values(row), *record, change.stamp, row.expires]

    for (table, is_deletion), alike in groupby(changes, key=attrgetter("row.table", "delete")):
        if is_deletion:
            query = f"DELETE FROM {_stored_in(table)} WHERE {equal(table.key)} AND _stamp <= ?"
            db.executemany(query, [[*map(encoded, change.row.key), change.stamp] for change in alike])
        else:
            db.executemany(_upsert(table), list(map(values_of, alike)))


def _stored_in(table: Table) -> str:
    return traces.KEYS if table is TIMETRACE else table.name


@cache
def _upsert(table: Table) -> str:
    names = [*([*table.own, "_record"] if table is TIMETRACE else table.columns), "_stamp", "_expires"]
    updates = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in table.key)
    return (
        f"INSERT INTO {_stored_in(table)} ({quoted(names)}) VALUES ({marks(names)})"
        f" ON CONFLICT ({quoted(table.key)}) DO UPDATE SET {updates} WHERE excluded._stamp >= _stamp"
    )
