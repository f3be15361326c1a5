"""Packs changes into as few Cassandra requests as possible, because a request costs more than a row does."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from cassandra.query import BoundStatement

from bridge.store.cassandra import cql
from bridge.store.cassandra.packed import batch_of, opening, packed
from bridge.store.table import Change, Table, Values

_ONE_PARTITION_BYTES = 100_000
# What Cassandra counts for a cell's stamp and expiry, less the four bytes that give its length on the wire.
_CELL_BYTES = 16
_LAST_EXPIRY = 2**31 - 2 * 86_400

Prepared = Mapping[tuple[Table, bool], Any]
"""Each table's insert, and under True its delete."""


class Width(NamedTuple):
    """How much a batch of several partitions may hold."""

    size: int
    partitions: int


# Past this, a stock server logs a warning for each batch.
STOCK_WIDTH = Width(size=5_000, partitions=10)
# A stock server refuses 50 KiB. Staying under that, no write fails on a node whose settings differ from the rest.
WIDEST = Width(size=40_000, partitions=100)
_SIZE_SETTING = "batch_size_warn_threshold_in_kb"
_PARTITIONS_SETTING = "unlogged_batch_across_partitions_warn_threshold"
WIDTH_SETTINGS = (_SIZE_SETTING, _PARTITIONS_SETTING)


def width_within(settings: Mapping[str, str | None]) -> Width:
    """The widest batch that a server with these settings takes without a warning."""
    size = 1_000 * int(settings.get(_SIZE_SETTING) or 0)
    partitions = int(settings.get(_PARTITIONS_SETTING) or 0)
    return Width(
        size=max(STOCK_WIDTH.size, min(size, WIDEST.size)),
        partitions=max(STOCK_WIDTH.partitions, min(partitions, WIDEST.partitions)),
    )


def requests_for(
    changes: Iterable[Change], prepared: Prepared, now: float, width: Width = STOCK_WIDTH
) -> Iterator[Any]:
    mixed: list[bytes] = []
    partitions = total = 0
    for rows, size in _by_partition(changes, prepared, now):
        if size > width.size // 2:
            yield batch_of(rows)
            continue
        if partitions == width.partitions or total + size > width.size:
            yield batch_of(mixed)
            mixed = []
            partitions = 0
            total = 0
        mixed += rows
        partitions += 1
        total += size
    if mixed:
        yield batch_of(mixed)


def _by_partition(changes: Iterable[Change], prepared: Prepared, now: float) -> Iterator[tuple[list[bytes], int]]:
    """Rows with one partition key go to the same nodes, whatever their table."""
    partitions: dict[Values, list[Change]] = defaultdict(list)
    for change in changes:
        partitions[change.row.key[: len(change.row.table.partition)]].append(change)
    openings = {kind: opening(statement) for kind, statement in prepared.items()}
    records: dict[int, bytes] = {}

    @cache
    def stamp_and_ttl(stamp: int, expires: int | None) -> bytes:
        return packed([cql.int64(stamp), ttl(expires, now)])

    for partition in partitions.values():
        rows = []
        size = 0
        for (table, key, own, record, expires), stamp, delete in partition:
            if delete:
                values = packed([cql.int64(stamp), *cql.encoded(cql.encoders(table, table.key), key)])
            else:
                if id(record) not in records:
                    records[id(record)] = packed(cql.encoded(cql.RECORD_ENCODERS, record))
                own_values = packed(cql.encoded(cql.encoders(table), own))
                values = b"".join([own_values, records[id(record)], stamp_and_ttl(stamp, expires)])
            rows.append(openings[table, delete] + values)
            size += len(values) + _CELL_BYTES * len(key if delete else table.columns)
            if size >= _ONE_PARTITION_BYTES:
                yield rows, size
                rows = []
                size = 0
        if rows:
            yield rows, size


def bound(prepared: Any, values: list[bytes]) -> Any:
    statement = BoundStatement(prepared)
    statement.values = values  # bind() would encode them again.
    return statement


def ttl(expires: int | None, now: float) -> bytes:
    """Cassandra refuses a TTL that ends after January 2038; such a row is kept for ever, not lost early."""
    return cql.int32(0 if expires is None or expires > _LAST_EXPIRY else max(1, math.ceil(expires - now)))
