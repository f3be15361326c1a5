"""Records and information events by time, newest first, through `timetrace` and `infotrace`."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import Field

from bridge.core.errors import NotFound, UsageError
from bridge.core.ids import shard_of, time_uuid
from bridge.core.rows import EVERYTHING, entity_trace
from bridge.core.tables import INFOTRACE, NAMES, TIMETRACE, Values
from bridge.engine.engine import Bridge
from bridge.query.filters import Filters, Text
from bridge.query.summaries import alarm_of, read_chain
from bridge.query.user_times import parse_span
from bridge.store.base import Stored
from bridge.store.concurrency import together

_COLUMNS = "a ai at ce ci d de dv en et o pn r rl rt s st sv t u us".split()  # noqa: SIM905
_CURSOR = re.compile(r"([0-9]{1,10})-([0-9]{1,10})-([0-9]{1,19})")
_ROWS_AT_ONCE = 500


class HistoryQuery(Filters):
    since: Text = Field("24h", description="From this time.")
    until: Text | None = Field(None, description="Up to this time.")
    alarm: Text | None = Field(None, description="A root: every episode of its alarm.")
    events: bool = Field(False, description="Information events in place of alarm records.")
    cursor: Text | None = Field(None, description="Where the page before ended.")


@dataclass
class Page:
    records: list[Stored]
    cursor: str | None


async def history_page(bridge: Bridge, query: HistoryQuery, limit: int) -> Page:
    records: list[Stored] = []
    async for record in history(bridge, query, limit + 1):
        if len(records) == limit:
            return Page(records, "{at}-{rt}-{ai}".format_map(records[-1]))
        records.append(record)
    return Page(records, None)


async def history(bridge: Bridge, query: HistoryQuery, expected: int = _ROWS_AT_ONCE) -> AsyncIterator[Stored]:
    since, until = parse_span(query.since, query.until, bridge.profile.zone, bridge.now())
    services = [await ids_named(bridge, names, service=True) for names in query.services]
    keys = await _narrowest_keys(bridge, query, services)
    if query.alarm is None and query.element:
        query = query.model_copy(update={"element": []})  # Its key also finds the records under an earlier name.
    trace = _Trace(bridge, events=query.events, since=max(since, bridge.horizon()))
    stop: Values = trace.stop_at(_read_cursor(query.cursor)) if query.cursor else () if until is None else (until + 1,)
    limit = min(expected, _ROWS_AT_ONCE)
    while True:
        found = {row["a"]: row for rows in await together(trace.read(key, stop, limit) for key in keys) for row in rows}
        records = sorted(found.values(), key=trace.order, reverse=True)[:limit]
        for record in records:
            if query.takes_record(record, services):
                yield record
        if len(records) < limit:
            return
        stop, limit = trace.stop_at(records[-1]), _ROWS_AT_ONCE


@dataclass
class _Trace:
    """Hides how the two tables differ."""

    bridge: Bridge
    events: bool
    since: int

    async def read(self, key: str, stop: Values, limit: int) -> list[Stored]:
        table, prefix = (INFOTRACE, "") if self.events else (TIMETRACE, "tt")
        columns = [prefix + name for name in _COLUMNS]
        rows = await self.bridge.store.read(
            table, (key,), start=(self.since,), stop=stop, descending=True, limit=limit, columns=columns
        )
        return [{name: row[prefix + name] for name in _COLUMNS} for row in rows]

    def order(self, record: Stored) -> Values:
        return (record["at"], record["a"]) if self.events else (record["at"], record["rt"], record["ai"])

    def stop_at(self, record: Stored) -> Values:
        if self.events:
            return record["at"], f"{self.bridge.profile.agent_id}_{record['ai']}"
        return record["at"], time_uuid(record["rt"], record["ai"])


def _read_cursor(cursor: str) -> Stored:
    if not (match := _CURSOR.fullmatch(cursor)):
        raise UsageError("The cursor is not one that `history` gave")
    return dict(zip(("at", "rt", "ai"), map(int, match.groups()), strict=True))


async def _narrowest_keys(bridge: Bridge, query: HistoryQuery, services: list[set[int]]) -> list[str]:
    if query.alarm:
        return [alarm_of((await read_chain(bridge, query.alarm, limit=1)).records[0])]
    if query.element:
        ids = await ids_named(bridge, query.element, service=False)
    elif services and not query.events:
        ids = services[0]
    else:
        return [EVERYTHING]
    return [entity_trace(bridge.profile.agent_id, number) for number in ids]


async def ids_named(bridge: Bridge, names: list[str], *, service: bool) -> set[int]:
    """Several can share a name: a task and the table that it writes, for one."""
    ids = set()
    for name in names:
        rows = await bridge.store.pick(NAMES, (shard_of(name.casefold()),), [name.casefold()])
        if not (found := {row["id"] for row in rows if row["service"] == service}):
            raise NotFound(f"No {'project or service' if service else 'element'} has the whole name {name}")
        ids |= found
    return ids
