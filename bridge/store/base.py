"""The interface that both stores offer. tests/store/test_contract.py is its contract."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from bridge.common.language.words import Words
from bridge.store.table import Change, Row, Table, Values

OWNER_ONLY = 0o600
"""The mode of every file that holds alerts."""

Stored = dict[str, Any]
"""A row as read: times are whole seconds, user-defined types are tuples."""


class Store(ABC):
    """Any method may raise `Unavailable`. Expired rows are never returned."""

    label: str
    """Names the store in messages; it holds no secret."""
    tables: Sequence[Table]
    """All the tables that it should have."""
    has_transactions = False
    """Whether `transaction` keeps every other writer out."""
    reopenings = 0
    """How often `recover` has opened it anew. What was read before that may be of another store."""

    @abstractmethod
    async def create(self) -> None:
        """Creates the tables and columns that are missing."""

    @abstractmethod
    async def columns(self) -> dict[str, set[str]]:
        """The columns that each table has now. Empty if there is no store."""

    async def keep_copy(self, suffix: str) -> str | None:
        """Copies the whole store aside, where that is possible, and says where to."""
        return None

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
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
        """Rows of one partition in key order, from `start` up to but not including `stop` (both key prefixes)."""

    @abstractmethod
    async def pick(self, table: Table, partition: Values, keys: Sequence[Any]) -> list[Stored]:
        """Rows of one partition whose first clustering column is among `keys`."""

    @abstractmethod
    async def find(self, table: Table, keys: Sequence[Values]) -> list[Stored]:
        """The rows with those whole keys, in no order. The table's partition key must be one column."""

    @abstractmethod
    def scan(self, table: Table, columns: Sequence[str] = ()) -> AsyncIterator[Stored]:
        """Every row, in no order. For upkeep only."""

    @abstractmethod
    async def insert_new(self, rows: Sequence[Row]) -> bool:
        """Inserts rows of one partition if none of them exists. Of two writers that race, one gets True."""

    @abstractmethod
    async def write(self, changes: Sequence[Change], deadline: float | None = None) -> None:
        """Returns once all are durable. After an error any of them may have landed. Sends none after `deadline`."""

    def transaction(self) -> AbstractAsyncContextManager[Any]:
        """Makes the writes inside atomic and exclusive, in a store that has no tombstones to order them by."""
        return nullcontext()

    async def recover(self) -> bool:
        """Gets over the loss of a store's file. True if it was opened anew, and may hold other rows than before."""
        return False

    def obstacle(self) -> Words | None:
        """What a write has been waiting on for some seconds, before it gives up and says so itself."""
        return None

    async def copies(self) -> int | None:
        """How many replicas each row has in the local data centre, in a store that has replicas."""
        return None

    async def purge(self) -> None:  # noqa: B027
        """Frees the space of expired rows, in a store that does not do so by itself."""
