"""Tells the group when someone else comes on call, whether by a turn, a cover or an edit, and what is open."""

from collections.abc import Iterator
from dataclasses import dataclass

from bridge.alarms.model import Severity
from bridge.common.ids import digest
from bridge.common.language.translate import Translator
from bridge.common.text import shorten
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.standing import who_has
from bridge.features.incidents.titles import title_of
from bridge.features.notify.codes.book import CodeBook
from bridge.features.notify.codes.log import CodeLog
from bridge.features.notify.deciding.due import Due
from bridge.features.notify.deciding.situation import Snapshot
from bridge.features.notify.routes import Route, Routes
from bridge.features.notify.sending.sender import Sender
from bridge.features.notify.threads import HAND_OFF, News, Thread
from bridge.features.notify.wording.message import own_labels
from bridge.features.notify.wording.phrases import day_and_clock
from bridge.features.oncall.duty import Duty, OnCall
from bridge.features.oncall.roster import NEXT
from bridge.store.database import Database
from bridge.store.records import Records

_LISTED = 10
_TITLE_LENGTH = 200


@dataclass
class _Known:
    """Whom a receiver takes to be on call for a rota, and when it was given that."""

    person: str
    since: int


_KNOWN = Records("on call", _Known)


def _is_handoff(thread: Thread) -> bool:
    return thread.group.startswith(HAND_OFF)


def routes_for(rota: str, routes: Routes) -> list[Route]:
    """The routes that name the rota, themselves or in a step."""

    def named_by(route: Route) -> set[str]:
        names = [*route.who, *(name for step in route.escalate for name in step.who)]
        return {name.casefold().removesuffix(NEXT) for name in names}

    return [route for route in routes.routes if rota in named_by(route)]


def group_of(rota: str, routes: Routes) -> set[str]:
    """The receivers of the rota's routes or, with none, of the troubles. A hand-off must not ring or page anyone."""
    quiet = {name for name, each in routes.receivers.items() if each.channel.takes_digests and not each.voice}
    own = quiet.intersection(name for route in routes_for(rota, routes) for name in route.to)
    return own or set(filter(routes.hears_of_troubles, quiet))


class Handoffs:
    def __init__(self, db: Database, routes: Routes) -> None:
        self._db = db
        self._routes = routes
        self._codes = CodeLog(db)
        self._groups = {rota: group_of(rota, routes) for rota in routes.rotas}
        self._known: dict[str, dict[str, _Known | None]] = {}
        """By receiver, for each rota whose hand-offs it hears of."""

    async def load(self, receiver: str) -> None:
        """Call it whenever the receiver's threads are loaded. Only the holder of the notifier's lease changes these."""
        rotas = [rota for rota, group in self._groups.items() if receiver in group]
        self._known[receiver] = {rota: await _KNOWN.get(self._db.store, f"{receiver} {rota}") for rota in rotas}

    async def due(self, sender: Sender, snapshot: Snapshot, duty: Duty, *, is_behind: bool) -> list[Due]:
        """Stores each new hand-off as a thread, and gives all that the sender has still to send."""
        for rota in self._known[sender.wording.receiver]:
            await self._note(rota, duty, sender, snapshot, is_behind=is_behind)
        return [Due(News.HAND_OFF, thread) for thread in sender.log.notices if _is_handoff(thread)]

    async def _note(self, rota: str, duty: Duty, sender: Sender, snapshot: Snapshot, *, is_behind: bool) -> None:
        """The thread is stored before the record, and takes the place of any that is unsent. So a crash between the
        two neither loses nor doubles it, and a receiver that was away hears only of the latest hand-off.
        """
        receiver = sender.wording.receiver
        known = self._known[receiver][rota]
        person = duty.person(rota, snapshot.now)
        if known and known.person == person:
            return
        if known:
            t = sender.wording.t
            on_call = duty.on_call(rota, snapshot.now)
            codes = await self._codes.refresh()
            lines = [*self._until(on_call, t), *self._what_is_open(rota, snapshot, codes, t, is_behind=is_behind)]
            thread = _thread(on_call, known, lines, t, snapshot.now)
            unsent = [each.id for each in sender.log.threads.values() if each.group == thread.group]
            await sender.log.save([thread], [identity for identity in unsent if identity != thread.id])
        latest = _Known(person, snapshot.now)
        await _KNOWN.put(self._db.store, f"{receiver} {rota}", latest)
        self._known[receiver][rota] = latest

    def _until(self, on_call: OnCall, t: Translator) -> Iterator[str]:
        if on_call.until:
            yield t("Until {until}, then {next}", until=day_and_clock(on_call.until, self._db.zone), next=on_call.next)

    def _what_is_open(
        self, rota: str, snapshot: Snapshot, codes: CodeBook, t: Translator, *, is_behind: bool
    ) -> Iterator[str]:
        own = {route.number for route in routes_for(rota, self._routes)}

        def is_theirs(incident: Incident) -> bool:
            unmasked = [tree for tree in incident.counted if not snapshot.is_masked(tree)]
            return any(not own or any(self._routes.taking(tree, own)) for tree in unmasked)

        incidents = list(filter(is_theirs, snapshot.incidents))
        yield t("{what}: {effects}", what=t("Open incidents"), effects=f"{len(incidents):,}")
        for incident in incidents[:_LISTED]:
            title = shorten(title_of(incident, t), _TITLE_LENGTH)
            what = t("{what}: {effects}", what=t(incident.worst.severity.label), effects=title)
            code = codes.code_of(incident)
            yield (f"- #{code.number} " if code else "- ") + t(". ").join([what, who_has(incident, t)])
        if more := len(incidents[_LISTED:]):
            yield t("and {count} more", count=f"{more:,}")
        if is_behind:
            yield t("Do not take this for a quiet night. Run alarm-bridge status.")


def _thread(on_call: OnCall, known: _Known, lines: list[str], t: Translator, now: int) -> Thread:
    identity = digest(f"{HAND_OFF}{on_call.rota} {known.person} {known.since} {on_call.person}".encode())
    title = t("{person} takes over {rota} from {former}", person=on_call.person, rota=on_call.rota, former=known.person)
    return Thread(
        id=identity,
        began=now,
        severity=Severity.INFORMATION,
        title=title,
        subject=title,
        lines=lines,
        group=HAND_OFF + on_call.rota,
        labels=own_labels(identity),
        copied=[on_call.person],
    )
