"""How up to date a store is, and whether anything is meant to keep it so."""

from dataclasses import dataclass
from typing import Literal

from bridge.core.durations import MINUTE
from bridge.store.base import Store
from bridge.store.database import Database
from bridge.store.notes import NoteKind, note, read_notes

STALE_AFTER = 2 * MINUTE
NEWEST_ALERT = "newest alert"
_SWEPT_TO = "swept to"


@dataclass
class Freshness:
    swept_to: int | None = None
    newest_alert: int | None = None
    has_worker: bool = False
    has_server: bool = False

    def stale(self, now: int) -> bool:
        """Only a store that something is meant to keep up to date can be stale."""
        return (self.has_worker or self.has_server) and now - (self.swept_to or 0) > STALE_AFTER


async def read_freshness(store: Store) -> Freshness:
    notes = await read_notes(store, NoteKind.STORE)
    return Freshness(
        swept_to=int(notes[_SWEPT_TO]) if _SWEPT_TO in notes else None,
        newest_alert=int(notes[NEWEST_ALERT]) if NEWEST_ALERT in notes else None,
        has_worker="worker" in notes,
        has_server="serve" in notes,
    )


async def record_sweep(store: Store, until: int) -> None:
    await store.write([note(NoteKind.STORE, _SWEPT_TO, until, until)])


async def announce(db: Database, command: Literal["worker", "serve"]) -> None:
    """Records that the command keeps this store up to date."""
    await db.store.write([note(NoteKind.STORE, command, db.now(), db.now())])
