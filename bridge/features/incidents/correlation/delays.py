"""Finds the failed or overrunning runs that hold up a late run, or a baseline's key task."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from bridge.alarms.model import BASELINE, Trait
from bridge.alarms.runs import Run
from bridge.alarms.summary import TreeSummary
from bridge.common.dataphin_times import read_seconds
from bridge.features.incidents.correlation.blockers import CAUSES_KEPT, Blocker, LaterRuns, Reached, on_their_dates
from bridge.features.incidents.correlation.evidence import Dependencies
from bridge.features.incidents.correlation.graph import Graph, names_of

# These are asked of every alarm, and to look a member up in its enum takes longer than the rest of the question.
CAUSE_TRAITS = frozenset({Trait.FAILURE, Trait.OVERRUN})
_LATE = Trait.LATE


class Delay(NamedTuple):
    blocker: Blocker
    waiting: TreeSummary
    is_from_dataphin: bool


def is_cause(tree: TreeSummary) -> bool:
    """A run that failed or overran is no other run's effect: with its upstream stuck, it could not have started."""
    return not CAUSE_TRAITS.isdisjoint(tree.traits)


def is_late(tree: TreeSummary) -> bool:
    return _LATE in tree.traits and not is_cause(tree)


def is_waiting(tree: TreeSummary) -> bool:
    return tree.run is not None and (tree.element_type == BASELINE or is_late(tree))


def latest_attempts(mended: list[TreeSummary], still_open: list[TreeSummary]) -> list[TreeSummary]:
    """One run is one cause, so a run that has failed again since it was mended counts only by its latest failure."""
    latest = {tree.alarm: tree for tree in sorted(mended, key=lambda tree: tree.opened)}
    failing = {tree.alarm for tree in still_open if tree.alarm in latest and is_cause(tree)}
    return [tree for alarm, tree in latest.items() if alarm not in failing]


def blockers_among(trees: Iterable[TreeSummary]) -> list[Blocker]:
    return [
        Blocker(tree.root, tree.run, tree.opened, tree.ended or math.inf, tree.hint.time if tree.hint else math.inf)
        for tree in trees
        if tree.run and is_cause(tree)
    ]


class Holdups:
    """Finds what holds up each of the `waiting`. The walk through the dependencies is reused from `earlier`."""

    def __init__(
        self, waiting: list[TreeSummary], blockers: list[Blocker], known: Dependencies, earlier: "Holdups | None" = None
    ) -> None:
        self.waiting = waiting
        self.blockers = sorted(blockers, key=lambda blocker: (-blocker.ended, blocker.since, blocker.root))
        self._known = known
        runs = [tree.run for tree in waiting if tree.run]
        self._dates = {run.date for run in runs}
        self._graph = _joined_by(known.graph, chain(runs, (blocker.run for blocker in blockers)))
        same = earlier if earlier and earlier._walk == self._walk else None
        self._reached: dict[str, Reached] = same._reached if same else on_their_dates(*self._walk)
        self._later: LaterRuns = same._later if same else LaterRuns(*self._walk)
        self.delays = list(self._delays(waiting))

    def of_another(self, tree: TreeSummary) -> list[Delay] | None:
        """What would hold up one more run. None if it is on a new date, or links two names of one task."""
        if tree.run is None or tree.run.date not in self._dates:
            return None
        return list(self._delays([tree])) if _joined_by(self._graph, [tree.run]) is self._graph else None

    @property
    def _walk(self) -> tuple[set[str], list[Blocker], Graph]:
        return self._dates, self.blockers, self._graph

    def _delays(self, waiting: list[TreeSummary]) -> Iterator[Delay]:
        """Blames the blockers that were there while a run waited or, failing those, the one that was mended last."""
        instances = {tree.run.instance for tree in waiting if tree.run}
        by_instance = _by_instance(instances, self.blockers, self._known.downstream)
        for tree in waiting:
            assert tree.run
            told = by_instance.get(tree.run.instance, ())
            tasks = self._reached.get(tree.run.date, {})
            name, node = self._graph.names_of(tree.run)
            found = tasks.get(name, [])
            earlier_runs = self._later.holding_up(tree.run)
            if told or earlier_runs or node in tasks:
                candidates = dict.fromkeys([*told, *found, *tasks.get(node, ()), *earlier_runs])
                found = [blocker for blocker in candidates if self._can_hold_up(blocker, tree)]
            if tree.ending:
                found = [blocker for blocker in found if blocker.since < tree.ends]
            if tree.element_type != BASELINE and not tree.run.historic:
                found = [blocker for blocker in found if not blocker.run.historic]
            overlapping = [blocker for blocker in found if blocker.ended > tree.opened]
            for blocker in overlapping[:CAUSES_KEPT] or sorted(found, key=lambda blocker: blocker.ended)[-1:]:
                yield Delay(blocker, tree, blocker in told)

    def _can_hold_up(self, blocker: Blocker, tree: TreeSummary) -> bool:
        """A run of an earlier date or hour counts only if it was still unfinished when this one's turn came."""
        run = tree.run
        assert run
        if not is_of_another_turn(blocker.run, run):
            return True
        if blocker.run.historic and not run.historic:
            return False
        finished = min(blocker.ended, blocker.redone)
        return finished > tree.opened or finished > (read_seconds(run.due, self._known.zone) or math.inf)


def is_of_another_turn(cause: Run, run: Run) -> bool:
    """Whether the cause is of another business date, or is another run of the same task."""
    if cause.date != run.date:
        return bool(cause.date and run.date)
    return cause.task == run.task and cause.instance != run.instance


def _joined_by(graph: Graph, runs: Iterable[Run]) -> Graph:
    """A task's first alert may be the first to show that a name and a node id in the file are one task."""
    return graph.joined({node: name for name, node in map(names_of, runs)}) if graph.mixes_spellings else graph


def _by_instance(
    wanted: set[str], blockers: list[Blocker], downstream: Mapping[str, Sequence[str]]
) -> dict[str, list[Blocker]]:
    found: dict[str, list[Blocker]] = defaultdict(list)
    for blocker in blockers:
        if blocker.run.instance not in wanted and blocker.run.instance not in downstream:
            continue
        own = [blocker.run.instance] if blocker.run.instance else []  # A baseline's key task may be the blocker itself.
        for instance in wanted.intersection([*own, *downstream.get(blocker.run.instance, ())]):
            if len(found[instance]) < CAUSES_KEPT:
                found[instance].append(blocker)
    return found
