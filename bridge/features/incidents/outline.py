"""Which members of an incident a page shows, and where each stands."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from bridge.alarms.model import BASELINE
from bridge.alarms.reading.filters import Filters
from bridge.alarms.summary import TreeSummary
from bridge.features.incidents.correlation.delays import is_late
from bridge.features.incidents.correlation.evidence import Edge
from bridge.features.incidents.correlation.incidents import Incident

_LATE_RUNS_UNFOLDED = 3


@dataclass
class Node:
    """`depth` is how many links lead to it. A burst with no cause has no `tree`."""

    tree: TreeSummary | None
    depth: int = 0
    edge: Edge | None = None


@dataclass
class Outline:
    """`matching` are the members that the filters take. `more` of those are neither among the nodes nor `folded`."""

    incident: Incident
    nodes: list[Node]
    matching: dict[str, TreeSummary]
    more: int
    folded: list[TreeSummary] = field(default_factory=list)
    """The late runs that one line stands for, worst first."""


def outline_of(
    incident: Incident, shown: slice, filters: Filters | None = None, *, always: Collection[str] = ()
) -> Outline:
    """The `shown` part of the matching members, worst first, each with the way to it from the cause.

    The worst member is always there, whether or not it matches.
    """
    return _outline(incident, filters.select(incident.ranked) if filters else incident.ranked, shown, always)


def _outline(incident: Incident, members: list[TreeSummary], shown: slice, always: Collection[str]) -> Outline:
    nodes = {incident.id: Node(incident.cause)}
    for edge in incident.edges_to([*always, incident.worst.root, *(tree.root for tree in members[shown])]):
        parent = nodes[edge.cause]
        nodes[edge.effect.root] = Node(edge.effect, parent.depth + 1, edge)
    matching = {tree.root: tree for tree in members}
    return Outline(
        incident, list(nodes.values()), matching, more=len(matching) - sum(root in matching for root in nodes)
    )


def folded_outline_of(incident: Incident, most: int, filters: Filters | None = None) -> Outline:
    """The worst baselines and the worst of the rest, `most` of each, with no more than a line for many late runs."""
    members = filters.select(incident.ranked) if filters else incident.ranked
    late = [tree for tree in members if is_late(tree) and tree is not incident.cause]
    late_roots = {tree.root for tree in late} if len(late) > _LATE_RUNS_UNFOLDED else set()
    unfolded = islice((tree.root for tree in members if tree.root not in late_roots), most)
    baselines = [tree.root for tree in members if tree.element_type == BASELINE]
    outline = _outline(incident, members, slice(0), always=[*unfolded, *baselines[:most]])
    hidden = late_roots - {node.tree.root for node in outline.nodes if node.tree}
    outline.folded = [tree for tree in late if tree.root in hidden]
    outline.more -= len(hidden)
    return outline
