"""Geometry for the console's pictures. The templates turn it into SVG."""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple
from unicodedata import east_asian_width

from bridge.core.correlation.incidents import Incident
from bridge.core.correlation.links import Edge
from bridge.core.model import ALARM_SEVERITIES
from bridge.core.summary import Summary
from bridge.query.summaries import trees_between
from bridge.query.trend import Trend, TrendPoint, share
from bridge.store.database import Database

STEPS = 288


async def count_bands(db: Database, start: int, end: int) -> tuple[dict[str, str], int]:
    """A stacked polygon for each severity, STEPS wide and 100 high, and the count at its top.

    An alarm counts in every step during which it was open at all, so that a short one is not lost between two.
    """
    changes = {severity.label: [0] * (STEPS + 1) for severity in ALARM_SEVERITIES} | {"Masked": [0] * (STEPS + 1)}

    def step(time: int) -> int:
        return min(STEPS, max(0, (time - start) * STEPS // (end - start)))

    async for tree in trees_between(db, start, end):
        edges = [*(step(phase.time) for phase in tree.phases), min(STEPS, step(tree.ended or end) + 1)]
        for phase, first, after in zip(tree.phases, edges, edges[1:], strict=False):
            band = changes["Masked" if phase.masked else phase.severity.label]
            band[first] += 1
            band[after] -= 1
    tops = {}
    below = [0] * STEPS
    for name, change in changes.items():
        tops[name] = below = [under + count for under, count in zip(below, accumulate(change), strict=False)]
    peak = max(below)

    def outline(counts: list[int]) -> str:
        heights = (100 - 92 * count / max(peak, 1) for count in counts)
        return "0,100 " + " ".join(f"{x},{y:.1f} {x + 1},{y:.1f}" for x, y in enumerate(heights)) + f" {STEPS},100"

    return {name: outline(counts) for name, counts in reversed(tops.items())}, peak


class Dot(NamedTuple):
    x: float
    y: float
    point: TrendPoint


@dataclass
class Plot:
    """Positions are percentages of the picture. `thresholds` has the height of each."""

    dots: list[Dot]
    thresholds: dict[float, float]
    low: float
    high: float


def plot(trend: Trend, most: int = 500) -> Plot | None:
    if not (points := trend.points[-most:]):
        return None
    values = [*(point.value for point in points), *trend.thresholds]
    low = min(values)
    high = max(values)

    def across(time: int) -> float:
        return round(2 + 96 * share(time, points[0].time, points[-1].time), 2)

    def height(value: float) -> float:
        return round(90 - 78 * share(value, low, high), 2)

    dots = [Dot(across(point.time), height(point.value), point) for point in points]
    return Plot(dots, {limit: height(limit) for limit in trend.thresholds}, low, high)


@dataclass
class Node:
    """`row` and `depth` place it; `parent` is the row of its cause. A burst with no cause has no `tree`."""

    tree: Summary | None
    row: int = 0
    depth: int = 0
    parent: int = 0
    edge: Edge | None = None


def outline_of(incident: Incident, most: int, through: str | None = None) -> tuple[list[Node], int]:
    """At most `most` effects, always with the way to the root `through`; and how many were left out."""
    causes = {edge.effect.root: edge.cause for edge in incident.edges}
    wanted = {edge.effect.root for edge in incident.edges[:most]}
    while through in causes:
        wanted.add(through)
        through = causes[through]
    nodes = {incident.id: Node(incident.cause)}
    for edge in incident.edges:
        if edge.effect.root in wanted:
            parent = nodes[edge.cause]
            nodes[edge.effect.root] = Node(edge.effect, len(nodes), parent.depth + 1, parent.row, edge)
    return list(nodes.values()), len(incident.edges) + 1 - len(nodes)


def fit(text: str, columns: int) -> str:
    """SVG does not cut text off by itself. A Chinese character takes two columns."""
    widths = accumulate(2 if east_asian_width(character) in "WF" else 1 for character in text)
    kept = sum(width <= columns for width in widths)
    return text if kept == len(text) else text[: kept - 1] + "…"
