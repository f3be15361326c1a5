"""Rings people. A call is made before its threads are stored, so a crash can repeat one and cannot lose one."""

from collections.abc import Mapping

from bridge.common.language.translate import ENGLISH, Translator
from bridge.common.logs import log
from bridge.features.notify.channels.base import NotSent, TextRefused
from bridge.features.notify.deciding.calls import (
    Budget,
    CallPlan,
    Outcome,
    as_passed_over,
    as_rung,
    is_trouble,
    newly_passed_over,
    plan_call,
)
from bridge.features.notify.deciding.due import Decision, Due
from bridge.features.notify.routes import Routes, line_of, person_on
from bridge.features.notify.status import UNREACHED, ReceiverStatus, Unreached, save_receiver_status
from bridge.features.notify.storing.calls import BUDGETS, record_call
from bridge.features.notify.storing.thread_log import ThreadLog
from bridge.features.notify.tables import THREADS
from bridge.features.notify.wording.message import Form
from bridge.features.notify.wording.wording import Wording
from bridge.runtime.http import http_client
from bridge.store.database import Database


class Caller:
    """One for all the voice receivers, since a person has the same threads and budget whichever of them rings."""

    def __init__(self, db: Database, routes: Routes) -> None:
        self._db = db
        self._wordings: dict[str, Wording] = {}
        self._statuses: dict[str, ReceiverStatus] = {}
        self._budgets: dict[str, Budget] = {}
        self._unreached: dict[str, Unreached] = {}
        self.logs: dict[str, ThreadLog] = {}
        """By line. They include those of people who have left the file, whose threads are then let go."""
        self.follow(routes)

    def follow(self, routes: Routes) -> None:
        """Goes by new routes. A receiver that has left them is kept, since a call of its own may be under way."""
        self._routes = routes
        for name in routes.voices:
            self._wordings[name] = Wording(routes, name, self._db.zone)
            self._statuses.setdefault(name, ReceiverStatus(name))

    def translator(self, receiver: str) -> Translator:
        """In the voice receiver's language. With no receiver nothing is spoken, so any language will do."""
        return self._wordings[receiver].t if receiver else Translator(ENGLISH)

    async def load(self, statuses: Mapping[str, ReceiverStatus]) -> None:
        """Call it on taking the lease, while no call is under way."""
        store = self._db.store
        for person, stored in (await BUDGETS.read(store)).items():
            # A call that was made while the store was away is known only here.
            self._budgets[person] = stored.joined(self._budgets.get(person, Budget()))
        self._unreached = await UNREACHED.read(store)
        self._statuses = {name: statuses.get(name, own) for name, own in self._statuses.items()}
        with_threads = {row["receiver"] async for row in store.scan(THREADS, ["receiver"])}
        self.logs = {}
        for line in {*filter(person_on, with_threads), *map(line_of, self._unreached)}:
            await self._log_of(line)

    def resting_lines(self) -> set[str]:
        """The lines of those who could not be rung now, whatever they were owed."""
        return {line for line in self.logs if not self._may_ring(person_on(line))}

    def _may_ring(self, person: str) -> bool:
        budget = self._budgets.get(person, Budget())
        now = self._db.now()
        return bool(self._routes.phone_of(person)) and not budget.limit(now) and now >= budget.rests_until(now)

    async def prepare(self, person: str, decision: Decision) -> list[Due]:
        """Stores all that needs no call, and gives what the person is to be rung for now."""
        threads = await self._log_of(line_of(person))
        await threads.save(decision.changed, decision.absorbed)
        plan = self._plan(person, decision, threads)
        await threads.save(plan.changed, plan.deleted)
        if plan.obstacle:
            await self._pass_over(person, plan.owed, plan.obstacle)
        await self._note_unreached(person, plan.owed)
        return plan.owed if plan.rings else []

    async def ring(self, person: str, owed: list[Due]) -> None:
        store = self._db.store
        receiver = owed[0].via
        budget = self._budgets.get(person, Budget())
        # 1. Spend the budget first. After a crash the repeat then waits out the minute, and is not refused.
        await BUDGETS.put(store, person, budget.spent(self._db.now()))
        # 2. Ring.
        has_rung = await self._try(person, owed)
        await BUDGETS.put(store, person, self._budgets[person])
        # 3. Record it, and last of all store the threads, which are what says that no call is owed.
        if has_rung:
            told = [as_rung(self._wordings[receiver].named(due)) for due in owed]
            await record_call(self._db, self._db.now(), person, receiver, Outcome.RUNG, told)
            await self.logs[line_of(person)].save(told)
        else:
            await self._pass_over(person, owed, Outcome.REFUSED)
        await self._note_unreached(person, [] if has_rung else owed)
        await save_receiver_status(self._db, self._statuses[receiver])

    async def ring_without_the_store(self, person: str, due: Due) -> bool:
        """For a trouble that keeps the notifier from working. It knows only the calls that this process knew of."""
        return self._may_ring(person) and await self._try(person, [due])

    def _plan(self, person: str, decision: Decision, threads: ThreadLog) -> CallPlan:
        budget = self._budgets.get(person, Budget())
        has_phone = bool(self._routes.phone_of(person))
        return plan_call(decision, threads.threads, budget, self._db.now(), has_phone=has_phone)

    async def _log_of(self, line: str) -> ThreadLog:
        if line not in self.logs:
            threads = ThreadLog(self._db, line)
            await threads.load()
            self.logs[line] = threads
        return self.logs[line]

    async def _try(self, person: str, owed: list[Due]) -> bool:
        """Gives whether the service took the call, and notes that in memory."""
        status = self._statuses[owed[0].via]
        budget = self._budgets.get(person, Budget())
        try:
            await self._place(person, owed)
        except NotSent as failure:
            log.error("not rung", receiver=status.name, person=person, cause=str(failure))
            self._budgets[person] = budget.refused(self._db.now())
            status.failed += 1
            status.error = str(failure)
            return False
        self._budgets[person] = budget.spent(self._db.now())
        status.sent += 1
        status.last_sent = self._db.now()
        status.error = None
        return True

    async def _place(self, person: str, owed: list[Due]) -> None:
        """If the service dislikes a word, the call is made at once with no word from an alert."""
        wording = self._wordings[owed[0].via]
        now = self._db.now()
        async with http_client() as http:
            try:
                await wording.channel.send(wording.call(person, owed, now), http)
            except TextRefused:
                await wording.channel.send(wording.call(person, owed, now, Form.NAMELESS), http)

    async def _pass_over(self, person: str, owed: list[Due], outcome: Outcome) -> None:
        threads = self.logs[line_of(person)]
        if not (new := newly_passed_over(owed, threads.threads, outcome)):
            return
        now = self._db.now()
        log.warning("passed over", person=person, cause=outcome.value, incidents=len(new))
        await record_call(self._db, now, person, owed[0].via, outcome, (due.thread for due in new))
        await threads.save(as_passed_over(threads.threads[due.thread.id], outcome, now) for due in new)

    async def _note_unreached(self, person: str, owed: list[Due]) -> None:
        """Keeps the record from which every process knows the trouble. It goes once no such call is owed."""
        threads = self.logs[line_of(person)].threads
        failed = [(due, Outcome(unrung)) for due in owed if (unrung := threads[due.thread.id].unrung)]
        if troubling := [(due, outcome) for due, outcome in failed if is_trouble(due, outcome)]:
            worst, outcome = troubling[0]
            unreached = Unreached(
                outcome=outcome,
                cause=self._statuses[worst.via].error or "",
                title=self._wordings[worst.via].named(worst).title,
                threads=sorted(due.thread.id for due, _ in troubling),
            )
            if unreached != self._unreached.get(person):
                await UNREACHED.put(self._db.store, person, unreached)
                self._unreached[person] = unreached
        elif person in self._unreached:
            await UNREACHED.remove(self._db.store, person)
            del self._unreached[person]
