"""Whether the feed is on, and how far its relay has come. Neither is exported: a copy must not feed the same topic."""

import math
import time
from dataclasses import dataclass

import orjson

from bridge.store.base import Store
from bridge.store.database import Database
from bridge.store.notes import NoteKind, note, read_notes

NOTICED_WITHIN = 3
"""Seconds until every writer knows that the feed is on."""


@dataclass
class Feed:
    topic: str
    turned_on: float


@dataclass
class RelayPlace:
    """It has sent the open alarms for the feed that was `turned_on` then. A version is a stamp plus `offset`."""

    turned_on: float = 0
    offset: int = 0
    first_slot: int = 0
    up_to_date: int = 0


@dataclass
class FeedStatus:
    topic: str
    behind: int


class FeedSwitch:
    """A writer's view. While the feed is off, one small read every few seconds is all that it costs."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_on = False
        self._asked = -math.inf

    async def is_on(self) -> bool:
        if (now := time.monotonic()) - self._asked >= NOTICED_WITHIN:
            self._is_on = await read_feed(self._store) is not None
            self._asked = now
        return self._is_on


async def read_feed(store: Store) -> Feed | None:
    stored = orjson.loads((await read_notes(store, NoteKind.FEED)).get("switch", "null"))
    return Feed(**stored) if stored else None


async def save_feed(store: Store, feed: Feed | None) -> None:
    await store.write([note(NoteKind.FEED, "switch", orjson.dumps(feed).decode(), time.time())])


async def read_place(store: Store) -> RelayPlace:
    return RelayPlace(**orjson.loads((await read_notes(store, NoteKind.FEED)).get("place", "{}")))


async def save_place(store: Store, place: RelayPlace) -> None:
    await store.write([note(NoteKind.FEED, "place", orjson.dumps(place).decode(), time.time())])


async def read_feed_status(db: Database) -> FeedStatus | None:
    if (feed := await read_feed(db.store)) is None:
        return None
    up_to_date = max((await read_place(db.store)).up_to_date, int(feed.turned_on))
    return FeedStatus(feed.topic, behind=max(0, db.now() - up_to_date))
