"""Judges what is probably over, from the runs that have finished since an alarm's last alert. None of it is proof.

Dataphin never says that a baseline, a rule or a data source is mended. One related finish gives an alarm a hint, which
only sorts it lower. An incident that is probably over stops paging, so there every run that failed must have finished.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from bridge.alarms.model import BASELINE, TASK, Trait
from bridge.alarms.runs import Run, names_when_finished, table_of
from bridge.alarms.summary import Hint, TreeSummary
from bridge.features.incidents.correlation.evidence import Dependencies, Onset
from bridge.features.incidents.correlation.incidents import Finished, Incident, is_mended
from bridge.features.incidents.correlation.links import find_failures_of_rules

RULES_TASK = "probably over: its task finished at {time}"
KEY_TASK = "probably over: its key task finished at {time}"
LATER_RUN = "probably over: a later run for that date finished at {time}"

Subject = tuple[str, ...]
"""What must finish for an alarm to get a hint: the hint's wording, and then the table, the run or the slot."""
Failures = Mapping[str, list[TreeSummary]]
"""The runs that failed of each rule or data source, by its root."""


class Finish(NamedTuple):
    time: int
    run: Run
    scope: str
    alarm: str = ""


def _slot(scope: str, run: Run) -> Subject | None:
    """Runs in one slot do the same work. Hourly runs share a date, so a run with no due time has no slot."""
    return (LATER_RUN, scope, run.node, run.date, run.due) if run.node and run.date and run.due else None


def can_be_hinted(tree: TreeSummary) -> bool:
    return tree.run is not None or Trait.STRONG_RULE in tree.traits


def name_awaited(tree: TreeSummary) -> str:
    """Any run whose finish gives the tree a hint has this for its table, its instance or its node."""
    if tree.run is None:
        return table_of(tree.subject)
    return tree.run.instance if tree.element_type == BASELINE else tree.run.node


class Finishes:
    """The latest finish of each table, run and slot."""

    def __init__(self) -> None:
        self._latest: dict[Subject, int] = {}

    def add(self, finish: Finish) -> list[Subject]:
        """Returns the subjects that the finish says something of."""
        time, run, scope, _ = finish
        # A historic run writes an old partition, so it says nothing of the one that a rule found wrong.
        table = None if run.historic else (RULES_TASK, scope, table_of(run.task))
        instance = (KEY_TASK, scope, run.instance) if run.instance else None
        subjects = [each for each in (table, instance, _slot(scope, run)) if each]
        for subject in subjects:
            self._latest[subject] = max(time, self._latest.get(subject, 0))
        return subjects

    def hint(self, tree: TreeSummary) -> Hint | None:
        """Only a finish that came after the alarm's last alert counts."""
        subject = subject_of(tree)
        if subject and (time := self._latest.get(subject, 0)) > tree.last_seen:
            return Hint(subject[0], time)
        return None


def subject_of(tree: TreeSummary) -> Subject | None:
    if tree.run is None:
        return (RULES_TASK, tree.scope, table_of(tree.subject)) if Trait.STRONG_RULE in tree.traits else None
    return (KEY_TASK, tree.scope, tree.run.instance) if tree.element_type == BASELINE else _slot(tree.scope, tree.run)


def with_hints(trees: list[TreeSummary], finishes: list[Finish]) -> list[TreeSummary]:
    if not finishes:
        return trees
    latest = Finishes()
    for finish in finishes:
        latest.add(finish)
    # Few alarms await any of these, and a name is much quicker to find than a subject.
    names = {name for finish in finishes for name in names_when_finished(finish.run)}
    return [
        tree.annotated(hint=found) if name_awaited(tree) in names and (found := latest.hint(tree)) else tree
        for tree in trees
    ]


def can_fail_runs(tree: TreeSummary) -> bool:
    return Trait.STRONG_RULE in tree.traits or Trait.DATA_SOURCE in tree.traits


def is_lingering(incident: Incident) -> bool:
    """Whether all that is left of it are alarms that Dataphin never says are over."""
    return all(tree.element_type == BASELINE or can_fail_runs(tree) for tree in incident.counted)


def failures_by_rule(trees: list[TreeSummary], onsets: list[Onset], known: Dependencies) -> Failures:
    failures = defaultdict(list)
    other_rules = {}
    for edge in find_failures_of_rules(trees, onsets, known):
        if edge.effect.element_type == TASK:
            failures[edge.cause].append(edge.effect)
        else:
            other_rules[edge.effect.root] = edge.cause
    return failures | {rule: failures[first] for rule, first in other_rules.items() if rule not in failures}


def probably_over(incident: Incident, failures: Failures) -> list[Finished]:
    """Returns what has finished for each alarm that is left, or nothing unless that can be said of them all."""
    found = [each for tree in incident.counted if (each := _finished(tree, failures.get(tree.root, [])))]
    return found if len(found) == len(incident.counted) else []


def _finished(tree: TreeSummary, failed: list[TreeSummary]) -> Finished | None:
    if tree.element_type == BASELINE:
        return Finished(tree, [tree.run.task], tree.hint.time) if tree.run and tree.hint else None
    if failed and all(is_mended(run) and run.ends > tree.last_seen for run in failed):
        return Finished(tree, sorted({run.element for run in failed}), max(run.ends for run in failed))
    return None
