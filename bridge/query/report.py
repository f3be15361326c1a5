"""Figures for a span of time, and the hand-over at its end."""

from collections import defaultdict
from dataclasses import dataclass, field
from heapq import nlargest
from math import ceil
from statistics import median
from typing import Literal

from pydantic import Field

from bridge.core.summary import Summary
from bridge.engine.engine import Bridge
from bridge.query.filters import Filters, Text
from bridge.query.summaries import by_urgency, trees_between
from bridge.query.user_times import parse_span
from bridge.query.views import View, Views

_LISTED = 10
_FLAPS = 3


class ReportQuery(Filters):
    since: Text = Field("24h", description="From this time.")
    until: Text | None = Field(None, description="Up to this time.")
    by: Literal["project", "element", "reason"] = Field("project", description="project, element or reason.")


@dataclass
class _Figures:
    alerts: int = 0
    opened: int = 0
    cleared: int = 0
    unconfirmed: int = 0
    still_open: int = 0
    unowned: int = 0
    to_acknowledge: list[int] = field(default_factory=list)
    to_repair: list[int] = field(default_factory=list)

    def add(self, tree: Summary, standing: Summary | None, since: int, until: int) -> None:
        """Each thing is counted in the span in which it happened."""
        if tree.opened >= since:
            self.opened, self.alerts = self.opened + 1, self.alerts + tree.alerts
        if (acknowledged := tree.acknowledged) and since <= acknowledged <= until:
            self.to_acknowledge.append(acknowledged - tree.opened)
        if standing:
            self.still_open, self.unowned = self.still_open + 1, self.unowned + (standing.owner is None)
        elif tree.ending and tree.ending.confirmed:
            self.cleared += 1
            self.to_repair.append(tree.ends - tree.opened)
        else:
            self.unconfirmed += 1

    def view(self) -> View:
        counts = {name: value for name, value in vars(self).items() if isinstance(value, int)}
        return counts | _spread("acknowledge", self.to_acknowledge) | _spread("repair", self.to_repair)


def _spread(name: str, seconds: list[int]) -> View:
    middle, slow = (round(median(seconds)), sorted(seconds)[ceil(0.9 * len(seconds)) - 1]) if seconds else (None, None)
    return {f"{name}_median": middle, f"{name}_p90": slow}


@dataclass(slots=True)
class _Noise:
    element: str
    parameter: str
    root: str = ""
    opened: int = 0
    alerts: int = 0
    trees: int = 0

    def view(self) -> View:
        return {name: getattr(self, name) for name in ("element", "parameter", "root", "alerts", "trees")}


async def read_report(bridge: Bridge, query: ReportQuery) -> View:
    views, now = Views(bridge.profile.zone), bridge.now()
    since, until = parse_span(query.since, query.until, views.zone, now)
    since, end = max(since, bridge.horizon()), 2**32 if until is None else until
    total, groups = _Figures(), defaultdict[str, _Figures](_Figures)
    noise: dict[str, _Noise] = {}
    unowned: list[Summary] = []
    async for tree in trees_between(bridge, since, end):
        standing = tree.at(end)
        if not query.takes(standing or tree):
            continue
        for figures in (total, groups[getattr(tree, query.by) or ""]):
            figures.add(tree, standing, since, end)
        if standing and standing.owner is None:
            unowned.append(standing)
        if tree.opened >= since:
            each = noise.setdefault(tree.alarm, _Noise(tree.element, tree.parameter))
            each.alerts, each.trees = each.alerts + tree.alerts, each.trees + 1
            each.opened, each.root = max((each.opened, each.root), (tree.opened, tree.root))
    ranked = sorted(groups.items(), key=lambda item: (-item[1].opened, -item[1].still_open, item[0]))
    flapping = (each for each in noise.values() if each.trees >= _FLAPS)
    return {
        "since": views.time(since),
        "until": views.time(until or now),
        "by": query.by,
        "total": total.view(),
        "groups": [{"name": name or None} | figures.view() for name, figures in ranked],
        "noisiest": [
            each.view() for each in nlargest(_LISTED, noise.values(), key=lambda each: (each.alerts, each.root))
        ],
        "flapping": [each.view() for each in nlargest(_LISTED, flapping, key=lambda each: (each.trees, each.root))],
        "unowned": [views.alarm(tree) for tree in by_urgency(unowned)[:_LISTED]],
    }
