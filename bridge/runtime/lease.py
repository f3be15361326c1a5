"""Lets one process at a time run a job. Each term is a row, and whoever inserts the next row holds the lease."""

import secrets

from bridge.core.durations import DAY
from bridge.core.tables import LEASES
from bridge.store.base import Stored
from bridge.store.database import Database

TERM = 30
RENEW_EVERY = TERM / 6


class Lease:
    def __init__(self, db: Database, job: str) -> None:
        self._db = db
        self._job = job
        self._holder = secrets.token_hex(8)

    async def hold(self) -> bool:
        """Takes or renews the lease. If True, it is ours for at least half a term."""
        newest = await self._newest()
        if newest:
            left = newest["until"] - self._db.now()
            if newest["holder"] == self._holder:
                if left > TERM / 2:
                    return True
            elif 0 < left <= 2 * TERM:  # A longer one is from a wrong clock, and would keep everyone out.
                return False
        return await self._begin_term(newest, self._db.now() + TERM)

    async def release(self) -> None:
        """Spares the next holder the wait."""
        newest = await self._newest()
        if newest and newest["holder"] == self._holder:
            await self._begin_term(newest, until=0)

    async def _newest(self) -> Stored | None:
        rows = await self._db.store.read(LEASES, (self._job,), descending=True, limit=1)
        return rows[0] if rows else None

    async def _begin_term(self, newest: Stored | None, until: int) -> bool:
        term = newest["term"] + 1 if newest else 0
        row = LEASES.row(job=self._job, term=term, holder=self._holder, until=until, kept_until=self._db.now() + DAY)
        return await self._db.store.insert_new([row])
