"""A tree in one row: enough to list, filter, correlate and act on it without reading its chain."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import NamedTuple, TypedDict, Unpack

from bridge.alarms.condition import Condition
from bridge.alarms.failure import KnownFailure
from bridge.alarms.focus import Focus
from bridge.alarms.keys import record_key
from bridge.alarms.match import Facts, facts_of, named
from bridge.alarms.model import BASELINE, PROJECT, Position, Role, Severity, rca_level
from bridge.alarms.runs import Run, run_of
from bridge.alarms.scope import scope_of, spell_labels
from bridge.alarms.setbacks import Level, Mishap, Setback, Take, level_of
from bridge.alarms.tree import Comment, Ending, Phase, RecordType, Tree
from bridge.common.clocks import is_future
from bridge.common.text import shorten

_MESSAGE_LENGTH = 200
_REPEATED_FAILURES = (Mishap.RERUN_FAILED, Mishap.RERUN_OVERRAN, Mishap.NEW_EVENT)


class ServiceName(NamedTuple):
    id: int
    name: str
    is_project: bool = False
    since: int = 0


class NamedAlarm(NamedTuple):
    """Another alarm that one of the tree's alerts named, and that alarm's role."""

    role: Role
    alarm: str
    since: int


class Hint(NamedTuple):
    """Why an alarm is probably over. `wording` has a place for the time."""

    wording: str
    time: int


Urgency = tuple[bool, bool, int, int, str]
"""Whether it is masked, whether it is probably over, its severity, its time of opening negated, and its root.

So the worst sort first, then the newest. It is a plain tuple, since a named one is made and sorted at half the speed.
"""


class Rank(NamedTuple):
    """What orders an open tree before its summary is read. `masked_until` is None for a mask with no end."""

    masked: bool
    masked_until: int | None
    severity: int
    opened: int

    def urgency_at_most(self, root: str, now: int) -> Urgency:
        """The tree's urgency if it has no hint. A hint only sorts it later."""
        is_masked = self.masked and (self.masked_until is None or self.masked_until > now)
        return is_masked, False, self.severity, -self.opened, root


class Annotations(TypedDict, total=False):
    """The fields of a summary that are added when it is read."""

    hint: Hint | None
    focus: Focus | None
    tickets: list[int]
    failure: KnownFailure | None


@dataclass(slots=True)
class TreeSummary:
    root: str
    alarm: str
    element: str
    element_id: int
    element_type: str
    parameter: str
    index: str
    message_type: str
    reason: str
    value: str
    message: str
    subject: str
    project: str | None
    services: list[ServiceName]
    links: list[NamedAlarm]
    traits: dict[str, list[int]]
    phases: list[Phase]
    opened: int
    changed: int
    change: RecordType | None
    last_raise: Position
    last_action: int
    count: int | None
    alerts: int
    masked_until: int | None
    ends: int
    ending: Ending | None
    acknowledged: int | None = None
    earlier_phases: int = 0
    """How many phases came before those in `phases`. The `phases` table has them."""
    run: Run | None = None
    hint: Hint | None = None
    """The hint is worked out when the summary is read, and is never stored."""
    team: str = ""
    task_owner: str = ""
    tenant: str = ""
    env: str = ""
    silenced_by: list[str] = field(default_factory=list)
    facts_since: int = 0
    focus: Focus | None = None
    tickets: list[int] = field(default_factory=list)
    """The open tickets of its element. They and the focus are added when the summary is read."""
    setback: Setback = field(default_factory=Setback)
    take: Take | None = None
    level: Level | None = None
    margin: str = ""
    """How much time a baseline has to spare, as Dataphin spells it."""
    comments: list[Comment] = field(default_factory=list)
    """The latest few, oldest first."""
    failed_try: str = ""
    """When the last try that failed began, as Dataphin spells it, if an alert has said."""
    failure: KnownFailure | None = None
    """Why that try failed. It is added when the summary is read."""

    def _copy(self) -> "TreeSummary":
        """For a change that is made to every alarm of a long list, where `replace` takes several times as long."""
        return TreeSummary(*_all_fields(self))

    def annotated(self, **added: Unpack[Annotations]) -> "TreeSummary":
        """A copy with these fields."""
        copy = self._copy()
        for name, value in added.items():
            setattr(copy, name, value)
        return copy

    @property
    def scope(self) -> str:
        return scope_of(self.tenant, self.env)

    @property
    def labels(self) -> str:
        """What tells it from another tenant's alarm of the same name."""
        return spell_labels(self.tenant, self.env)

    def facts(self) -> Facts:
        return facts_of(
            self.element,
            (self.element_type, self.message_type, self.reason),
            projects=[service.name for service in self.services if service.is_project],
            services=[service.name for service in self.services],
            task_owner=self.task_owner,
            tenant=self.tenant,
            env=self.env,
            team=self.team,
            severity=self.severity.name,
            owner=self.owner,
            historic=self.is_historic,
            failure=self.failure.kind if self.failure else "",
        )

    def facts_for_silences(self) -> Facts:
        """What the fold matches a silence against: no owner, no failure, and only the project of the moment."""
        return self.facts()._replace(project=named(self.project), owner=(), failure=())

    @property
    def severity(self) -> Severity:
        return self.phases[-1].severity

    @property
    def worst_severity(self) -> Severity:
        return min(map(_severity_of, self.phases))

    @property
    def condition(self) -> Condition:
        return Condition(self.alerts, self.setback.known, self.severity)

    @property
    def owner(self) -> str | None:
        return self.phases[-1].owner

    @property
    def last_comment(self) -> Comment | None:
        return self.comments[-1] if self.comments else None

    @property
    def comment(self) -> str:
        """The text of the last comment."""
        return self.comments[-1].text if self.comments else ""

    @property
    def covered(self) -> int:
        """Its owner has seen the setbacks that were known by this time. With no owner, it is before them all."""
        if self.owner is None:
            return -1
        return self.take.covers if self.take else self.last_action

    @property
    def is_taken(self) -> bool:
        """False for one that has got worse since its owner took it."""
        return self.covered >= self.setback.known

    @property
    def has_failed_again(self) -> bool:
        return self.setback.mishap in _REPEATED_FAILURES

    @property
    def failed_again(self) -> int | None:
        """When it was known to have failed again, if that is its last setback."""
        return self.setback.known if self.has_failed_again else None

    @property
    def is_historic(self) -> bool:
        return self.run is not None and self.run.historic

    @property
    def masked(self) -> bool:
        return self.phases[-1].masked

    @property
    def is_unexpected(self) -> bool:
        """An alarm with no focus, of whose history nothing is known, counts as unexpected."""
        return self.focus is None or self.focus.is_unexpected

    @property
    def last_seen(self) -> int:
        return self.last_raise.time

    @property
    def ended(self) -> int | None:
        return self.ends if self.ending else None

    @property
    def rca_level(self) -> int:
        return rca_level(link.role for link in self.links)

    @property
    def urgency(self) -> Urgency:
        phase = self.phases[-1]
        return phase.masked, self.hint is not None, phase.severity, -self.opened, self.root

    @property
    def rank(self) -> Rank:
        return Rank(self.masked, self.masked_until, self.severity, self.opened)

    def at(self, time: int) -> "TreeSummary | None":
        """The tree as it stood at a past moment, or None if it was not open. `phases` must reach back that far.

        Its count then is known only if it has not alerted since.
        """
        if time < self.opened or (self.ending and self.ends <= time):
            return None
        phases = [phase for phase in self.phases if phase.time <= time] or self.phases[:1]
        phase = phases[-1]
        then = self._copy()
        then.phases = phases
        then.changed = self.changed if self.changed <= time else phase.time
        then.change = self.change if self.changed <= time else None
        then.comments = [comment for comment in self.comments if comment.time <= time]
        then.masked_until = self.masked_until if len(phases) == len(self.phases) else None
        then.silenced_by = self.silenced_by if len(phases) == len(self.phases) else []
        then.services = [service for service in self.services if service.since <= time]
        then.links = [link for link in self.links if link.since <= time]
        then.traits = {trait: onsets for trait, onsets in self.traits.items() if onsets[0] <= time}
        then.setback = self.setback if self.setback.known <= time else Setback(self.opened)
        then.take = self.take if self.take and self.take.time <= time else None
        if self.last_seen <= time:
            return then
        return replace(
            then,
            value=phase.value,
            reason=phase.reason or self.reason,
            message_type=phase.message_type or self.message_type,
            project=phase.project,
            message="",
            count=None,
            level=None,
        )

    def at_its_worst(self) -> "TreeSummary":
        """The tree for a post-mortem, in which a severity that dropped, or a mask, must not make it look mild."""
        if len(self.phases) == 1 and not self.masked:
            return self
        copy = self._copy()
        copy.phases = [*self.phases[:-1], self.phases[-1]._replace(severity=self.worst_severity, masked=False)]
        return copy

    def without_future_times(self, now: int) -> "TreeSummary":
        """A fast clock must not make a take cover what comes later, nor a setback seem newer than the next one."""
        tree = self
        if self.take and is_future(self.take.covers, now):
            tree = replace(tree, take=self.take._replace(covers=-1))
        if is_future(self.setback.known, now) and not is_future(self.last_seen, now):
            tree = replace(tree, setback=self.setback._replace(known=self.last_seen))
        return tree

    def unmasked_if_due(self, now: int) -> "TreeSummary":
        """A mask that has run out hides nothing, even if no sweep has come to record that."""
        if self.masked_until is None or self.masked_until > now:
            return self
        unmasked = self.phases[-1]._replace(time=self.masked_until, masked=False)
        return replace(self, phases=[*self.phases, unmasked], masked_until=None, silenced_by=[])


_severity_of: Callable[[Phase], Severity] = attrgetter("severity")
_all_fields = attrgetter(*(each.name for each in fields(TreeSummary)))


def summarise(tree: Tree, masked_until: int | None = None) -> TreeSummary:
    """`masked_until` is the end of a mask by hand."""
    assert tree.newest
    if tree.silenced_until and (masked_until or not tree.masked):
        masked_until = max(tree.silenced_until, masked_until or 0)
    about = tree.latest
    element = about.address.element
    services = [
        ServiceName(service.id, service.name, service.type == PROJECT, since=tree.services_since.get(key, 0))
        for key, service in tree.services.items()
    ]
    run = run_of(about)
    return TreeSummary(
        root=record_key(element.agent, tree.root.id),
        alarm=about.address.key,
        element=element.name,
        element_id=element.id,
        element_type=element.type,
        parameter=about.parameter_name,
        index=about.index_name,
        message_type=about.message_type,
        reason=tree.leading_code,
        value=tree.leading.reading.display,
        message=shorten(about.message, _MESSAGE_LENGTH),
        comments=tree.comments,
        subject=about.subject,
        project=tree.leading.project,
        services=services,
        links=[NamedAlarm(link.role, link.address.key, since) for link, since in tree.links.values()],
        traits={trait: times[:1] for trait, times in tree.traits.items()},
        phases=tree.phases,
        opened=tree.root.time,
        changed=tree.newest.time,
        change=tree.newest.type,
        last_raise=tree.last_raise,
        last_action=tree.last_action,
        count=sum(reason.count for reason in tree.reasons.values()),
        alerts=tree.alerts,
        masked_until=None if tree.ended else masked_until,
        ends=tree.ended or tree.timed_end().time,
        ending=tree.ending,
        acknowledged=tree.acknowledged,
        earlier_phases=tree.earlier_phases,
        run=run and run._replace(due=tree.due_time),
        team=tree.team,
        task_owner=about.task_owner,
        tenant=about.tenant,
        env=about.env,
        silenced_by=tree.silenced_by,
        facts_since=tree.facts_since,
        setback=tree.setback,
        take=tree.take,
        failed_try=tree.failed_try,
        level=level_of(tree.leading.reading),
        margin=dict(about.properties).get("baseline_allowance", "") if element.type == BASELINE else "",
    )
