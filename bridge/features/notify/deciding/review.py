"""Compares one thread with how its incident stands: what is there to say, and how will the thread stand then?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bridge.alarms.model import Severity
from bridge.alarms.summary import TreeSummary
from bridge.features.notify.deciding.claims import Claim
from bridge.features.notify.deciding.due import Change, Due
from bridge.features.notify.deciding.items import IMPACT, Item
from bridge.features.notify.deciding.situation import Situation
from bridge.features.notify.threads import Member, News, Thread, Told

_ORDER = {news: place for place, news in enumerate(News)}
_LISTS_THE_ALARMS = (News.CAUSE, News.UNMASKED, News.ESCALATED, News.REMINDER)


@dataclass
class Review:
    """`changes` is the news of each item. It is empty while no route takes the incident to this receiver."""

    thread: Thread
    situation: Situation
    claims: list[Claim]
    items: dict[str, Item]
    changes: dict[str, News]

    def news(self, of_items: list[News]) -> News | None:
        """The kind of the next message, unless that is a reminder. `of_items` is what this thread must tell."""
        only_escalates = bool(self.claims) and all(claim.after for claim in self.claims)
        if self.thread.sent is None:
            return News.ESCALATED if only_escalates else News.NEW
        if only_escalates and _step_has_come(self):
            return News.ESCALATED
        of_incident = [news for holds, news in RULES if holds(self)]
        return min([*of_items, *of_incident], key=_ORDER.__getitem__, default=None)

    def reminder_time(self) -> int | None:
        repeats = [claim.route.repeat for claim in self.claims if claim.reminds and claim.route.repeat]
        if self.thread.sent is None or self.situation.is_settled or not repeats:
            return None
        return self.thread.sent + min(repeats)

    def due(self, news: News, now: int) -> Due:
        thread = self.thread
        situation = self.situation
        untaken_since = None if situation.is_settled else thread.untaken_since
        if not situation.is_settled and (situation.has_uncovered or news in (News.NEW, News.REMINDER)):
            untaken_since = untaken_since or now
        told = replace(
            thread,
            severity=min(tree.severity for tree in situation.alarms),
            waiting={},
            sent=now,
            messages=thread.messages + 1,
            update=min((claim.route.update for claim in self.claims), default=thread.update),
            owner=situation.owner,
            taken_at=situation.taken.take.time if situation.taken and situation.taken.take else 0,
            untaken_since=untaken_since,
            was_calm=untaken_since is None,
            is_probably_over=situation.is_probably_over,
        )
        if self.claims:
            told.members = thread.members | {tree.alarm: Member.of(tree) for tree in situation.alarms}
            told.told = thread.told | {key: self._as_told(key, news, told.severity) for key in self.items}
            told.failures = sorted({*thread.failures, *self.routed_failures()})
        if thread.sent is None or self.new_causes():
            told.causes = [cause.alarm for cause in situation.causes]
            told.group = "" if situation.causes else situation.incidents[0].id
            # A mended cause is held for its address. One that is masked is left out, and so is news once it is not.
            told.members = {cause.alarm: Member.of(cause) for cause in situation.causes if cause.ending} | told.members
        changes = [Change(each, self.items[key].alarms) for key, each in self.changes.items()]
        if _is_not_over_after_all(self) and not changes:
            changes = [Change(News.AGAIN, [tree]) for tree in self._alerted_since_told()]
        missed = [waiting.name for key, waiting in thread.waiting.items() if key not in self.changes]
        due = Due(news, told, situation, self.claims, changes, missed, thread.was_calm)
        due.who = list(dict.fromkeys(name for claim in self.claims for name in claim.people))
        due.via = max(self.claims, key=lambda claim: claim.after or 0).via if self.claims else ""
        due.is_newly_assigned = situation.is_assigned and situation.owner != thread.owner
        return due

    def _alerted_since_told(self) -> list[TreeSummary]:
        members = self.thread.members
        known = (tree for tree in self.situation.alarms if tree.alarm in members)
        return [tree for tree in known if tree.last_seen > members[tree.alarm].raised]

    def _as_told(self, key: str, news: News, worst: Severity) -> Told:
        """Every message gives the sizes, and some give the readings too. The rest stands until it is news again."""
        now = self.items[key].as_told()
        if key == IMPACT:
            return now._replace(severity=min(worst, now.severity))
        if key in self.changes or key not in self.thread.told:
            return now
        earlier = self.thread.told[key]
        return earlier._replace(size=now.size, level=now.level if news in _LISTS_THE_ALARMS else earlier.level)

    def routed_failures(self) -> set[str]:
        """The kinds of failure for which a route brings the incident to this receiver. A call gives no reason."""
        claims = (claim for claim in self.claims if claim.route.match.failure and not claim.via)
        return {tree.failure.kind for claim in claims for tree in claim.alarms if tree.failure}

    def new_causes(self) -> list[TreeSummary]:
        shown = {tree.root for tree in self.situation.alarms} if self.claims else set()
        return [cause for cause in self.situation.causes if cause.root in shown and not self.thread.member(cause)]


def _has_found_its_cause(review: Review) -> bool:
    """A task's next historic run is one more of its batch, even if it heads the incident now."""
    members = review.thread.members
    batches = {member.name for member in members.values() if member.is_historic} if review.new_causes() else set()
    causes = (cause for cause in review.new_causes() if not (cause.is_historic and cause.element in batches))
    return any(cause.alarm not in members for cause in causes)


def _reason_has_come(review: Review) -> bool:
    """A route on `failure` may name other people in a chat that has already heard of the incident."""
    return not review.routed_failures().issubset(review.thread.failures)


def _cause_is_back(review: Review) -> bool:
    return any(cause.alarm in review.thread.members for cause in review.new_causes())


def _is_not_over_after_all(review: Review) -> bool:
    return bool(review.claims) and review.thread.is_probably_over and not review.situation.is_probably_over


def _is_unmasked(review: Review) -> bool:
    masked = {alarm for alarm, member in review.thread.members.items() if member.masked}
    return bool(review.claims and masked) and any(tree.alarm in masked for tree in review.situation.alarms)


def _step_has_come(review: Review) -> bool:
    return any(claim.since > (review.thread.sent or 0) for claim in review.claims)


def _is_probably_over(review: Review) -> bool:
    return review.situation.is_probably_over and not review.thread.is_probably_over


def _needs_somebody_again(review: Review) -> bool:
    """An incident is released, or its owner's cause ends. The receiver hears of that before any escalation."""
    situation = review.situation
    is_unowned = situation.has_uncovered and not situation.is_settled
    return bool(review.claims) and is_unowned and review.thread.untaken_since is None


def _is_newly_taken(review: Review) -> bool:
    """Handing an incident on counts as taking it. When an owner's own alarm ends, another's earlier take is no news."""
    taken = review.situation.taken
    thread = review.thread
    if taken is None or review.situation.is_probably_over:
        return False
    if taken.owner == thread.owner:
        # A rerun is told even if its user had the incident already.
        return taken.take is not None and taken.take.is_rerun and taken.take.time > thread.taken_at
    return not thread.owner or (taken.take is not None and taken.take.time >= thread.taken_at)


RULES: list[tuple[Callable[[Review], bool], News]] = [
    (_has_found_its_cause, News.CAUSE),
    (_reason_has_come, News.CAUSE),
    (_cause_is_back, News.AGAIN),
    (_is_not_over_after_all, News.AGAIN),
    (_is_unmasked, News.UNMASKED),
    (_step_has_come, News.ESCALATED),
    (_is_probably_over, News.PROBABLY_OVER),
    (_is_newly_taken, News.TAKEN),
    (_needs_somebody_again, News.REMINDER),
]
"""The news of an incident as a whole. `news.py` has that of its items."""
