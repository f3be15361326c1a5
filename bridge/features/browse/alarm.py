"""What is known of one alarm?"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated

import orjson
from pydantic import Field, model_validator

from bridge.alarms.model import Observation
from bridge.alarms.reading.alarm_results import AlarmResult, RecordResult
from bridge.alarms.reading.particulars import FIRST_RECORDS, alerts_behind, particulars_from
from bridge.alarms.reading.records import Particulars, StoredRecord, fill_in_owners, stored_record
from bridge.alarms.reading.results import Result, Time, read
from bridge.alarms.reading.roots import RootText, find_root
from bridge.alarms.summary import TreeSummary
from bridge.alarms.tree import RecordType
from bridge.features.failures.precedent import Precedent, PrecedentResult, precedent_of
from bridge.features.incidents.correlation.incidents import Incident, holding
from bridge.features.incidents.correlator import incidents_of
from bridge.features.incidents.results import AnyIncidentResult
from bridge.features.incidents.terminal import print_incident
from bridge.features.incidents.told import Told, told_of
from bridge.shell.cli.alarms import byline, headline, why
from bridge.shell.cli.asking import Terminal
from bridge.shell.cli.options import argument
from bridge.shell.cli.terminal import badge, console, print_facts, print_table, say
from bridge.shell.cli.times import Times
from bridge.shell.context import Context
from bridge.shell.operation import Operation, Request
from bridge.store import tables

_ALERTS_SHOWN = 20


class AlarmRequest(Request):
    root: Annotated[RootText, argument("ROOT")] = Field(description="An alarm's root, as `active` lists it.")
    limit: int | None = Field(None, ge=1, description="At most this many of the latest records, and of the alerts.")


@dataclass
class AlarmDetail:
    """Records and alerts are oldest first. An information event has one record and no tree."""

    tree: TreeSummary | None
    records: list[StoredRecord]
    particulars: Particulars
    alerts: list[Observation]
    incidents: list[Incident]
    told: list[Told] = field(default_factory=list)
    precedent: Precedent | None = None


class AlertResult(Result, extra="allow"):
    """It also has the fields of the alert as it was received."""

    time: Time
    arrived: Time
    reason: str
    value: str

    @model_validator(mode="before")
    @classmethod
    def _read(cls, observation: Observation) -> dict[str, object]:
        alert = observation.alert
        assert alert
        times = {"time": observation.time, "arrived": observation.arrived}
        return {**times, "reason": alert.about.reason, "value": alert.reading.display, **orjson.loads(alert.source)}


class ToldResult(Result):
    time: Time
    receiver: str
    news: str


class AlarmDetailResult(Result):
    alarm: AlarmResult | None = read("tree")
    records: list[RecordResult]
    message: str = read("particulars.message")
    runbook: str = read("particulars.runbook")
    key_point: str = read("particulars.key_point")
    properties: dict[str, str] = read("particulars.properties")
    links: dict[str, str] = read("particulars.links")
    alerts: list[AlertResult]
    incidents: list[AnyIncidentResult]
    told: list[ToldResult]
    precedent: PrecedentResult | None


async def ask_alarm(context: Context, request: AlarmRequest) -> AlarmDetail:
    """Show one alarm: its records, properties and links, the alerts behind it, and its incidents."""
    db = context.db
    found = await find_root(db, request.root)
    if (tree := found.tree) is None:
        return AlarmDetail(None, [found.newest], found.particulars, alerts=[], incidents=[])
    rows = await db.store.read(tables.ALARM, (tree.root,), descending=True, limit=request.limit)
    records = [stored_record(row) for row in reversed(rows)] or [found.newest]
    await fill_in_owners(db.store, records)
    first_rows = (
        await db.store.read(tables.ALARM, (tree.root,), limit=FIRST_RECORDS) if records[0].id != tree.root else []
    )
    alerts = await alerts_behind(db, tree, request.limit)
    incidents = holding(tree.root, await incidents_of(context.reader))
    if tree.ended and not incidents:
        # A closed tree that no open incident holds has those of its last moment.
        moment = max(db.horizon() + 1, min(tree.ended - 1, db.now()))
        incidents = holding(tree.root, await incidents_of(context.reader, moment))
    (tree,) = await context.reader.annotated([tree])
    if tree.ended:
        tree = replace(tree, hint=None)
    return AlarmDetail(
        tree=tree,
        records=records,
        particulars=particulars_from(tree, [*first_rows, *reversed(rows)], alerts) or found.particulars,
        alerts=alerts,
        incidents=incidents,
        told=await told_of(db, [tree], incidents),
        precedent=await precedent_of(context.reader, tree),
    )


def _print(terminal: Terminal, detail: AlarmDetail, _: AlarmRequest) -> None:
    times = terminal.times
    newest = detail.records[-1]
    console().print(headline(detail.tree or newest))
    if tree := detail.tree:
        console().print(byline(tree, times), soft_wrap=True)
        how = next((each.comment for each in detail.records if each.type is RecordType.CLEARED), tree.ending)
        ended = f"Ended {times.full(tree.ended)}: {how}"
        say(ended if tree.ended else f"Open; last seen {times.full(tree.last_seen)}")
        for line in why(tree):
            console().print(line, soft_wrap=True)
    if detail.precedent:
        say(detail.precedent.in_full(times.zone))
    say("")
    print_table(
        [times.heading("Time"), "Record", "Severity", "Value", "User", "Comment"],
        (
            [times.short(each.time), each.type.label, badge(each.severity), each.value, each.user, each.comment]
            for each in detail.records
        ),
        whole=["Severity"],
    )
    say("")
    _print_particulars(detail)
    if detail.told:
        say("")
        rows = ([times.short(each.time), each.receiver, each.news] for each in detail.told)
        print_table([times.heading("Told"), "Receiver", "Message"], rows)
    if detail.alerts:
        say("")
        _print_alerts(detail.alerts, times)
    for incident in detail.incidents:
        if incident.edges or incident.probably_over:
            say("")
            print_incident(incident, times)


def _print_particulars(detail: AlarmDetail) -> None:
    particulars = detail.particulars
    texts = {
        "Message": particulars.message,
        "What to do": particulars.runbook,
        "Services": ", ".join(service.name for service in detail.tree.services) if detail.tree else "",
    }
    print_facts({name: value for name, value in (texts | particulars.properties).items() if value})
    for name, url in particulars.links.items():
        say(f"{name}: {url}")


def _print_alerts(alerts: list[Observation], times: Times) -> None:
    extent = f", the last {_ALERTS_SHOWN} (--json has all)" if len(alerts) > _ALERTS_SHOWN else ""
    say(f"{len(alerts):,} alerts{extent}", "bold")
    print_table(
        [times.heading("Time"), "Arrived", "Reason", "Value"],
        (
            [times.short(each.time), times.short(each.arrived), each.alert.about.reason, each.alert.reading.display]
            for each in alerts[-_ALERTS_SHOWN:]
            if each.alert
        ),
    )


def _remarks(_: Terminal, detail: AlarmDetail, request: AlarmRequest) -> Iterator[str]:
    if (root := detail.records[0].root) != request.root:
        yield f"Late data has given this alarm the root {root}."


SHOW = Operation(
    request=AlarmRequest,
    function=ask_alarm,
    result=AlarmDetailResult,
    routes=["GET /alarms/{root}"],
    wants_all_open=lambda _: True,
    text=_print,
    remarks=_remarks,
)
