"""Makes the notifier's passes over a span, leaving out those that would have changed nothing."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from pydantic import Field

from bridge.alarms.match_fields import Text
from bridge.alarms.reading.results import as_plain
from bridge.alarms.reading.span import SpanRequest
from bridge.features.notify.codes.giving import give_codes
from bridge.features.notify.deciding.decide import decide, next_change
from bridge.features.notify.deciding.due import Decision
from bridge.features.notify.preview.codes import PreviewCodes
from bridge.features.notify.preview.lull import Lull
from bridge.features.notify.preview.past import Past
from bridge.features.notify.preview.phone import Phone
from bridge.features.notify.preview.receiver import MessageResult, Receiver, WouldSend
from bridge.features.notify.routes import Routes, person_on
from bridge.features.notify.sending.pace import paces_of
from bridge.features.notify.threads import Thread
from bridge.features.notify.wording.wording import Wording
from bridge.features.oncall.covers import CoverLog
from bridge.features.oncall.duty import Duty
from bridge.runtime.breaks import Breaks
from bridge.runtime.progress import Progress, no_progress
from bridge.shell.operation import Request
from bridge.store.database import Database


class PreviewRequest(Request):
    since: Text = Field("24h", description="From this time.")
    until: Text | None = Field(None, description="Up to this time.")


@dataclass
class Preview:
    """`alerts` are those of the alarms that opened in the span."""

    messages: list[WouldSend]
    alerts: int

    def json(self, zone: tzinfo) -> Any:
        return as_plain(list[MessageResult], self.messages, zone)


async def preview_routes(
    db: Database, routes: Routes, request: PreviewRequest, progress: Progress = no_progress, console: str | None = None
) -> Preview:
    """`console` is the console's address, if it is known."""
    since, until = SpanRequest(**dict(request)).span(db)
    until = min(until or db.now(), db.now())
    past = await Past.read(db, since, until)
    duty = Duty(routes, await CoverLog(db).refresh(), db.zone)
    receivers: dict[str, Receiver | Phone] = {
        name: Receiver(db, past, Wording(routes, name, db.zone, console), pace)
        for name, pace in paces_of(routes).items()
    }
    threads = {name: receiver.threads for name, receiver in receivers.items()}
    codes = PreviewCodes()
    breaks = Breaks()
    lull = None
    now = wake = since
    while now <= until:
        turns = await past.advance(now)
        if now >= wake or (turns and not (lull and lull.outlasts(turns, now))):
            snapshot = await past.snapshot()
            told = _listed(threads)
            decisions = await decide(routes, told, snapshot, duty, breaks)
            codes.now = now
            await give_codes(codes, decisions, told, snapshot.incidents)
            for line in sorted(decisions.keys() - receivers.keys()):
                receivers[line] = Phone(routes, person_on(line), db.zone)
                threads[line] = receivers[line].threads
            wakes = [await receivers[name].carry_out(decision, now) for name, decision in decisions.items()]
            wake = int(min(*wakes, next_change(routes, duty, now)))
            if wake == now + 1 and not _is_calm(decisions):
                # Most often the next pass finds nothing left to do. That is seen more cheaply before any alarm changes.
                decisions = await decide(routes, _listed(threads), snapshot, duty, breaks)
            lull = None
            if _is_calm(decisions) and decisions.keys() <= threads.keys():
                lull = Lull(routes, snapshot, past.holdups, decisions, threads)
                wake = int(min(*(each.wake for each in decisions.values()), next_change(routes, duty, now)))
            progress("Replaying", now - since, until - since)
        now = max(now + 1, int(min(wake, past.next_change())))
    sent = [message for receiver in receivers.values() for message in receiver.sent]
    return Preview(sorted(sent, key=lambda each: each.message.time), past.alerts)


def _listed(threads: dict[str, dict[str, Thread]]) -> dict[str, list[Thread]]:
    return {name: list(own.values()) for name, own in threads.items()}


def _is_calm(decisions: dict[str, Decision]) -> bool:
    return not any(decision.due or decision.changed for decision in decisions.values())
