"""The commands that act. Each is the ordinary operation, on as much of an incident as its sender can know of."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bridge.alarms.model import Kind
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import parse_duration, spell_duration
from bridge.common.text import shorten
from bridge.features.actions.act import Acted, act
from bridge.features.actions.request import ActionRequest
from bridge.features.chat.asking import Asked, NotUnderstood
from bridge.features.chat.overview import Overview
from bridge.features.chat.questions import TITLE_LENGTH, is_untaken, listed
from bridge.features.chat.typed import read_period
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlation.ownership import ownership_of
from bridge.features.incidents.standing import who_has
from bridge.features.incidents.titles import title_of, what_is_wrong

_IN_ONE_REQUEST = 1_000
_NEWS_NAMED = 10
_REFUSALS_NAMED = 3
# A second code, or a question, must not be taken for a comment.
_NO_COMMENT = re.compile(r"[\d\s#＃,，、]+|.*[?？吗]", re.DOTALL)


@dataclass
class _Reach:
    """`known` are the alarms that the sender may act on. `news` are those that they have yet to hear of."""

    known: list[TreeSummary]
    news: list[TreeSummary]


async def take(asked: Asked) -> list[str]:
    t = asked.t
    typed = asked.typed
    if typed.is_joined or _NO_COMMENT.fullmatch(typed.rest) or (typed.rest and typed.code is None):
        raise NotUnderstood
    overview = await asked.overview()
    code = typed.code
    if code is None:
        untaken = [*filter(is_untaken, overview.going_on)]
        if not untaken:
            return [t("Nothing is waiting to be taken.")]
        if len(untaken) > 1:
            return [t("Several are untaken, so say which: take CODE"), *await listed(asked, overview, untaken)]
        (code,) = await overview.codes_of(untaken)

    behind = await overview.behind(code)
    free = [incident for incident in behind if not ownership_of(incident).owner]
    if not free:
        return [t("#{code} was taken already.", code=code), _title(asked, behind), who_has(behind[0], t)]
    reach = _reach_of(asked, overview, free)
    results = await _act(asked, Kind.ACK, reach.known, text=typed.rest)

    # The reply goes by how the incident stands now, since that decides whether it goes on escalating.
    after = await (await overview.after_acting()).behind(code)
    if left := [*filter(is_untaken, after)]:
        again = t("To take all of it, send again: take {code}", code=code)
        opening = t("#{code} is not taken yet, and goes on escalating.", code=code)
        unseen = list({tree.root: tree for each in left for tree in ownership_of(each).uncovered}.values())
        return [opening, _title(asked, after), *_refusals(asked, results), *_news(asked, unseen), again]
    if any(result.outcome == "done" for result in results):
        return [t("{user} has taken #{code}.", user=asked.context.user, code=code), _title(asked, after)]
    return [t("#{code} was taken already.", code=code), _title(asked, after), who_has(after[0], t)]


async def comment(asked: Asked) -> list[str]:
    code = asked.code()
    if not asked.typed.rest:
        raise NotUnderstood
    behind = await (await asked.overview()).behind(code)
    cause = behind[0].cause
    lead = cause if cause and not cause.ending else behind[0].worst
    results = await _act(asked, Kind.COMMENT, [lead], text=asked.typed.rest)
    return _refusals(asked, results) or [asked.t("Your comment is on #{code}.", code=code), _title(asked, behind)]


async def silence(asked: Asked) -> list[str]:
    """It is a timed mask. A silence by the alarms' names would also hide failures that are yet to come."""
    t = asked.t
    code = asked.code()
    if (found := read_period(asked.typed.rest)) is None:
        raise NotUnderstood
    period, reason = found
    overview = await asked.overview()
    behind = await overview.behind(code)
    reach = _reach_of(asked, overview, behind)
    results = await _act(asked, Kind.MASK, reach.known, text=reason, period=period)
    opening = t("#{code} is not silenced.", code=code)
    if done := sum(result.outcome == "done" for result in results):
        opening = t(
            "Silenced for {period}: {count} of the alarms of #{code}. New alarms will still be told.",
            period=spell_duration(parse_duration(period)),
            count=f"{done:,}",
            code=code,
        )
    again = [t("To silence those too, send the command again.")] if reach.news else []
    return [opening, _title(asked, behind), *_refusals(asked, results), *_news(asked, reach.news), *again]


def _reach_of(asked: Asked, overview: Overview, incidents: list[Incident]) -> _Reach:
    """To take an alarm covers its incident up to a time, so the reach ends before the earliest untold setback."""
    untold = {tree.root: tree for incident in incidents for tree in overview.untold(incident)}
    news = [tree for tree in untold.values() if not asked.has_seen(tree)]
    earliest = min((tree.setback.known for tree in news), default=None)
    alarms = {tree.root: tree for incident in incidents for tree in incident.counted}.values()
    return _Reach([tree for tree in alarms if earliest is None or tree.setback.known < earliest], news)


async def _act(asked: Asked, kind: Kind, trees: list[TreeSummary], **fields: Any) -> list[Acted]:
    results = []
    looked = max((tree.setback.known for tree in trees), default=0)
    for start in range(0, len(trees), _IN_ONE_REQUEST):
        seen = {tree.root: tree.condition.spell() for tree in trees[start : start + _IN_ONE_REQUEST]}
        request = ActionRequest(
            roots=list(seen),
            seen=seen,
            seen_at=datetime.fromtimestamp(looked, UTC),
            request_id=asked.request_id,
            **fields,
        )
        results += await act(asked.context, kind, request)
    return results


def _title(asked: Asked, incidents: list[Incident]) -> str:
    title = shorten(title_of(incidents[0], asked.t), TITLE_LENGTH)
    more = asked.t("and {count} more", count=f"{len(incidents) - 1:,}") if incidents[1:] else ""
    return f"{title} {more}".strip()


def _news(asked: Asked, trees: list[TreeSummary]) -> list[str]:
    """Tells the sender of these, so that their next command covers them."""
    if not trees:
        return []
    t = asked.t
    asked.show(trees)
    lines = [t("You may not have heard of this yet:")]
    for tree in sorted(trees, key=lambda tree: tree.urgency)[:_NEWS_NAMED]:
        again = f" · {t('Again')}" if tree.has_failed_again else ""
        lines.append(f"- {t(tree.severity.label)}{again} · {shorten(what_is_wrong(tree, t), TITLE_LENGTH)}")
    if left_out := len(trees[_NEWS_NAMED:]):
        lines.append(t("and {count} more", count=f"{left_out:,}"))
    return lines


def _refusals(asked: Asked, results: list[Acted]) -> list[str]:
    t = asked.t
    return [
        t("{what}: {effects}", what=result.element or result.root, effects=t.say(result.cause))
        for result in results
        if result.outcome == "refused" and result.cause
    ][:_REFUSALS_NAMED]
