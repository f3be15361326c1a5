"""What every question is asked of."""

from bridge.core.correlation.incidents import Incident
from bridge.core.summary import Summary
from bridge.query.background import Background
from bridge.query.correlation import Correlator, hinted
from bridge.query.span import Span
from bridge.query.user_times import parse_moment
from bridge.store.database import Database
from bridge.store.summaries import trees_at


class Reader:
    """Reads the store afresh each time. A server has a `Board` instead, which keeps what it has read."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._correlator = Correlator(db)
        self.background = Background(db)

    def moment(self, text: str | None) -> int | None:
        return parse_moment(text, self.db.zone, self.db.now()) if text else None

    async def trees(self, at: int | None = None) -> list[Summary]:
        """The trees that are open, or were at a past moment, as they stood then. The worst come first."""
        return await self.background.added_to(await hinted(self.db, await trees_at(self.db, at), at))

    async def incidents(self, at: int | None = None) -> list[Incident]:
        return await self._correlator.incidents(await self.trees(at), at)

    async def past_incidents(self, span: Span) -> list[Incident]:
        return await self._correlator.past_incidents(span)
