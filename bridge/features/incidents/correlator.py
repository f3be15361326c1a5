"""Reads what correlation needs: now, at a past moment, or for a span."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter

from bridge.alarms import codec
from bridge.alarms.model import Trait
from bridge.alarms.reading.reader import Reader
from bridge.alarms.reading.span import Span
from bridge.alarms.reading.summaries import trees_between
from bridge.alarms.runs import Run
from bridge.alarms.summary import TreeSummary
from bridge.common.clocks import is_within
from bridge.common.durations import DAY, MAX_SKEW, MINUTE
from bridge.common.ids import shard_of
from bridge.features.failures.stored import Failures
from bridge.features.incidents.correlation.blockers import Blocker
from bridge.features.incidents.correlation.delays import (
    CAUSE_TRAITS,
    Delay,
    Holdups,
    blockers_among,
    is_waiting,
    latest_attempts,
)
from bridge.features.incidents.correlation.evidence import Dependencies, Onset
from bridge.features.incidents.correlation.graph import Graph
from bridge.features.incidents.correlation.incidents import Incident, correlate
from bridge.features.incidents.correlation.links import LOOKS_AHEAD, LOOKS_BACK, find_edges, with_trait
from bridge.features.incidents.correlation.recovery import (
    can_fail_runs,
    failures_by_rule,
    is_lingering,
    probably_over,
)
from bridge.features.incidents.lineage.imports import Lineage, read_lineage_at
from bridge.features.incidents.lineage.learned import instances_carried, read_downstream, read_readers
from bridge.features.incidents.lineage.spellings import with_spellings_joined
from bridge.runtime.breaks import Breaks
from bridge.store.base import Store
from bridge.store.concurrency import together
from bridge.store.database import Database
from bridge.store.tables import CLOSED_TREES, ONSETS

# A run that was mended longer ago than this before another was late is not taken for its cause.
DELAY_LASTS = DAY
# A mended run of an earlier date is looked for among those that began to fail this long before another was late.
_CARRIED_FOR = 7 * DAY
_SPELLINGS_LAST = 10 * MINUTE
_NO_GRAPH = Graph()
_TIME = attrgetter("time")
_ONSET_COLUMNS = ["time", "root", "trait", "subject", "alarm", "run", "scope"]


class Lookups:
    """What correlation reads from the store. It keeps the imported dependencies, which are large and seldom change."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lineages: dict[str, Lineage | None] = {}
        self._spellings_read: dict[str, int] = {}

    async def onsets(self, spans: Iterable[tuple[int, int]], scope: str) -> list[Onset]:
        return await read_onsets(self._db.store, spans, {scope})

    async def closed_trees(self, onsets: list[Onset]) -> list[TreeSummary]:
        return await closed_trees_of(self._db.store, onsets)

    async def graph(self, tenant: str, at: int | None) -> Graph:
        held = self._lineages.get(tenant)
        lineage = self._lineages[tenant] = await read_lineage_at(self._db, at, tenant, held)
        if lineage is None:
            return _NO_GRAPH
        now = self._db.now()
        if lineage is not held or not is_within(_SPELLINGS_LAST, self._spellings_read.get(tenant), now):
            lineage.graph = await with_spellings_joined(self._db.store, lineage.graph)
            self._spellings_read[tenant] = now
        return lineage.graph

    async def carried(self, tenant: str, dates: set[str]) -> set[str]:
        return await instances_carried(self._db.store, tenant, dates)

    async def downstream(self, tenant: str, runs: list[Run]) -> dict[str, list[str]]:
        return await read_downstream(self._db.store, tenant, runs)

    async def readers(self, sources: list[TreeSummary]) -> dict[str, list[str]]:
        readers = await together(read_readers(self._db.store, source) for source in sources)
        return {source.subject.casefold(): found.tasks for source, found in zip(sources, readers, strict=True) if found}


class _OnsetsOfScope:
    """The onsets that one question has read. It asks for spans that overlap, and a storm's are costly to read twice."""

    def __init__(self, lookups: Lookups, scope: str) -> None:
        self._lookups = lookups
        self._scope = scope
        self._spans_read: list[tuple[int, int]] = []
        self._onsets: list[Onset] = []

    async def within(self, spans: list[tuple[int, int]]) -> list[Onset]:
        """The spans must be in order, and must not overlap."""
        unread = [gap for start, stop in spans for gap in self._gaps(start, stop)]
        self._onsets = sorted(self._onsets + await self._lookups.onsets(unread, self._scope), key=_TIME)
        self._spans_read = sorted(self._spans_read + unread)
        place = partial(bisect_left, self._onsets, key=_TIME)
        return [onset for start, stop in spans for onset in self._onsets[place(start) : place(stop)]]

    def _gaps(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        for read_from, read_to in [*self._spans_read, (stop, stop)]:
            if start < min(read_from, stop):
                yield start, min(read_from, stop)
            start = max(start, read_to)


class Correlator:
    """`holdups` are those of the latest question, by scope."""

    def __init__(self, db: Database, lookups: Lookups | None = None) -> None:
        self._db = db
        self._lookups = lookups or Lookups(db)
        self.holdups: dict[str, Holdups] = {}
        self._ends_of_earlier_causes: dict[str, int] = {}

    async def incidents(self, trees: list[TreeSummary], at: int | None = None) -> list[Incident]:
        """`trees` are those that are open, now or `at` that moment."""
        if at is not None:
            # An alarm that ended after that moment must not pass for mended.
            trees = [replace(tree, ending=None) if tree.ending else tree for tree in trees]
        found = [incident for own in _by_scope(trees) for incident in await self._incidents_in_scope(own, at)]
        return sorted(found, key=lambda incident: incident.urgency)

    async def _incidents_in_scope(self, trees: list[TreeSummary], at: int | None) -> list[Incident]:
        breaks = Breaks()
        waiting = [tree for tree in trees if is_waiting(tree)]
        sources = with_trait(Trait.DATA_SOURCE, trees)
        scope, tenant = trees[0].scope, trees[0].tenant
        graph = await self._lookups.graph(tenant, at) if waiting or sources else _NO_GRAPH
        onsets = _OnsetsOfScope(self._lookups, scope)
        mended: list[TreeSummary] = []
        blockers: list[Blocker] = []
        if waiting:
            mended = latest_attempts(await self._mended_causes(trees, waiting, graph, onsets, at), still_open=trees)
            blockers = blockers_among([*trees, *mended])
        known = await self._dependencies(tenant, sources, blockers, graph)
        await breaks.take_if_due()
        holdups = self.holdups[scope] = Holdups(waiting, blockers, known, self.holdups.get(scope))
        delays = holdups.delays
        holding_up = {delay.blocker.root for delay in delays}
        shown = [*trees, *(tree for tree in mended if tree.root in holding_up)]
        await breaks.take_if_due()
        incidents = await self._correlate(shown, delays, known, onsets, at)
        if lingering := [incident for incident in incidents if is_lingering(incident)]:
            await self._judge_lingering(lingering, trees, known, onsets, at)
        return incidents

    async def _judge_lingering(
        self,
        lingering: list[Incident],
        trees: list[TreeSummary],
        known: Dependencies,
        of_scope: _OnsetsOfScope,
        at: int | None,
    ) -> None:
        """A rule or a data source says nothing when it is mended, so the runs that failed of it are looked up."""
        now = at or self._db.now()
        rules = [tree for incident in lingering for tree in incident.counted if can_fail_runs(tree)]
        spans = [(min(rule.opened for rule in rules) - LOOKS_BACK, now + 1)] if rules else []
        onsets = await of_scope.within(spans)
        ended = await self._ended_trees([onset for onset in onsets if onset.trait == Trait.FAILURE], trees, now)
        failures = failures_by_rule([*trees, *ended], onsets, known) if rules else {}
        for incident in lingering:
            incident.probably_over = probably_over(incident, failures)

    async def past_incidents(self, span: Span, open_now: list[TreeSummary]) -> list[Incident]:
        """Reads the day before the span too, so that an incident which began then has its cause."""
        db = self._db
        until = db.now() if span.until is None else span.until
        since = max(span.since - DELAY_LASTS, db.horizon())
        trees = [tree.at_its_worst() async for tree in trees_between(db, since, until, whole=True, open_now=open_now)]
        trees = await Failures(db).annotate(trees, None)
        found = [incident for own in _by_scope(trees) for incident in await self._past_in_scope(own, until)]
        return sorted((each for each in found if (each.ended or until) >= span.since), key=lambda each: each.urgency)

    async def _past_in_scope(self, trees: list[TreeSummary], until: int) -> list[Incident]:
        waiting = [tree for tree in trees if is_waiting(tree)]
        sources = with_trait(Trait.DATA_SOURCE, trees)
        tenant = trees[0].tenant
        graph = await self._lookups.graph(tenant, until) if waiting or sources else _NO_GRAPH
        blockers = blockers_among(trees) if waiting else []
        known = await self._dependencies(tenant, sources, blockers, graph)
        # Each night is linked by the dependencies that were known then.
        by_day = defaultdict(list)
        for tree in waiting:
            by_day[tree.opened // DAY].append(tree)
        delays: list[Delay] = []
        for day, own in sorted(by_day.items()):
            then = replace(known, graph=await self._lookups.graph(own[0].tenant, max(tree.opened for tree in own)))
            near = [each for each in blockers if each.ended > day * DAY - DELAY_LASTS]
            delays += Holdups(own, near, then).delays
        onsets = _OnsetsOfScope(self._lookups, trees[0].scope)
        return await self._correlate(trees, delays, known, onsets, at=None, is_history=True)

    async def _correlate(
        self,
        trees: list[TreeSummary],
        delays: list[Delay],
        known: Dependencies,
        of_scope: _OnsetsOfScope,
        at: int | None,
        *,
        is_history: bool = False,
    ) -> list[Incident]:
        breaks = Breaks()
        onsets = await _onsets_around_failures(trees, of_scope, at)
        await breaks.take_if_due()
        by_root = {tree.root: tree for tree in trees}
        edges = list(find_edges(by_root, onsets, delays, known, is_history=is_history))
        await breaks.take_if_due()
        return correlate(by_root, edges, is_history=is_history)

    async def _dependencies(
        self, tenant: str, sources: list[TreeSummary], blockers: list[Blocker], graph: Graph
    ) -> Dependencies:
        return Dependencies(
            graph=graph,
            downstream=await self._lookups.downstream(tenant, [blocker.run for blocker in blockers]),
            readers=await self._lookups.readers([source for source in sources if source.subject]),
            zone=self._db.zone,
        )

    async def _mended_causes(
        self,
        trees: list[TreeSummary],
        waiting: list[TreeSummary],
        graph: Graph,
        of_scope: _OnsetsOfScope,
        at: int | None,
    ) -> list[TreeSummary]:
        """The runs that failed or overran, and have ended, on the business dates that others may be waiting on."""
        now = at or self._db.now()
        dates = {tree.run.date for tree in waiting if tree.run}
        first_late = min(tree.opened for tree in waiting)
        since = first_late - DELAY_LASTS
        carried = await self._lookups.carried(trees[0].tenant, dates)
        start = first_late - _CARRIED_FOR if graph.crosses_days or carried else since
        of_those_dates = []
        of_earlier_dates = []
        for onset in await of_scope.within([(start, now + 1)]):
            if onset.trait not in CAUSE_TRAITS or onset.run is None:
                continue
            if onset.run.date in dates and onset.time >= since:
                of_those_dates.append(onset)
            elif not onset.run.historic and (graph.crosses_days or onset.run.instance in carried):
                of_earlier_dates.append(onset)
        mended = await self._ended_trees(of_those_dates, trees, now)
        return mended + await self._ended_since(since, of_earlier_dates, trees, now)

    async def _ended_since(
        self, since: int, onsets: list[Onset], still_open: list[TreeSummary], now: int
    ) -> list[TreeSummary]:
        """Most of a week's failures were mended long ago. Their ends are remembered, so that each is read once."""
        known = self._ends_of_earlier_causes
        ends = {onset.root: known[onset.root] for onset in onsets if onset.root in known}
        unread = [onset for onset in onsets if ends.get(onset.root, since) >= since]
        ended = await self._ended_trees(unread, still_open, now) if unread else []
        self._ends_of_earlier_causes = ends | {tree.root: tree.ends for tree in ended}
        return [tree for tree in ended if tree.ends >= since]

    async def _ended_trees(self, onsets: list[Onset], still_open: list[TreeSummary], now: int) -> list[TreeSummary]:
        open_roots = {tree.root for tree in still_open}
        closed = await self._lookups.closed_trees([onset for onset in onsets if onset.root not in open_roots])
        return [tree for tree in closed if tree.ends <= now + MAX_SKEW]


async def _onsets_around_failures(trees: list[TreeSummary], of_scope: _OnsetsOfScope, at: int | None) -> list[Onset]:
    failure = Trait.FAILURE.value
    failures = sorted({time for tree in trees for time in tree.traits.get(failure, ())})
    onsets = await of_scope.within(list(_spans_around(failures)))
    return onsets if at is None else [onset for onset in onsets if onset.time <= at]


def _by_scope(trees: list[TreeSummary]) -> Iterable[list[TreeSummary]]:
    groups = defaultdict(list)
    for tree in trees:
        groups[tree.scope].append(tree)
    return groups.values()


async def read_onsets(store: Store, spans: Iterable[tuple[int, int]], scopes: Collection[str]) -> list[Onset]:
    reads = await together(
        store.read(ONSETS, (day,), start=(start,), stop=(stop,), columns=_ONSET_COLUMNS)
        for start, stop in spans
        for day in range(start // DAY, stop // DAY + 1)
    )
    return [
        Onset(row["time"], row["root"], row["trait"], row["subject"], row["alarm"], codec.decode_run(row["run"]), scope)
        for rows in reads
        for row in rows
        if (scope := row["scope"] or "") in scopes
    ]


async def closed_trees_of(store: Store, onsets: list[Onset]) -> list[TreeSummary]:
    """A closed tree has a row for each day on which it was open, and is read from the day of its onset."""
    roots = defaultdict(set)
    for onset in onsets:
        roots[onset.time // DAY, shard_of(onset.alarm)].add(onset.root)
    reads = await together(store.pick(CLOSED_TREES, partition, sorted(keys)) for partition, keys in roots.items())
    return list({row["root"]: codec.decode_summary(row["summary"]) for rows in reads for row in rows}.values())


async def incidents_of(reader: Reader, at: int | None = None) -> list[Incident]:
    """Returns the incidents that are going on, or were at a past moment. The worst come first."""

    async def correlate_trees() -> list[Incident]:
        return await reader.part(Correlator).incidents(await reader.trees(at), at)

    return await reader.as_of(at, "incidents", correlate_trees)


def _spans_around(times: list[int]) -> Iterator[tuple[int, int]]:
    if not times:
        return
    first = last = times[0]
    for time in times:
        if time - last > LOOKS_BACK + LOOKS_AHEAD:
            yield first - LOOKS_BACK, last + LOOKS_AHEAD
            first = time
        last = time
    yield first - LOOKS_BACK, last + LOOKS_AHEAD
