"""What a table and a change to one of its rows are. Both stores derive their DDL and their codecs from these."""

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

Values = tuple[Any, ...]

Columns = dict[str, str]


class AsBytes(str):
    """Names a column of JSON, to be read as UTF-8. As text, one Chinese character would double its size in memory.

    A column that the store has compressed comes as text all the same.
    """

    __slots__ = ()


def columns_of(declaration: str) -> Columns:
    return dict(column.split() for column in declaration.split(",") if column.strip())


RECORD = columns_of("""
    a text, ai bigint, ap list<alarmproperty>, at timestamp, c list<correlationreference>, ca text, ce text, ci text,
    ct timestamp, d text, de text, di int, dv text, ei int, en text, et text, h list<hyperlink>, i text, it boolean,
    kp text, l int, o text, oi boolean, p bigint, pi int, pn text, r text, rc timestamp, ri bigint, rl int,
    rt timestamp, s int, si int, st int, sv list<servicereference>, t int, u text, us int, v text
""")


@dataclass(frozen=True, eq=False)
class Table:
    """A row is its `own` columns followed, if `record_prefix` is not None, by the record's under that prefix.

    Every write sets all of those, so no row ever loses a column. `unset` columns exist only for DataMiner's shape.
    """

    name: str
    partition: tuple[str, ...]
    clustering: tuple[str, ...]
    own: Columns
    unset: Columns
    record_prefix: str | None

    @cached_property
    def columns(self) -> Columns:
        if self.record_prefix is None:
            return self.own
        return self.own | {self.record_prefix + name: kind for name, kind in RECORD.items()}

    @cached_property
    def key(self) -> tuple[str, ...]:
        return self.partition + self.clustering

    def lacking(self, existing: Mapping[str, set[str]]) -> Columns:
        """The columns that are declared, and are not among those `existing` in a store."""
        present = existing.get(self.name, set())
        return {name: kind for name, kind in (self.columns | self.unset).items() if name not in present}

    @cached_property
    def _key_of(self) -> Callable[[Values], Values]:
        places = list(map(list(self.columns).index, self.key))
        return itemgetter(*places) if len(places) > 1 else lambda values: (values[places[0]],)

    @cached_property
    def _own_values(self) -> Callable[[dict[str, Any]], Values]:
        if len(self.own) > 1:
            return itemgetter(*self.own)
        return lambda columns: tuple(columns[name] for name in self.own)

    def row(self, *, record: Values = (), kept_until: int | None = None, **columns: Any) -> "Row":
        own = self._own_values(columns)
        return Row(self, self._key_of(own + record), own, record, kept_until)


class Row(NamedTuple):
    """`record` is one tuple shared by all the rows that repeat it, so a store can encode it once."""

    table: Table
    key: Values
    own: Values
    record: Values
    expires: int | None


class Change(NamedTuple):
    """A row to write or delete. Of two changes to one row, the higher stamp (microseconds) wins."""

    row: Row
    stamp: int
    delete: bool = False


def deletion(table: Table, key: Values, stamp: int) -> Change:
    return Change(Row(table, key, own=(), record=(), expires=None), stamp, delete=True)


def declare(name: str, key: str, own: str = "", *, unset: str = "", record_prefix: str | None = None) -> Table:
    partition, clustering = (tuple(part.split()) for part in key.split(";"))
    return Table(name, partition, clustering, columns_of(own), columns_of(unset), record_prefix)


def quoted(names: Iterable[str]) -> str:
    """A list of columns. SQL and CQL spell it alike, as they do the next two."""
    return ", ".join(f'"{name}"' for name in names)


def equal(names: Iterable[str]) -> str:
    return " AND ".join(f'"{name}" = ?' for name in names)


def marks(values: Sized) -> str:
    return ", ".join("?" * len(values))
