"""Follows each rerun to its end, at the start of each pass of the sync."""

from contextlib import suppress

from bridge.alarms.reading.summaries import open_in_shard
from bridge.alarms.runs import Run
from bridge.alarms.writing.engine import Engine
from bridge.common.clocks import is_within
from bridge.common.durations import MINUTE
from bridge.common.ids import shard_of
from bridge.features.dataphin.budget import kept_for_reruns
from bridge.features.dataphin.client import DataphinAccess
from bridge.features.dataphin.plan import Plan
from bridge.features.dataphin.recoveries import recoveries_of
from bridge.features.rerun.facts import Rerun, RerunId, Stage, Wish
from bridge.features.rerun.failing_again import record_failure
from bridge.features.rerun.handing_back import hand_back_overdue
from bridge.features.rerun.log import RerunLog
from bridge.features.rerun.remote import NO_ANSWER, Look, remote_for

_MOST_IN_A_PASS = 10
_LONGEST_PAUSE = 10 * MINUTE


class Watch:
    def __init__(self, engine: Engine, access: DataphinAccess) -> None:
        self._engine = engine
        self._db = engine.db
        self._access = access
        self._log = RerunLog(engine.db)
        self._asked: dict[RerunId, int] = {}

    async def look(self, *, at_all: bool) -> None:
        """Asks about the reruns that are due, those that have waited longest first, or looks `at_all` of them."""
        await self._log.read_new()
        now = self._db.now()
        own = [each for each in self._log.standing() if each.wish.id.tenant == self._access.tenant]
        watched = [each for each in own if each.is_watched(now)]
        if not at_all:
            due = sorted(filter(self._is_due, watched), key=lambda each: self._asked.get(each.wish.id, 0))
            watched = due[:_MOST_IN_A_PASS]
        if watched:
            await self._ask_about(watched)
        await hand_back_overdue(self._engine, self._log)

    def _is_due(self, rerun: Rerun) -> bool:
        """A young rerun is asked about at each pass, and an older one less often."""
        now = self._db.now()
        pause = min((now - rerun.wish.time) / 6, _LONGEST_PAUSE)
        return not is_within(pause, self._asked.get(rerun.wish.id), now)

    async def _ask_about(self, reruns: list[Rerun]) -> None:
        # Watching leaves half of the calls that are kept for reruns, so that the next one can still be made.
        calls_a_day = self._access.calls_a_day - kept_for_reruns(self._access) // 2
        async with remote_for(self._db, self._access, calls_a_day) as remote:
            for wish in (rerun.wish for rerun in reruns):
                self._asked[wish.id] = self._db.now()
                run = Run(wish.id.instance, node="", task="", date="", project_id=wish.project_id)
                with suppress(*NO_ANSWER):
                    await self._note(wish, await remote.look(run))

    async def _note(self, wish: Wish, look: Look) -> None:
        """The alarm is written before the log, so that a crash between the two loses nothing."""
        if look.status == "SUCCESS":
            await self._clear(wish, look)
            await self._log.reach(wish, Stage.SUCCEEDED)
        elif look.status == "RUNNING":
            await self._log.reach(wish, Stage.RUNNING)
        elif look.status == "FAILED" and look.last_try.is_newer_than(wish.failed_try):
            await record_failure(self._engine, wish, look.last_try)
            await self._log.reach(wish, Stage.FAILED)

    async def _clear(self, wish: Wish, look: Look) -> None:
        instance = wish.id.instance
        trees = [tree for tree in await open_in_shard(self._db, shard_of(wish.alarm)) if tree.alarm == wish.alarm]
        plan = Plan(rules=[], left_out=0, alarms={instance: trees})
        await self._engine.writer.apply(await recoveries_of(self._db, plan, {instance: look.state}))
