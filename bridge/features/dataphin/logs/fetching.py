"""Fetches a failed run's log as soon as its alarm is there, in a job of its own, for which the sync never waits."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bridge.alarms.failure import KnownFailure
from bridge.alarms.reading.board import Board
from bridge.alarms.summary import TreeSummary
from bridge.common.clocks import is_within
from bridge.common.durations import HOUR, MINUTE
from bridge.common.ids import digest
from bridge.features.dataphin.api import Api
from bridge.features.dataphin.budget import Budget, kept_for_reruns
from bridge.features.dataphin.calls import Calls, GaveUp, OutOfCalls
from bridge.features.dataphin.client import CallFailed, Client, DataphinAccess, Forbidden, LockedOut, NoRight
from bridge.features.dataphin.logs.choosing import failed_try, worth_reading
from bridge.features.dataphin.plan import scopes_asked_about
from bridge.features.dataphin.status import note_log_error
from bridge.features.failures.reading.reason import failure_in
from bridge.features.failures.reading.rules import Rules
from bridge.features.failures.stored import Failures, attempt_of, is_other_try, save_failure
from bridge.features.incidents.correlator import incidents_of
from bridge.runtime.http import http_client
from bridge.runtime.jobs import Job
from bridge.store.catching_up import is_catching_up

_LOOK_EVERY = 1
_MOST_IN_WINDOW = 20
_WINDOW = 5 * MINUTE
_SHARE_OF_DAY = 4
_ASK_AGAIN_AFTER = (5, 15, MINUTE, 5 * MINUTE, HOUR)
"""The waits before each further call for a log that has not come. After those it is given up."""
_REST = 15 * MINUTE
_EVERY_PROJECT = ""


class _Asked(NamedTuple):
    times: int
    last: int


class LogFetcher:
    """`pace` is shared with the sync, so that the two together keep to Dataphin's calls a second."""

    def __init__(self, board: Board, access: DataphinAccess, rules: Rules, pace: asyncio.Semaphore) -> None:
        self._board = board
        self._db = db = board.db
        self._access = access
        self._rules = rules
        self._pace = pace
        self._budget = Budget(db, access.calls_a_day - kept_for_reruns(access), access.tenant)
        # Logs are counted a second time, under a name of their own, so that they cannot take the whole day's calls.
        share = max(_MOST_IN_WINDOW, access.calls_a_day // _SHARE_OF_DAY)
        self._share = Budget(db, share, f"{access.tenant} logs")
        self._recent: deque[int] = deque(maxlen=_MOST_IN_WINDOW)
        self._asked: dict[tuple[str, str], _Asked] = {}
        self._resting_since: dict[str, int] = {}
        self._wanted: list[TreeSummary] = []
        self._version: int | None = None

    def job(self) -> Job:
        return Job(f"logs {self._access.label.casefold()}".strip(), self.take_turn, _LOOK_EVERY, single=True)

    async def take_turn(self) -> None:
        """While alerts are being loaded, an open alarm may be long over."""
        if self._may_ask(_EVERY_PROJECT) and self._has_room() and not await is_catching_up(self._db):
            await self._look(max_age=_LOOK_EVERY)
            if any(map(self._is_due, self._wanted)):
                await self._fetch(tree for tree in self._wanted if self._is_due(tree) and self._has_room())

    async def once(self) -> Calls:
        """Fetches all that is wanted, without a pause between bursts."""
        self._resting_since.clear()
        await self._look(max_age=0)
        return await self._fetch(tree for tree in self._wanted if self._may_ask(_project_of(tree)))

    async def _look(self, max_age: float) -> None:
        await self._board.refresh(max_age)
        if (version := self._board.version) != self._version:
            self._wanted = worth_reading(await incidents_of(self._board), scopes_asked_about(self._access.label))
            keys = set(map(_key_of, self._wanted))
            self._asked = {key: asked for key, asked in self._asked.items() if key in keys}
            self._version = version

    def _has_room(self) -> bool:
        return len(self._recent) < _MOST_IN_WINDOW or self._has_passed(_WINDOW, self._recent[0])

    def _may_ask(self, project: str) -> bool:
        return all(self._has_passed(_REST, self._resting_since.get(each, 0)) for each in (project, _EVERY_PROJECT))

    def _is_due(self, tree: TreeSummary) -> bool:
        if not self._may_ask(_project_of(tree)):
            return False
        if (asked := self._asked.get(_key_of(tree))) is None:
            return True
        return asked.times <= len(_ASK_AGAIN_AFTER) and self._has_passed(_ASK_AGAIN_AFTER[asked.times - 1], asked.last)

    def _has_passed(self, seconds: int, since: int) -> bool:
        """A time that lies ahead was noted by a fast clock, and holds nothing back."""
        return not is_within(seconds, since, self._db.now())

    async def _fetch(self, trees: Iterator[TreeSummary]) -> Calls:
        async with http_client() as session:
            calls = Calls(Client(self._access, session), self._budget, is_failing=False, pace=self._pace)
            with suppress(GaveUp):
                for tree in trees:
                    await self._ask(Api(self._db, calls, {}), tree)
            if calls.retry_after:
                self._resting_since[_EVERY_PROJECT] = self._db.now() - max(0, _REST - int(calls.retry_after))
        self._board.expire()
        return calls

    async def _ask(self, api: Api, tree: TreeSummary) -> None:
        """Whatever goes wrong is noted for `status`, and is no failure of the sync."""
        if api.calls.has_given_up:
            raise GaveUp
        now = self._db.now()
        about = project = _project_of(tree)
        error = ""
        try:
            if not await self._share.take():
                raise OutOfCalls
            self._recent.append(now)
            await self._read(api, tree)
        except OutOfCalls:
            about, error = _EVERY_PROJECT, "today's calls for logs are spent"
            self._resting_since[about] = now
        except (NoRight, Forbidden, LockedOut) as refusal:
            about = project if isinstance(refusal, NoRight) else _EVERY_PROJECT
            whose = f"the logs of project {tree.project or project}" if about else "logs"
            error = f"the key may not read {whose} (GetPhysicalInstanceLog): {refusal}"
            self._resting_since[about] = now
        except CallFailed as failure:
            about, error = _EVERY_PROJECT, f"GetPhysicalInstanceLog: {failure}"
        if self._may_ask(project):
            earlier = self._asked.get(_key_of(tree), _Asked(0, now))
            self._asked[_key_of(tree)] = _Asked(earlier.times + 1, self._db.now())
        for each in [about] if error else [project, _EVERY_PROJECT]:
            await note_log_error(self._db, self._access.label, each, error)

    async def _read(self, api: Api, tree: TreeSummary) -> None:
        assert tree.run
        found = failed_try(await api.tries_of(tree.run), tree.failed_try)
        if found is None or not found.log.strip():
            return
        failure = await asyncio.to_thread(failure_in, found.log, self._rules)
        log = digest(f"{found.name} {failure.text}".encode())
        earlier = (await self._board.part(Failures).read({tree.alarm}))[tree.alarm]
        # The alert of a rerun can come before Dataphin lists the rerun's log.
        if any(each.log == log and is_other_try(each.attempt, attempt_of(tree)) for each in earlier):
            return
        await save_failure(self._db, tree, KnownFailure(failure.kind, failure.text, self._db.now()), log)


def _key_of(tree: TreeSummary) -> tuple[str, str]:
    return tree.alarm, attempt_of(tree)


def _project_of(tree: TreeSummary) -> str:
    return tree.run.project_id if tree.run else _EVERY_PROJECT
