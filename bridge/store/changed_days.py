"""Tells the analysis which days to read again, so that it finds a backfill of last month as it finds last night."""

import secrets
import time
from collections.abc import Iterable
from typing import NamedTuple

from bridge.core.tables import CLOSED_TREES, DEADLINES, FINISHES, NOTES, SYNCED_RUNS, Change, deletion
from bridge.store.base import Store
from bridge.store.notes import NoteKind, read_notes

_READ_BY_DAY = (FINISHES, DEADLINES, SYNCED_RUNS, CLOSED_TREES)


class Mark(NamedTuple):
    day: int
    name: str
    stamp: int


class ChangedDays:
    """Each writer has marks of its own with rising stamps, so taking one away never takes a later one with it."""

    def __init__(self) -> None:
        self._writer = secrets.token_hex(6)
        self._stamp = 0

    def marks_for(self, changes: Iterable[Change]) -> list[Change]:
        """To be written after those changes."""
        self._stamp = max(self._stamp + 1, time.time_ns() // 1000)
        days = {change.row.key[0] for change in changes if change.row.table in _READ_BY_DAY}
        topic = NoteKind.CHANGED_DAY.value
        rows = (NOTES.row(topic=topic, name=f"{day} {self._writer}", value=str(self._stamp)) for day in days)
        return [Change(row, self._stamp) for row in rows]


async def read_marks(store: Store) -> list[Mark]:
    notes = await read_notes(store, NoteKind.CHANGED_DAY)
    return [Mark(int(name.split()[0]), name, int(stamp)) for name, stamp in notes.items()]


async def take_marks_away(store: Store, marks: list[Mark]) -> None:
    await store.write([deletion(NOTES, (NoteKind.CHANGED_DAY.value, mark.name), mark.stamp) for mark in marks])
