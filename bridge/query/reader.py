"""What every question is asked of."""

from bridge.core.correlation.incidents import Incident
from bridge.core.summary import Summary
from bridge.query.correlation import incidents_among
from bridge.query.summaries import trees_at
from bridge.query.user_times import parse_moment
from bridge.store.database import Database


class Reader:
    """Reads the store afresh each time. A server has a `Board` instead, which keeps what it has read."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def moment(self, text: str | None) -> int | None:
        return parse_moment(text, self.db.zone, self.db.now()) if text else None

    async def trees(self, at: int | None = None) -> list[Summary]:
        """The trees that are open, or were at a past moment, as they stood then. The worst come first."""
        return await trees_at(self.db, at)

    async def incidents(self, at: int | None = None) -> list[Incident]:
        return await incidents_among(self.db, await self.trees(at), at)
