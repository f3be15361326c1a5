"""How the sync stands, for `status` and the metrics."""

from dataclasses import dataclass, field, replace

import orjson

from bridge.core.durations import DAY
from bridge.dataphin.budget import calls_made
from bridge.store.database import Database
from bridge.store.notes import NoteKind, note, read_notes

_NOTE = "status"


@dataclass
class SyncStatus:
    """`undelivered` counts what Dataphin failed to send to a custom channel in the last day, if it would say."""

    calls_a_day: int
    calls_left: int = 0
    last_success: int | None = None
    errors: list[str] = field(default_factory=list)
    undelivered: int | None = None
    undelivered_asked: int | None = None


async def read_sync_status(db: Database) -> SyncStatus | None:
    """None if no sync has run in the last week."""
    notes = await read_notes(db.store, NoteKind.SYNC)
    if _NOTE not in notes:
        return None
    status = SyncStatus(**orjson.loads(notes[_NOTE]))
    return replace(status, calls_left=max(0, status.calls_a_day - await calls_made(db)))


async def save_sync_status(db: Database, status: SyncStatus) -> None:
    await db.store.write([note(NoteKind.SYNC, _NOTE, orjson.dumps(status).decode(), db.clock(), keep=7 * DAY)])
