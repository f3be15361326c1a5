"""A tree in one row: enough to list, filter, correlate and act on it without reading its chain."""

from dataclasses import dataclass, replace

from bridge.core.model import PROJECT, Position, Role, Severity, rca_level
from bridge.core.text import shorten
from bridge.core.tree import Ending, Phase, RecordType, Tree

_MESSAGE_LENGTH = 200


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
    services: list[tuple[int, str]]
    links: list[tuple[Role, str, int]]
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
        return self.phases[-1][1]

    @property
    def owner(self) -> str | None:
        return self.phases[-1][2]

    @property
    def masked(self) -> bool:
        return self.phases[-1][3]

    @property
    def last_seen(self) -> int:
        return self.last_raise[0]

    @property
    def ended(self) -> int | None:
        return self.ends if self.ending else None

    @property
    def acknowledged(self) -> int | None:
        return next((time for time, _, owner, _, _ in self.phases if owner), None)

    @property
    def rca_level(self) -> int:
        return rca_level(role for role, _, _ in self.links)

    @property
    def urgency(self) -> tuple[bool, int, int, str]:
        """Sorts the worst first, then the newest. Masked alarms come last."""
        _, severity, _, masked, _ = self.phases[-1]
        return masked, severity, -self.opened, self.root

    def at(self, time: int) -> "Summary | None":
        """The tree as it stood at a past moment, or None if it was not open. Its count then is known only if final."""
        if time < self.opened or (self.ending and self.ends <= time):
            return None
        phases = [phase for phase in self.phases if phase[0] <= time]
        settled = self.last_seen <= time
        return replace(
            self,
            phases=phases,
            changed=self.changed if self.changed <= time else phases[-1][0],
            change=self.change if self.changed <= time else None,
            value=self.value if settled else phases[-1][4],
            count=self.count if settled else None,
            comment=self.comment if self.last_action <= time else "",
            masked_until=self.masked_until if len(phases) == len(self.phases) else None,
            links=[link for link in self.links if link[2] <= time],
            traits={trait: seen for trait, times in self.traits.items() if (seen := [t for t in times if t <= time])},
        )


def summarise(tree: Tree, masked_until: int | None = None) -> Summary:
    assert tree.newest
    about, (reason, leading) = tree.latest, tree.leading()
    element, services = about.address.element, tree.services.values()
    return Summary(
        root=f"{element.agent}_{tree.root.id}",
        alarm=about.address.key,
        element=element.name,
        element_id=element.id,
        element_type=element.type,
        parameter=about.parameter_name,
        index=about.index_name,
        message_type=about.message_type,
        reason=reason,
        value=leading.reading.display,
        message=shorten(about.message, _MESSAGE_LENGTH),
        comment=tree.comment,
        subject=about.subject,
        project=next((service.name for service in services if service.type == PROJECT), None),
        services=[(service.id, service.name) for service in services],
        links=[(link.role, link.address.key, since) for link, since in tree.links.values()],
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
        ends=tree.ended or tree.timed_end()[0],
        ending=tree.ending,
    )
