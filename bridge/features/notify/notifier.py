"""The leased job: compares the open incidents with what each receiver was last told, and sends the difference."""

import asyncio
import math
import time
from dataclasses import replace

from bridge.alarms.reading.board import Board
from bridge.alarms.silences.log import SilenceLog
from bridge.alarms.summary import TreeSummary
from bridge.common.clocks import is_within
from bridge.common.durations import MINUTE
from bridge.features.incidents.correlator import incidents_of
from bridge.features.notify.codes.giving import give_codes
from bridge.features.notify.codes.log import CodeLog
from bridge.features.notify.deciding.decide import decide
from bridge.features.notify.deciding.due import Decision, Due
from bridge.features.notify.deciding.situation import Snapshot
from bridge.features.notify.deciding.who import rung_for_troubles, told_of_troubles
from bridge.features.notify.handoffs import Handoffs
from bridge.features.notify.missed import MissedAlarms, after_a_pass, is_summary, summary_thread
from bridge.features.notify.quiet import Grounds, Quiet
from bridge.features.notify.routes import Routes, line_of, person_on
from bridge.features.notify.sending.caller import Caller
from bridge.features.notify.sending.pace import paces_of
from bridge.features.notify.sending.sender import Sender
from bridge.features.notify.status import Gap, NotifierPass, read_notifier_status, read_pass, save_pass
from bridge.features.notify.storing.renames import follow_renames
from bridge.features.notify.storing.thread_log import ThreadLog
from bridge.features.notify.threads import CALL, News
from bridge.features.notify.troubles import address_troubles, decide_troubles
from bridge.features.notify.wording.wording import Wording
from bridge.features.oncall.covers import Cover, CoverLog
from bridge.features.oncall.duty import Duty
from bridge.runtime.breaks import Breaks
from bridge.runtime.health.monitor import LOOK_EVERY, HealthMonitor
from bridge.runtime.health.troubles import Trouble
from bridge.runtime.lease import TERM
from bridge.shell.process import health_for
from bridge.store.catching_up import is_catching_up
from bridge.store.freshness import STALE_AFTER

PASS_EVERY = 1
# A pass over very many alarms takes seconds, in a process that has alerts to write.
_REST_FOR_EACH_SECOND = 4
_LONGEST_REST = 20
_NOTE_EVERY = 10
_FINISH_WITHIN = 3
_CALLS = line_of("")
"""Stands for all the people's lines, which are loaded together."""


class Notifier:
    """`console` is the console's address, if it is known."""

    def __init__(
        self, board: Board, routes: Routes, console: str | None = None, health: HealthMonitor | None = None
    ) -> None:
        self._board = board
        self._db = db = board.db
        self._routes = routes
        self._silences = SilenceLog(db)
        self.health = health or health_for(db)
        self.health.expect_alerts_every = routes.expect_alerts_every
        self._missed = MissedAlarms(db, routes)
        self._handoffs = Handoffs(db, routes)
        self._gaps: list[Gap] = []
        self._paces = paces_of(routes)
        self._breaks = Breaks()
        sending = Breaks(beside=self._breaks)
        self.senders = {
            name: Sender(db, Wording(routes, name, db.zone, console), pace, sending)
            for name, pace in self._paces.items()
        }
        self.caller = Caller(db, routes)
        self._cover_log = CoverLog(db)
        self._covers: list[Cover] = []
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._successors: dict[str, Sender] = {}
        """The senders that wait for one of earlier routes to finish its message."""
        self._loaded: dict[str, float] = {}
        self._noticed: dict[str, int] | None = None
        self._last_turn = -math.inf
        self._last_pass = -math.inf
        self._noted = 0
        self._rests_until = 0.0
        self._was_catching_up = False
        self._quiet: Quiet | None = None

    async def make_way_for(self, routes: Routes) -> None:
        """Gives the messages that are under way a moment, and then breaks off those to receivers that have changed.

        As after a crash, such a message is sent again. New settings may be the remedy for a receiver that hangs.
        """
        await self.finish_sending(_FINISH_WITHIN)
        changed = [name for name in self._sending if not (person_on(name) or self.senders[name].fits(routes))]
        broken_off = [self._sending.pop(name) for name in changed]
        for task in broken_off:
            task.cancel()
        await asyncio.gather(*broken_off, return_exceptions=True)

    def take_over(self, earlier: "Notifier") -> None:
        """Keeps what the notifier of the last routes knew and the store does not: the waits, and each sender's.

        The caller itself is kept, with its budgets. A call or a message that is still under way goes on.
        """
        self.caller = earlier.caller
        self.caller.follow(self._routes)
        self._sending = {name: task for name, task in earlier._sending.items() if person_on(name) or not task.done()}
        self._noticed = earlier._noticed
        self._covers = earlier._covers
        self._last_turn = earlier._last_turn
        self._last_pass = earlier._last_pass
        for sender in self.senders.values():
            sender.take_over(earlier.senders.values())
        for name in self._sending.keys() & self.senders.keys():
            self._successors[name] = self.senders[name]
            self.senders[name] = earlier.senders[name]

    @property
    def is_passing(self) -> bool:
        """Whether this is the process that notifies."""
        return time.monotonic() - self._last_pass < TERM

    @property
    def duty(self) -> Duty:
        """It goes by the covers that were last read, so it can be asked while the store is away."""
        return Duty(self._routes, self._covers, self._db.zone)

    async def read_covers(self) -> None:
        if self._routes.rotas:
            self._covers = await self._cover_log.refresh()

    async def take_turn(self) -> None:
        if time.monotonic() - self._last_turn > TERM / 3:
            self._loaded.clear()  # Another process may have held the lease meanwhile.
        if time.monotonic() - self._last_turn > TERM:
            self._noticed = None
        self._last_turn = began = time.monotonic()
        if began >= self._rests_until:
            await self.look()
            spent = time.monotonic() - began - self._breaks.waited
            self._rests_until = time.monotonic() + min(_REST_FOR_EACH_SECOND * spent, _LONGEST_REST)

    async def look(self) -> None:
        """One pass. It leaves the sending to a task for each receiver, so that a dead one delays no other."""
        db = self._db
        self._breaks = Breaks(beside=self._breaks)
        # Asked before and after the alarms are read, so that no load can begin or end unseen in between.
        is_loading = await is_catching_up(db)
        await self._board.refresh()
        await self._breaks.take_if_due()
        is_loading = is_loading or await is_catching_up(db)
        if self._was_catching_up:
            self._loaded.clear()  # A restore brings threads with it.
            self._missed.look_again()
        self._was_catching_up = is_loading
        idle = self._idle_receivers()
        await self._load(idle)
        busy = set(self._sending)
        await self.read_covers()

        is_behind = is_loading or self._board.stale
        snapshot, decisions = await self._decisions(busy, is_behind=is_behind)
        await self._note_pass(snapshot.now, is_behind=is_behind)
        threads = {name: self.senders[name].log.threads.values() for name in idle}
        missed = {} if is_behind else await self._missed.untold(self._gaps, threads)
        await self.health.refresh(max_age=LOOK_EVERY)
        present = self.health.troubles(self._board.freshness)
        lasting = self.health.lasting(present)
        async for name in self._breaks.between(idle):
            decision = decisions[name]
            notices = self.senders[name].log.notices
            t = self.senders[name].wording.t
            decide_troubles(decision, notices, self._troubles_for(name, lasting), present, t, snapshot.now)
            address_troubles(decision, told_of_troubles(self._routes, name, self.duty, snapshot.now))
            new = [summary_thread(missed[name], t, db.zone, snapshot.now)] if name in missed else []
            decision.changed += new
            decision.due += [Due(News.MISSED, each) for each in (*filter(is_summary, notices), *new)]
            decision.due += await self._handoffs.due(self.senders[name], snapshot, self.duty, is_behind=is_behind)
            await self._carry_out(name, decision)
        await self._ring(decisions, busy, lasting, present, snapshot.now)
        self._last_pass = time.monotonic()

    async def _decisions(self, busy: set[str], *, is_behind: bool) -> tuple[Snapshot, dict[str, Decision]]:
        """What is due of the incidents, by receiver or line. It is worked out only if it may have changed."""
        grounds = await self._grounds(busy, is_behind=is_behind)
        now = self._db.now()
        if (quiet := self._quiet) and quiet.holds(grounds, now):
            return replace(quiet.snapshot, now=now), {name: Decision(list(due)) for name, due in quiet.owed.items()}
        self._quiet = None
        async for name, log in self._breaks.between(self._logs().items()):
            if name not in busy:
                await log.forget_future_times()
        snapshot = self._snapshot(grounds)
        threads = {
            name: [thread for thread in log.threads.values() if thread.is_of_an_incident]
            for name, log in self._logs().items()
        }
        decisions = await decide(self._routes, threads, snapshot, grounds.duty, self._breaks)
        await give_codes(self._board.part(CodeLog), decisions, threads, snapshot.incidents)
        self._quiet = Quiet.after(decisions, self._routes, grounds, snapshot)
        return snapshot, decisions

    async def _grounds(self, busy: set[str], *, is_behind: bool) -> Grounds:
        silences = await self._silences.refresh()
        incidents = await incidents_of(self._board)
        versions = {log: log.version for log in self._logs().values()}
        resting = {name for name, sender in self.senders.items() if sender.is_resting} | self.caller.resting_lines()
        return Grounds(self._board.open, incidents, silences, self.duty, versions, is_behind, busy, resting)

    async def _ring(
        self, decisions: dict[str, Decision], busy: set[str], lasting: list[Trouble], present: list[Trouble], now: int
    ) -> None:
        """Carries out the decision of each person's line that is not `busy`, with the troubles that ring them."""
        rung = rung_for_troubles(self._routes, self.duty, now)
        for line in sorted({*filter(person_on, decisions), *map(line_of, rung)} - busy):
            person = person_on(line)
            decision = decisions.get(line, Decision())
            via = rung.get(person, "")
            # Nobody can be rung about a call that cannot reach them.
            to_tell = [each for each in self._troubles_for(via, lasting) if via and each.name != f"{CALL} {person}"]
            threads = self.caller.logs[line].notices if line in self.caller.logs else []
            decide_troubles(decision, threads, to_tell, present, self.caller.translator(via), now)
            address_troubles(decision, [person], via)
            if owed := await self.caller.prepare(person, decision):
                self._sending[line] = asyncio.create_task(self.caller.ring(person, owed))

    def _logs(self) -> dict[str, ThreadLog]:
        """The threads of each receiver, and of each person's line."""
        return {name: sender.log for name, sender in self.senders.items()} | self.caller.logs

    async def _note_pass(self, now: int, *, is_behind: bool) -> None:
        if is_within(_NOTE_EVERY, self._noted, now):
            return
        store = self._db.store
        last = await read_pass(store) or NotifierPass(now, last_whole=now)
        latest = after_a_pass(last, now, is_behind=is_behind)
        latest.receivers = list(self._routes.receivers)
        warning = self._routes.calendar_warning(now)
        latest.calendar_warning = str(warning) if warning else None
        await self.health.save_pulse()
        await save_pass(store, latest)
        if latest.gaps[-1:] != self._gaps[-1:]:
            self._missed.look_again()
        self._gaps = latest.gaps
        self._noted = now

    async def finish_sending(self, within: float = _FINISH_WITHIN) -> None:
        """Runs before the lease is given up, since its next holder would send unfinished messages again."""
        if self._sending:
            await asyncio.wait(self._sending.values(), timeout=within)

    def _idle_receivers(self) -> list[str]:
        """The receivers that are not being sent to. It raises what a sender raised, whose threads are then reloaded."""
        for name in [name for name, task in self._sending.items() if task.done()]:
            if successor := self._successors.pop(name, None):
                successor.take_over([self.senders[name]])
                self.senders[name] = successor
            if error := self._sending.pop(name).exception():
                self._loaded.pop(_CALLS if person_on(name) else name, None)
                raise error
        return [name for name in self.senders if name not in self._sending]

    async def _load(self, idle: list[str]) -> None:
        now = time.monotonic()
        calls = [] if any(map(person_on, self._sending)) else [_CALLS]
        if not (outdated := [name for name in (*idle, *calls) if now - self._loaded.get(name, -math.inf) > 5 * MINUTE]):
            return
        await follow_renames(self._db, self._routes)
        status = await read_notifier_status(self._db.store)
        stored = {each.name: each for each in status.receivers} if status else {}
        async for name in self._breaks.between(outdated):
            if sender := self.senders.get(name):
                await sender.log.load()
                await self._handoffs.load(name)
                sender.status = stored.get(name, sender.status)
                self._paces[name].add(sender.status.attempts, time.time())
            else:
                await self.caller.load(stored)
            self._loaded[name] = now

    def _snapshot(self, grounds: Grounds) -> Snapshot:
        """While the store is behind, an alarm with no recent alert may be long over. Live ones go through."""
        now = self._db.now()
        known = grounds.silences.not_over(now)
        trees = grounds.trees
        is_behind = grounds.is_behind
        threads = (thread for log in self._logs().values() for thread in log.threads.values())
        told = {alarm for thread in threads for alarm in thread.members} if is_behind else set()
        # What is open at the first pass has been waiting since it arrived, so a restart does not begin its wait again.
        is_first_pass = self._noticed is None
        noticed = self._noticed or {}
        self._noticed = {
            tree.alarm: min(noticed.get(tree.alarm, tree.setback.known if is_first_pass else now), now)
            for tree in trees
            if not is_behind or tree.alarm in noticed or tree.alarm in told or now - tree.last_seen < STALE_AFTER
        }
        # The sweep may not have attached a new silence yet.
        silenced = {tree.root for tree in trees if known.made and known.running(tree.facts_for_silences(), now)}

        def is_masked(tree: TreeSummary) -> bool:
            return tree.masked or tree.root in silenced

        return Snapshot(now, self._db.zone, grounds.incidents, self._noticed, is_masked)

    def _troubles_for(self, receiver: str, lasting: list[Trouble]) -> list[Trouble]:
        """`watch.py` tells the mute troubles, and a receiver cannot be told of its own failure."""
        hears = self._routes.hears_of_troubles
        wanted = lasting if hears(receiver) else []
        if not wanted and not any(map(hears, self.senders)):
            # Where troubles only ring, a call that cannot be made would otherwise be told to nobody.
            wanted = [each for each in lasting if each.kind == CALL]
        return [each for each in wanted if not each.is_mute and each.name != f"receiver {receiver}"]

    async def _carry_out(self, receiver: str, decision: Decision) -> None:
        sender = self.senders[receiver]
        await sender.log.save(sender.wording.to_store(decision), decision.absorbed)
        if sender.has_work(decision.due):
            self._sending[receiver] = asyncio.create_task(sender.deliver(decision.due))
