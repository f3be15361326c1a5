"""Each kind of evidence that one alarm caused another. No kind gives more than a few links for each alarm.

The trees may include some that have ended: causes whose effects outlast them, or all those of a past span.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter

from bridge.alarms.keys import element_in
from bridge.alarms.model import BASELINE, SCHEDULER, TASK, Role, Trait
from bridge.alarms.runs import Run, table_of
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import HOUR, spell_duration
from bridge.features.incidents.correlation import bursts
from bridge.features.incidents.correlation.delays import Delay, is_late, is_of_another_turn
from bridge.features.incidents.correlation.evidence import (
    BURST,
    DOWNSTREAM,
    LATE,
    Dependencies,
    Edge,
    Evidence,
    Onset,
    first_near,
    group_id,
)

RULE_TO_FAILURE = HOUR
# Onsets this far before and after a failure decide whether it belongs to a burst.
LOOKS_BACK = bursts.LONGEST + HOUR + RULE_TO_FAILURE
LOOKS_AHEAD = bursts.LONGEST + RULE_TO_FAILURE
_MANY_LATE = 5
_TIME_AND_ROOT = attrgetter("time", "root")

_KEY_TASK = Evidence("named", "the baseline names this run as its key task")
_REPORTED = Evidence("named", "the baseline reports this run")
_OTHER_RULE = Evidence("same element", "another strong rule on that table, which may also be the cause")
_SAME_RUN = Evidence("same element", "an earlier failure of the same run")
_READS = Evidence("source", "it reads that data source, and failed while its alarm was open")
_DOWNSTREAM = {
    (TASK, True): Evidence(DOWNSTREAM, "Dataphin lists this run below that one"),
    (TASK, False): Evidence(DOWNSTREAM, "its task depends on that one, and their business date is the same"),
    (BASELINE, True): Evidence(DOWNSTREAM, "Dataphin lists its key task below that run"),
    (BASELINE, False): Evidence(DOWNSTREAM, "its key task depends on that one, and their business date is the same"),
}
_ACROSS_DAYS = {
    (TASK, True): Evidence(DOWNSTREAM, "across days: Dataphin lists this run below that one, of {date}"),
    (TASK, False): Evidence(DOWNSTREAM, "across days: it depends on that task's run of {date}"),
    (BASELINE, True): Evidence(DOWNSTREAM, "across days: Dataphin lists its key task below that run, of {date}"),
    (BASELINE, False): Evidence(DOWNSTREAM, "across days: its key task depends on that task's run of {date}"),
}
_PREVIOUS_RUN = Evidence(DOWNSTREAM, "it waits for that earlier run of its own task")


def find_edges(
    by_root: Mapping[str, TreeSummary],
    onsets: list[Onset],
    delays: list[Delay],
    known: Dependencies,
    *,
    is_history: bool,
) -> Iterator[Edge]:
    """The strongest evidence comes first."""
    trees = list(by_root.values())
    onsets = sorted(onsets, key=_TIME_AND_ROOT)
    named = list(_named(trees))
    held_up = list(
        _held_up(delays, {edge.effect.root for edge in named if not by_root[edge.cause].ended or is_history})
    )
    sourced = list(_reading_a_failed_source(by_root, onsets, known))
    explained = {edge.effect.root for edge in held_up}
    unexplained = [tree for tree in trees if tree.root not in explained and (is_history or not tree.ending)]
    yield from named
    yield from held_up
    yield from _earlier_attempts(delays, by_root) if is_history else ()
    yield from _probable(by_root, onsets)
    yield from sourced
    yield from _same_element(unexplained)
    yield from _in_bursts(by_root, onsets, known, explained={edge.effect.root for edge in sourced})
    yield from _late_together(unexplained)


def find_failures_of_rules(trees: list[TreeSummary], onsets: list[Onset], known: Dependencies) -> Iterator[Edge]:
    """The links from rules and data sources to the runs that failed of them, whether those have ended or not."""
    by_root = {tree.root: tree for tree in trees}
    onsets = sorted(onsets, key=_TIME_AND_ROOT)
    sourced = list(_reading_a_failed_source(by_root, onsets, known))
    yield from _probable(by_root, onsets)
    yield from sourced
    yield from _in_bursts(by_root, onsets, known, explained={edge.effect.root for edge in sourced})


def with_trait(trait: Trait, trees: Iterable[TreeSummary]) -> list[TreeSummary]:
    return [tree for tree in trees if trait in tree.traits]


def _of_trait(trait: Trait, onsets: list[Onset]) -> list[Onset]:
    return [onset for onset in onsets if onset.trait == trait]


def _named(trees: list[TreeSummary]) -> Iterator[Edge]:
    naming = [tree for tree in trees if tree.links]
    if not naming:
        return
    named = {link.alarm for tree in naming for link in tree.links}
    by_alarm = defaultdict(list)
    for tree in sorted((tree for tree in trees if tree.alarm in named), key=lambda tree: tree.opened):
        by_alarm[tree.alarm].append(tree)
    for wanted in (Role.CAUSE, Role.EFFECT):
        for tree in naming:
            for link in tree.links:
                if link.role is wanted and (other := _open_at_or_after(by_alarm.get(link.alarm, ()), link.since)):
                    yield (
                        Edge(other.root, tree, _KEY_TASK) if wanted is Role.CAUSE else Edge(tree.root, other, _REPORTED)
                    )


def _open_at_or_after(episodes: Sequence[TreeSummary], time: int) -> TreeSummary | None:
    """An episode that is still open comes first, since a rerun that fails again is what holds the baseline up now."""
    if episodes and not episodes[-1].ended:
        return episodes[-1]
    return next((tree for tree in episodes if tree.ends >= time), None)


def _held_up(delays: list[Delay], named: set[str]) -> Iterator[Edge]:
    """A baseline that names a run which has an alarm stands under that run, and so under what holds that one up."""
    for blocker, waiting, is_from_dataphin in delays:
        if waiting.element_type != BASELINE:
            yield Edge(blocker.root, waiting, _downstream(blocker.run, waiting, is_from_dataphin))
        elif waiting.root not in named:
            is_key_task = waiting.run and waiting.run.instance == blocker.run.instance
            evidence = _KEY_TASK if is_key_task else _downstream(blocker.run, waiting, is_from_dataphin)
            yield Edge(blocker.root, waiting, evidence)


def _downstream(cause: Run, waiting: TreeSummary, is_from_dataphin: bool) -> Evidence:
    assert waiting.run
    kind = BASELINE if waiting.element_type == BASELINE else TASK
    if not is_of_another_turn(cause, waiting.run):
        return _DOWNSTREAM[kind, is_from_dataphin]
    if cause.date != waiting.run.date:
        return _ACROSS_DAYS[kind, is_from_dataphin]._replace(facts={"date": cause.date})
    return _PREVIOUS_RUN if kind == TASK else _DOWNSTREAM[kind, is_from_dataphin]


def _earlier_attempts(delays: list[Delay], by_root: Mapping[str, TreeSummary]) -> Iterator[Edge]:
    """A run that failed twice while another waited for it is one cause, which its latest failure stands for."""
    attempts = defaultdict(list)
    for delay in delays:
        attempt = by_root[delay.blocker.root]
        attempts[delay.waiting.root, attempt.alarm].append(attempt)
    for of_one_run in attempts.values():
        *earlier, latest = sorted(of_one_run, key=lambda tree: tree.opened)
        yield from (Edge(latest.root, tree, _SAME_RUN) for tree in earlier)


def by_table(onsets: list[Onset], trait: Trait, by_root: Mapping[str, TreeSummary]) -> dict[str, list[Onset]]:
    found = defaultdict(list)
    for onset in onsets:
        if onset.trait == trait and onset.subject:
            table = table_of(onset.subject)
            found[table].append(onset)
            # A business unit need not be named after the project that holds the logical table's task.
            if table != onset.subject.casefold() and (tree := by_root.get(onset.root)) and tree.project:
                in_project = table_of(f"{tree.project}.{onset.subject.partition('.')[2]}")
                if in_project != table:
                    found[in_project].append(onset)
    return found


def _probable(by_root: Mapping[str, TreeSummary], onsets: list[Onset]) -> Iterator[Edge]:
    """The first rule that fired near a failure is its cause, and the table's other rules stand under that one."""
    if not by_table(onsets, Trait.STRONG_RULE, by_root):
        return
    onsets = [onset for onset in onsets if onset.root in by_root]
    rules_by_table = by_table(onsets, Trait.STRONG_RULE, by_root)
    failures = by_table(onsets, Trait.FAILURE, by_root)
    for table, rules in rules_by_table.items():
        causes = {}
        for failure in failures.get(table, ()):
            if rule := first_near(rules, failure.time, RULE_TO_FAILURE):
                causes[failure.time, failure.root] = rule.root
                gap = {"gap": spell_duration(abs(failure.time - rule.time))}
                wording = "failed within {gap} of a strong rule on its table"
                yield Edge(rule.root, by_root[failure.root], Evidence("probable", wording, gap))
        leading = set(causes.values())
        for rule in rules:
            if rule.root not in leading and (near := first_near(failures.get(table, ()), rule.time, RULE_TO_FAILURE)):
                yield Edge(causes[near.time, near.root], by_root[rule.root], _OTHER_RULE)


def _readers_of(source: str, known: Dependencies) -> set[str]:
    name = source.casefold()
    of_earlier_dates = (task for task, _ in known.graph.later_dates.get(name, ()))
    return {*known.graph.same_date.get(name, ()), *of_earlier_dates, *known.readers.get(name, ())}


def _reading_a_failed_source(
    by_root: Mapping[str, TreeSummary], onsets: list[Onset], known: Dependencies
) -> Iterator[Edge]:
    sources = defaultdict(list)
    for source in sorted(with_trait(Trait.DATA_SOURCE, by_root.values()), key=lambda tree: tree.opened):
        for reader in _readers_of(source.subject, known):
            sources[reader].append(source)
    for onset in _of_trait(Trait.FAILURE, onsets) if sources else ():
        if onset.run and onset.root in by_root:
            task = onset.run.task.casefold()
            names = (task, onset.run.node.casefold(), task.partition(".")[2])
            if sources.keys().isdisjoint(names):
                continue
            # A connectivity rule is only checked now and then, so the first tasks can fail a little before it fires.
            failing = (
                source
                for name in names
                for source in sources.get(name, ())
                if source.opened - bursts.WINDOW <= onset.time <= (source.ended or math.inf)
            )
            if found := next(failing, None):
                yield Edge(found.root, by_root[onset.root], _READS)


def _same_element(trees: list[TreeSummary]) -> Iterator[Edge]:
    """Links the metrics of one job or API, the scheduler's failures, and one task's current or historic runs."""
    alarms_of = Counter([tree.element_id for tree in trees])
    if len(alarms_of) == len(trees):
        return
    not_alone = (tree for tree in trees if alarms_of[tree.element_id] > 1)
    related = [tree for tree in not_alone if Trait.METRIC in tree.traits or tree.element_type in (TASK, SCHEDULER)]
    leaders: dict[tuple[int, bool], TreeSummary] = {}
    for tree in sorted(related, key=lambda tree: (tree.opened, tree.root)):
        leader = leaders.get((tree.element_id, tree.is_historic))
        if leader is None or (leader.ended or math.inf) <= tree.opened:
            leaders[tree.element_id, tree.is_historic] = tree
        else:
            gap = {"gap": spell_duration(tree.opened - leader.opened)}
            yield Edge(leader.root, tree, Evidence("same element", "opened {gap} later on the same element", gap))


def _in_bursts(
    by_root: Mapping[str, TreeSummary], onsets: list[Onset], known: Dependencies, explained: set[str]
) -> Iterator[Edge]:
    """A data source is only suspected while it is not known which tasks read it."""
    sources = [
        onset
        for onset in _of_trait(Trait.DATA_SOURCE, onsets)
        if onset.root in by_root and not _readers_of(onset.subject, known)
    ]
    failures = _unexplained_failures(by_root, onsets, explained)
    historic = {onset.root for onset in onsets if onset.run and onset.run.historic}
    starts = set()
    # Current and historic runs are counted apart, so that 补数据 cannot bury tonight's failure.
    for burst in chain(
        bursts.find_bursts([each for each in failures if each.root not in historic]),
        bursts.find_bursts([each for each in failures if each.root in historic]),
    ):
        name = f"{burst.start}_historic" if burst.start in starts else burst.start
        starts.add(burst.start)
        cause = group_id(BURST, name, onsets[0].scope)
        wording = "one of {count} task failures in {span}"
        facts = {"count": f"{burst.tasks:,}", "span": spell_duration(burst.end - burst.start)}
        if source := first_near(sources, burst.start, bursts.WINDOW):
            cause = source.root
            wording += ", which began within {gap} of the data source's alarm"
            facts["gap"] = spell_duration(abs(burst.start - source.time))
        evidence = Evidence("burst", wording, facts)
        yield from (Edge(cause, by_root[each.root], evidence) for each in burst.failures if each.root in by_root)


def _unexplained_failures(
    by_root: Mapping[str, TreeSummary], onsets: list[Onset], explained: set[str]
) -> list[bursts.Failure]:
    rules = by_table(onsets, Trait.STRONG_RULE, by_root)
    return [
        bursts.Failure(onset.time, onset.root, element_in(onset.alarm))
        for onset in _of_trait(Trait.FAILURE, onsets)
        if onset.root not in explained
        and not (rules and (own := rules.get(table_of(onset.subject))) and first_near(own, onset.time, RULE_TO_FAILURE))
    ]


def _late_together(trees: list[TreeSummary]) -> Iterator[Edge]:
    by_date = defaultdict(list)
    for tree in with_trait(Trait.LATE, trees):
        if tree.run and is_late(tree):
            by_date[tree.run.date].append(tree)
    for date, late in by_date.items():
        if len({tree.element_id for tree in late}) >= _MANY_LATE:
            evidence = Evidence("late", "one of {count} late runs with no known cause", {"count": f"{len(late):,}"})
            yield from (Edge(group_id(LATE, date, tree.scope), tree, evidence) for tree in late)
