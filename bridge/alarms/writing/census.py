"""When each open tree is next due, and how it stands: what the sweep and the metrics ask every few seconds."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from bridge.alarms.reading.summaries import Standing
from bridge.store.base import Store, Stored
from bridge.store.markers import ShardCopies
from bridge.store.tables import OPEN_TREES


class Census:
    """A process that keeps one reads only the shards that have changed.

    Cassandra takes as long over a few columns as over all, so a command has the columns that it needs read `also`.
    """

    def __init__(self, store: Store, also: Sequence[str] = ()) -> None:
        self._store = store
        self.columns = ["alarm", "due", "standing", "team", *also]
        self._copies = ShardCopies(store, self._read)

    async def due(self, until: int) -> set[str]:
        """The alarms that the clock will have changed by then."""
        return {row["alarm"] for row in await self.rows() if row["due"] <= until}

    async def count(self) -> Counter[Standing]:
        counts = Counter((row["standing"], row["team"] or "") for row in await self.rows())
        return Counter({Standing(*standing): count for standing, count in counts.items()})

    async def rows(self) -> list[Stored]:
        await self._copies.renew()
        return list(chain.from_iterable(self._copies.by_shard.values()))

    async def _read(self, shard: int) -> list[Stored]:
        return await self._store.read(OPEN_TREES, (shard,), columns=self.columns)
