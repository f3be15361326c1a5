"""What a receiver has been told of one incident. Alarms are held by address, since incidents merge and roots change."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, Self

import orjson

from bridge.alarms.model import Severity
from bridge.alarms.setbacks import Level
from bridge.alarms.summary import TreeSummary
from bridge.common.clocks import is_future
from bridge.common.durations import DAY
from bridge.features.incidents.correlation.delays import is_cause

TROUBLE = "trouble: "
"""Begins the `group` of a thread that is about one of the bridge's own troubles."""
HAND_OFF = "hand-off: "
"""Begins the `group` of a thread that tells who has come on call."""
MISSED = "missed"
"""The `group` of a thread that sums up what was missed."""
CALL = "call"
"""The kind of trouble that says that someone could not be rung."""


class News(StrEnum):
    """The kinds of message. When several apply, the message is of the first."""

    NEW = "new"
    AGAIN = "open again"
    CAUSE = "cause found"
    WORSE = "worse"
    FAILED_AGAIN = "failed again"
    MORE = "more failures"
    SPREADING = "spreading"
    UNMASKED = "no longer masked"
    ESCALATED = "escalated"
    PROBABLY_OVER = "probably over"
    TAKEN = "taken"
    REMINDER = "reminder"
    RECOVERED = "recovered"
    UNCONFIRMED = "ended, unconfirmed"
    MISSED = "missed"
    HAND_OFF = "hand off"

    @property
    def is_end(self) -> bool:
        return self in (News.RECOVERED, News.UNCONFIRMED, News.MISSED, News.HAND_OFF)


class Member(NamedTuple):
    """An alarm that was named or counted. `raised` is its latest raise then, which tells its episode from the next."""

    raised: int
    has_failed: bool
    name: str = ""
    is_historic: bool = False
    masked: bool = False

    @classmethod
    def of(cls, tree: TreeSummary) -> Self:
        return cls(tree.last_seen, is_cause(tree), tree.element, tree.is_historic)


class Told(NamedTuple):
    """An item as it stood when it was last told. See `items.py`."""

    raised: int
    severity: Severity
    has_failed: bool
    setback: int
    size: int = 1
    level: Level | None = None


class Waiting(NamedTuple):
    """News that `update` is holding back. It is told even if it is over by then."""

    news: News
    name: str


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
    """What was wrong with the incident's first alarm, without the impact."""
    subject: str = ""
    """What the incident is about, with no word of what is wrong. Its end is told by this name."""
    root: str = ""
    code: int | None = None
    """The incident's code, as its last message gave it."""
    causes: list[str] = field(default_factory=list)
    group: str = ""
    members: dict[str, Member] = field(default_factory=dict)
    told: dict[str, Told] = field(default_factory=dict)
    waiting: dict[str, Waiting] = field(default_factory=dict)
    labels: list[dict[str, str]] = field(default_factory=list)
    """Each set of labels under which it has been announced, the current one first. Its end must close them all."""
    sent: int | None = None
    messages: int = 0
    update: int = 0
    owner: str = ""
    """The owner that the receiver was told of, for as long as they have the incident."""
    taken_at: int = 0
    """The time of the take that it was told of. Another host's clock may have dated that, so `sent` cannot stand in."""
    untaken_since: int | None = None
    """The time from which escalation counts. It is None while the incident needs nobody else."""
    was_calm: bool = False
    """Whether the last message said that it needs nobody else."""
    is_probably_over: bool = False
    copied: list[str] = field(default_factory=list)
    """Who has had a copy of a message, by their name in `people`."""
    failures: list[str] = field(default_factory=list)
    """The kinds of failure that it has been told of by a route that matches them."""
    lines: list[str] = field(default_factory=list)
    """The lines of a message that is worded once, and stored until it has gone."""
    passed_over: int | None = None
    """For a person's calls: when one first could not be made, since the incident last needed nobody."""
    unrung: str = ""
    """For a person's calls: the outcome of the last try at the call that is still owed."""

    @property
    def address(self) -> str:
        """What it is about: the address of its cause, or else its group."""
        return self.causes[0] if self.causes else self.group

    @property
    def is_of_an_incident(self) -> bool:
        return self.group != MISSED and not self.group.startswith((TROUBLE, HAND_OFF))

    @property
    def is_of_a_call(self) -> bool:
        return self.group.startswith(f"{TROUBLE}{CALL} ")

    @property
    def trouble(self) -> str | None:
        """The name of the trouble that it is about, if it is about one."""
        return self.group.removeprefix(TROUBLE) if self.group.startswith(TROUBLE) else None

    @property
    def gist(self) -> str:
        """All that counts as told once its next message has gone. An alert that only repeats does not change it."""
        items = [(key, told._replace(raised=0)) for key, told in sorted(self.told.items())]
        return orjson.dumps([self.severity, self.owner, self.causes, self.failures, items], default=list).decode()

    def member(self, tree: TreeSummary) -> Member | None:
        """The alarm as it was told, or None if this episode of it has not been."""
        member = self.members.get(tree.alarm)
        return member if member and tree.opened <= member.raised else None

    def knows(self, tree: TreeSummary) -> bool:
        """A run that was late, and has now failed by itself, is not known."""
        member = self.member(tree)
        return member is not None and (member.has_failed or not is_cause(tree))

    def unsent(self) -> Self:
        """The thread as it is stored ahead of its first message."""
        return replace(self, sent=None, messages=0, was_calm=False)

    def without_future_times(self, now: int) -> Self:
        """A fast clock's times would hold messages back for hours, so each becomes the earliest that the alerts allow.

        A thread that has none is given back itself.
        """
        # The same rule as for the alarms' own setbacks, with which these are compared.
        mended = {
            key: told._replace(setback=told.raised)
            for key, told in self.told.items()
            if is_future(told.setback, now) and not is_future(told.raised, now)
        }
        times = (self.began, self.sent, self.taken_at, self.untaken_since, self.passed_over)
        if not mended and not any(is_future(time, now) for time in times):
            return self
        raises = [member.raised for member in self.members.values() if member.raised <= now] or [now - DAY]
        return replace(
            self,
            began=min(raises) if is_future(self.began, now) else self.began,
            sent=max(raises) if is_future(self.sent, now) else self.sent,
            taken_at=min(raises) if is_future(self.taken_at, now) else self.taken_at,
            untaken_since=min(raises) if is_future(self.untaken_since, now) else self.untaken_since,
            passed_over=min(raises) if is_future(self.passed_over, now) else self.passed_over,
            told=self.told | mended,
        )

    def absorb(self, other: "Thread") -> None:
        if other.sent is not None:
            self.members = other.members | self.members
            self.told = other.told | self.told
            self.failures = sorted({*self.failures, *other.failures})
            self.severity = min(self.severity, other.severity)
        self.began = min(self.began, other.began)
        self.untaken_since = min(filter(None, [self.untaken_since, other.untaken_since]), default=None)
        self.passed_over = min(filter(None, [self.passed_over, other.passed_over]), default=None)
        self.waiting = other.waiting | self.waiting
        self.labels += other.labels
        self.copied = sorted({*self.copied, *other.copied})
