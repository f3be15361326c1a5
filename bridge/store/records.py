"""Small typed records in the `notes` table. Each kind is declared once, beside the code that owns it."""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import Generic, TypeVar, cast

from pydantic import TypeAdapter

from bridge.store.base import Store
from bridge.store.stamps import next_stamp
from bridge.store.table import Change, Row, deletion
from bridge.store.tables import NOTES

T = TypeVar("T")

ABOVE_ANY_CLOCK = 2**53
"""Formats 1 and 2 took a note's stamp from the clock, which may have been fast."""


class Notes(Generic[T]):
    """Named values of one type. `read` gives all of the topic. Text is stored as it is, and all else as JSON."""

    def __init__(self, topic: str, kind: type[T]) -> None:
        self.topic = topic
        self._kind = kind

    async def read(self, store: Store) -> dict[str, T]:
        return {row["name"]: self._decode(row["value"]) for row in await store.read(NOTES, (self.topic,))}

    async def get(self, store: Store, name: str) -> T | None:
        found = await store.pick(NOTES, (self.topic,), [name])
        return self._decode(found[0]["value"]) if found else None

    async def put_once(self, store: Store, values: Mapping[str, T]) -> dict[str, T]:
        """Stores those of `values` that nobody has stored before, and returns what stands."""
        while True:
            standing = await self.read(store)
            missing = [self.row(name, value) for name, value in values.items() if name not in standing]
            if not missing:
                return standing
            await store.insert_new(missing)

    def row(self, name: str, value: T, kept_until: int | None = None) -> Row:
        text = value if self._kind is str else self._adapter.dump_json(value).decode()
        return NOTES.row(topic=self.topic, name=name, value=text, kept_until=kept_until)

    def _decode(self, text: str) -> T:
        return cast(T, text) if self._kind is str else self._adapter.validate_json(text)

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self._kind)


class Records(Notes[T]):
    """Notes that are overwritten: the last to be put or removed stands, whatever any clock says."""

    async def put(self, store: Store, name: str, value: T, keep: int | None = None) -> None:
        """The record goes by itself after `keep` seconds."""
        await self.put_all(store, {name: value}, keep)

    async def put_all(self, store: Store, values: Mapping[str, T], keep: int | None = None) -> None:
        if values:
            async with store.transaction():
                await store.write(await self.changes(store, values, keep))

    async def changes(self, store: Store, values: Mapping[str, T], keep: int | None = None) -> list[Change]:
        """What `put_all` would write, for a caller that writes it together with other rows."""
        if not values:
            return []
        stamp = await self._next_stamp(store)
        kept_until = None if keep is None else int(time.time()) + keep
        return [Change(self.row(name, value, kept_until), stamp) for name, value in values.items()]

    async def remove(self, store: Store, name: str) -> None:
        async with store.transaction():
            await store.write([deletion(NOTES, (self.topic, name), await self._next_stamp(store))])

    async def _next_stamp(self, store: Store) -> int:
        return ABOVE_ANY_CLOCK + await next_stamp(store, self.topic)


class Record(Generic[T]):
    """A single record. Others of any type may share its topic."""

    def __init__(self, topic: str, name: str, kind: type[T]) -> None:
        self._records = Records(topic, kind)
        self._name = name

    async def get(self, store: Store) -> T | None:
        return await self._records.get(store, self._name)

    async def put(self, store: Store, value: T) -> None:
        await self._records.put(store, self._name, value)

    async def remove(self, store: Store) -> None:
        await self._records.remove(store, self._name)
