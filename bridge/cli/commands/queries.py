"""Commands that read the store."""

import sys
from collections.abc import Iterator
from operator import itemgetter
from typing import Annotated

import typer

from bridge.cli.asking import Asking, Output, asking
from bridge.cli.options import AsJson, validated
from bridge.cli.output import alarms, figures
from bridge.cli.output.terminal import print_csv, print_json, remark, say, to_json
from bridge.cli.settings import Settings
from bridge.mapping.loader import load_mappings
from bridge.query.active import ask_active
from bridge.query.alarm import AlarmOptions, AlarmRequest, ask_alarm
from bridge.query.elements import ElementsRequest, ValuesRequest, ask_elements, ask_values
from bridge.query.filters import Filters
from bridge.query.history import History, HistoryRequest, ask_history
from bridge.query.incidents import IncidentsRequest, ask_incidents
from bridge.query.json_forms import ALARM_FIELDS, RECORD_FIELDS, Json
from bridge.query.listing import ListingRequest
from bridge.query.report import ReportRequest, ask_report
from bridge.query.trend import TrendOptions, TrendRequest, ask_trend

RootArgument = Annotated[str, typer.Argument(metavar="ROOT", help="An alarm's root, as `active` lists it.")]

_RECORDS_AT_ONCE = 2_000


def _say_none(filters: Filters) -> None:
    say("No open alarm matches the filters." if filters.any_given else "No open alarms.")


async def active(settings: Settings, request: ListingRequest, output: Output) -> None:
    """List the open alarms, worst first."""
    request.limit = output.limit(request.limit)
    async with asking(settings, output, request) as ask:
        found = await ask_active(ask.reader, request)
        if not ask.print_data(found, ALARM_FIELDS):
            if found.items:
                alarms.print_alarms(found.items, ask.times)
            else:
                _say_none(request)
        ask.tell_extent(len(found.items), found.total, found.at)


async def incidents(settings: Settings, request: IncidentsRequest, output: Output) -> None:
    """Group the open alarms by probable cause, worst first. With --since, past incidents too."""
    request.limit = output.limit(request.limit)
    async with asking(settings, output, request) as ask:
        found = await ask_incidents(ask.reader, request)
        if not ask.print_data(found, ["incident", "cause", "kind", "evidence", *ALARM_FIELDS], _member_rows):
            for incident in found.items:
                alarms.print_incident(incident, ask.times, whole=output.all)
                say("")
            if not found.items and request.since:
                say("No incident in that span.")
            elif not found.items:
                _say_none(request)
        ask.tell_extent(len(found.items), found.total, found.at)


def _member_rows(incidents: list[Json]) -> Iterator[Json]:
    for incident in incidents:
        links = {link["effect"]: link for link in incident["links"]}
        unlinked = {"incident": incident["id"], "cause": None, "kind": None, "evidence": None}
        for alarm in incident["alarms"]:
            yield unlinked | links.get(alarm["root"], {}) | alarm


async def show(root: RootArgument, settings: Settings, options: AlarmOptions, as_json: AsJson = False) -> None:
    """Show one alarm: its records, properties and links, the alerts behind it, and its incidents."""
    async with asking(settings, Output(json_=as_json)) as ask:
        detail = await ask_alarm(ask.reader, AlarmRequest(root=root, limit=options.limit))
        if detail.records[0].root != root.strip():
            remark(f"Late data has given this alarm the root {detail.records[0].root}.", "yellow")
        if as_json:
            print_json(detail.json(ask.forms))
        else:
            alarms.print_detail(detail, ask.times)


async def history(settings: Settings, request: HistoryRequest, output: Output) -> None:
    """List alarm records or information events, newest first."""
    limit = output.limit(request.limit)
    request.limit = limit or _RECORDS_AT_ONCE
    async with asking(settings, output, request) as ask:
        is_first = True
        # With no limit, page after page is printed, so that a year of records need not fit in memory.
        while is_first or (request.cursor and not limit):
            page = await ask_history(ask.reader, request)
            _print_history(ask, page, is_first=is_first)
            request.cursor = page.cursor
            is_first = False
        if output.json_:
            print("]")
        if request.cursor:
            remark(f"There is more: add --cursor {request.cursor}, or --all.", "yellow")


def _print_history(ask: Asking, page: History, *, is_first: bool) -> None:
    if ask.output.json_:
        before = "[" if is_first else "," if page.records else ""
        sys.stdout.write(before + to_json(page.json(ask.forms))[1:-1])
    elif ask.output.csv:
        print_csv(RECORD_FIELDS, page.json(ask.forms), headed=is_first)
    elif page.records:
        alarms.print_records(page.records, ask.times)
    else:
        say(f"Nothing since {ask.times.full(page.since)}. --since looks further back.")


async def report(settings: Settings, request: ReportRequest, output: Output) -> None:
    """Counts, times to acknowledge and repair, and the noisiest alarms. `--since 12h` makes a hand-over."""
    async with asking(settings, output, request) as ask:
        found = await ask_report(ask.reader, request)
        if not ask.print_data(found, ["name", *found.total.json()], itemgetter("groups")):
            figures.print_report(found, ask.times)


async def elements(
    settings: Settings,
    request: ElementsRequest,
    output: Output,
    name: Annotated[str | None, typer.Argument(help="An element: show the latest value of each parameter.")] = None,
) -> None:
    """List the elements with their worst unmasked severity."""
    request.limit = output.limit(request.limit)
    async with asking(settings, output) as ask:
        if name:
            parameters = load_mappings(settings.mappings).parameter_names()
            values = await ask_values(ask.reader, validated(ValuesRequest, {"name": name, **dict(request)}), parameters)
            if not ask.print_data(values, ["parameter", "index", "value"]):
                figures.print_values(values.items)
            ask.tell_extent(len(values.items), values.total)
        else:
            found = await ask_elements(ask.reader, request)
            if not ask.print_data(found, ["severity", "element", "type", "open", "masked", "last_seen"]):
                figures.print_elements(found.items, ask.times)
            ask.tell_extent(len(found.items), found.total)


async def trend(root: RootArgument, settings: Settings, options: TrendOptions, output: Output) -> None:
    """Print an alarm's numeric values, with a sparkline."""
    async with asking(settings, output) as ask:
        found = await ask_trend(ask.reader, TrendRequest(root=root, since=options.since))
        if not ask.print_data(found, ["time", "value", "display", "severity", "after_gap"], itemgetter("points")):
            figures.print_trend(found, ask.times)
