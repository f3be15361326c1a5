"""One pass: ask, clear what has recovered, and keep what depends on what."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import Field

from bridge.alarms.reading.board import Board
from bridge.alarms.reading.results import Result
from bridge.alarms.writing.engine import Engine
from bridge.common.clocks import is_within
from bridge.common.durations import HOUR, MINUTE
from bridge.features.dataphin.api import Api, RunState
from bridge.features.dataphin.budget import Budget, kept_for_reruns
from bridge.features.dataphin.calls import Calls, GaveUp, OutOfCalls, new_pace
from bridge.features.dataphin.client import CallFailed, Client, DataphinAccess
from bridge.features.dataphin.logs.fetching import LogFetcher
from bridge.features.dataphin.plan import DownstreamQuestion, Plan, Question, ReadersQuestion, RunsQuestion, make_plan
from bridge.features.dataphin.recoveries import recoveries_of
from bridge.features.dataphin.seen_runs import save_runs
from bridge.features.dataphin.status import save_sync_status, status_of_sync
from bridge.features.dataphin.unheard import Unheard
from bridge.features.failures.reading.rules import Rules
from bridge.features.incidents.lineage.learned import save_carried, save_downstream, save_readers
from bridge.runtime.http import http_client
from bridge.runtime.jobs import Job
from bridge.runtime.retry import BackOff
from bridge.shell.context import board_for
from bridge.shell.features import parts
from bridge.store.markers import mark_context_changed

SYNC_EVERY = MINUTE
_PAGES_EXPECTED = 2
# At five calls a second, a longer pass would hold up the question of what was not delivered.
_LARGEST_PASS = 500


class PassResult(Result):
    """What a pass did. `left_out` counts the open alarms of other tenants, and `ran_out` is of the calls allowed."""

    calls: int = 0
    answered: int = 0
    cleared: int = 0
    learned: int = 0
    left_out: int = 0
    ran_out: bool = False
    errors: dict[str, int] = Field(default_factory=dict)


class Sync:
    """A process that has a `board` already brings it, so that the open alarms are read only once."""

    def __init__(self, engine: Engine, access: DataphinAccess, board: Board | None = None) -> None:
        self._engine = engine
        self._board = board or board_for(engine.db)
        self._db = engine.db
        self._access = access
        self._budget = Budget(engine.db, access.calls_a_day - kept_for_reruns(access), access.tenant)
        self._watches = [watch(engine, access) for watch in parts("beside_sync")]
        self._asked: dict[tuple[str, ...], int] = {}
        self._date_separators: dict[str, str] = {}
        self._unheard = Unheard(engine.db, access)
        self._rests_until = 0.0
        self._pace = new_pace()
        self._logs: LogFetcher | None = None
        # The end of an outage is noticed as soon as its start is.
        self._back_off = BackOff(first=SYNC_EVERY, longest=min(self._unheard.every, HOUR))

    def read_logs(self, rules: Rules) -> None:
        """Has it fetch the logs of failed runs too."""
        self._logs = LogFetcher(self._board, self._access, rules, self._pace)

    def jobs(self) -> list[Job]:
        return [self.job(), self._logs.job()] if self._logs else [self.job()]

    def job(self) -> Job:
        return Job(f"sync {self._access.label.casefold()}".strip(), self._paced_pass, SYNC_EVERY, single=True)

    async def once(self) -> PassResult:
        """Asks everything, with all the calls that the day has left."""
        self._asked.clear()
        for watch in self._watches:
            await watch.look(at_all=True)
        for_logs = await self._logs.once() if self._logs else None
        result = await self._pass(math.inf, asks_unheard=True)
        if for_logs:
            result.calls += for_logs.made
            result.answered += for_logs.answered
            result.errors |= for_logs.errors
        return result

    async def _paced_pass(self) -> None:
        for watch in self._watches:
            await watch.look(at_all=False)
        # A rest is never over an hour, so one that seems longer was set by a fast clock.
        if not 0 < self._rests_until - self._db.now() <= HOUR:
            allowed = min(await self._budget.paced(), _LARGEST_PASS)
            await self._pass(allowed, asks_unheard=self._unheard.is_due() or self._back_off.seconds > 0)

    async def _pass(self, allowed: float, *, asks_unheard: bool) -> PassResult:
        await self._board.refresh()
        plan = await make_plan(self._db, self._board.open, self._access.label)
        result = PassResult(left_out=plan.left_out)
        states: dict[str, RunState] = {}
        async with http_client() as session:
            calls = Calls(
                Client(self._access, session), self._budget, is_failing=self._back_off.seconds > 0, pace=self._pace
            )
            api = Api(self._db, calls, self._date_separators)
            if asks_unheard:
                await self._ask_unheard(api, result)
            asked_before = dict(self._asked)
            made_before = calls.made
            await self._ask_plan(api, plan, allowed, states, result)
            was_none_due = bool(plan.questions) and calls.made == made_before
            # A few runs that are refused are no outage. The question that is about no run tells the two apart.
            if calls.made and not calls.answered and not asks_unheard:
                was_cut_short = calls.has_given_up
                await self._ask_unheard(api, result)
                if was_cut_short and calls.answered:
                    self._asked = asked_before
                    await self._ask_plan(api, plan, allowed - calls.made, states, result)
        if result.learned:
            await mark_context_changed(self._db.store)
        recoveries = await recoveries_of(self._db, plan, states)
        await self._engine.writer.apply(recoveries)
        # A pass that asked about no run does not show that a project's right has been granted.
        await self._record(calls, keeps_errors=was_none_due)
        result.calls = calls.made
        result.answered = calls.answered
        result.cleared = len(recoveries)
        result.errors = dict(calls.errors)
        return result

    async def _ask_unheard(self, api: Api, result: PassResult) -> None:
        """Asking what was not delivered has its own share of the calls, so a busy night cannot crowd it out."""
        api.calls.allow(math.inf)
        api.calls.allow_one_more_failure()
        with _until_stopped(result):
            await self._unheard.ask(api)

    async def _ask_plan(
        self, api: Api, plan: Plan, allowed: float, states: dict[str, RunState], result: PassResult
    ) -> None:
        api.calls.allow(allowed)
        self._asked = {key: time for key, time in self._asked.items() if key in plan.questions}
        with _until_stopped(result):
            for key, (since, question) in plan.questions.items():
                calls_before = api.calls.made
                try:
                    if self._is_due(key, since):
                        await self._ask(api, question, states, result)
                except CallFailed:
                    continue
                finally:
                    if api.calls.made > calls_before:
                        self._asked[key] = self._db.now()

    async def _ask(self, api: Api, question: Question, states: dict[str, RunState], result: PassResult) -> None:
        match question:
            case RunsQuestion():
                await self._ask_runs(api, question, states)
            case DownstreamQuestion(run, later_date):
                await save_downstream(self._db, self._access.label, run, await api.runs_below(run))
                if later_date:
                    await save_carried(self._db, self._access.label, run, later_date)
                result.learned += 1
            case ReadersQuestion(source):
                await save_readers(self._db, source, await api.readers_of(source.subject))
                result.learned += 1

    async def _ask_runs(self, api: Api, question: RunsQuestion, states: dict[str, RunState]) -> None:
        """A list also has runs that never had an alarm. Their times are kept for the analysis."""
        seen: dict[str, RunState] = {}
        try:
            await _ask_states(api, question, seen)
        finally:
            states |= {instance: state for instance, state in seen.items() if instance in question.runs}
        await save_runs(self._engine, question, seen.values())

    def _is_due(self, key: tuple[str, ...], since: int) -> bool:
        """The longer an alarm has been silent, the less often it is asked about."""
        now = self._db.now()
        every = min(max((now - since) / 6, 3 * MINUTE), HOUR)
        return not is_within(every, self._asked.get(key), now)

    async def _record(self, calls: Calls, *, keeps_errors: bool) -> None:
        now = self._db.now()
        status = await status_of_sync(self._db, self._access.label, self._access.tenant, self._access.calls_a_day)
        await self._unheard.report(status)
        was_working = bool(status.last_success) and status.failing_since is None
        if calls.made:
            earlier = status.errors if keeps_errors and was_working else []
            status.errors = list(dict.fromkeys([*calls.errors, *earlier]))[:5]
        if calls.answered:
            status.last_success = now
            status.failing_since = None
            self._back_off.reset()
        elif calls.setbacks or (calls.made and not was_working):
            status.failing_since = min(status.failing_since or now, now)
            self._back_off.lengthen()
        self._rests_until = now + max(self._back_off.seconds, min(calls.retry_after, HOUR))
        await save_sync_status(self._db, status)


@contextmanager
def _until_stopped(result: PassResult) -> Iterator[None]:
    try:
        yield
    except GaveUp:
        pass
    except OutOfCalls:
        result.ran_out = True


async def _ask_states(api: Api, question: RunsQuestion, states: dict[str, RunState]) -> None:
    if question.date:
        with suppress(CallFailed):
            await _ask_by_list(api, question, states)
    # The list has no backfilled or manual runs, and may have been cut short.
    for run in question.runs.values():
        if run.instance not in states:
            with suppress(CallFailed):
                state = await api.state_of(run)
                if state.instance == run.instance:
                    states[run.instance] = state


async def _ask_by_list(api: Api, question: RunsQuestion, states: dict[str, RunState]) -> None:
    """Reads the project's list for as long as fewer pages are left than runs."""
    wanted = set(question.runs)
    pages_read = 0
    pages_left = _PAGES_EXPECTED
    page_size = 0
    while 0 < pages_left < len(wanted):
        pages_read += 1
        page = await api.states_in(question.project_id, question.date, pages_read)
        for state in page.states:
            wanted.discard(state.instance)
            states[state.instance] = state
        page_size = max(page_size, len(page.states))  # Dataphin may give fewer than were asked for.
        pages_left = math.ceil(page.total / page_size) - pages_read if page.states else 0
