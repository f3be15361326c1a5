"""The command `rerun`. One run is rerun at once. Several are listed, and wait for the same person to confirm."""

from bridge.common.clocks import is_within
from bridge.common.durations import MINUTE
from bridge.features.chat.asking import Asked, NotUnderstood, Offer
from bridge.features.chat.questions import is_untaken
from bridge.features.rerun.choosing import Choice, access_for_reruns, choose_among, name_of
from bridge.features.rerun.rerunning import Consent, RerunOfRun, rerun_all

_CONFIRM_WITHIN = 5 * MINUTE
_YES = ("yes", "confirm", "确认")


async def rerun(asked: Asked) -> list[str]:
    code = asked.code()
    answer = asked.typed.rest.lower().rstrip(".!。！")
    if asked.typed.rest and answer not in _YES:
        raise NotUnderstood
    access_for_reruns(asked.context)
    now = asked.context.db.now()
    overview = await asked.overview()
    behind = await overview.behind(code)
    choice = await choose_among(asked.context.reader, behind)
    offer = asked.offers.pop(code, None)
    if answer and offer and is_within(_CONFIRM_WITHIN, offer.time, now):
        consent = Consent(offer.seen, offer.time, asked.request_id)
    elif answer:
        return [asked.t("No list is waiting for your reply, so nothing was rerun. Send: rerun {code}", code=code)]
    elif choice.runs[1:]:
        return _offer(asked, code, choice, now)
    else:
        consent = Consent.to(choice, request_id=asked.request_id)

    # As with `take`, the incident is taken only as far as the sender can have heard of it.
    news = [tree for incident in behind for tree in overview.untold(incident) if not asked.has_seen(tree)]
    known_until = min([consent.listed_at or now, *(tree.setback.known - 1 for tree in news)])
    lines = [_line(asked, each) for each in await rerun_all(asked.context, choice, consent, known_until)]
    ids = {incident.id for incident in behind}
    if any(is_untaken(each) for each in (await overview.after_acting()).going_on if each.id in ids):
        lines.append(asked.t("#{code} is not taken yet, and goes on escalating.", code=code))
    return lines


def _offer(asked: Asked, code: int, choice: Choice, now: int) -> list[str]:
    t = asked.t
    asked.show(choice.runs)
    asked.offered[code] = Offer(now, Consent.to(choice).seen)
    lines = [t("The failed runs of #{code}:", code=code), *(f"- {name_of(tree)}" for tree in choice.runs)]
    if choice.left_out:
        lines.append(t("{count} more are left for the next time.", count=choice.left_out))
    minutes = _CONFIRM_WITHIN // MINUTE
    return [*lines, t("To confirm, send within {count} minutes: rerun {code} yes", count=minutes, code=code)]


def _line(asked: Asked, result: RerunOfRun) -> str:
    t = asked.t
    said = t.say(result.cause) if result.cause else t("Dataphin has accepted the rerun.")
    return t("{what}: {effects}", what=result.name, effects=said)
