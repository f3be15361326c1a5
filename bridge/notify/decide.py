"""Says which messages are due. It is pure, so that the preview can run it over history."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from enum import StrEnum

from bridge.core.correlation.delays import is_cause
from bridge.core.correlation.incidents import Incident
from bridge.core.ids import digest
from bridge.core.model import TASK
from bridge.core.summary import Summary
from bridge.notify.following import Followed, Following, follow
from bridge.notify.routes import Route, Routes
from bridge.notify.threads import Member, Thread

# Such a link only groups failures; it does not explain them. So each one that joins is news.
_WEAK_EVIDENCE = ("burst", "same element")


class News(StrEnum):
    NEW = "new"
    AGAIN = "open again"
    CAUSE = "cause found"
    WORSE = "worse"
    MORE = "more failures"
    UNMASKED = "no longer masked"
    ESCALATED = "escalated"
    TAKEN = "taken"
    REMINDER = "reminder"
    RECOVERED = "recovered"
    UNCONFIRMED = "ended, unconfirmed"

    @property
    def is_end(self) -> bool:
        return self in (News.RECOVERED, News.UNCONFIRMED)


@dataclass
class Scene:
    """`noticed` is when each open alarm was first seen, by address. One that is not in it is held back."""

    now: int
    zone: tzinfo
    incidents: list[Incident]
    noticed: Mapping[str, int]
    is_masked: Callable[[Summary], bool] = lambda tree: tree.masked

    def is_shown(self, tree: Summary) -> bool:
        return not tree.ending and tree.ends > self.now and tree.alarm in self.noticed and not self.is_masked(tree)


@dataclass
class Claim:
    """A route's wish that a receiver hear of an incident. `after` is set if it is by escalation."""

    route: Route
    alarms: list[Summary]
    after: int | None = None


@dataclass
class Due:
    """`thread` is as it will stand once this is sent. An end is UNCONFIRMED until its alarms have been looked up."""

    news: News
    thread: Thread
    incidents: list[Incident] = field(default_factory=list)
    shown: list[Summary] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    """The elements of failures that came and went since the last message."""
    leaves_masked: bool = False
    """For an end: the incident goes on, in alarms that are masked and were never told."""


@dataclass
class Decision:
    """For one receiver. `changed` are stored, and `absorbed` deleted, before anything is sent.

    Nothing more is due before `wake` unless an alarm changes.
    """

    due: list[Due] = field(default_factory=list)
    changed: list[Thread] = field(default_factory=list)
    absorbed: list[str] = field(default_factory=list)
    wake: float = math.inf

    def has_come(self, time: float, now: int) -> bool:
        if time > now:
            self.wake = min(self.wake, time)
        return time <= now


Claims = dict[str, dict[str, list[Claim]]]
"""By receiver, and then by incident."""


def decide(routes: Routes, threads: Mapping[str, list[Thread]], scene: Scene) -> dict[str, Decision]:
    """`threads` and the result are by receiver."""
    decisions = {name: Decision() for name in routes.receivers}
    following = {name: follow(threads.get(name, ()), scene.incidents, scene.is_shown) for name in routes.receivers}
    claims = _claims(routes, scene)
    _add_escalations(claims, following, decisions, scene)
    for name, decision in decisions.items():
        for followed in following[name].followed:
            _carry_on(decision, followed, claims[name], scene)
        _begin(decision, following[name], claims[name], scene)
        for thread in following[name].over:
            _end(decision, thread, scene)
        decision.due.sort(key=lambda due: (due.news.is_end, due.thread.severity, -len(due.shown), due.thread.began))
    return decisions


def _end(decision: Decision, thread: Thread, scene: Scene, *, leaves_masked: bool = False) -> None:
    if decision.has_come((thread.sent or 0) + thread.update, scene.now):
        decision.due.append(
            Due(News.UNCONFIRMED, thread, missed=[*thread.unsaid.values()], leaves_masked=leaves_masked)
        )


def _claims(routes: Routes, scene: Scene) -> Claims:
    in_force = [route for route in routes.routes if route.is_in_force(scene.now, scene.zone)]
    claims: Claims = defaultdict(lambda: defaultdict(list))
    for incident in scene.incidents:
        by_route: dict[int, Claim] = {}
        for tree in filter(scene.is_shown, incident.alarms):
            for route in routes.taking(tree, in_force):
                by_route.setdefault(route.number, Claim(route, [])).alarms.append(tree)
        for claim in by_route.values():
            for receiver in claim.route.to:
                claims[receiver][incident.id].append(claim)
    return claims


def _add_escalations(
    claims: Claims, following: Mapping[str, Following], decisions: Mapping[str, Decision], scene: Scene
) -> None:
    """They count from the first message, or from the first try at it."""
    waiting = [
        (followed.thread.began, incident, claim)
        for receiver, own in following.items()
        for followed in own.followed
        for incident in followed.incidents
        for claim in claims[receiver].get(incident.id, ())
        if claim.route.escalate and not _owner_of(incident, scene)
    ]
    for began, incident, claim in waiting:
        for step in claim.route.escalate:
            for receiver in step.to:
                if decisions[receiver].has_come(began + step.after, scene.now):
                    claims[receiver][incident.id].append(replace(claim, after=step.after))


def _owner_of(incident: Incident, scene: Scene) -> str:
    """Whoever has its cause, or all of it. To have last night's failure of a task is not to have tonight's."""
    cause = incident.cause
    if cause and cause.owner:
        later = (tree for tree in _joined_failures([incident]) if tree.opened > (cause.acknowledged or 0))
        if all(tree.owner or tree.element_id != cause.element_id for tree in later):
            return cause.owner
    shown = [*filter(scene.is_shown, incident.alarms)]
    return (shown[0].owner or "") if shown and all(tree.owner for tree in shown) else ""


def _begin(decision: Decision, following: Following, claims: Mapping[str, list[Claim]], scene: Scene) -> None:
    told = {alarm for followed in following.followed for alarm in followed.thread.members}

    def gathered(claim: Claim) -> int:
        """An effect that was told under another cause does not shorten the wait for this one."""
        untold = [tree for tree in claim.alarms if tree.alarm not in told] or claim.alarms
        return 0 if claim.after else min(scene.noticed[tree.alarm] for tree in untold) + claim.route.wait

    for incident in following.untold:
        own = claims.get(incident.id)
        if own and decision.has_come(min(map(gathered, own)), scene.now):
            first = incident.cause or incident.worst
            identity = digest(f"{first.alarm} {first.opened} {scene.now}".encode())
            begun = Thread(identity, began=scene.now, severity=first.severity)
            due = _due(_first_news(own), begun, [incident], own, scene)
            decision.changed.append(replace(due.thread, sent=None, messages=0))
            decision.due.append(due)


def _first_news(claims: list[Claim]) -> News:
    return News.ESCALATED if claims and all(claim.after for claim in claims) else News.NEW


def _carry_on(decision: Decision, followed: Followed, claims: Mapping[str, list[Claim]], scene: Scene) -> None:
    thread = followed.thread
    incidents = followed.incidents
    if not followed.absorbed and all(
        scene.is_masked(tree) and not thread.member(tree) for each in incidents for tree in each.counted
    ):
        _end(decision, thread, scene, leaves_masked=True)
        return
    own = [claim for incident in incidents for claim in claims.get(incident.id, ())]
    news = _news(thread, incidents, own, scene) or _reminder(decision, thread, incidents, own, scene)
    noted = _noted(thread, incidents, scene, has_news=news is not None)
    noted.unsaid = thread.unsaid | _outlasting_the_wait(thread, incidents, own, scene)
    if noted != thread or followed.absorbed:
        decision.changed.append(noted)
        decision.absorbed += followed.absorbed
    if news and decision.has_come((thread.sent or 0) + thread.update, scene.now):
        decision.due.append(_due(news, noted, incidents, own, scene))


def _outlasting_the_wait(
    thread: Thread, incidents: list[Incident], claims: list[Claim], scene: Scene
) -> dict[str, str]:
    """Failures that must be told, even if they end before `update` lets the next message go."""
    if not claims:
        return {}
    since = scene.now - min(claim.route.wait for claim in claims)
    failures = [*_joined_failures(incidents), *(each.cause for each in incidents if each.cause)]
    untold = (tree for tree in failures if scene.is_shown(tree) and not thread.knows(tree))
    return {tree.alarm: tree.element for tree in untold if scene.noticed[tree.alarm] <= since}


def _news(thread: Thread, incidents: list[Incident], claims: list[Claim], scene: Scene) -> News | None:
    shown = _shown(incidents, scene)
    if not shown:
        return None
    if thread.sent is None:
        return _first_news(claims)
    if claims and (news := _change(thread, incidents, shown, scene)):
        return news
    if any(claim.after and claim.after not in thread.escalated for claim in claims):
        return News.ESCALATED
    return News.TAKEN if _owner(incidents, scene) and not thread.owner else None


def _change(thread: Thread, incidents: list[Incident], shown: list[Summary], scene: Scene) -> News | None:
    causes = [each.cause for each in incidents if each.cause and scene.is_shown(each.cause)]
    if unknown := [cause for cause in causes if not thread.member(cause)]:
        return (
            News.AGAIN
            if any(each.alarm in thread.causes and each.alarm in thread.members for each in unknown)
            else News.CAUSE
        )
    is_cause_worse = any(
        not thread.knows(each) or each.severity < thread.members[each.alarm].severity for each in causes
    )
    if is_cause_worse or min(tree.severity for tree in shown) < thread.severity:
        return News.WORSE
    if thread.unsaid or any(scene.is_shown(tree) and not thread.knows(tree) for tree in _joined_failures(incidents)):
        return News.MORE
    return News.UNMASKED if any((member := thread.member(tree)) and member.masked for tree in shown) else None


def _reminder(
    decision: Decision, thread: Thread, incidents: list[Incident], claims: list[Claim], scene: Scene
) -> News | None:
    repeat = min((claim.route.repeat for claim in claims if claim.route.repeat), default=None)
    if repeat is None or thread.sent is None or _owner(incidents, scene):
        return None
    return News.REMINDER if decision.has_come(thread.sent + repeat, scene.now) else None


def _shown(incidents: list[Incident], scene: Scene) -> list[Summary]:
    return list({tree.root: tree for each in incidents for tree in each.alarms if scene.is_shown(tree)}.values())


def _owner(incidents: list[Incident], scene: Scene) -> str:
    owners = [_owner_of(each, scene) for each in incidents if any(map(scene.is_shown, each.alarms))]
    return owners[0] if owners and all(owners) else ""


def _noted(thread: Thread, incidents: list[Incident], scene: Scene, *, has_news: bool) -> Thread:
    """With what needs no message: more effects, masks, and a release."""
    # One of these that no route takes just now must still be news when one does.
    newsworthy = {tree.root for tree in _joined_failures(incidents)} | {each.id for each in incidents}
    members = {}
    for tree in (tree for incident in incidents for tree in incident.counted):
        member = thread.member(tree)
        if member and not member.masked and scene.is_masked(tree):
            members[tree.alarm] = member._replace(masked=True)
        elif member is None and not has_news and tree.root not in newsworthy and scene.is_shown(tree):
            members[tree.alarm] = Member.of(tree)
    owner = thread.owner if thread.owner and (_owner(incidents, scene) or not _shown(incidents, scene)) else ""
    return replace(thread, members=thread.members | members if members else thread.members, owner=owner)


def _joined_failures(incidents: list[Incident]) -> list[Summary]:
    """A task's next run counts even if it is only late: last night's failure says nothing of tonight."""
    grouped = (edge.effect for each in incidents for edge in each.edges if edge.evidence.kind in _WEAK_EVIDENCE)
    return [tree for tree in grouped if is_cause(tree) or tree.element_type == TASK]


def _due(news: News, thread: Thread, incidents: list[Incident], claims: list[Claim], scene: Scene) -> Due:
    shown = _shown(incidents, scene)
    owner = _owner(incidents, scene)
    told = replace(
        thread,
        severity=min(tree.severity for tree in shown),
        members=thread.members | {tree.alarm: Member.of(tree) for tree in shown},
        unsaid={},
        was_taken=thread.was_taken or bool(owner),
        sent=scene.now,
        messages=thread.messages + 1,
        update=min((claim.route.update for claim in claims), default=thread.update),
        owner=owner,
        escalated=sorted({*thread.escalated, *(claim.after for claim in claims if claim.after)}),
    )
    if news is News.AGAIN:
        told.began = scene.now
        told.escalated = []
    if thread.sent is None or news in (News.CAUSE, News.AGAIN):
        causes = [each.cause for each in incidents if each.cause]
        told.causes = [cause.alarm for cause in causes]
        told.group = "" if causes else incidents[0].id
        # A mended cause is held for its address. One that is masked is left out, and so is news once it is not.
        told.members = {cause.alarm: Member.of(cause) for cause in causes if cause.ending} | told.members
    still_open = {tree.alarm for tree in shown}
    missed = [element for alarm, element in thread.unsaid.items() if alarm not in still_open]
    return Due(news, told, incidents, shown, claims, missed)
