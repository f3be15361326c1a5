"""What is wrong, who has it, and how did it go? One incident, in the terminal, the API and the console."""

from typing import Annotated, Literal

from pydantic import Field

from bridge.alarms.reading.alarm_results import AlarmResult
from bridge.alarms.reading.results import Label, Result, TextOrNull, Time, read
from bridge.alarms.reading.roots import RootText
from bridge.common.language.translate import Translator
from bridge.features.failures.precedent import PrecedentResult
from bridge.features.incidents.results import AnyIncidentResult
from bridge.features.incidents.standing import who_has
from bridge.features.incidents.terminal import print_incident
from bridge.features.incidents.titles import title_of
from bridge.features.oncall.listing import OnCallResult, on_call_now, spell_everyone
from bridge.features.triage.briefing import Briefing, brief
from bridge.features.triage.story import Event
from bridge.shell.cli.asking import Terminal
from bridge.shell.cli.options import argument
from bridge.shell.cli.terminal import print_facts, print_table, say
from bridge.shell.context import Context
from bridge.shell.operation import Operation, Request
from bridge.shell.view import View


class IncidentRequest(Request):
    root: Annotated[RootText, argument("ROOT")] = Field(description="The root of any alarm that is or was in it.")


class DescribedResult(Result):
    alarm: AlarmResult = read("tree")
    message: str = read("particulars.message")
    runbook: str = read("particulars.runbook")
    links: dict[str, str] = read("particulars.links")


class EventResult(Result):
    time: Time
    kind: Literal["alarm", "action", "told", "call"]
    what: str
    who: TextOrNull
    assignee: str | None
    text: TextOrNull
    root: str | None
    element: str | None
    severity: Label | None


class BriefingResult(Result):
    incident: AnyIncidentResult
    code: int | None
    related: list[AnyIncidentResult]
    lead: DescribedResult
    baselines: list[DescribedResult]
    events: list[EventResult]
    precedent: PrecedentResult | None
    on_call: list[OnCallResult] | None


async def ask_incident(context: Context, request: IncidentRequest) -> Briefing:
    """Show one incident, open or over: its cause, its effects, who has it, and its timeline with who was told."""
    briefing = await brief(context.reader, request.root)
    if not briefing.incident.ended:
        briefing.on_call = await on_call_now(context)
    return briefing


def _name_of(event: Event) -> str:
    if event.assignee:
        return f"Assigned to {event.assignee}"
    return f"Told: {event.what}" if event.kind == "told" else event.what


def _print(terminal: Terminal, found: Briefing, _: IncidentRequest) -> None:
    t = Translator()
    times = terminal.times
    incident = found.incident
    print_incident(incident, times, whole=terminal.wants_all)
    for other in found.related:
        say(f"Also open: {title_of(other, t)}  {other.id}", "yellow")
    say("")
    particulars = found.lead.particulars
    facts = {
        "Code": str(found.code or ""),
        "Who has it": "" if incident.ended else who_has(incident, t),
        "On call": "; ".join(spell_everyone(found.on_call, t, times)),
        "Message": particulars.message,
        "Before": found.precedent.in_full(times.zone) if found.precedent else "",
        "What to do": particulars.runbook,
    }
    print_facts({name: fact for name, fact in facts.items() if fact})
    for each in [found.lead, *found.baselines]:
        for name, url in each.particulars.links.items():
            say(f"{each.tree.element} {name}: {url}")
    say("")
    rows = (
        [
            times.short(each.time),
            _name_of(each),
            each.element,
            each.who,
            each.text,
        ]
        for each in found.events
    )
    print_table([times.heading("Time"), "Event", "Element", "Who", "Comment"], rows)


INCIDENT = Operation(
    request=IncidentRequest,
    function=ask_incident,
    result=BriefingResult,
    routes=["GET /incidents/{root}"],
    wants_all_open=lambda _: True,
    text=_print,
    view=View("/incidents/{root}", "The incident", template="incident.html"),
)
