"""Groups alarms into incidents, by the links between them. See docs/causes.md."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from bridge.alarms.model import BASELINE, TASK
from bridge.alarms.summary import TreeSummary
from bridge.alarms.tree import Comment
from bridge.features.incidents.correlation.delays import is_cause
from bridge.features.incidents.correlation.evidence import DOWNSTREAM, Edge

_URGENCY_OF_EFFECT = attrgetter("effect.urgency")


class Impact(NamedTuple):
    """Counts an incident's effects: while it is going on, only those that are still open.

    The other runs of the cause's own task are among the `others`, unless they wait for it.
    """

    runs: int
    baselines: int
    others: int


class Finished(NamedTuple):
    """The runs that an alarm was about have finished, the last of them at `time`."""

    alarm: TreeSummary
    runs: list[str]
    time: int


@dataclass
class Incident:
    """`edges` reach each member once, from the cause outwards and depth first.

    A member that has ended is a cause whose effects have not caught up, unless the incident `is_history`.
    """

    id: str
    cause: TreeSummary | None
    edges: list[Edge]
    is_history: bool = False
    probably_over: list[Finished] = field(default_factory=list)
    """What has finished for each alarm that is left, if that can be said of them all. See `recovery.py`."""

    @cached_property
    def alarms(self) -> list[TreeSummary]:
        return [*filter(None, [self.cause]), *(edge.effect for edge in self.edges)]

    @cached_property
    def addresses(self) -> set[str]:
        return {tree.alarm for tree in self.alarms}

    @cached_property
    def counted(self) -> list[TreeSummary]:
        return self.alarms if self.is_history else [tree for tree in self.alarms if not tree.ending]

    @cached_property
    def ranked(self) -> list[TreeSummary]:
        """The alarms that are counted, the most urgent first."""
        return sorted(self.counted, key=attrgetter("urgency"))

    @cached_property
    def held_up(self) -> set[str]:
        """The roots of the late runs that have a known cause."""
        return {
            edge.effect.root
            for edge in self.edges
            if edge.evidence.kind == DOWNSTREAM and edge.effect.element_type == TASK
        }

    @cached_property
    def worst(self) -> TreeSummary:
        """The first that is ranked, unless a more severe one stands lower for its hint."""
        candidates = [self.ranked[0], *(tree for tree in self.ranked if tree.hint)]
        return min(candidates, key=lambda tree: (tree.masked, tree.severity))

    @cached_property
    def urgency(self) -> tuple[bool, bool, int, int, int, str]:
        """Sorts the worst incident first, then the largest, then the newest."""
        masked, has_hint, severity, newest_first, _ = self.ranked[0].urgency
        return masked, has_hint or bool(self.probably_over), severity, -len(self.edges), newest_first, self.id

    def edges_to(self, roots: Iterable[str]) -> list[Edge]:
        """Returns the edges on the way from the cause to these members."""
        places = {edge.effect.root: place for place, edge in enumerate(self.edges)}
        wanted = set()
        for root in roots:
            while (place := places.get(root)) is not None and place not in wanted:
                wanted.add(place)
                root = self.edges[place].cause
        return [self.edges[place] for place in sorted(wanted)]

    @property
    def path(self) -> str:
        """The address of its page. That of a group with no known cause goes by a member, which outlasts the group."""
        return f"/incidents/{(self.cause or self.worst).root}"

    @property
    def has_masked(self) -> bool:
        """Masked alarms are ranked last."""
        return self.ranked[-1].masked

    @property
    def is_recovering(self) -> bool:
        return bool(self.cause and self.cause.ended and not self.ended)

    @cached_property
    def owners(self) -> list[str]:
        return list(dict.fromkeys(tree.owner for tree in self.alarms if tree.owner))

    @cached_property
    def last_comment(self) -> Comment | None:
        comments = (tree.comments[-1] for tree in self.alarms if tree.comments)
        return max(comments, key=lambda comment: comment.time, default=None)

    @cached_property
    def impact(self) -> Impact:
        own_alarm = self.cause and self.cause.alarm
        effects = [tree for tree in self.counted if tree.alarm != own_alarm]
        own_element = self.cause and self.cause.element_id
        affected = (tree for tree in effects if tree.element_id != own_element or tree.root in self.held_up)
        kinds = Counter(tree.element_type for tree in affected)
        return Impact(kinds[TASK], kinds[BASELINE], others=len(effects) - kinds[TASK] - kinds[BASELINE])

    @cached_property
    def opened(self) -> int:
        return min(tree.opened for tree in self.alarms)

    @cached_property
    def ended(self) -> int | None:
        return max(tree.ends for tree in self.alarms) if all(tree.ending for tree in self.alarms) else None

    @property
    def time_to_repair(self) -> int | None:
        """The seconds until its cause was confirmed to be over or, failing that, all the runs that failed of it."""
        cause = self.cause
        runs = [tree for tree in self.alarms if tree.element_type == TASK]
        decisive = [cause] if cause and is_mended(cause) else [*filter(is_cause, runs)] or runs
        if not decisive or not all(map(is_mended, decisive)):
            return None
        began = min(tree.opened for tree in self.alarms if cause is None or tree.alarm == cause.alarm)
        return max(tree.ends for tree in decisive) - began


def is_mended(tree: TreeSummary) -> bool:
    return bool(tree.ending and tree.ending.confirmed)


def correlate(by_root: dict[str, TreeSummary], links: list[Edge], *, is_history: bool) -> list[Incident]:
    """Every open tree stands in at least one incident, and an effect in the incident of each of its causes.

    The trees are of one scope, and the strongest of the `links` come first.
    """
    effects: dict[str, dict[str, Edge]] = defaultdict(dict)
    for edge in links:
        if edge.cause != edge.effect.root:
            effects[edge.cause].setdefault(edge.effect.root, edge)
    below = {cause: sorted(edges.values(), key=_URGENCY_OF_EFFECT, reverse=True) for cause, edges in effects.items()}
    caused = set(chain.from_iterable(effects.values()))
    incidents = [_incident(cause, by_root, below, is_history) for cause in {*by_root, *effects} - caused]
    # Causes can go round in a circle, through a user's mapping or a task's other runs, but that must hide nothing.
    unreached = caused - {edge.effect.root for incident in incidents for edge in incident.edges}
    for root in sorted(unreached, key=lambda root: (by_root[root].opened, root)):
        if root in unreached:
            incidents.append(_incident(root, by_root, below, is_history))
            unreached -= {tree.root for tree in incidents[-1].alarms}
    return sorted((incident for incident in incidents if incident.counted), key=lambda incident: incident.urgency)


def holding(root: str, incidents: list[Incident]) -> list[Incident]:
    return [incident for incident in incidents if any(tree.root == root for tree in incident.alarms)]


def _incident(cause: str, by_root: dict[str, TreeSummary], below: dict[str, list[Edge]], is_history: bool) -> Incident:
    """`below` has the mildest first, so that the worst comes off the stack first."""
    edges: list[Edge] = []
    reached = {cause}
    stack = list(below.get(cause, ()))
    while stack:
        if (edge := stack.pop()).effect.root not in reached:
            reached.add(edge.effect.root)
            edges.append(edge)
            stack += below.get(edge.effect.root, ())
    return Incident(cause, by_root.get(cause), edges if is_history else _without_dead_ends(edges), is_history)


def _without_dead_ends(edges: list[Edge]) -> list[Edge]:
    """An effect that has ended stays only while something open hangs from it."""
    needed = set()
    kept = []
    for edge in reversed(edges):
        if not edge.effect.ending or edge.effect.root in needed:
            needed.add(edge.cause)
            kept.append(edge)
    return kept[::-1]
