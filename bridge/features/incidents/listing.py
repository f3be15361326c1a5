"""Lists incidents: those that are going on, or for a post-mortem those of a past span."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from bridge.alarms.match_fields import Text
from bridge.alarms.reading.alarm_results import ALARM_COLUMNS
from bridge.alarms.reading.listing import Listing, ListingRequest, page_of
from bridge.alarms.reading.span import SpanRequest
from bridge.common.errors import UsageError
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlator import Correlator, incidents_of
from bridge.features.incidents.results import AnyIncidentResult
from bridge.features.incidents.terminal import print_incident
from bridge.shell.cli.alarms import say_none_open
from bridge.shell.cli.asking import Terminal, extent_of
from bridge.shell.cli.terminal import say
from bridge.shell.context import Context
from bridge.shell.operation import Csv, Operation


class IncidentsRequest(ListingRequest):
    since: Text | None = Field(None, description="Past incidents too, from this time.")
    until: Text | None = Field(None, description="With since: up to this time.")


async def ask_incidents(context: Context, request: IncidentsRequest) -> Listing[Incident]:
    """Group the open alarms by probable cause, worst first. With --since, past incidents too."""
    reader = context.reader
    if request.since and request.at:
        raise UsageError("Give a moment or a span, not both")
    if request.until and not request.since:
        raise UsageError("A span needs its start: give since too")
    at = reader.moment(request.at)
    if request.since:
        span = SpanRequest(since=request.since, until=request.until, unexpected=request.unexpected).span(reader.db)
        found = await reader.part(Correlator).past_incidents(span, await reader.open_now())
    else:
        found = await incidents_of(reader, at)
    if request.any_given:
        # An incident is kept whole if any of its alarms matches, since its cause may well lie in another project.
        takes = request.as_test()
        found = [incident for incident in found if any(map(takes, incident.alarms))]
    return page_of(found, request, at)


def _print(terminal: Terminal, found: Listing[Incident], request: IncidentsRequest) -> None:
    for incident in found:
        print_incident(incident, terminal.times, whole=terminal.wants_all)
        say("")
    if not found.items and request.since:
        say("No incident in that span.")
    elif not found.items:
        say_none_open(request)


def _member_rows(incidents: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for incident in incidents:
        links = {link["effect"]: link for link in incident["links"]}
        unlinked = {"incident": incident["id"], "cause": None, "kind": None, "evidence": None}
        for alarm in incident["alarms"]:
            yield unlinked | links.get(alarm["root"], {}) | alarm


INCIDENTS = Operation(
    request=IncidentsRequest,
    function=ask_incidents,
    result=list[AnyIncidentResult],
    routes=["GET /incidents"],
    wants_all_open=lambda _: True,
    text=_print,
    remarks=extent_of,
    csv=Csv(["incident", "cause", "kind", "evidence", *ALARM_COLUMNS], _member_rows),
)
