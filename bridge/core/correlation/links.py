"""Each kind of evidence that one alarm caused another. No kind gives more links than there are alarms and names."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bridge.core.correlation import bursts
from bridge.core.durations import HOUR, spell_duration
from bridge.core.keys import split_alarm_key
from bridge.core.model import SCHEDULER, TASK, Role, Trait
from bridge.core.summary import Summary

RULE_TO_FAILURE = HOUR
# Onsets this far before and after a failure decide whether it belongs to a burst.
LOOKS_BACK = bursts.LONGEST + HOUR + RULE_TO_FAILURE
LOOKS_AHEAD = bursts.LONGEST + RULE_TO_FAILURE
_LOGICAL_PREFIX = "ld_"


class Onset(NamedTuple):
    """When a task failed or a rule fired, whether or not its tree is still open."""

    time: int
    root: str
    trait: str
    subject: str
    alarm: str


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


def find_edges(trees: list[Summary], onsets: list[Onset]) -> Iterator[Edge]:
    """The strongest evidence comes first."""
    by_root = {tree.root: tree for tree in trees}
    onsets = sorted(onsets)
    yield from _named(trees)
    yield from _probable(by_root, onsets)
    yield from _same_element(trees)
    yield from _in_bursts(by_root, onsets)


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


def _table(subject: str) -> str:
    """A logical table is named after its business unit, as LD_trade.orders, and its task after the project."""
    return subject.casefold().removeprefix(_LOGICAL_PREFIX)


def _first_near(onsets: Sequence[Onset], time: int, within: int) -> Onset | None:
    """`onsets` are in order."""
    first = bisect_left(onsets, time - within, key=lambda onset: onset.time)
    return onsets[first] if first < len(onsets) and onsets[first].time <= time + within else None


def _by_table(onsets: list[Onset], trait: Trait, by_root: Mapping[str, Summary]) -> dict[str, list[Onset]]:
    found = defaultdict(list)
    for onset in onsets:
        if onset.trait == trait and onset.subject:
            names = {_table(onset.subject)}
            tree = by_root.get(onset.root)
            if tree and tree.project and onset.subject.casefold().startswith(_LOGICAL_PREFIX):
                names.add(_table(f"{tree.project}.{onset.subject.partition('.')[2]}"))
            for name in names:
                found[name].append(onset)
    return found


def _probable(by_root: Mapping[str, Summary], onsets: list[Onset]) -> Iterator[Edge]:
    """The first rule that fired near a failure is its cause, and the table's other rules stand under that one."""
    onsets = [onset for onset in onsets if onset.root in by_root]
    failures = _by_table(onsets, Trait.FAILURE, by_root)
    for table, rules in _by_table(onsets, Trait.STRONG_RULE, by_root).items():
        causes = {}
        for failure in failures.get(table, ()):
            if rule := _first_near(rules, failure.time, RULE_TO_FAILURE):
                causes[failure] = rule.root
                gap = {"gap": spell_duration(abs(failure.time - rule.time))}
                wording = "failed within {gap} of a strong rule on its table"
                yield Edge(rule.root, by_root[failure.root], Evidence("probable", wording, gap))
        leading = set(causes.values())
        for rule in rules:
            if rule.root not in leading and (near := _first_near(failures.get(table, ()), rule.time, RULE_TO_FAILURE)):
                evidence = Evidence("same element", "another strong rule on that table, which may also be the cause")
                yield Edge(causes[near], by_root[rule.root], evidence)


def _same_element(trees: list[Summary]) -> Iterator[Edge]:
    """The metrics of one job or API, the runs of one task, and the scheduler's failures."""
    related = [tree for tree in trees if Trait.METRIC in tree.traits or tree.element_type in (TASK, SCHEDULER)]
    first: dict[int, Summary] = {}
    for tree in sorted(related, key=lambda tree: (tree.opened, tree.root)):
        if (leader := first.setdefault(tree.element_id, tree)) is not tree:
            gap = {"gap": spell_duration(tree.opened - leader.opened)}
            yield Edge(leader.root, tree, Evidence("same element", "opened {gap} later on the same element", gap))


def _in_bursts(by_root: Mapping[str, Summary], onsets: list[Onset]) -> Iterator[Edge]:
    sources = [onset for onset in onsets if onset.trait == Trait.DATA_SOURCE and onset.root in by_root]
    for burst in bursts.find_bursts(_unexplained_failures(by_root, onsets)):
        cause = f"burst_{burst.start}"
        wording = "one of {count} task failures in {span}"
        facts = {"count": f"{burst.tasks:,}", "span": spell_duration(burst.end - burst.start)}
        if source := _first_near(sources, burst.start, bursts.WINDOW):
            cause = source.root
            wording += ", which began within {gap} of the data source's alarm"
            facts["gap"] = spell_duration(abs(burst.start - source.time))
        evidence = Evidence("burst", wording, facts)
        yield from (Edge(cause, by_root[each.root], evidence) for each in burst.failures if each.root in by_root)


def _unexplained_failures(by_root: Mapping[str, Summary], onsets: list[Onset]) -> list[bursts.Failure]:
    rules = _by_table(onsets, Trait.STRONG_RULE, by_root)
    return [
        bursts.Failure(onset.time, onset.root, task=split_alarm_key(onset.alarm).element)
        for onset in onsets
        if onset.trait == Trait.FAILURE
        and not _first_near(rules.get(_table(onset.subject), ()), onset.time, RULE_TO_FAILURE)
    ]
