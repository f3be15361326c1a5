"""Geometry for the console's pictures. The templates turn it into SVG."""

from dataclasses import dataclass
from itertools import accumulate
from unicodedata import east_asian_width

from bridge.core.correlation.incidents import Edge, Incident
from bridge.core.model import ALARM_SEVERITIES
from bridge.core.summary import Summary
from bridge.engine.engine import Bridge
from bridge.query.summaries import trees_between
from bridge.query.trend import Trend, share

STEPS = 288


async def count_bands(bridge: Bridge, start: int, end: int) -> tuple[dict[str, str], int]:
    """A stacked polygon for each severity, STEPS wide and 100 high, and the count at its top.

    An alarm counts in every step during which it was open at all, so that a short one is not lost between two.
    """
    changes = {severity.label: [0] * (STEPS + 1) for severity in ALARM_SEVERITIES} | {"Masked": [0] * (STEPS + 1)}

    def step(time: int) -> int:
        return min(STEPS, max(0, (time - start) * STEPS // (end - start)))

    async for tree in trees_between(bridge, start, end):
        edges = [*(step(phase[0]) for phase in tree.phases), min(STEPS, step(tree.ended or end) + 1)]
        for (_, severity, _, masked, _), first, after in zip(tree.phases, edges, edges[1:], strict=False):
            changes["Masked" if masked else severity.label][first] += 1
            changes["Masked" if masked else severity.label][after] -= 1
    tops, below = {}, [0] * STEPS
    for name, change in changes.items():
        tops[name] = below = [under + count for under, count in zip(below, accumulate(change), strict=False)]
    peak = max(below)

    def outline(counts: list[int]) -> str:
        heights = (100 - 92 * count / max(peak, 1) for count in counts)
        return "0,100 " + " ".join(f"{x},{y:.1f} {x + 1},{y:.1f}" for x, y in enumerate(heights)) + f" {STEPS},100"

    return {name: outline(counts) for name, counts in reversed(tops.items())}, peak


@dataclass
class Plot:
    """Positions are percentages of the picture."""

    runs: list[list[tuple[float, float, int, str]]]
    thresholds: list[tuple[float, float]]
    low: float
    high: float


def plot(trend: Trend, most: int = 500) -> Plot | None:
    if not (points := trend.points[-most:]):
        return None
    first, last = points[0]["t"], points[-1]["t"]
    values = [*(point["v"] for point in points), *trend.thresholds]
    low, high = min(values), max(values)

    def height(value: float) -> float:
        return round(90 - 78 * share(value, low, high), 2)

    runs = [
        [
            (round(2 + 96 * share(p["t"], first, last), 2), height(p["v"]), p["t"], p["vd"])
            for p in run
            if p["t"] >= first
        ]
        for run in trend.runs
    ]
    return Plot([run for run in runs if run], [(height(limit), limit) for limit in trend.thresholds], low, high)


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
