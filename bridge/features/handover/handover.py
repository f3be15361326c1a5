"""What must the next shift know?"""

from dataclasses import dataclass

from pydantic import Field

from bridge.alarms.match_fields import Text
from bridge.alarms.reading.filters import Filters
from bridge.alarms.reading.span import SpanRequest
from bridge.alarms.reading.summaries import trees_between
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import HOUR
from bridge.features.failures.stored import Failures
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlator import incidents_of
from bridge.features.oncall.duty import OnCall
from bridge.features.oncall.listing import on_call_now
from bridge.features.silences.listing import ListedSilence, SilencesRequest, ask_silences
from bridge.features.tickets.listing import TicketsRequest, ask_tickets
from bridge.features.tickets.ticket import Ticket
from bridge.shell.context import Context

_LOOKS_AHEAD_AT_LEAST = 24 * HOUR


class HandoverRequest(Filters):
    since: Text = Field("12h", description="When the shift began.")


@dataclass
class Handover:
    """`silences` are all that are running, and those that start within a day, or within the length of the shift."""

    since: int
    now: int
    incidents: list[Incident]
    unowned: list[TreeSummary]
    unconfirmed: list[TreeSummary]
    tickets: list[Ticket]
    silences: list[ListedSilence]
    on_call: list[OnCall] | None


async def ask_handover(context: Context, request: HandoverRequest) -> Handover:
    """Say what the next shift must know: incidents, what nobody has, what ended unconfirmed, tickets and silences."""
    reader = context.reader
    db = context.db
    now = db.now()
    since = SpanRequest(since=request.since).span(db).since
    over = trees_between(db, since, now, open_now=())
    ended = [tree async for tree in over if tree.ending and not tree.ending.confirmed]
    ended = await reader.part(Failures).annotate(ended, None)
    silences = await ask_silences(context, SilencesRequest())
    soon = now + max(now - since, _LOOKS_AHEAD_AT_LEAST)
    takes = request.as_test()
    return Handover(
        since=since,
        now=now,
        incidents=[each for each in await incidents_of(reader) if any(map(takes, each.alarms))],
        unowned=[tree for tree in request.select(await reader.trees()) if not tree.is_taken],
        unconfirmed=sorted(request.select(ended), key=lambda tree: (tree.severity, -tree.ends, tree.root)),
        tickets=await ask_tickets(context, TicketsRequest()),
        silences=[each for each in silences if each.window.start <= soon],
        on_call=await on_call_now(context),
    )
