"""Correlation: which open alarms probably caused which. See docs/queries.md."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bridge.core.correlation import bursts
from bridge.core.durations import HOUR, spell_duration
from bridge.core.model import Role, Trait
from bridge.core.summary import Summary

RULE_TO_FAILURE = HOUR
# Onsets this far before and after a failure decide whether it belongs to a burst.
LOOKS_BACK = bursts.LONGEST + HOUR + RULE_TO_FAILURE
LOOKS_AHEAD = bursts.LONGEST + RULE_TO_FAILURE


class Onset(NamedTuple):
    """When a task failed or a strong rule fired, whether or not its tree is still open."""

    time: int
    root: str
    trait: str
    subject: str


class Evidence(NamedTuple):
    """`wording` is a template for `facts`, kept apart so that the console can translate it."""

    kind: str
    wording: str
    facts: dict[str, str] = {}  # noqa: RUF012 (never changed)

    @property
    def text(self) -> str:
        return self.wording.format_map(self.facts)


class Edge(NamedTuple):
    """`cause` is a root, or the id of a burst that has no known cause."""

    cause: str
    effect: Summary
    evidence: Evidence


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
    for edge in (*_named(trees), *_probable(trees), *_same_element(trees), *_in_bursts(trees, onsets)):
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


def _named(trees: list[Summary]) -> Iterator[Edge]:
    by_alarm = {tree.alarm: tree for tree in trees}
    for wanted in (Role.CAUSE, Role.EFFECT):
        for tree in trees:
            for link in tree.links:
                if link.role is wanted and (other := by_alarm.get(link.alarm)):
                    if link.role is Role.CAUSE:
                        yield Edge(other.root, tree, Evidence("named", "the baseline names this run as its key task"))
                    else:
                        yield Edge(tree.root, other, Evidence("named", "the baseline reports this run"))


def _probable(trees: list[Summary]) -> Iterator[Edge]:
    rules = defaultdict(list)
    for tree in trees:
        if Trait.STRONG_RULE in tree.traits and tree.subject:
            rules[tree.subject.casefold()].append(tree)
    for task in trees:
        for failed in task.traits.get(Trait.FAILURE, ()):
            for rule in rules.get(task.subject.casefold(), ()):
                if (gap := _gap(rule.traits[Trait.STRONG_RULE], failed)) <= RULE_TO_FAILURE:
                    wording = "failed within {gap} of a strong rule on its table"
                    yield Edge(rule.root, task, Evidence("probable", wording, {"gap": spell_duration(gap)}))


def _gap(times: list[int], time: int) -> int:
    """The distance to the nearest of `times`, which are in order."""
    after = bisect_left(times, time)
    return min(abs(each - time) for each in times[max(0, after - 1) : after + 1])


def _same_element(trees: list[Summary]) -> Iterator[Edge]:
    first: dict[int, Summary] = {}
    for tree in sorted(
        (tree for tree in trees if Trait.METRIC in tree.traits), key=lambda tree: (tree.opened, tree.root)
    ):
        if (leader := first.setdefault(tree.element_id, tree)) is not tree:
            gap = {"gap": spell_duration(tree.opened - leader.opened)}
            yield Edge(leader.root, tree, Evidence("same element", "opened {gap} later on the same element", gap))


def _in_bursts(trees: list[Summary], onsets: list[Onset]) -> Iterator[Edge]:
    by_root = {tree.root: tree for tree in trees}
    sources = [tree for tree in trees if Trait.DATA_SOURCE in tree.traits]
    for burst in bursts.find_bursts(_unexplained_failures(onsets)):
        gap, cause = min(
            ((_gap(tree.traits[Trait.DATA_SOURCE], burst.start), tree.root) for tree in sources), default=(HOUR, "")
        )
        facts = {
            "count": f"{len(burst.roots):,}",
            "span": spell_duration(burst.end - burst.start),
            "gap": spell_duration(gap),
        }
        wording = "one of {count} task failures in {span}"
        if gap <= bursts.WINDOW:
            wording += ", which began within {gap} of the data source's alarm"
        else:
            cause = f"burst_{burst.start}"
        evidence = Evidence("burst", wording, facts)
        yield from (Edge(cause, by_root[root], evidence) for root in burst.roots if root in by_root)


def _unexplained_failures(onsets: list[Onset]) -> list[tuple[int, str]]:
    onsets = sorted(onsets)
    rules = defaultdict(list)
    for onset in onsets:
        if onset.trait == Trait.STRONG_RULE and onset.subject:
            rules[onset.subject.casefold()].append(onset.time)
    return [
        (time, root)
        for time, root, trait, subject in onsets
        if trait == Trait.FAILURE
        and not ((fired := rules.get(subject.casefold())) and _gap(fired, time) <= RULE_TO_FAILURE)
    ]
