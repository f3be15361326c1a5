"""The Cassandra store."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

from cassandra import InvalidRequest

from bridge.common.errors import BridgeError, Unavailable
from bridge.common.replicas import default_replicas
from bridge.store.base import Store, Stored
from bridge.store.cassandra import cql
from bridge.store.cassandra.batches import (
    STOCK_WIDTH,
    WIDTH_SETTINGS,
    Width,
    bound,
    requests_for,
    ttl,
    width_within,
)
from bridge.store.cassandra.packed import batch_of, opening, packed
from bridge.store.cassandra.session import Access, Session
from bridge.store.concurrency import together
from bridge.store.table import AsBytes, Change, Row, Table, Values, equal, marks, quoted

_PAGE_ROWS = 1_000
_PICK_KEYS = 200
# Some hosted services refuse a read of more partitions than this.
_FIND_PARTITIONS = 20
_ATTEMPTS = 3


class CassandraStore(Store):
    def __init__(
        self, session: Session, keyspace: str, label: str, tables: Sequence[Table], replicas: int | None
    ) -> None:
        self.tables = tables
        self.label = label
        self._session = session
        self._keyspace = keyspace
        self._replicas = replicas
        self._width: Width | None = None
        self._turns: WeakValueDictionary[tuple[Table, Values], asyncio.Lock] = WeakValueDictionary()

    @classmethod
    async def connect(
        cls, access: Access, keyspace: str, tables: Sequence[Table], replicas: int | None = None
    ) -> "CassandraStore":
        session = Session(access)
        await session.open()
        return cls(session, keyspace, f"cassandra://{access.label}/{keyspace}", tables, replicas)

    async def create(self) -> None:
        statements = list(cql.schema(self._keyspace, self.tables, await self.columns()))
        existing = await self._schema_rows("tables", "table_name, compaction")
        strategies = {row["table_name"]: row["compaction"]["class"] for row in existing}
        statements += cql.compaction_changes(self._keyspace, strategies)
        # Asking first spares a user who was given a keyspace from needing the right to create one.
        if not await self._schema_rows("keyspaces", "keyspace_name"):
            datacenter, nodes = self._session.local_nodes()
            replicas = self._replicas or default_replicas("Cassandra", up=nodes, listed=self._session.contact_points)
            replication = {"class": "NetworkTopologyStrategy", datacenter: replicas}
            statements.insert(0, f'CREATE KEYSPACE IF NOT EXISTS "{self._keyspace}" WITH replication = {replication}')
        await self._session.change_schema(statements)

    async def columns(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for row in await self._schema_rows("columns", "table_name, column_name"):
            found.setdefault(row["table_name"], set()).add(row["column_name"])
        return found

    async def copies(self) -> int | None:
        (keyspace,) = await self._schema_rows("keyspaces", "replication")
        datacenter, _ = self._session.local_nodes()
        factor = keyspace["replication"].get(datacenter) or keyspace["replication"].get("replication_factor", "")
        return int(factor) if factor.isdigit() else None

    async def _schema_rows(self, table: str, columns: str) -> list[Stored]:
        query = f"SELECT {columns} FROM system_schema.{table} WHERE keyspace_name = %s"
        return list((await self._session.execute(query, parameters=[self._keyspace])).current_rows)

    async def close(self) -> None:
        await self._session.close()

    def _name(self, table: Table) -> str:
        return f'"{self._keyspace}".{table.name}'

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
        values = cql.encoded(cql.encoders(table, table.partition), partition)
        for edge, sign in ((start, ">="), (stop, "<")):
            if edge:
                where.append(f"({quoted(table.clustering[: len(edge)])}) {sign} ({marks(edge)})")
                values += cql.encoded(cql.encoders(table, table.clustering), edge)
        order = f'ORDER BY "{table.clustering[0]}" {"DESC" if descending else "ASC"}'
        clauses = f"WHERE {' AND '.join(where)} {order} LIMIT ?"
        pages = self._select(table, columns, clauses, [*values, cql.int32(limit or 2**31 - 1)])
        return [row async for page in pages for row in page]

    async def pick(self, table: Table, partition: Values, keys: Sequence[Any]) -> list[Stored]:
        name = table.clustering[0]
        clauses = f'WHERE {equal(table.partition)} AND "{name}" IN ?'
        values = cql.encoded(cql.encoders(table, table.partition), partition)
        encode = cql.encoder(f"list<{table.columns[name]}>")
        return [
            row
            for first in range(0, len(keys), _PICK_KEYS)
            async for page in self._select(table, (), clauses, [*values, encode(keys[first : first + _PICK_KEYS])])
            for row in page
        ]

    async def find(self, table: Table, keys: Sequence[Values]) -> list[Stored]:
        (name,) = table.partition
        clauses = f'WHERE "{name}" IN ? AND {equal(table.clustering)}'
        encode = cql.encoder(f"list<{table.columns[name]}>")

        async def read(partitions: list[Any], clustering: Values) -> list[Stored]:
            values = [encode(partitions), *cql.encoded(cql.encoders(table, table.clustering), clustering)]
            return [row async for page in self._select(table, (), clauses, values) for row in page]

        alike = defaultdict(list)
        for key in keys:
            alike[key[1:]].append(key[0])
        parts = await together(
            read(partitions[first : first + _FIND_PARTITIONS], clustering)
            for clustering, partitions in alike.items()
            for first in range(0, len(partitions), _FIND_PARTITIONS)
        )
        return [row for part in parts for row in part]

    async def scan(self, table: Table, columns: Sequence[str] = ()) -> AsyncIterator[Stored]:
        async for page in self._select(table, columns, "", []):
            for row in page:
                yield row

    async def _select(
        self, table: Table, columns: Sequence[str], clauses: str, values: list[bytes]
    ) -> AsyncIterator[list[Stored]]:
        names = columns or list(table.columns)
        decoders = [(name, decode) for name in names if (decode := cql.decoder(table.columns[name]))]
        selected = ", ".join(
            f'textAsBlob("{name}") AS "{name}"' if isinstance(name, AsBytes) else f'"{name}"' for name in names
        )
        prepared = await self._session.prepare(f"SELECT {selected} FROM {self._name(table)} {clauses}")
        statement = bound(prepared, values)
        position = None
        statement.fetch_size = _PAGE_ROWS
        while True:
            result = await self._session.execute(statement, paging_state=position)
            for row in result.current_rows:
                for name, decode in decoders:
                    row[name] = None if row[name] is None else decode(row[name])
            yield result.current_rows
            if (position := result.paging_state) is None:
                return

    async def insert_new(self, rows: Sequence[Row]) -> bool:
        table = rows[0].table
        now = time.time()
        prepared = await self._session.prepare(f"{_insert(self._keyspace, table)} IF NOT EXISTS USING TTL ?")
        encoding = cql.encoders(table)
        values = (packed([*cql.encoded(encoding, row.own), ttl(row.expires, now)]) for row in rows)
        # Conditional writes to one partition undo each other's rounds of Paxos, so ours take turns.
        async with self._turns.setdefault((table, rows[0].key[: len(table.partition)]), asyncio.Lock()):
            result = await self._session.execute(batch_of([opening(prepared) + each for each in values]))
        return bool(result.current_rows[0]["[applied]"])

    async def write(self, changes: Sequence[Change], deadline: float | None = None) -> None:
        now = time.time()
        # A row that has expired is deleted, since a TTL of 0 would mean for ever.
        changes = [each._replace(delete=True) if (each.row.expires or math.inf) <= now else each for each in changes]
        kinds = {(change.row.table, change.delete) for change in changes}
        prepared = {kind: await self._prepare_change(*kind) for kind in kinds}
        if self._width is None and len(changes) > STOCK_WIDTH.partitions:
            self._width = await self._find_width()
        requests = requests_for(changes, prepared, now, self._width or STOCK_WIDTH)
        await together(self._send(request, deadline) for request in requests)

    async def _find_width(self) -> Width:
        """Batches are wide only where every node holds every row, so that all of a batch has the same replicas."""
        try:
            found = await self._session.execute(
                f"SELECT name, value FROM system_views.settings WHERE name IN {WIDTH_SETTINGS}"
            )
        except Unavailable:
            raise
        except (BridgeError, InvalidRequest):
            return STOCK_WIDTH  # This user may not read the settings, or this server does not show them.
        _, nodes = self._session.local_nodes()
        if nodes > (await self.copies() or 0):
            return STOCK_WIDTH
        return width_within({row["name"]: row["value"] for row in found.current_rows})

    async def _prepare_change(self, table: Table, delete: bool) -> Any:
        if delete:
            return await self._session.prepare(
                f"DELETE FROM {self._name(table)} USING TIMESTAMP ? WHERE {equal(table.key)}"
            )
        return await self._session.prepare(f"{_insert(self._keyspace, table)} USING TIMESTAMP ? AND TTL ?")

    async def _send(self, request: Any, deadline: float | None) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            if deadline is not None and time.time() > deadline:
                raise Unavailable("This writer stalled for too long to trust what it was about to write")
            try:
                await self._session.execute(request)
                return
            except Unavailable:
                if attempt == _ATTEMPTS:
                    raise
            await asyncio.sleep(0.05 * attempt)


@cache
def _insert(keyspace: str, table: Table) -> str:
    return f'INSERT INTO "{keyspace}".{table.name} ({quoted(table.columns)}) VALUES ({marks(table.columns)})'
