"""What is being kept quiet, now or soon?"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from pydantic import AliasPath, Field

from bridge.alarms import codec
from bridge.alarms.match import Match, spell_match
from bridge.alarms.model import TimedMask
from bridge.alarms.reading.results import Result, Time, read
from bridge.alarms.silences.facts import Silence, Weekly, Window, spell_weekly
from bridge.alarms.silences.known import KnownSilences
from bridge.alarms.silences.log import SilenceLog
from bridge.common.ids import SHARDS
from bridge.shell.cli.asking import Terminal
from bridge.shell.cli.terminal import print_table, say
from bridge.shell.context import Context
from bridge.shell.operation import Operation, Request
from bridge.shell.view import TabGroup, View
from bridge.store.concurrency import together
from bridge.store.database import Database
from bridge.store.tables import TIMED_MASKS

MINUTE_LAYOUT = "%Y-%m-%d %H:%M"
State = Literal["running", "planned", "over"]


class SilencesRequest(Request):
    all: bool = Field(False, description="Also list the silences that are over.")


@dataclass
class ListedSilence:
    """A silence, or a timed mask that has outlasted its tree. `window` is the one that is running, next, or last."""

    id: str
    kind: Literal["silence", "mask"]
    state: State
    match: Match
    window: Window
    text: str
    user: str
    weekly: Weekly | None = None
    ended_by: str | None = None
    masking: int = 0

    @property
    def every(self) -> str | None:
        return spell_weekly(self.weekly) if self.weekly else None


class SilenceResult(Result):
    id: str
    kind: Literal["silence", "mask"]
    state: State
    filter: dict[str, list[str]] = read("match")
    start: Time = Field(validation_alias=AliasPath("window", "start"), serialization_alias="from")
    until: Time = read("window.end")
    every: str | None
    text: str
    user: str
    ended_by: str | None
    masking: int


async def ask_silences(context: Context, request: SilencesRequest) -> list[ListedSilence]:
    """List the silences that are running or planned, and timed masks that have outlasted their alarms."""
    known = await SilenceLog(context.db).refresh()
    trees = await context.reader.open_now() if known.made else []
    masking = Counter(identity for tree in trees for identity in tree.silenced_by)
    found = [listed(silence, known, context.db.now(), masking[silence.id]) for silence in known.made.values()]
    found += [_of_mask(mask) for mask in await timed_masks(context.db)]
    current = sorted((each for each in found if each.state != "over"), key=lambda each: each.window)
    over = sorted((each for each in found if each.state == "over"), key=lambda each: -each.window.end)
    for each in current:
        context.reader.expect_change(each.window.start if each.state == "planned" else each.window.end)
    return current + over if request.all else current


def listed(silence: Silence, known: KnownSilences, now: int, masking: int) -> ListedSilence:
    end = known.ends.get(silence.id)
    state: State = "over"
    if end is None and (window := silence.window_after(now)):
        state = "running" if window.start <= now else "planned"
    else:
        over = int(known.over_at(silence))
        window = Window(min(silence.start, over), over)
    return ListedSilence(
        id=silence.id,
        kind="silence",
        state=state,
        match=silence.match,
        window=window,
        text=silence.text,
        user=silence.user,
        weekly=silence.weekly,
        ended_by=end.user if end else None,
        masking=masking,
    )


async def timed_masks(db: Database) -> list[TimedMask]:
    shards = await together(db.store.read(TIMED_MASKS, (shard,)) for shard in range(SHARDS))
    return [codec.decode_timed_mask(row["mask"]) for rows in shards for row in rows if row["until"] > db.now()]


def _of_mask(mask: TimedMask) -> ListedSilence:
    match = {"element": [mask.element], "parameter": [mask.parameter]}
    return ListedSilence(mask.root, "mask", "running", match, Window(mask.since, mask.until), mask.text, mask.user)


def _print(terminal: Terminal, silences: list[ListedSilence], _: SilencesRequest) -> None:
    if not silences:
        say("No silence is running or planned.")
        return
    headings = ["Id", "State", "Covers", terminal.times.heading("From"), "Until", "Every", "Masking", "By", "Reason"]
    rows = []
    for each in silences:
        state = each.state if each.kind == "silence" else "timed mask"
        start, end = (terminal.times.short(time, MINUTE_LAYOUT) for time in each.window)
        covers = spell_match(each.match)
        rows.append([each.id, state, covers, start, end, each.every, each.masking, each.user, each.text])
    print_table(headings, rows, whole=["Id"])


LIST = Operation(
    request=SilencesRequest,
    function=ask_silences,
    result=list[SilenceResult],
    routes=["GET /silences"],
    wants_all_open=lambda _: True,
    text=_print,
    view=View("/silences", "Silences", TabGroup.SHIFT, template="silences.html"),
)
