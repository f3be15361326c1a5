"""How up to date a store is, and whether anything is meant to keep it so."""

from dataclasses import dataclass
from typing import Literal

from bridge.core.durations import MAX_SKEW, MINUTE
from bridge.core.tables import NOTES, Change
from bridge.store.base import Store
from bridge.store.database import Database
from bridge.store.notes import NoteKind, note, read_notes

STALE_AFTER = 2 * MINUTE
NEWEST_ALERT = "newest alert"
_SWEPT_TO = "swept to"
_TICKED_TO = "ticked to"
_REWINDS = "rewinds"


@dataclass
class Freshness:
    swept_to: int | None = None
    newest_alert: int | None = None
    has_worker: bool = False
    has_server: bool = False
    ticked_to: int = 0
    """How far a sweep that ended something set out to go, even if it did not finish."""
    rewinds: int = 0

    def is_ahead(self, now: int) -> bool:
        """Whether a clock that was fast has swept the store, and so may have ended alarms that are still open."""
        return max(self.swept_to or 0, self.ticked_to) > now + MAX_SKEW

    def stale(self, now: int) -> bool:
        """Only a store that something is meant to keep up to date can fall behind."""
        is_behind = (self.has_worker or self.has_server) and now - (self.swept_to or 0) > STALE_AFTER
        return is_behind or self.is_ahead(now)


async def read_freshness(store: Store) -> Freshness:
    notes = await read_notes(store, NoteKind.STORE)
    return Freshness(
        swept_to=int(notes[_SWEPT_TO]) if _SWEPT_TO in notes else None,
        newest_alert=int(notes[NEWEST_ALERT]) if NEWEST_ALERT in notes else None,
        has_worker="worker" in notes,
        has_server="serve" in notes,
        ticked_to=int(notes.get(_TICKED_TO, 0)),
        rewinds=int(notes.get(_REWINDS, 0)),
    )


async def record_ticking(store: Store, fresh: Freshness, until: int) -> None:
    await store.write([_mark(_TICKED_TO, until, fresh.rewinds)])


async def record_sweep(store: Store, fresh: Freshness, until: int) -> None:
    await store.write([_mark(_SWEPT_TO, until, fresh.rewinds)])


async def record_rewind(store: Store, fresh: Freshness, until: int) -> None:
    rewinds = fresh.rewinds + 1
    await store.write([_mark(_REWINDS, rewinds, rewinds)])
    await store.write([_mark(_TICKED_TO, until, rewinds), _mark(_SWEPT_TO, until, rewinds)])


def _mark(name: str, value: int, rewinds: int) -> Change:
    """The greatest value since the last rewind stands. The stamp is above those that format 1 took from the clock."""
    row = NOTES.row(topic=NoteKind.STORE.value, name=name, value=str(value))
    return Change(row, stamp=2**53 + rewinds * 2**33 + value)


async def announce(db: Database, command: Literal["worker", "serve"]) -> None:
    """Records that the command keeps this store up to date."""
    await db.store.write([note(NoteKind.STORE, command, db.now(), db.now())])
