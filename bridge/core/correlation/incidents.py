"""Groups the open alarms into incidents, by the links between them. See docs/queries.md."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from bridge.core.correlation.links import Edge, Onset, find_edges
from bridge.core.summary import Summary


@dataclass
class Incident:
    """`edges` reach each member once, from the cause outwards and depth first."""

    id: str
    cause: Summary | None
    edges: list[Edge]

    @property
    def alarms(self) -> list[Summary]:
        return [*filter(None, [self.cause]), *(edge.effect for edge in self.edges)]

    @cached_property
    def worst(self) -> Summary:
        return min(self.alarms, key=lambda tree: tree.urgency) if self.edges or not self.cause else self.cause

    @property
    def urgency(self) -> tuple[bool, int, int, int, str]:
        """The worst first, then the largest, then the newest."""
        worst = self.worst
        return worst.masked, worst.severity, -len(self.edges), -worst.opened, self.id


def correlate(trees: list[Summary], onsets: list[Onset]) -> list[Incident]:
    """Every tree stands in at least one incident, and an effect in the incident of each of its causes."""
    effects: dict[str, dict[str, Edge]] = defaultdict(dict)
    for edge in find_edges(trees, onsets):
        if edge.cause != edge.effect.root:
            effects[edge.cause].setdefault(edge.effect.root, edge)
    by_root = {tree.root: tree for tree in trees}
    caused = {root for edges in effects.values() for root in edges}
    incidents = [_incident(cause, by_root, effects) for cause in {*by_root, *effects} - caused]
    # Only a user's mapping can make causes go round in a circle, but that must hide nothing.
    unreached = caused - {edge.effect.root for incident in incidents for edge in incident.edges}
    while unreached:
        incidents.append(_incident(min(unreached), by_root, effects))
        unreached -= {tree.root for tree in incidents[-1].alarms}
    return sorted(incidents, key=lambda incident: incident.urgency)


def holding(root: str, incidents: list[Incident]) -> list[Incident]:
    return [incident for incident in incidents if any(tree.root == root for tree in incident.alarms)]


def _incident(cause: str, by_root: dict[str, Summary], effects: dict[str, dict[str, Edge]]) -> Incident:
    edges: list[Edge] = []
    reached = {cause}
    stack = _mildest_first(effects, cause)
    while stack:
        if (edge := stack.pop()).effect.root not in reached:
            reached.add(edge.effect.root)
            edges.append(edge)
            stack += _mildest_first(effects, edge.effect.root)
    return Incident(cause, by_root.get(cause), edges)


def _mildest_first(effects: dict[str, dict[str, Edge]], cause: str) -> list[Edge]:
    return (
        sorted(effects[cause].values(), key=lambda edge: edge.effect.urgency, reverse=True) if cause in effects else []
    )
