"""Which receivers should hear of which incidents: by the routes that are in force, and by their escalations."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace

from bridge.alarms.summary import TreeSummary
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.notify.deciding.situation import Situation, Snapshot
from bridge.features.notify.deciding.who import owner_to_ring, people_in
from bridge.features.notify.routes import Audience, Route, Routes, line_of, person_on
from bridge.features.notify.threads import Thread
from bridge.features.oncall.duty import Duty
from bridge.features.oncall.roster import TASK_OWNER
from bridge.runtime.breaks import Breaks

_NEVER = 2**62
_ROUTED_AT_ONCE = 20


@dataclass
class Claim:
    """A route's wish that a receiver hear of an incident, for these of its alarms.

    For an escalation, `after` is its step's and `since` is when that came due. A route whose hours have ended goes on
    escalating, but `reminds` nobody.
    """

    route: Route
    alarms: list[TreeSummary]
    after: int | None = None
    since: int = 0
    reminds: bool = True
    people: list[str] = field(default_factory=list)
    """Those whom its `who` stands for now. `asks_owner` is whether the task's owner is to be mentioned too."""
    asks_owner: bool = False
    via: str = ""
    """On a person's line: the voice receiver that rings them."""
    is_last: bool = False
    """Whether the route has no later step."""


class Claims:
    """The claims of one pass. `situations` are those of the incidents that have been routed, by id."""

    def __init__(self, routes: Routes, snapshot: Snapshot, duty: Duty) -> None:
        self._routes = routes
        self._duty = duty
        self._named: dict[tuple[str, ...], list[str]] = {}
        self._passed_over: dict[tuple[str, str], int] = {}
        self._snapshot = snapshot
        self._in_force: dict[int, frozenset[int]] = {}
        self._by_receiver: dict[str, dict[str, list[Claim]]] = defaultdict(lambda: defaultdict(list))
        self._escalating: dict[tuple[str, int], Claim] = {}
        self.situations: dict[str, Situation] = {}

    def on(self, receiver: str, incidents: Iterable[Incident]) -> list[Claim]:
        own = self._by_receiver[receiver]
        return [claim for incident in incidents for claim in own.get(incident.id, ())]

    def claimed_for(self, receiver: str) -> Container[str]:
        """The ids of the incidents that the receiver should hear of."""
        return self._by_receiver[receiver].keys()

    @property
    def lines(self) -> list[str]:
        """The lines of the people who should be rung, or have been."""
        return [name for name, own in self._by_receiver.items() if person_on(name) and own]

    def note_thread(self, name: str, thread: Thread, incident: Incident) -> None:
        """Notes what escalation depends on in a thread of that receiver or line."""
        if self.situations[incident.id].is_settled:
            return
        person = person_on(name)
        if thread.passed_over:
            self._passed_over[incident.id, person] = thread.passed_over
        if since := min(filter(None, [thread.untaken_since, thread.passed_over]), default=None):
            # A person's thread counts for every voice receiver, so that a hand-off does not start the count again.
            for receiver in self._routes.voices if person else [name]:
                self._note_untaken(receiver, thread, incident, since)

    def _note_untaken(self, receiver: str, thread: Thread, incident: Incident, since: int) -> None:
        """A route's escalation counts from the earliest of its receivers' threads."""
        for claim in [*self._lapsed(receiver, thread, self.situations[incident.id]), *self.on(receiver, [incident])]:
            if claim.route.escalate:
                key = (incident.id, claim.route.number)
                earlier = self._escalating[key].since if key in self._escalating else since
                self._escalating[key] = replace(claim, since=min(earlier, since))

    def escalate(self) -> list[int]:
        """Adds the claims of the steps that have come due, and gives the times of those that have not."""
        coming = []
        for (incident, _), claim in self._escalating.items():
            situation = self.situations[incident]
            steps = claim.route.escalate
            periods = sorted({step.after for step in steps})
            due = claim.since
            rung = self._rung(claim.route, claim.alarms, situation)
            for after in periods:
                due = min(claim.since + after, max(due, self._after_passing_over(incident, rung)))
                if due > self._snapshot.now:
                    coming.append(due)
                    break
                rung = []
                for step in (step for step in steps if step.after == after):
                    self._add(replace(claim, after=after, since=due, is_last=after == periods[-1]), step, situation)
                    rung += self._rung(step, claim.alarms, situation)
        return coming

    def _after_passing_over(self, incident: str, people: list[str]) -> int:
        """The second after one of them was passed over. A step that came with a message would count as told by it."""
        return min((self._passed_over.get((incident, name), _NEVER) for name in people), default=_NEVER) + 1

    def _add(self, claim: Claim, audience: Route | Audience, situation: Situation) -> None:
        incident = situation.incidents[0].id
        claim = replace(
            claim, people=self._people(audience), asks_owner=claim.route.mention or TASK_OWNER in audience.who
        )
        for receiver in audience.to:
            self._by_receiver[receiver][incident].append(claim)
        # A person's line has a claim only while the incident needs somebody, and so all its news is worth a call.
        for person in [] if situation.is_settled else self._rung(audience, claim.alarms, situation):
            via = next(name for name in audience.to if name in self._routes.voices)
            self._by_receiver[line_of(person)][incident].append(replace(claim, reminds=False, via=via))

    def _rung(self, audience: Route | Audience, alarms: list[TreeSummary], situation: Situation) -> list[str]:
        if not any(name in self._routes.voices for name in audience.to):
            return []
        owner = [owner_to_ring(alarms, situation)] if TASK_OWNER in audience.who else []
        return list(dict.fromkeys([*self._people(audience), *owner]))

    def _people(self, audience: Route | Audience) -> list[str]:
        if (who := tuple(audience.who)) not in self._named:
            self._named[who] = people_in(who, self._duty, self._snapshot.now)
        return self._named[who]

    async def route(self, incident: Incident, breaks: Breaks) -> None:
        """Adds the claims of the routes themselves."""
        shown = [*filter(self._snapshot.is_shown, incident.alarms)]
        by_route: dict[int, Claim] = {}
        for start in range(0, len(shown), _ROUTED_AT_ONCE):
            await breaks.take_if_due()
            self._claim(by_route, self._snapshot.now, shown[start : start + _ROUTED_AT_ONCE])
        claims = list(by_route.values())
        situation = Situation.of(incident, _without_unwanted(shown, claims))
        if claims and situation.is_settled:
            # A route whose hours have begun since it last got worse has nothing to wake anyone for.
            then = self._routes_at(max(tree.setback.known for tree in situation.alarms))
            claims = [claim for claim in claims if claim.route.number in then]
        for claim in claims:
            self._add(claim, claim.route, situation)
        self.situations[incident.id] = situation

    def _lapsed(self, receiver: str, thread: Thread, situation: Situation) -> list[Claim]:
        """The claims of the routes that were in force when the thread began, if they are not now."""
        now = self._routes_at(self._snapshot.now)
        if self._routes_at(thread.began) == now:
            return []
        then: dict[int, Claim] = {}
        self._claim(then, thread.began, situation.alarms)
        lapsed = (each for each in then.values() if each.route.number not in now)
        return [replace(each, reminds=False) for each in lapsed if receiver in each.route.to]

    def _claim(self, by_route: dict[int, Claim], time: int, alarms: list[TreeSummary]) -> None:
        """Adds each alarm to the claims of the routes that take it at that time."""
        in_force = self._routes_at(time)
        for tree in alarms:
            for route in self._routes.taking(tree, in_force):
                if route.number not in by_route:
                    by_route[route.number] = Claim(route, [], is_last=not route.escalate)
                by_route[route.number].alarms.append(tree)

    def _routes_at(self, time: int) -> frozenset[int]:
        if time not in self._in_force:
            self._in_force[time] = self._routes.in_force(time, self._snapshot.zone)
        return self._in_force[time]


def _without_unwanted(shown: list[TreeSummary], claims: list[Claim]) -> list[TreeSummary]:
    """What the routes send to nobody is no news for those who hear of the rest of its incident."""
    unwanted = {tree.root for claim in claims if not claim.route.to for tree in claim.alarms}
    wanted = {tree.root for claim in claims if claim.route.to for tree in claim.alarms} if unwanted else set()
    return [tree for tree in shown if tree.root in wanted or tree.root not in unwanted] if wanted else shown
