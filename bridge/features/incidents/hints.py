"""Adds to alarms the signs that they are over, and reads the finishes that those follow from."""

from collections.abc import Iterable
from itertools import chain

from bridge.alarms import codec
from bridge.alarms.rows import FINISHES_ARE_RECENT
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY, MAX_SKEW
from bridge.features.incidents.correlation.recovery import Finish, can_be_hinted, name_awaited, with_hints
from bridge.store.base import Store, Stored
from bridge.store.concurrency import together
from bridge.store.database import Database
from bridge.store.tables import FINISHES, RECENT_FINISHES

HINTS_LOOK_BACK = FINISHES_ARE_RECENT
_COLUMNS = ["time", "run", "scope", "alarm"]


class Hints:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def annotate(self, trees: list[TreeSummary], at: int | None) -> list[TreeSummary]:
        """Finishes are looked up by name once they outnumber the alarms. Only the recent ones can be found so."""
        store = self._db.store
        waiting = [tree for tree in trees if can_be_hinted(tree)]
        if not waiting:
            return trees
        until = at or self._db.now() + MAX_SKEW
        after = max(until - HINTS_LOOK_BACK, min(tree.last_seen for tree in waiting))
        limit = None if at else len(waiting)
        rows = await _rows_between(store, after, until, limit)
        if limit and len(rows) >= limit:
            rows = await _rows_awaited(store, waiting, after, until)
        return with_hints(trees, _finishes_in(rows))


async def read_finishes(store: Store, after: int, until: int) -> list[Finish]:
    """Returns the finishes of that span, oldest first."""
    return _finishes_in(await _rows_between(store, after, until))


async def _rows_between(store: Store, after: int, until: int, limit: int | None = None) -> list[Stored]:
    """`limit` is for each day."""
    reads = await together(
        store.read(FINISHES, (day,), start=(after + 1,), stop=(until + 1,), limit=limit, columns=_COLUMNS)
        for day in _days(after, until)
    )
    return list(chain.from_iterable(reads))


async def _rows_awaited(store: Store, waiting: list[TreeSummary], after: int, until: int) -> list[Stored]:
    def names_on(day: int) -> list[str]:
        return sorted({name_awaited(tree) for tree in waiting if tree.last_seen // DAY <= day} - {""})

    reads = await together(store.pick(RECENT_FINISHES, (day,), names_on(day)) for day in _days(after, until))
    return [row for row in chain.from_iterable(reads) if after < row["time"] <= until]


def _days(after: int, until: int) -> range:
    return range(after // DAY, until // DAY + 1)


def _finishes_in(rows: Iterable[Stored]) -> list[Finish]:
    return [
        Finish(row["time"], run, row["scope"], row["alarm"]) for row in rows if (run := codec.decode_run(row["run"]))
    ]
