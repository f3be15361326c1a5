"""Who was told what, and how each receiver stands. The notifier writes these, and others read them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson

from bridge.core.durations import DAY
from bridge.core.tables import NOTIFICATIONS
from bridge.store.base import Store
from bridge.store.concurrency import together
from bridge.store.database import Database
from bridge.store.notes import NoteKind, note, read_notes


@dataclass(frozen=True, order=True)
class Told:
    time: int
    receiver: str
    news: str


async def read_told(store: Store, subjects: Iterable[str], since: int, until: int) -> list[Told]:
    """A subject is an alarm's address, or the id of an incident with no known cause."""
    reads = await together(
        store.read(NOTIFICATIONS, (subject,), start=(since,), stop=(until + 1,)) for subject in subjects
    )
    return sorted({Told(row["time"], row["receiver"], row["news"]) for rows in reads for row in rows})


@dataclass
class ReceiverStatus:
    """`attempts` are the times of the last minute's, so that the next holder of the lease keeps to the rate."""

    name: str
    sent: int = 0
    failed: int = 0
    last_sent: int | None = None
    failing_since: int | None = None
    error: str | None = None
    attempts: list[float] = field(default_factory=list)


@dataclass
class NotifierStatus:
    last_pass: int
    receivers: list[ReceiverStatus]


_PASS = "pass"


async def read_notifier_status(store: Store) -> NotifierStatus | None:
    """None if no notifier has run for a week."""
    notes = await read_notes(store, NoteKind.NOTIFIER)
    if _PASS not in notes:
        return None
    last_pass, names = orjson.loads(notes[_PASS])
    stored = {name: notes.get(f"receiver {name}") for name in names}
    receivers = [
        ReceiverStatus(**orjson.loads(text)) if text else ReceiverStatus(name) for name, text in stored.items()
    ]
    return NotifierStatus(last_pass, receivers)


async def save_pass(db: Database, receivers: Iterable[str]) -> None:
    await _save(db, _PASS, [db.now(), list(receivers)])


async def save_receiver_status(db: Database, status: ReceiverStatus) -> None:
    await _save(db, f"receiver {status.name}", status)


async def _save(db: Database, name: str, value: object) -> None:
    await db.store.write([note(NoteKind.NOTIFIER, name, orjson.dumps(value).decode(), db.clock(), keep=7 * DAY)])
