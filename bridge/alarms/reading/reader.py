"""What every question is asked of."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, TypeVar

from bridge.alarms.reading.filters import Filters
from bridge.alarms.reading.summaries import OpenShards, by_urgency, trees_at
from bridge.alarms.summary import TreeSummary
from bridge.common.user_times import parse_moment
from bridge.store.database import Database

T = TypeVar("T")


class Annotator(Protocol):
    """Adds what a feature knows of alarms, such as their tickets. It copies a summary that it adds to."""

    async def annotate(self, trees: list[TreeSummary], at: int | None) -> list[TreeSummary]: ...


class Reader:
    """Reads the store afresh each time. A server has a `Board` instead, which keeps what it has read."""

    def __init__(self, db: Database, annotators: Sequence[Callable[[Database], Annotator]]) -> None:
        self.db = db
        self._annotators = annotators
        self._parts: dict[Any, Any] = {}

    def part(self, kind: Callable[[Database], T]) -> T:
        """This reader's one instance of a feature's class, which may keep what it has read."""
        if kind not in self._parts:
            self._parts[kind] = kind(self.db)
        found: T = self._parts[kind]
        return found

    def moment(self, text: str | None) -> int | None:
        return parse_moment(text, self.db.zone, self.db.now()) if text else None

    def expect_change(self, at: int) -> None:
        """Says that the clock alone will outdate an answer then. Only a reader that keeps answers has to know."""

    async def trees(self, at: int | None = None) -> list[TreeSummary]:
        """The trees that are open, or were at a past moment, as they stood then. The worst come first."""
        open_now = await self.open_now()
        return await self.annotated(open_now if at is None else await trees_at(self.db, at, open_now), at)

    async def open_now(self) -> list[TreeSummary]:
        """The open trees, in no order, and with nothing added to them."""
        return await self.part(OpenShards).read_all()

    async def trees_where(self, test: Callable[[TreeSummary], bool]) -> list[TreeSummary]:
        """The open trees that pass the test, worst first. It must not ask for anything that an annotator adds."""
        return await self.annotated(list(filter(test, await self.open_now())))

    async def worst(self, count: int, filters: Filters) -> tuple[list[TreeSummary], int]:
        """The first of the open trees that the filters take, and how many they take in all."""
        trees = filters.select(await self.trees())
        return trees[:count], len(trees)

    async def annotated(self, trees: list[TreeSummary], at: int | None = None) -> list[TreeSummary]:
        for kind in self._annotators:
            trees = await self.part(kind).annotate(trees, at)
        return by_urgency(trees)

    async def as_of(self, at: int | None, name: str, ask: Callable[[], Awaitable[T]]) -> T:
        """An answer that follows from the trees of that moment, and that a board would keep under this name."""
        return await ask()
