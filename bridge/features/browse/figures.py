"""How did a span of time go, and what is left at its end?"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import lru_cache
from heapq import nlargest, nsmallest
from math import ceil
from statistics import median
from typing import Literal

from pydantic import Field

from bridge.alarms.journal.heads import read_heads
from bridge.alarms.model import BASELINE
from bridge.alarms.reading.reader import Reader
from bridge.alarms.reading.span import Span, SpanRequest
from bridge.alarms.reading.summaries import trees_between
from bridge.alarms.runs import BASELINE_BROKEN
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY, MINUTE
from bridge.common.errors import UsageError
from bridge.features.browse.alert_times import alert_times, by_alarm
from bridge.features.browse.costs import calls_by_person, key_task_finishes
from bridge.shell.context import Context
from bridge.store.concurrency import together
from bridge.store.database import Database

_LISTED = 10
_FLAPS = 3
_END_OF_TIME = 2**32
COUNTS = ("alerts", "opened", "cleared", "unconfirmed", "still_open", "unowned")


Grouping = Literal["project", "element", "reason", "baseline", "team", "person", "day"]


class ReportRequest(SpanRequest):
    by: Grouping = Field("project", description="project, element, reason, baseline, team, person or day.")
    compare: bool = Field(False, description="Add the figures of the span before, which is as long.")


@dataclass
class Durations:
    seconds: list[int] = field(default_factory=list)

    @property
    def median(self) -> int | None:
        return round(median(self.seconds)) if self.seconds else None

    @property
    def p90(self) -> int | None:
        """By nearest rank."""
        return sorted(self.seconds)[ceil(0.9 * len(self.seconds)) - 1] if self.seconds else None


@dataclass
class Figures:
    name: str = ""
    """Empty until the figures are listed in a result, which has no dictionary to name them."""
    alerts: int = 0
    opened: int = 0
    cleared: int = 0
    unconfirmed: int = 0
    still_open: int = 0
    unowned: int = 0
    to_acknowledge: Durations = field(default_factory=Durations)
    to_repair: Durations = field(default_factory=Durations)
    broken_on: set[str] = field(default_factory=set)
    """The dates on which a baseline was broken."""
    shared: int = 0
    """How many runs a baseline reported that count for another baseline, which reported them first."""
    calls: int | None = None
    wake_ups: int | None = None
    """It and `calls` are counted only by person."""
    late: Durations = field(default_factory=Durations)
    late_unknown: int | None = None
    """How many breaks of a baseline have no known end. It and `late` are counted only by baseline."""
    before: "Figures | None" = None

    def add(self, tree: TreeSummary, at_end: TreeSummary | None, since: int, until: int) -> None:
        """Each thing is counted in the span in which it happened. `at_end` is None if the tree had ended by then."""
        if tree.opened >= since:
            self.opened += 1
        if tree.acknowledged and since <= tree.acknowledged <= until:
            self.to_acknowledge.seconds.append(tree.acknowledged - tree.opened)
        if at_end:
            self.still_open += 1
            self.unowned += at_end.owner is None
        elif tree.ending and tree.ending.confirmed:
            self.cleared += 1
            self.to_repair.seconds.append(tree.ends - tree.opened)
        else:
            self.unconfirmed += 1

    @property
    def days_broken(self) -> int:
        return len(self.broken_on)

    @property
    def minutes_late(self) -> int | None:
        return sum(ceil(each / MINUTE) for each in self.late.seconds) if self.late.seconds else None


@dataclass(slots=True)
class Noise:
    """How much one thing alerted. `root` is that of its latest tree."""

    element: str
    parameter: str
    root: str = ""
    latest_opened: int = 0
    alerts: int = 0
    trees: int = 0

    def add(self, tree: TreeSummary, since: int) -> None:
        self.trees += tree.opened >= since
        if (tree.opened, tree.root) > (self.latest_opened, self.root):
            self.latest_opened = tree.opened
            self.root = tree.root


@dataclass
class Report:
    """The busiest groups come first. Alarms that belong to no group, such as those with no project, are under ""."""

    since: int
    until: int
    by: str
    total: Figures
    groups: dict[str, Figures]
    noisiest: list[Noise]
    flapping: list[Noise]
    unowned: list[TreeSummary]
    by_day: dict[str, Figures]
    before: "Report | None" = None

    @property
    def days(self) -> int:
        """How many days the span lasts. It touches one date more, which counts if a baseline broke on that too."""
        broken = (figures.days_broken for report in (self, self.before or self) for figures in report.groups.values())
        return max(1, round((self.until - self.since) / DAY), *broken)


async def ask_report(context: Context, request: ReportRequest) -> Report:
    """Counts, times to acknowledge and repair, and the noisiest alarms. `--since 7d --compare` is a weekly one."""
    db = context.db
    report = (await _count(context.reader, request, request.span(db))).report()
    if request.compare:
        length = _length_of(report.since, report.until)
        if report.since - length < db.horizon():
            raise UsageError("The span before is past retention, so there is nothing to compare with")
        _set_against(
            report, await _count(context.reader, request, Span(report.since - length, report.since - 1), shift=length)
        )
    return report


def _length_of(since: int, until: int) -> int:
    """00:00:00 to 23:59:59 is a whole day, as 04:00 to 08:00 is four hours."""
    length = until - since
    return length + 1 if length == 0 or (length + 1) % MINUTE == 0 else length


def _set_against(report: Report, before: "_Tally") -> None:
    """Each row of the span before finds a row here, so that the figures in brackets add up too."""
    report.before = before.report()
    report.total.before = before.total
    report.groups |= {name: before.new_row() for name in before.groups if name not in report.groups}
    for name, figures in report.groups.items():
        figures.before = before.groups.get(name, before.new_row())
    if report.by == "day":
        report.groups = dict(sorted(report.groups.items()))


class _Tally:
    """The figures of one span, while they are counted. Whatever is added to the total is added to exactly one group.

    By day, the groups are named after the date `shift` seconds later. That sets each part of the span before against
    the part that has its place in the span itself.
    """

    def __init__(self, db: Database, by: Grouping, span: Span, shift: int) -> None:
        self._db = db
        self._by = by
        self._shift = shift
        self.since = span.since
        self.until = span.until or db.now()
        self.end = _END_OF_TIME if span.until is None else span.until
        self.total = self.new_row()
        self.groups = defaultdict[str, Figures](self.new_row)
        self.breaks: list[tuple[TreeSummary, int]] = []
        last = max(min(self.until, db.now()), self.since)
        # Steps of half a day skip no date, even where the clocks change.
        times = (*range(self.since, last, DAY // 2), last)
        self._by_day = defaultdict(Figures, {_date(time, db.zone): Figures() for time in times})
        self._noise: dict[tuple[int, str], Noise] = {}
        self._unowned: list[TreeSummary] = []

    def new_row(self) -> Figures:
        """What this grouping does not count is left None."""
        if self._by == "person":
            return Figures(calls=0, wake_ups=0)
        return Figures(late_unknown=0) if self._by == "baseline" else Figures()

    def add_calls(self, person: str, calls: int, wake_ups: int) -> None:
        for figures in (self.total, self.groups[person]):
            figures.calls = (figures.calls or 0) + calls
            figures.wake_ups = (figures.wake_ups or 0) + wake_ups

    def add_lateness(self, tree: TreeSummary, broke: int, finished: int | None) -> None:
        for figures in self._rows(tree, broke):
            if finished is None:
                figures.late_unknown = (figures.late_unknown or 0) + 1
            else:
                figures.late.seconds.append(finished - broke)

    def add_tree(self, tree: TreeSummary, at_end: TreeSummary | None) -> None:
        for figures in self._rows(tree, max(tree.opened, self.since)):
            figures.add(tree, at_end, self.since, self.end)
        for time in filter(self._holds, _breaks_of(tree)):
            self.breaks.append((tree, time))
            for figures in self._rows(tree, time):
                figures.broken_on.add(_date(time, self._db.zone))
        if self._by == "baseline":
            for name in _baselines_of(tree)[1:]:
                self.groups[name].shared += 1
        if at_end and at_end.owner is None:
            self._unowned.append(at_end)
        self._noise_of(tree).add(tree, self.since)

    def add_alerts(self, tree: TreeSummary, counts_by_time: dict[int, int]) -> None:
        for time, count in counts_by_time.items():
            if self._holds(time):
                self._noise_of(tree).alerts += count
                for figures in self._rows(tree, time):
                    figures.alerts += count

    def counts_alike(self, times: Iterable[int]) -> bool:
        """Whether these times all fall in the same rows, or all outside the span on the same side."""
        return len({self._place(time) for time in times}) == 1

    def _place(self, time: int) -> tuple[str, ...] | bool:
        if not self._holds(time):
            return time < self.since
        return _date(time, self._db.zone), _date(time + self._shift, self._db.zone)

    def _holds(self, time: int) -> bool:
        return self.since <= time <= self.end

    def _rows(self, tree: TreeSummary, time: int) -> tuple[Figures, ...]:
        if self._by == "day":
            group = _date(time + self._shift, self._db.zone)
        elif self._by == "baseline":
            group = next(iter(_baselines_of(tree)), "")
        elif self._by == "person":
            group = _first_owner(tree, self.end)
        else:
            group = getattr(tree, self._by) or ""
        return self.total, self._by_day[_date(time, self._db.zone)], self.groups[group]

    def _noise_of(self, tree: TreeSummary) -> Noise:
        """Noise is counted by element, since each run of a task that fails every night is an alarm of its own."""
        key = tree.element_id, tree.parameter
        if key not in self._noise:
            self._noise[key] = Noise(tree.element, tree.parameter)
        return self._noise[key]

    def _busyness(self, name: str) -> tuple[object, ...]:
        figures = self.groups[name]
        cost = figures.days_broken if self._by == "baseline" else figures.wake_ups or 0
        return -cost, -figures.opened, -figures.still_open, name

    def report(self) -> Report:
        days = dict(sorted(self._by_day.items()))
        groups = {name: self.groups[name] for name in sorted(self.groups, key=self._busyness)}
        noisy = (each for each in self._noise.values() if each.alerts)
        flapping = (each for each in self._noise.values() if each.trees >= _FLAPS)
        return Report(
            since=self.since,
            until=self.until,
            by=self._by,
            total=self.total,
            groups=days if self._by == "day" else groups,
            by_day=days,
            noisiest=nlargest(_LISTED, noisy, key=lambda each: (each.alerts, each.root)),
            flapping=nlargest(_LISTED, flapping, key=lambda each: (each.trees, each.root)),
            unowned=nsmallest(_LISTED, self._unowned, key=lambda tree: tree.urgency),
        )


async def _count(reader: Reader, request: ReportRequest, span: Span, shift: int = 0) -> _Tally:
    db = reader.db
    tally = _Tally(db, request.by, span, shift)
    # Only the trees whose alerts lie across a midnight, or an end of the span, need the time of each.
    spread = []
    takes = request.as_test()
    async for tree in trees_between(db, tally.since, tally.end, whole=True, open_now=await reader.open_now()):
        at_end = tree if span.until is None and not tree.ending else tree.at(tally.end)
        if not takes(at_end or tree):
            continue
        tally.add_tree(tree, at_end)
        if tree.opened == tree.last_seen or tally.counts_alike([tree.opened, tree.last_seen]):
            tally.add_alerts(tree, {tree.opened: tree.alerts})
        else:
            spread.append(tree)

    heads = await read_heads(db.store, (tree.alarm for tree in spread))

    async def add_spread(trees: list[TreeSummary]) -> None:
        for tree, times in zip(trees, await alert_times(db.store, heads[trees[0].alarm], trees), strict=True):
            tally.add_alerts(tree, Counter(times))

    await together(map(add_spread, by_alarm(spread)))
    if request.by == "person":
        for person, (calls, wake_ups) in (await calls_by_person(db, tally.since, tally.end)).items():
            tally.add_calls(person, calls, wake_ups)
    if request.by == "baseline":
        finishes = await key_task_finishes(db, [tree for tree, _ in tally.breaks])
        for tree, broke in tally.breaks:
            tally.add_lateness(tree, broke, finishes.get(tree.root))
    return tally


def _first_owner(tree: TreeSummary, until: int) -> str:
    """The name is folded, as those in the record of calls are."""
    return next((phase.owner.casefold() for phase in tree.phases if phase.owner and phase.time <= until), "")


def _baselines_of(tree: TreeSummary) -> list[str]:
    """A baseline's own name, or those of the baselines that reported a run, the first to do so first."""
    if tree.element_type == BASELINE:
        return [tree.element]
    reporters = sorted((service.since, service.name) for service in tree.services if not service.is_project)
    return list(dict.fromkeys(name for _, name in reporters))


def _breaks_of(tree: TreeSummary) -> list[int]:
    """A baseline breaks once for each business date, however long it then stays broken."""
    return [phase.time for phase in tree.phases if phase.reason == BASELINE_BROKEN][:1]


@lru_cache(4_096)  # It is asked several times for each alarm.
def _date(time: int, zone: tzinfo) -> str:
    return str(datetime.fromtimestamp(time, zone).date())
