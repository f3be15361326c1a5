"""What `history` and `report` share: filters, and a span of time."""

from typing import NamedTuple

from pydantic import Field

from bridge.core.errors import UsageError
from bridge.query.filters import Filters, Text
from bridge.query.user_times import parse_moment
from bridge.store.database import Database


class Span(NamedTuple):
    """Both ends are included."""

    since: int
    until: int | None


class SpanRequest(Filters):
    since: Text = Field("24h", description="From this time.")
    until: Text | None = Field(None, description="Up to this time.")

    def span(self, db: Database) -> Span:
        since = parse_moment(self.since, db.zone, db.now())
        until = parse_moment(self.until, db.zone, db.now()) if self.until else None
        if until is not None and since > until:
            raise UsageError(f"The span is empty: since ({self.since}) is after until ({self.until})")
        return Span(max(since, db.horizon()), until)
