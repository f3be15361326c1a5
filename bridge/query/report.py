"""How did a span of time go, and what is left at its end?"""

from collections import defaultdict
from dataclasses import dataclass, field
from heapq import nlargest
from math import ceil
from statistics import median
from typing import Literal

from pydantic import Field

from bridge.core.summary import Summary
from bridge.query.json_forms import Json, JsonForms
from bridge.query.reader import Reader
from bridge.query.span import SpanRequest
from bridge.store.summaries import by_urgency, trees_between

_LISTED = 10
_FLAPS = 3
_END_OF_TIME = 2**32
COUNTS = ("alerts", "opened", "cleared", "unconfirmed", "still_open", "unowned")


class ReportRequest(SpanRequest):
    by: Literal["project", "element", "reason"] = Field("project", description="project, element or reason.")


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
    alerts: int = 0
    opened: int = 0
    cleared: int = 0
    unconfirmed: int = 0
    still_open: int = 0
    unowned: int = 0
    to_acknowledge: Durations = field(default_factory=Durations)
    to_repair: Durations = field(default_factory=Durations)

    def add(self, tree: Summary, at_end: Summary | None, since: int, until: int) -> None:
        """Each thing is counted in the span in which it happened. `at_end` is None if the tree had ended by then."""
        if tree.opened >= since:
            self.opened += 1
            self.alerts += tree.alerts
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

    def json(self) -> Json:
        return {name: getattr(self, name) for name in COUNTS} | {
            "acknowledge_median": self.to_acknowledge.median,
            "acknowledge_p90": self.to_acknowledge.p90,
            "repair_median": self.to_repair.median,
            "repair_p90": self.to_repair.p90,
        }


@dataclass(slots=True)
class Noise:
    """How much one thing alerted. `root` is that of its latest tree."""

    element: str
    parameter: str
    root: str = ""
    latest_opened: int = 0
    alerts: int = 0
    trees: int = 0

    def add(self, tree: Summary) -> None:
        self.alerts += tree.alerts
        self.trees += 1
        if (tree.opened, tree.root) > (self.latest_opened, self.root):
            self.latest_opened = tree.opened
            self.root = tree.root

    def json(self) -> Json:
        return {name: getattr(self, name) for name in ("element", "parameter", "root", "alerts", "trees")}


@dataclass
class Report:
    """The busiest groups come first. That of alarms with no project has the name ""."""

    since: int
    until: int
    by: str
    total: Figures
    groups: dict[str, Figures]
    noisiest: list[Noise]
    flapping: list[Noise]
    unowned: list[Summary]

    def json(self, forms: JsonForms) -> Json:
        return {
            "since": forms.time(self.since),
            "until": forms.time(self.until),
            "by": self.by,
            "total": self.total.json(),
            "groups": [{"name": name or None} | figures.json() for name, figures in self.groups.items()],
            "noisiest": [noise.json() for noise in self.noisiest],
            "flapping": [noise.json() for noise in self.flapping],
            "unowned": [forms.alarm(tree) for tree in self.unowned],
        }


async def ask_report(reader: Reader, request: ReportRequest) -> Report:
    db = reader.db
    span = request.span(db)
    end = _END_OF_TIME if span.until is None else span.until
    total = Figures()
    groups = defaultdict[str, Figures](Figures)
    noise: dict[tuple[int, str], Noise] = {}
    unowned = []
    async for tree in trees_between(db, span.since, end):
        at_end = tree.at(end)
        if not request.takes(at_end or tree):
            continue
        total.add(tree, at_end, span.since, end)
        groups[getattr(tree, request.by) or ""].add(tree, at_end, span.since, end)
        if at_end and at_end.owner is None:
            unowned.append(at_end)
        if tree.opened >= span.since:
            # Not by alarm: each run of a task is an alarm of its own, and the task may fail every night.
            noise.setdefault((tree.element_id, tree.parameter), Noise(tree.element, tree.parameter)).add(tree)
    busiest_first = sorted(groups, key=lambda name: (-groups[name].opened, -groups[name].still_open, name))
    flapping = (each for each in noise.values() if each.trees >= _FLAPS)
    return Report(
        since=span.since,
        until=span.until or db.now(),
        by=request.by,
        total=total,
        groups={name: groups[name] for name in busiest_first},
        noisiest=nlargest(_LISTED, noise.values(), key=lambda each: (each.alerts, each.root)),
        flapping=nlargest(_LISTED, flapping, key=lambda each: (each.trees, each.root)),
        unowned=by_urgency(unowned)[:_LISTED],
    )
