"""Our values as SQLite's, and back."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import orjson

from bridge.core import tables
from bridge.core.tables import TYPES, Table

_SIGNS = 0x8080808080808080
# Our own long JSON, which shrinks to a fraction. Cassandra compresses its files by itself.
COMPRESSED = {
    tables.JOURNAL: ("base", "observations"),
    tables.HEADS: ("state",),
    tables.CLOSED_TREES: ("summary",),
}


def quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def marks(values: Sequence[Any]) -> str:
    return ", ".join("?" * len(values))


def affinity(kind: str) -> str:
    integers = dict.fromkeys(("int", "bigint", "timestamp", "boolean"), "INTEGER")
    return (integers | {"double": "REAL", "blob": "BLOB"}).get(kind, "TEXT")


def encoded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return orjson.dumps(value).decode()
    if isinstance(value, UUID):
        # The first part makes the text sort as Cassandra sorts a timeuuid.
        return f"{value.time:015x}{(value.int & 2**64 - 1) ^ _SIGNS:016x} {value}"
    return value


def own_values(table: Table, values: Sequence[Any]) -> list[Any]:
    if not (compressed := COMPRESSED.get(table)):
        return list(map(encoded, values))
    named = zip(table.own, values, strict=True)
    return [zlib.compress(value.encode(), 1) if name in compressed else encoded(value) for name, value in named]


def decoder(table: Table, column: str) -> Callable[[Any], Any] | None:
    kind = table.columns[column]
    if column in COMPRESSED.get(table, ()):
        return _expanded
    if kind.startswith("list<"):
        return (lambda text: [tuple(item) for item in orjson.loads(text)]) if kind[5:-1] in TYPES else orjson.loads
    if kind in TYPES:
        return lambda text: tuple(orjson.loads(text))
    if kind == "timeuuid":
        return lambda text: UUID(text[-36:])
    return bool if kind == "boolean" else None


def _expanded(stored: str | bytes) -> str:
    """Format 1 stored it as text. What is damaged comes back empty, which its reader reports as damage."""
    try:
        return stored if isinstance(stored, str) else zlib.decompress(stored).decode()
    except (zlib.error, UnicodeDecodeError):
        return ""
