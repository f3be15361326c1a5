"""A tree in one row: enough to list, filter, correlate and act on it without reading its chain."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.core.keys import record_key
from bridge.core.model import PROJECT, Position, Role, Severity, rca_level
from bridge.core.text import shorten
from bridge.core.tree import Ending, Phase, RecordType, Tree

_MESSAGE_LENGTH = 200


class ServiceName(NamedTuple):
    id: int
    name: str


class NamedAlarm(NamedTuple):
    """Another alarm that one of the tree's alerts named, and that alarm's role."""

    role: Role
    alarm: str
    since: int


class Urgency(NamedTuple):
    """Sorts the worst first, then the newest. Masked alarms come last."""

    masked: bool
    severity: Severity
    newest_first: int
    root: str


@dataclass
class Summary:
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
    comment: str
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

    @property
    def severity(self) -> Severity:
        return self.phases[-1].severity

    @property
    def owner(self) -> str | None:
        return self.phases[-1].owner

    @property
    def masked(self) -> bool:
        return self.phases[-1].masked

    @property
    def last_seen(self) -> int:
        return self.last_raise.time

    @property
    def ended(self) -> int | None:
        return self.ends if self.ending else None

    @property
    def acknowledged(self) -> int | None:
        return next((phase.time for phase in self.phases if phase.owner), None)

    @property
    def rca_level(self) -> int:
        return rca_level(link.role for link in self.links)

    @property
    def urgency(self) -> Urgency:
        phase = self.phases[-1]
        return Urgency(phase.masked, phase.severity, -self.opened, self.root)

    def at(self, time: int) -> "Summary | None":
        """The tree as it stood at a past moment, or None if it was not open. Its count then is known only if final."""
        if time < self.opened or (self.ending and self.ends <= time):
            return None
        phases = [phase for phase in self.phases if phase.time <= time]
        settled = self.last_seen <= time
        return replace(
            self,
            phases=phases,
            changed=self.changed if self.changed <= time else phases[-1].time,
            change=self.change if self.changed <= time else None,
            value=self.value if settled else phases[-1].value,
            count=self.count if settled else None,
            comment=self.comment if self.last_action <= time else "",
            masked_until=self.masked_until if len(phases) == len(self.phases) else None,
            links=[link for link in self.links if link.since <= time],
            traits={trait: seen for trait, times in self.traits.items() if (seen := [t for t in times if t <= time])},
        )


def summarise(tree: Tree, masked_until: int | None = None) -> Summary:
    assert tree.newest
    about = tree.latest
    element = about.address.element
    services = tree.services.values()
    return Summary(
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
        comment=tree.comment,
        subject=about.subject,
        project=next((service.name for service in services if service.type == PROJECT), None),
        services=[ServiceName(service.id, service.name) for service in services],
        links=[NamedAlarm(link.role, link.address.key, since) for link, since in tree.links.values()],
        traits=tree.traits,
        phases=tree.phases,
        opened=tree.root.time,
        changed=tree.newest.time,
        change=tree.newest.type,
        last_raise=tree.last_raise,
        last_action=tree.last_action,
        count=sum(reason.count for reason in tree.reasons.values()),
        alerts=tree.alerts,
        masked_until=masked_until,
        ends=tree.ended or tree.timed_end().time,
        ending=tree.ending,
    )
