"""Makes and ends silences."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import orjson
from pydantic import BeforeValidator, Field

from bridge.alarms.match import holds
from bridge.alarms.match_fields import WITH_VALUES, AlarmMatch, Text
from bridge.alarms.model import Kind
from bridge.alarms.reading.alarm_results import AlarmResult
from bridge.alarms.reading.results import Result, read
from bridge.alarms.silences.facts import Silence, SilenceEnd, Weekly, spell_weekly
from bridge.alarms.summary import TreeSummary
from bridge.alarms.writing.copy_silences import attach_silences
from bridge.alarms.writing.users import check_user
from bridge.common.durations import DAY, HOUR, parse_duration
from bridge.common.errors import NotFound, UsageError, reading_field
from bridge.common.ids import digest
from bridge.common.language.words import Words, words
from bridge.common.text import shorten
from bridge.common.user_times import parse_coming
from bridge.common.weekdays import parse_clock, parse_days
from bridge.features.actions.act import act
from bridge.features.actions.request import ActionRequest
from bridge.features.silences.calendar_days import calendar_days, calendar_warnings
from bridge.features.silences.listing import MINUTE_LAYOUT, ListedSilence, SilenceResult, listed, timed_masks
from bridge.shell.cli.alarms import print_alarms
from bridge.shell.cli.asking import Terminal
from bridge.shell.cli.options import Option, argument
from bridge.shell.cli.terminal import remark, say
from bridge.shell.context import Context
from bridge.shell.operation import LongText, Operation, Request, RequestId, User
from bridge.store.database import Database
from bridge.store.markers import mark_context_changed

_LONGEST = 366 * DAY
_FAR_DAYS = 90
_MOST_IN_FORCE = 10_000
_ID_LENGTH = 10
_COVERED_SHOWN = 30


class SilenceRequest(Request):
    filter: Annotated[AlarmMatch, WITH_VALUES]
    text: LongText = Field("", description="The reason. It is required.")
    start: Annotated[Text | None, Option(("--from",), "TIME")] = Field(
        None, alias="from", description="By default now. A bare time is the next one."
    )
    until: Annotated[Text | None, Option(metavar="TIME")] = Field(None, description="When it ends.")
    period: Annotated[Text | None, Option(("--for",))] = Field(None, description="In place of until: such as 4h.")
    every: Annotated[Text | None, Option(metavar="DAYS")] = Field(
        None, description="Each week: sat,sun, mon-fri or day. By the calendar: workdays or days_off."
    )
    user: User = None
    dry_run: bool = Field(False, description="Only show what it would cover.")
    request_id: RequestId = None


class EndRequest(Request):
    id: Annotated[Text, argument("ID")] = Field(description="As `silence list` gives it.")
    user: User = None


@dataclass(kw_only=True)
class AddedSilence(ListedSilence):
    """`covers` are the open alarms that it matches now, whether or not it has started. A dry run stores no id."""

    covers: list[TreeSummary]
    stored_id: str | None
    warnings: list[Words]


class AddedResult(SilenceResult):
    id: str | None = read("stored_id")  # type: ignore[assignment]
    covers: list[AlarmResult]
    warnings: list[Annotated[str, BeforeValidator(str)]]


class EndedResult(Result):
    id: str
    outcome: Literal["done", "unchanged"]


async def add_silence(context: Context, request: SilenceRequest) -> AddedSilence:
    """Mask the alarms that match during planned work: those that are open, and those to come."""
    db = context.db
    silence = _silence_of(request, context)
    log = context.engine.writer.silences
    known = await log.refresh()
    if sum(known.over_at(each) > db.now() for each in known.made.values()) >= _MOST_IN_FORCE:
        raise UsageError("{count} silences are running or planned. End some first.", count=f"{_MOST_IN_FORCE:,}")
    if not request.dry_run:
        await log.append(silence)
        await mark_context_changed(db.store)
        await attach_silences(context.engine, context.reader)
        await log.forget_old()
        silence = log.known.made[silence.id]  # A request that is sent again gets the silence that it made at first.
    covers = await context.reader.trees_where(lambda tree: holds(silence.match, tree.facts_for_silences()))
    added = listed(silence, log.known, db.now(), masking=sum(silence.id in tree.silenced_by for tree in covers))
    stored_id = None if request.dry_run else silence.id
    warnings = [*_doubtful_dates(request, silence, db), *calendar_warnings(silence, context)]
    return AddedSilence(**vars(added), covers=covers, stored_id=stored_id, warnings=warnings)


async def end_silence(context: Context, request: EndRequest) -> EndedResult:
    """End a silence now, with all its later windows, or a timed mask. What is still open comes back."""
    check_user(context.user)
    now = context.db.now()
    log = context.engine.writer.silences
    known = await log.refresh()
    if silence := known.made.get(request.id):
        is_in_force = known.over_at(silence) > now
        if is_in_force and silence.weekly and context.confirm:
            context.confirm(f"It runs every {spell_weekly(silence.weekly)}. End it for all weeks to come?", [])
        is_done = is_in_force and await log.append(SilenceEnd(request.id, context.db.now(), context.user))
        await attach_silences(context.engine, context.reader)
    elif any(mask.root == request.id for mask in await timed_masks(context.db)):
        (unmasked,) = await act(context, Kind.UNMASK, ActionRequest(roots=[request.id]))
        is_done = unmasked.outcome == "done"
    else:
        raise NotFound(
            "No silence has the id {id}. `alarm-bridge silence list` gives them.", id=shorten(request.id, 50)
        )
    await mark_context_changed(context.db.store)
    return EndedResult(id=request.id, outcome="done" if is_done else "unchanged")


def _silence_of(request: SilenceRequest, context: Context) -> Silence:
    db = context.db
    user = context.user
    check_user(user)
    if not (match := request.filter.patterns()):
        raise UsageError("A silence needs at least one filter")
    if not request.text:
        raise UsageError("A silence needs a reason, as its text").about("text")
    if bool(request.until) == bool(request.period):
        raise UsageError("Say when it ends, in one way: until a time, or for a period").about("until")
    now = db.now()
    weekly = _weekly(request, request.every, context) if request.every else None
    start, end = (now, _end_of(weekly, now)) if weekly else _span(request, db, now)
    sent = orjson.dumps([user, request.model_dump()]) if request.request_id else secrets.token_bytes()
    return Silence(digest(sent)[:_ID_LENGTH], match, start, end, weekly, request.text, user, created=now)


def _doubtful_dates(request: SilenceRequest, silence: Silence, db: Database) -> Iterator[Words]:
    """A slip in the year or the month still makes a valid silence, which hides failures at the wrong time."""
    if silence.weekly or silence.end is None:
        return

    def spell(time: int) -> str:
        return datetime.fromtimestamp(time, db.zone).strftime(MINUTE_LAYOUT)

    asked = _asked_start(request, db, silence.created)
    if asked < silence.created - HOUR:
        yield words("{time} is in the past, so it starts now. Is the date right?", time=spell(asked))
    if silence.end > silence.created + _FAR_DAYS * DAY:
        yield words(
            "It ends at {time}, over {days} days from now. Is the date right?", time=spell(silence.end), days=_FAR_DAYS
        )


def _asked_start(request: SilenceRequest, db: Database, now: int) -> int:
    with reading_field("from"):
        return parse_coming(request.start, db.zone, now, after=now - now % 60 - 1) if request.start else now


def _span(request: SilenceRequest, db: Database, now: int) -> tuple[int, int]:
    asked = _asked_start(request, db, now)
    start = max(asked, now)
    with reading_field("until"):
        if request.until:
            end = parse_coming(request.until, db.zone, now, after=asked, whole_day=True)
        else:
            end = asked + parse_duration(request.period or "")
    if end <= start:
        raise UsageError("It would be over before it starts").about("until")
    if end - start > _LONGEST:
        raise UsageError("A silence lasts 366 days at most").about("until")
    return start, end


def _weekly(request: SilenceRequest, every: str, context: Context) -> Weekly:
    with reading_field("from"):
        opens = parse_clock(request.start or "00:00") % DAY
    with reading_field("until"):
        if request.until:
            length = (parse_clock(request.until) - opens) % DAY or DAY
        else:
            length = parse_duration(request.period or "")
    if not 0 < length <= 7 * DAY:
        raise UsageError("A weekly window lasts between 1s and 7d").about("until")
    with reading_field("every"):
        days = parse_days(every)
    zone = context.db.fixed.timezone
    if isinstance(days, list):
        return Weekly(days, opens, length, zone)
    return Weekly([], opens, length, zone, calendar_days(days, context))


def _end_of(weekly: Weekly, now: int) -> int | None:
    if weekly.calendar is None:
        return None
    if weekly.window_after(now) is None:
        raise UsageError("It would be over before it starts").about("every")
    return weekly.window_on(weekly.calendar.last).end


def _print_added(terminal: Terminal, added: AddedSilence, request: SilenceRequest) -> None:
    times = terminal.times
    subject = "It would run" if request.dry_run else f"Silence {added.id} runs"
    repeats = f", and then every {added.every}" if added.every else ""
    say(f"{subject} from {times.full(added.window.start)} until {times.full(added.window.end)}{repeats}.")
    say(f"It matches {len(added.covers):,} of the alarms that are open now.")
    if added.covers:
        print_alarms(added.covers[:_COVERED_SHOWN], times)
    if len(added.covers) > _COVERED_SHOWN:
        remark(f"These are the worst {_COVERED_SHOWN}; --json has all.", "yellow")


def _print_ended(_: Terminal, ended: EndedResult, __: EndRequest) -> None:
    say(f"Ended {ended.id}." if ended.outcome == "done" else f"Unchanged: {ended.id} was over already.")


ADD = Operation(
    request=SilenceRequest,
    function=add_silence,
    result=AddedResult,
    routes=["POST /silences"],
    text=_print_added,
    remarks=lambda _, added, __: map(str, added.warnings),
    creates_store=lambda request: not request.dry_run,
)
END = Operation(
    request=EndRequest,
    function=end_silence,
    result=EndedResult,
    routes=["POST /silences/{id}/end", "DELETE /silences/{id}"],
    text=_print_ended,
    asks_first=True,
)
