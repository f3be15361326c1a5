"""Sends one receiver's messages, beside the others', and then logs them. A crash between the two repeats one."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from bridge.alarms.reading.particulars import particulars_for
from bridge.common.durations import HOUR
from bridge.common.errors import NotFound
from bridge.common.logs import log
from bridge.features.notify.channels.base import Channel, Miss, NotSent, TextRefused
from bridge.features.notify.deciding.due import Due
from bridge.features.notify.routes import Routes
from bridge.features.notify.sending.endings import is_worth_telling, read_fates, with_ends_judged
from bridge.features.notify.sending.pace import MOST_AT_ONCE, Pace
from bridge.features.notify.sending.refusals import Refusals
from bridge.features.notify.sending.stragglers import Stragglers
from bridge.features.notify.status import ReceiverStatus, save_receiver_status
from bridge.features.notify.storing.thread_log import ThreadLog
from bridge.features.notify.threads import News
from bridge.features.notify.wording.message import Form, Message
from bridge.features.notify.wording.wording import Wording
from bridge.features.tickets.log import TicketLog
from bridge.runtime.breaks import Breaks
from bridge.runtime.http import HttpClient, http_client
from bridge.runtime.retry import BackOff
from bridge.store.database import Database

_LONGEST_BACK_OFF = 60
# After this many seconds the rest is decided afresh: it may have ended, or the lease may have been lost.
_TURN = 3
# A pace tells its attempts apart by their times.
_APART = 0.0001


class Sender:
    """Senders that work at the same time share their `breaks`."""

    def __init__(self, db: Database, wording: Wording, pace: Pace, breaks: Breaks | None = None) -> None:
        self._db = db
        self._breaks = breaks or Breaks()
        self._channel = wording.channel
        self._pace = pace
        self._tickets = TicketLog(db)
        self._back_off = BackOff(first=1, longest=_LONGEST_BACK_OFF)
        self._rests_until = 0.0
        self._failures: Counter[str] = Counter()
        self._refusals = Refusals()
        self._stragglers = Stragglers()
        self._last_open: dict[str, Message] = {}
        self._resent: dict[str, float] = {}
        self.wording = wording
        self.log = ThreadLog(db, wording.receiver)
        self.status = ReceiverStatus(wording.receiver)

    def take_over(self, earlier: Collection["Sender"]) -> None:
        """Keeps what the senders of the last routes knew and the store does not, also through a change of name."""
        name = self.wording.receiver
        alike = [each for each in earlier if each._channel.destination == self._channel.destination]
        for each in alike:
            self._pace.add(each._pace.attempts, time.time())
        namesakes = [each for each in earlier if each.wording.receiver == name]
        renamed = [each for each in alike if each.wording.receiver not in self.wording.routes.receivers]
        if (last := next(iter(namesakes + renamed), None)) is None:
            return
        self._stragglers = last._stragglers.among(self.wording.addresses())
        # Changed settings may be the remedy for a failure, so they are tried at once.
        if _are_alike(last._channel, self._channel):
            self._back_off = last._back_off
            self._rests_until = last._rests_until
            self._refusals = last._refusals
            self._last_open = last._last_open
            self._resent = last._resent

    def fits(self, routes: Routes) -> bool:
        """Whether those routes have its receiver too, with the same name and settings."""
        name = self.wording.receiver
        return name in routes.receivers and _are_alike(routes.channel(name), self._channel)

    @property
    def is_resting(self) -> bool:
        return time.monotonic() < self._rests_until or self._pace.wait(time.time()) > 1

    async def deliver(self, due: list[Due]) -> None:
        began = time.monotonic()
        async with http_client() as http:
            is_done = await self._tell_all(due, http, began) and await self._resend_open(http, began)
            await self._catch_up(http)
        if is_done and self._may_be_mended() and not self.is_resting:
            self.status.failing_since = None
            self._note_stragglers()
            await save_receiver_status(self._db, self.status)

    def has_work(self, due: list[Due]) -> bool:
        return not self.is_resting and bool(due or self._to_resend() or self._next_owed() or self._may_be_mended())

    def _may_be_mended(self) -> bool:
        return bool(self.status.failing_since) and not self._misses_an_address()

    def _misses_an_address(self) -> bool:
        """Whether one of the receiver's own addresses is failing. A lost copy leaves nobody on call untold."""
        return any(miss.recipient in self._channel.addresses for miss in self._stragglers.misses(time.monotonic()))

    async def _tell_all(self, due: list[Due], http: HttpClient, began: float) -> bool:
        """Sends what is due, and gives False if some is left for the next turn."""
        # A message that keeps failing must not stand in the way of the rest.
        due = sorted(due, key=lambda each: self._failures[each.thread.id])
        self._failures = Counter({each.thread.id: self._failures[each.thread.id] for each in due})
        for group, form in list(self._refusals.sorted_out(due)):
            for some in self._pace.batches(group, time.time()) if form is Form.WHOLE else self._pace.digests(group):
                if time.monotonic() - began > _TURN or self.is_resting or not await self._tell(some, form, http):
                    return False
        return True

    async def _tell(self, due: list[Due], form: Form, http: HttpClient) -> bool:
        due = await with_ends_judged(due, partial(read_fates, self._db))
        await self.log.save([], [each.thread.id for each in due if not is_worth_telling(each, self._channel)])
        due = [each for each in due if is_worth_telling(each, self._channel)]
        if not due:
            return True
        await self._breaks.take_if_due()
        now = self._db.now()
        if len(due) == 1:
            whole = await self._message(due[0], now)
        else:
            whole = self.wording.digest([self.wording.message(each, now) for each in due], now)
        message = self.wording.in_form(whole, form)
        try:
            await self._send(message, http)
        except NotSent as failure:
            self._note_untold(due, form, failure)
            await save_receiver_status(self._db, self.status)
            return False
        self._refusals.forget(due)
        await self._breaks.take_if_due()
        await self.log.note_told([(each.news, self.wording.named(each)) for each in due])
        await save_receiver_status(self._db, self.status)
        if self._channel.resend_every:
            self._last_open[due[0].thread.id] = message
            self._resent[due[0].thread.id] = time.monotonic()
        return True

    def _note_untold(self, due: list[Due], form: Form, failure: NotSent) -> None:
        if isinstance(failure, TextRefused) and form is not Form.NAMELESS:
            log.warning("refused, so a plainer message follows", receiver=self.status.name, cause=str(failure))
            self.status.failed += 1
            self._refusals.note(due, form)
            return
        if isinstance(failure, TextRefused):
            self._refusals.forget(due)  # The text was not the cause, so it goes whole once the receiver is mended.
        self._failures.update(each.thread.id for each in due)
        self._note_failure(failure)

    async def _message(self, due: Due, now: int) -> Message:
        leading = self.wording.leading_alarm(due)
        try:
            particulars = await particulars_for(self._db, leading.root) if leading else None
        except NotFound:
            particulars = None
        ids = due.tickets
        known = await self._tickets.refresh() if ids else {}
        return self.wording.message(due, now, particulars, [known[identity] for identity in ids if identity in known])

    async def send(self, message: Message, http: HttpClient) -> bool:
        """Sends without using the store, so that it can tell of a store that is away."""
        try:
            await self._send(message, http)
        except NotSent as failure:
            self._note_failure(failure)
            return False
        return True

    async def _send(self, message: Message, http: HttpClient) -> None:
        """Raises `NotSent` if no recipient got it. If some did, it is owed to the others."""
        everyone = self._channel.recipients(message)
        behind = self._stragglers.behind(time.monotonic())
        waiting = [behind[each] for each in everyone if each in behind]
        ready = [each for each in everyone if each not in behind]
        if not ready:
            raise NotSent(self.wording.misses(waiting))
        misses = await self._attempt(replace(message, only_to=ready), http)
        self._stragglers.note_try(ready, misses, time.monotonic())
        if message.is_end or not self._channel.resend_every:
            self._stragglers.owe(message, [*waiting, *(miss for miss in misses if not miss.is_lasting)])
        self._back_off.reset()
        self.status.sent += 1
        self.status.last_sent = self._db.now()
        self._note_stragglers()

    async def _attempt(self, message: Message, http: HttpClient) -> list[Miss]:
        while (wait := self._pace.wait(time.time())) > 0:
            await asyncio.sleep(wait)
        now = time.time()
        self._pace.add((now - _APART * each for each in range(self._channel.requests_for(message))), now)
        self.status.attempts = self._pace.attempts
        return await self._channel.send(message, http) or []

    def _note_failure(self, failure: NotSent) -> None:
        self.status.failed += 1
        self._rests_until = time.monotonic() + max(self._back_off.lengthen(), min(failure.retry_after, HOUR / 6))
        self._note_failing(str(failure))

    def _note_stragglers(self) -> None:
        """A receiver is failing for as long as any of its addresses is. A missed copy is only shown."""
        cause = self.wording.misses(self._stragglers.misses(time.monotonic()))
        if self._misses_an_address():
            self._note_failing(cause)
        elif not self.status.failing_since:
            if cause and cause != self.status.error:
                log.warning("sent in part", receiver=self.status.name, cause=cause)
            self.status.error = cause or None

    def _note_failing(self, cause: str) -> None:
        if self.status.error != cause:
            log.error("not sent", receiver=self.status.name, cause=cause)
        self.status.failing_since = self.status.failing_since or self._db.now()
        self.status.error = cause

    def _next_owed(self) -> Message | None:
        """Old messages leave room in the rate for new ones."""
        has_room = self._pace.room(time.time()) > MOST_AT_ONCE
        return self._stragglers.next_owed(time.monotonic()) if has_room else None

    async def _catch_up(self, http: HttpClient) -> None:
        began = time.monotonic()
        while time.monotonic() - began <= _TURN and (message := self._next_owed()):
            (recipient,) = message.only_to
            try:
                misses = await self._attempt(message, http)
            except NotSent as failure:
                misses = [Miss(recipient, str(failure), failure.is_lasting or isinstance(failure, TextRefused))]
            if all(miss.is_lasting for miss in misses):
                self._stragglers.settle(recipient)
            self._stragglers.note_try([recipient], misses, time.monotonic())
            self._note_stragglers()
            await save_receiver_status(self._db, self.status)

    def _to_resend(self) -> list[str]:
        if not (every := self._channel.resend_every):
            return []
        told = (identity for identity, thread in self.log.threads.items() if thread.sent)
        return [identity for identity in told if time.monotonic() - self._resent.get(identity, -every) >= every]

    async def _resend_open(self, http: HttpClient, began: float) -> bool:
        """Repeats the open incidents to a system that forgets them. Gives False if some are left for the next turn."""
        for gone in self._resent.keys() - self.log.threads.keys():
            del self._resent[gone]
            self._last_open.pop(gone, None)
        for identity in self._to_resend():
            now = self._db.now()
            thread = self.log.threads[identity]
            message = self._last_open.get(identity) or self.wording.plain(News.NEW, thread, now)
            if time.monotonic() - began > _TURN:
                return False
            error = self.status.error
            is_sent = await self.send(replace(message, time=now, labels=thread.labels), http)
            if not is_sent or self.status.error != error:
                await save_receiver_status(self._db, self.status)
            if not is_sent:
                return False
            self._resent[identity] = time.monotonic()
        return True


def _are_alike(one: Channel, other: Channel) -> bool:
    return type(one) is type(other) and one.model_dump() == other.model_dump()
