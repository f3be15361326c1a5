"""The open alarms and their incidents, as the notifier would have found them at each moment of a span."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import fields
from heapq import heappop, heappush
from operator import attrgetter
from typing import NamedTuple, Self

from bridge.alarms.journal.heads import read_heads
from bridge.alarms.reading.summaries import by_urgency, trees_between
from bridge.alarms.summary import TreeSummary
from bridge.features.failures.stored import FailedAttempt, Failures, failure_of
from bridge.features.incidents.correlation.delays import Holdups
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlation.recovery import Finish, Finishes, Subject, can_fail_runs, subject_of
from bridge.features.incidents.correlator import Correlator
from bridge.features.incidents.hints import HINTS_LOOK_BACK, read_finishes
from bridge.features.incidents.lineage.imports import import_times
from bridge.features.insights.focus import AlarmFocus
from bridge.features.notify.deciding.due import Fate
from bridge.features.notify.deciding.situation import Snapshot
from bridge.features.notify.preview.lookups import PastLookups
from bridge.features.notify.preview.story import Story
from bridge.features.notify.sending.endings import fate_of, last_raises
from bridge.features.notify.threads import Thread
from bridge.features.tickets.log import TicketLog
from bridge.features.tickets.ticket import Ticket
from bridge.store.concurrency import together
from bridge.store.database import Database

_READ_AT_ONCE = 200
COUNTERS = ("last_raise", "count", "alerts", "ends")
"""The fields of a summary that every repeat changes."""


def fields_but(*left_out: str) -> Callable[[TreeSummary], object]:
    return attrgetter(*(field.name for field in fields(TreeSummary) if field.name not in left_out))


_but_for_its_counters = fields_but(*COUNTERS)


class Turn(NamedTuple):
    """An alarm's open tree before and after a second. With neither, something else has changed that may matter."""

    before: TreeSummary | None
    after: TreeSummary | None


class Past:
    """The past only moves forwards. `alerts` are those of the alarms that opened in the span.

    An upheaval is a change to the tickets or the imported dependencies, after which every alarm is looked at again.
    """

    def __init__(self, db: Database, since: int) -> None:
        self.alerts = 0
        self.tickets: dict[int, Ticket] = {}
        self._db = db
        self._since = self._now = since
        self._unread: deque[tuple[int, str]] = deque()
        self._stories: dict[str, Story] = {}
        self._next_changes: list[tuple[float, str]] = []
        self._coming_finishes: list[tuple[int, Finish]] = []
        self._upheavals: deque[tuple[int]] = deque()
        self._tickets_on: dict[int, list[Ticket]] = defaultdict(list)
        self._finishes = Finishes()
        self._hinted_by: dict[Subject | None, set[str]] = defaultdict(set)
        self._focus = AlarmFocus(db)
        self._attempts: dict[str, list[FailedAttempt]] = {}
        self._coming_reasons: deque[tuple[int, str]] = deque()
        self._lookups = PastLookups(db, self._stories)
        self._correlator = Correlator(db, self._lookups)
        self._open: dict[str, TreeSummary] = {}
        self._noticed: dict[str, int] = {}
        self._incidents: list[Incident] | None = None

    @classmethod
    async def read(cls, db: Database, since: int, until: int) -> Self:
        past = cls(db, since)
        openings = []
        elements = set()
        async for tree in trees_between(db, since, until):
            openings.append((tree.opened, tree.alarm))
            elements.add(tree.element_id)
            past.alerts += tree.alerts if tree.opened >= since else 0
        past._unread = deque(sorted(openings))
        past._attempts = await Failures(db).read({alarm for _, alarm in openings})
        attempts = (each for own in past._attempts.values() for each in own)
        past._coming_reasons = deque(sorted((each.failure.known, each.alarm) for each in attempts))
        finishes = await read_finishes(db.store, since - HINTS_LOOK_BACK, until)
        past._coming_finishes = sorted((each.time, each) for each in finishes)
        tickets = TicketLog(db)
        past.tickets = await tickets.refresh()
        for ticket in past.tickets.values():
            past._tickets_on[ticket.subject.element_id].append(ticket)
        times = [*await import_times(db), *(entry.fact.time for entry in tickets.entries)]
        past._upheavals = deque((time,) for time in sorted(times) if time > since)
        await past._focus.read_openings(elements)
        return past

    @property
    def holdups(self) -> dict[str, Holdups]:
        """The holdups behind the latest snapshot, by scope."""
        return self._correlator.holdups

    def next_change(self) -> float:
        queues = (self._unread, self._next_changes, self._coming_finishes, self._coming_reasons, self._upheavals)
        return min((queue[0][0] for queue in queues if queue), default=math.inf)

    async def advance(self, now: int) -> list[Turn]:
        self._now = self._lookups.now = now
        if self._unread and self._unread[0][0] <= now:
            await self._read_stories(self._next_to_read())
        changed = self._fold_stories() | self._take_finishes() | self._take_reasons()
        turns = []
        while self._upheavals and self._upheavals[0][0] <= now:
            self._upheavals.popleft()
            changed |= self._open.keys()
            turns.append(Turn(None, None))
        turns += filter(None, map(self._turn_of, changed))
        if turns:
            self._incidents = None
        return turns

    def _turn_of(self, alarm: str) -> Turn | None:
        """How the alarm changed. None for a repeat, which is counted in the summary that the incidents hold."""
        before = self._open.pop(alarm, None)
        if (tree := self._stories[alarm].open_tree()) is None:
            self._noticed.pop(alarm, None)
            return Turn(before, None)
        tree.hint = self._finishes.hint(tree)
        tree.failure = failure_of(tree, self._attempts.get(alarm, ()), self._now)
        tree.focus = self._focus.focus(tree)
        tree.tickets = [each.id for each in self._tickets_on.get(tree.element_id, ()) if _is_open(each, self._now)]
        if before and not can_fail_runs(tree) and _but_for_its_counters(before) == _but_for_its_counters(tree):
            for name in COUNTERS:
                setattr(before, name, getattr(tree, name))
            self._open[alarm] = before
            return None
        self._open[alarm] = tree
        self._noticed.setdefault(alarm, min(tree.setback.known, self._now) if self._now == self._since else self._now)
        self._hinted_by[subject_of(tree)].add(alarm)
        return Turn(before, tree)

    async def snapshot(self) -> Snapshot:
        if self._incidents is None:
            self._incidents = await self._correlator.incidents(by_urgency(list(self._open.values())), self._now)
        return Snapshot(self._now, self._db.zone, self._incidents, self._noticed)

    async def fates(self, thread: Thread) -> dict[str, Fate]:
        raises = last_raises(thread)
        # A cause may have been mended before the span began.
        await self._read_stories(dict.fromkeys(raises, self._since - HINTS_LOOK_BACK))
        self._fold_stories()
        stories = ((alarm, self._stories[alarm]) for alarm in raises)
        return {
            alarm: fate_of(story.state, story.closed[-1] if story.closed else None, raises[alarm])
            for alarm, story in stories
        }

    def _next_to_read(self) -> dict[str, int]:
        """The alarms that have opened, and some that are about to. Each has the time from which it is wanted."""
        since: dict[str, int] = {}
        while self._unread and (self._unread[0][0] <= self._now or len(since) < _READ_AT_ONCE):
            opened, alarm = self._unread.popleft()
            since.setdefault(alarm, min(opened, self._since))
        return since

    async def _read_stories(self, since: dict[str, int]) -> None:
        if not (unread := [alarm for alarm in since if alarm not in self._stories]):
            return
        heads = await read_heads(self._db.store, unread)
        stories = await together(Story.read(self._db, heads[alarm], since[alarm]) for alarm in unread)
        for alarm, story in zip(unread, stories, strict=True):
            self._stories[alarm] = story
            heappush(self._next_changes, (self._now, alarm))

    def _fold_stories(self) -> set[str]:
        changed = set()
        while self._next_changes and self._next_changes[0][0] <= self._now:
            _, alarm = heappop(self._next_changes)
            story = self._stories[alarm]
            if story.advance(self._now):
                changed.add(alarm)
            if (time := story.next_change()) < math.inf:
                heappush(self._next_changes, (time, alarm))
        return changed

    def _take_reasons(self) -> set[str]:
        """Gives the open alarms whose reasons have become known."""
        alarms = set()
        while self._coming_reasons and self._coming_reasons[0][0] <= self._now:
            alarms.add(self._coming_reasons.popleft()[1])
        return alarms & self._open.keys()

    def _take_finishes(self) -> set[str]:
        """Gives the open alarms whose hints they may change."""
        subjects = []
        while self._coming_finishes and self._coming_finishes[0][0] <= self._now:
            _, finish = heappop(self._coming_finishes)
            if (learned := self._lookups.learned(finish.alarm, finish.time)) > self._now:
                heappush(self._coming_finishes, (learned, finish))
            else:
                subjects += self._finishes.add(finish)
        return {alarm for subject in subjects for alarm in self._hinted_by.get(subject, ()) if alarm in self._open}


def _is_open(ticket: Ticket, now: int) -> bool:
    return ticket.opening.time <= now < (ticket.closed or math.inf)
