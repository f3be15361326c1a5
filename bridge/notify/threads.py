"""What a receiver has been told of one incident. Alarms are held by address, since incidents merge and roots change."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from bridge.core.correlation.delays import is_cause
from bridge.core.model import Severity
from bridge.core.summary import Summary


class Member(NamedTuple):
    """An alarm as it was when it was told. `raised` is its latest raise then, which tells its episode from the next."""

    raised: int
    severity: Severity
    has_failed: bool
    masked: bool = False

    @classmethod
    def of(cls, tree: Summary) -> Self:
        return cls(tree.last_seen, tree.severity, is_cause(tree))


@dataclass
class Thread:
    """`causes` is empty for an incident with no known cause, which has `group` as its id.

    A thread is stored before its first message goes, with no `sent`. So a receiver that heard of it just before a
    crash, or that was away for as long as it lasted, still hears of its end.
    """

    id: str
    began: int
    severity: Severity
    title: str = ""
    root: str = ""
    causes: list[str] = field(default_factory=list)
    group: str = ""
    members: dict[str, Member] = field(default_factory=dict)
    labels: list[dict[str, str]] = field(default_factory=list)
    """Each set of labels under which it has been announced, the current one first. Its end must close them all."""
    sent: int | None = None
    messages: int = 0
    update: int = 0
    owner: str = ""
    was_taken: bool = False
    unsaid: dict[str, str] = field(default_factory=dict)
    """The elements of failures that wait for the next message, by address."""
    escalated: list[int] = field(default_factory=list)
    """The `after` of each step that this receiver has been told of."""

    def member(self, tree: Summary) -> Member | None:
        """None unless this episode of the alarm is known."""
        member = self.members.get(tree.alarm)
        return member if member and tree.opened <= member.raised else None

    def knows(self, tree: Summary) -> bool:
        """A run that was late, and has now failed by itself, is news."""
        member = self.member(tree)
        return member is not None and (member.has_failed or not is_cause(tree))

    def absorb(self, other: "Thread") -> None:
        if other.sent is not None:
            self.members = other.members | self.members
            self.severity = min(self.severity, other.severity)
            self.escalated = sorted({*self.escalated, *other.escalated})
        self.began = min(self.began, other.began)
        self.unsaid = other.unsaid | self.unsaid
        self.labels += other.labels
