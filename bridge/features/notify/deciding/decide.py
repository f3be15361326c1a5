"""Says which messages are due. It reads no store and no clock, so that the preview can run it over history."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from bridge.common.ids import digest
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.notify.deciding.claims import Claim, Claims
from bridge.features.notify.deciding.due import Decision, Due, Standing
from bridge.features.notify.deciding.following import Followed, Following, follow
from bridge.features.notify.deciding.items import IMPACT, Item, items_of
from bridge.features.notify.deciding.news import changes_in, news_of
from bridge.features.notify.deciding.review import Review
from bridge.features.notify.deciding.situation import Situation, Snapshot
from bridge.features.notify.deciding.who import next_hand_off
from bridge.features.notify.routes import Routes, person_on
from bridge.features.notify.threads import Member, News, Thread, Told, Waiting
from bridge.features.oncall.duty import Duty
from bridge.runtime.breaks import Breaks


async def decide(
    routes: Routes, threads: Mapping[str, list[Thread]], snapshot: Snapshot, duty: Duty, breaks: Breaks
) -> dict[str, Decision]:
    """`threads` and the result are by receiver. In place of the voice receivers they have a line for each person."""
    # 1. Find the thread that each incident carries on.
    names = [*(name for name in routes.receivers if name not in routes.voices), *filter(person_on, threads)]
    following = {
        name: follow(threads.get(name, ()), snapshot.incidents, snapshot.is_shown)
        async for name in breaks.between(names)
    }
    # 2. Find who should hear of each: by the routes, and then by their escalations.
    claims = Claims(routes, snapshot, duty)
    for incident in snapshot.incidents:
        await claims.route(incident, breaks)
    for name, own in following.items():
        async for followed in breaks.between(own.followed):
            for incident in followed.incidents:
                claims.note_thread(name, followed.thread, incident)
    next_step = min(claims.escalate(), default=Decision.wake)
    following |= {line: Following([], snapshot.incidents, []) for line in claims.lines if line not in following}
    # 3. Compare that with what each receiver has been told.
    programs = {name for name in routes.receivers if routes.channel(name).is_program}
    return {
        name: await _Receiver(name, own, claims, snapshot, name in programs).decision(next_step, breaks)
        for name, own in following.items()
    }


def next_change(routes: Routes, duty: Duty, now: int) -> float:
    """The time until which the same routes are in force, and name the same people. No decision's `wake` has it."""
    return min(routes.next_change_of_hours(now, duty.zone), next_hand_off(duty, now))


class _Receiver:
    def __init__(self, name: str, following: Following, claims: Claims, snapshot: Snapshot, is_program: bool) -> None:
        self._name = name
        self._following = following
        self._claims = claims
        self._snapshot = snapshot
        self._now = snapshot.now
        self._is_program = is_program
        self._decision = Decision()
        self._spoken_for: set[str] = set()

    async def decision(self, wake: float, breaks: Breaks) -> Decision:
        self._decision.wake = wake
        async for followed in breaks.between(self._following.followed):
            self._carry_on(followed)
        untold = self._following.untold
        claimed = self._claims.claimed_for(self._name)
        self._decision.unclaimed = {incident.id for incident in untold if incident.id not in claimed}
        async for incident in breaks.between(incident for incident in untold if incident.id in claimed):
            self._begin(incident)
        for thread in self._following.over:
            self._end(thread)
        self._decision.due.sort(key=lambda due: due.urgency)
        return self._decision

    def _begin(self, incident: Incident) -> None:
        claims = self._claims.on(self._name, [incident])
        if not self._decision.has_come(min(map(self._gathered, claims)), self._now):
            return
        first = incident.cause or incident.worst
        identity = digest(f"{first.alarm} {first.opened} {self._now}".encode())
        review = self._review(Thread(identity, began=self._now, severity=first.severity), [incident])
        due = review.due(review.news([]) or News.NEW, self._now)
        self._decision.changed.append(due.thread.unsent())
        self._decision.due.append(due)

    def _gathered(self, claim: Claim) -> int:
        """When the route's wait is over. An effect that was told under another cause does not shorten it."""
        untold = [tree for tree in claim.alarms if tree.alarm not in self._members] or claim.alarms
        return 0 if claim.after else min(self._snapshot.noticed[tree.alarm] for tree in untold) + claim.route.wait

    def _carry_on(self, followed: Followed) -> None:
        thread = followed.thread
        open_alarms = (tree for incident in followed.incidents for tree in incident.counted)
        if not followed.absorbed and all(
            self._snapshot.is_masked(each) and not thread.member(each) for each in open_alarms
        ):
            self._end(thread, leaves_masked=True)
            return
        review = self._review(thread, followed.incidents)
        heard = self._heard_in_other_threads(review)
        review.changes = {key: news for key, news in review.changes.items() if key not in heard}
        self._decision.standings[thread.id] = Standing(review.situation, review.items[IMPACT], bool(review.changes))
        own = self._to_speak_for(review)
        review.thread = self._with_what_needs_no_message(review, heard, own)
        if review.thread != thread or followed.absorbed:
            self._decision.changed.append(review.thread)
            self._decision.absorbed += followed.absorbed
        if (news := self._news(review, own)) and self._may_send(thread):
            self._decision.due.append(review.due(news, self._now))

    def _end(self, thread: Thread, *, leaves_masked: bool = False) -> None:
        if self._may_send(thread):
            missed = [waiting.name for waiting in self._ended_while_waiting(thread).values()]
            self._decision.due.append(Due(News.UNCONFIRMED, thread, missed=missed, leaves_masked=leaves_masked))

    def _ended_while_waiting(self, thread: Thread) -> dict[str, Waiting]:
        """The waiting news of alarms that have ended. One that is open elsewhere is masked, or is told there."""
        return {key: each for key, each in thread.waiting.items() if key not in self._snapshot.noticed}

    def _may_send(self, thread: Thread) -> bool:
        return self._decision.has_come((thread.sent or 0) + thread.update, self._now)

    def _review(self, thread: Thread, incidents: list[Incident]) -> Review:
        situation = Situation.joined([self._claims.situations[incident.id] for incident in incidents])
        claims = self._claims.on(self._name, incidents)
        items = items_of(situation, thread)
        # What was waiting stays news, though a reading may have fallen back by now.
        waiting = {key: each.news for key, each in thread.waiting.items() if key in items}
        changes = waiting | changes_in(items, thread.told if thread.sent else {}) if claims else waiting
        return Review(thread, situation, claims, items, changes)

    def _news(self, review: Review, own: dict[str, News]) -> News | None:
        if not review.situation.alarms:
            return None
        waiting = (each.news for each in review.thread.waiting.values())
        if news := review.news([*own.values(), *waiting]):
            return news
        reminder = review.reminder_time()
        return News.REMINDER if reminder and self._decision.has_come(reminder, self._now) else None

    def _heard_in_other_threads(self, review: Review) -> dict[str, Told]:
        """A baseline can stand under three causes. People hear of it once, but a program keeps each incident apart."""
        own = review.thread.told
        shared = [key for key in review.changes if self._is_shared(key, review.items[key]) and review.thread.sent]
        return {
            key: told
            for key in shared
            for told in self._told.get(key, ())
            if (key not in own or told.raised > own[key].raised) and not news_of(review.items[key], told)
        }

    def _to_speak_for(self, review: Review) -> dict[str, News]:
        """The changes that no other thread of this pass is about to tell."""
        own = {key: news for key, news in review.changes.items() if key not in self._spoken_for}
        self._spoken_for |= {key for key in own if self._is_shared(key, review.items[key])}
        return own

    def _is_shared(self, key: str, item: Item) -> bool:
        return not self._is_program and bool(item.alarms) and key == item.alarms[0].alarm

    def _with_what_needs_no_message(self, review: Review, heard: dict[str, Told], own: dict[str, News]) -> Thread:
        """The thread, with what is noted without a message: late runs, masks, a lost owner, and news that must wait."""
        thread = review.thread
        situation = review.situation
        members = self._members_noted(review, heard)
        here = {key: each for key, each in thread.waiting.items() if key in review.items and key not in heard}
        waiting = here | {
            key: each for key, each in self._ended_while_waiting(thread).items() if key not in review.items
        }
        return replace(
            thread,
            members=thread.members | members if members else thread.members,
            told=thread.told | heard if heard else thread.told,
            waiting=waiting | self._outlasting_the_wait(review, own),
            owner=thread.owner if situation.taken or not situation.alarms else "",
            untaken_since=None if situation.is_settled else thread.untaken_since,
            passed_over=None if situation.is_settled else thread.passed_over,
            unrung=thread.unrung if review.claims else "",
        )

    def _members_noted(self, review: Review, heard: dict[str, Told]) -> dict[str, Member]:
        thread = review.thread
        held_up = review.situation.held_up
        causes = {cause.root for cause in review.situation.causes}
        members = {}
        for tree in (tree for incident in review.situation.incidents for tree in incident.counted):
            member = thread.member(tree)
            if member and not member.masked and self._snapshot.is_masked(tree):
                members[tree.alarm] = member._replace(masked=True)
            elif member is None and tree.root not in causes and self._snapshot.is_shown(tree):
                is_in_told_batch = tree.is_historic and not review.changes
                if tree.root in held_up or tree.alarm in heard or is_in_told_batch:
                    members[tree.alarm] = Member.of(tree)
        return members

    def _outlasting_the_wait(self, review: Review, own: dict[str, News]) -> dict[str, Waiting]:
        """News that must be told, even if it is over before `update` lets the next message go."""
        if not (review.thread.sent and review.claims):
            return {}
        wait = min(claim.route.wait for claim in review.claims)
        lasting = {}
        for key, news in own.items():
            alarms = review.items[key].alarms
            noticed = min((self._snapshot.noticed[tree.alarm] for tree in alarms), default=None)
            if noticed is not None and self._decision.has_come(noticed + wait, self._now):
                lasting[key] = Waiting(news, alarms[0].element)
        return lasting

    @cached_property
    def _members(self) -> set[str]:
        return {alarm for followed in self._following.followed for alarm in followed.thread.members}

    @cached_property
    def _told(self) -> dict[str, list[Told]]:
        """For each item, what each thread has told of it."""
        found = defaultdict(list)
        for thread in (followed.thread for followed in self._following.followed if followed.thread.sent):
            for key, told in thread.told.items():
                found[key].append(told)
        return found
