"""Commands that read the store."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import typer

from bridge.cli import listings, wiring
from bridge.cli.commands import AsJson
from bridge.cli.settings import Settings
from bridge.cli.terminal import print_csv, print_json, remark, say, spelled, to_json
from bridge.core.errors import UsageError
from bridge.engine.engine import Bridge
from bridge.query import history as records
from bridge.query.alarm import read_detail
from bridge.query.filters import Filters
from bridge.query.incidents import incidents_at, touching
from bridge.query.report import ReportQuery, read_report
from bridge.query.summaries import trees_at
from bridge.query.views import ALARM_FIELDS, RECORD_FIELDS, View, Views

Root = Annotated[str, typer.Argument(metavar="ROOT", help="An alarm's root, as `active` lists it.")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="As it stood at a past moment: 1h, 03:00, or ISO.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV that Excel opens.")]
Limit = Annotated[int | None, typer.Option(min=1, help="At most this many. A table has 100; JSON and CSV have all.")]
Everything = Annotated[bool, typer.Option("--all", help="Leave nothing out of the table.")]

_PAGE = 100


@asynccontextmanager
async def asking(
    settings: Settings, as_json: bool = False, as_csv: bool = False
) -> AsyncIterator[tuple[Bridge, Views]]:
    """Every answer ends by saying how fresh the store is."""
    if as_json and as_csv:
        raise UsageError("Give --json or --csv, not both")
    async with wiring.open_bridge(settings) as bridge:
        yield bridge, Views(bridge.profile.zone)
        sys.stdout.flush()
        await listings.tell_freshness(bridge)


def page_size(limit: int | None, *wants_all: bool) -> int | None:
    return limit or (None if any(wants_all) else _PAGE)


def tell_extent(shown: int, total: int, at: str | None) -> None:
    if at:
        remark(f"As it stood at {spelled(at)}.", "yellow")
    if shown < total:
        remark(f"These are the worst {shown:,} of {total:,}. Use --all, --limit or a filter.", "yellow")


def _nothing(filters: Filters) -> None:
    say("No open alarm matches the filters." if filters.any_given else "No open alarms.")


async def active(
    settings: Settings,
    filters: Filters,
    at: At = None,
    limit: Limit = None,
    everything: Everything = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List the open alarms, worst first."""
    async with asking(settings, as_json, as_csv) as (bridge, views):
        trees = filters.select(await trees_at(bridge, moment := bridge.moment(at)))
        alarms = [views.alarm(tree) for tree in trees[: page_size(limit, everything, as_json, as_csv)]]
        if as_json:
            print_json(alarms)
        elif as_csv:
            print_csv(ALARM_FIELDS, alarms)
        elif alarms:
            listings.print_alarms(alarms, views.zone)
        else:
            _nothing(filters)
        tell_extent(len(alarms), len(trees), views.time(moment))


async def incidents(
    settings: Settings,
    filters: Filters,
    at: At = None,
    limit: Limit = None,
    everything: Everything = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Group the open alarms by probable cause, worst first."""
    async with asking(settings, as_json, as_csv) as (bridge, views):
        found = touching(filters, await incidents_at(bridge, moment := bridge.moment(at)))
        page = found[: page_size(limit, everything, as_json, as_csv)]
        if as_json:
            print_json([views.incident(incident) for incident in page])
        elif as_csv:
            rows = (row for incident in page for row in _member_rows(views.incident(incident)))
            print_csv(["incident", "cause", "kind", "evidence", *ALARM_FIELDS], rows)
        else:
            for incident in page:
                listings.print_incident(incident, views, whole=everything)
                say("")
            if not page:
                _nothing(filters)
        tell_extent(len(page), len(found), views.time(moment))


def _member_rows(incident: View) -> list[View]:
    links = {link["effect"]: link for link in incident["links"]}
    unlinked = {"incident": incident["id"], "cause": None, "kind": None, "evidence": None}
    return [unlinked | links.get(alarm["root"], {}) | alarm for alarm in incident["alarms"]]


async def show(root: Root, settings: Settings, as_json: AsJson = False) -> None:
    """Show one alarm: its records, properties and links, the alerts behind it, and its incidents."""
    async with asking(settings) as (bridge, views):
        detail = await read_detail(bridge, root.strip())
        if as_json:
            print_json(views.detail(detail))
        else:
            listings.print_detail(detail, views)


async def history(
    settings: Settings,
    query: records.HistoryQuery,
    limit: Limit = None,
    everything: Everything = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List alarm records or information events, newest first."""
    async with asking(settings, as_json, as_csv) as (bridge, views):
        size = page_size(limit, everything, as_json, as_csv)
        first = True
        while first or (query.cursor and not size):
            page = await records.history_page(bridge, query, size or 2_000)
            rows, query.cursor = [views.record(record) for record in page.records], page.cursor
            if as_json:
                sys.stdout.write(("[" if first else "," * bool(rows)) + to_json(rows)[1:-1])
            elif as_csv:
                print_csv(RECORD_FIELDS, rows, headed=first)
            elif rows:
                listings.print_records(rows, views.zone)
            else:
                say(f"Nothing since {spelled(views.time(bridge.moment(query.since)))}. --since looks further back.")
            first = False
        if as_json:
            print("]")
        if query.cursor:
            remark(f"There is more: add --cursor {query.cursor}, or --all.", "yellow")


async def report(settings: Settings, query: ReportQuery, as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Counts, times to acknowledge and repair, and the noisiest alarms. `--since 12h` makes a hand-over."""
    async with asking(settings, as_json, as_csv) as (bridge, views):
        found = await read_report(bridge, query)
        if as_json:
            print_json(found)
        elif as_csv:
            print_csv(["name", *found["total"]], found["groups"])
        else:
            listings.print_report(found, views.zone)
