"""What is worth asking Dataphin, the worst and newest first."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeGuard

from bridge.alarms.model import TASK, Trait
from bridge.alarms.runs import Run
from bridge.alarms.scope import scope_of
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY, MAX_SKEW
from bridge.features.incidents.correlation.delays import CAUSE_TRAITS, blockers_among, is_cause, is_waiting
from bridge.features.incidents.correlation.evidence import Onset
from bridge.features.incidents.correlation.links import RULE_TO_FAILURE, by_table
from bridge.features.incidents.correlator import read_onsets
from bridge.features.incidents.lineage.learned import instances_carried, instances_known, read_readers
from bridge.store.database import Database

_TONIGHT = DAY
# The API is asked about production only.
_PRODUCTION = ("", "prod", "production")


@dataclass
class RunsQuestion:
    """Have these runs, of one project and business date, succeeded?"""

    project_id: str
    date: str
    runs: dict[str, Run] = field(default_factory=dict)
    scope: str = ""


@dataclass
class DownstreamQuestion:
    """`later_date` is the newest business date with a late run, if that is after the run's own."""

    run: Run
    later_date: str = ""


@dataclass
class ReadersQuestion:
    source: TreeSummary


Question = RunsQuestion | DownstreamQuestion | ReadersQuestion


class Planned(NamedTuple):
    """`since` is when the newest alarm behind the question last alerted."""

    since: int
    question: Question


@dataclass
class Plan:
    """`alarms` are the open ones of each run. `rules` has, for each strong rule, the runs that failed of it."""

    rules: list[tuple[TreeSummary, set[str]]]
    left_out: int
    """How many open alarms are of another tenant or env."""
    questions: dict[tuple[str, ...], Planned] = field(default_factory=dict)
    """By a key that is the same in every pass."""
    alarms: dict[str, list[TreeSummary]] = field(default_factory=lambda: defaultdict(list))

    def add(self, key: tuple[str, ...], since: int, question: Question) -> Question:
        planned = self.questions.get(key, Planned(since, question))
        self.questions[key] = planned._replace(since=max(since, planned.since))
        return planned.question

    def ask_state(self, run: Run, tree: TreeSummary) -> None:
        new = RunsQuestion(run.project_id, run.date, scope=tree.scope)
        question = self.add(("runs", run.project_id, run.date), tree.last_seen, new)
        assert isinstance(question, RunsQuestion)
        question.runs[run.instance] = run


def can_ask_about(run: Run | None) -> TypeGuard[Run]:
    return bool(run and run.instance and run.project_id.isdecimal())


def scopes_asked_about(label: str) -> set[str]:
    return {scope_of(label, env) for env in _PRODUCTION}


async def make_plan(db: Database, every: list[TreeSummary], label: str) -> Plan:
    """Of `every` open alarm it plans for one tenant's alone, since another's run of the same id is another run."""
    scopes = scopes_asked_about(label)
    trees = [tree for tree in every if tree.scope in scopes]
    trees.sort(key=lambda tree: (tree.masked, tree.severity, -tree.opened))
    by_root = {tree.root: tree for tree in trees}
    oldest_rule = min((tree.opened for tree in trees if Trait.STRONG_RULE in tree.traits), default=db.now())
    span = (min(db.now() - _TONIGHT, oldest_rule - RULE_TO_FAILURE), db.now() + MAX_SKEW)
    onsets = await read_onsets(db.store, [span], scopes)
    failed_of_rule = _runs_failed_of_rules(by_root, onsets)
    ended = [each for each in reversed(onsets) if each.trait in CAUSE_TRAITS and each.time > db.now() - _TONIGHT]
    causes = [blocker.run for blocker in blockers_among(trees)] + [onset.run for onset in ended if onset.run]
    known = await instances_known(db.store, label, causes)
    newest = max((tree.run.date for tree in trees if tree.run and is_waiting(tree)), default="")
    carried = await instances_carried(db.store, label, [newest])
    rules = [(by_root[root], {run.instance for run in runs}) for root, runs in failed_of_rule.items()]
    plan = Plan(rules, left_out=len(every) - len(trees))
    for tree in trees:
        if Trait.DATA_SOURCE in tree.traits and tree.subject.isdecimal():
            readers = await read_readers(db.store, tree)
            if readers is None or readers.opened < tree.opened:
                plan.add(("readers", tree.subject), tree.last_seen, ReadersQuestion(tree))
        if tree.element_type == TASK and can_ask_about(tree.run):
            plan.alarms[tree.run.instance].append(tree)
            below = _what_is_below(tree.run, newest)
            # Tonight's runs did not exist when an earlier date's failure was first asked about.
            if is_cause(tree) and tree.run.instance not in (carried if below.later_date else known):
                plan.add(("downstream", tree.run.instance, below.later_date), tree.last_seen, below)
            plan.ask_state(tree.run, tree)
        for run in failed_of_rule.get(tree.root, ()):
            if can_ask_about(run):
                plan.ask_state(run, tree)
    # A cause that has cleared is asked about too, since its effects outlast it.
    for onset in ended:
        if can_ask_about(onset.run) and onset.run.instance not in known:
            below = _what_is_below(onset.run, newest)
            plan.add(("downstream", onset.run.instance, below.later_date), onset.time, below)
    return plan


def _what_is_below(run: Run, newest_date: str) -> DownstreamQuestion:
    is_earlier = not run.historic and "" < run.date < newest_date
    return DownstreamQuestion(run, later_date=newest_date if is_earlier else "")


def _runs_failed_of_rules(by_root: Mapping[str, TreeSummary], onsets: list[Onset]) -> dict[str, set[Run]]:
    """For each open strong rule, the runs of its task that failed while it was firing."""
    failures = by_table(onsets, Trait.FAILURE, by_root)
    runs = defaultdict(set)
    for table, rules in by_table(onsets, Trait.STRONG_RULE, by_root).items():
        for rule in {onset.root: onset for onset in rules if onset.root in by_root}.values():
            earliest = by_root[rule.root].opened - RULE_TO_FAILURE
            for failure in failures.get(table, ()):
                if failure.run and earliest <= failure.time <= rule.time + RULE_TO_FAILURE:
                    runs[rule.root].add(failure.run)
    return runs
