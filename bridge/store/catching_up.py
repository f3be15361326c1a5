"""Says that old alerts are being written. An alarm that looks open then may only be waiting for its finish."""

import secrets
import time

from bridge.store.database import Database
from bridge.store.notes import NoteKind, note, read_notes

_LASTS = 60


class CatchingUp:
    """One writer's mark. It lapses by itself if the writer dies."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._name = secrets.token_hex(6)
        self._marked: float | None = None

    async def mark(self) -> None:
        """Call it before each write."""
        if self._marked is None or time.time() - self._marked > _LASTS / 6:
            await self._db.store.write([note(NoteKind.CATCHING_UP, self._name, "", time.time(), keep=_LASTS)])
            self._marked = time.time()

    async def end(self) -> None:
        if self._marked is not None:
            self._marked = None
            await self._db.store.write([note(NoteKind.CATCHING_UP, self._name, "", time.time())._replace(delete=True)])


async def is_catching_up(db: Database) -> bool:
    return bool(await read_notes(db.store, NoteKind.CATCHING_UP))
