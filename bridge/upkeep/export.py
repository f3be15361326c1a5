"""The export: the journal and the registry as JSON Lines, and how `ingest` reads them back. See docs/backfill.md."""

import re
from collections.abc import AsyncIterator, Collection, Iterator
from dataclasses import asdict
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from bridge.core.durations import spell_period
from bridge.core.errors import BridgeError
from bridge.core.fold import STRAGGLER_WINDOW
from bridge.core.model import ACTIONS, Action, Kind, Observation
from bridge.core.tables import FORMAT_VERSION, REGISTRY
from bridge.engine.engine import Bridge
from bridge.ingest.load import Load
from bridge.mapping.envelope import Alert
from bridge.mapping.files import Message
from bridge.runtime.progress import Progress
from bridge.upkeep.refold import Refolded, refold_all

EXPORT_LINE = re.compile(rb'\{\s*"bridge_export"')

Time = Annotated[int, Field(gt=0, lt=2**32)]


class Start(BaseModel):
    bridge_export: Literal["start"]
    format: int
    timezone: str
    agent_id: int
    retention: int


class Numbered(BaseModel):
    bridge_export: Literal["entity"]
    id: int = Field(gt=0, lt=2**31)
    key: str


class Sighting(BaseModel):
    bridge_export: Literal["alert"]
    time: Time
    arrived: Time
    id: str = Field(pattern=r"^[0-9a-f]{24}(\.[0-9]{3})?$")
    alert: Alert


class Deed(BaseModel):
    """`alert` is the raise that the action names. Mapped afresh, it says which alarm the action now belongs to."""

    bridge_export: Literal["action"]
    kind: Kind
    time: Time
    id: str
    action: Action
    alert: Alert


class End(BaseModel):
    bridge_export: Literal["end"]
    lines: int


Line = Start | Numbered | Sighting | Deed | End
_read_line: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="bridge_export")])


async def export_lines(bridge: Bridge, progress: Progress) -> AsyncIterator[bytes]:
    profile = {name: value for name, value in asdict(bridge.profile).items() if name != "id"}
    yield _line("start", **profile)
    count, horizon = 1, bridge.horizon()
    async for refolded in refold_all(bridge, progress):
        for line in _journal_lines(refolded, horizon):
            count += 1
            yield line
    # After the journal, so that it holds every entity there even if writers are at work.
    async for row in bridge.store.scan(REGISTRY, ["id", "key"]):
        count += 1
        yield _line("entity", **row)
    yield _line("end", lines=count + 1)


def _line(kind_of_line: str, /, **fields: Any) -> bytes:
    return orjson.dumps({"bridge_export": kind_of_line} | fields, option=orjson.OPT_APPEND_NEWLINE)


def _journal_lines(refolded: Refolded, horizon: int) -> Iterator[bytes]:
    """From the first tree that ended within retention. Ticks are left out: the next sweep makes them again."""
    outcome = refolded.outcome
    trees = [tree for tree in (*outcome.closed, outcome.state.tree) if tree and (tree.ended or horizon) >= horizon]
    start = min([(horizon, 0, ""), *(tree.root.position for tree in trees)])
    alerts = {}
    for each in refolded.observations:
        silences_stragglers = each.kind is Kind.FINISH and each.time >= start[0] - STRAGGLER_WINDOW
        if each.report and (each.position >= start or silences_stragglers):
            alerts[each.position] = alert = orjson.Fragment(each.report.alert)
            yield _line("alert", time=each.time, arrived=each.arrived, id=each.id, alert=alert)
        elif each.action and (named := alerts.get(each.action.saw)):
            yield _line("action", kind=each.kind, time=each.time, id=each.id, action=each.action, alert=named)


class Restore:
    """Adds an export's lines to a load. `chosen` names the profile settings that the user gave on purpose."""

    def __init__(self, load: Load, chosen: Collection[str]) -> None:
        self._load, self._chosen = load, chosen
        self._bridge, self._mapper = load.intake.bridge, load.intake.mapper
        self._numbers: dict[int, str] = {}
        self._lines: int | None = None

    async def add(self, message: Message) -> None:
        try:
            line = _read_line.validate_json(message.content)
        except ValidationError as invalid:
            raise BridgeError(f"{message.origin}: the export is damaged: {invalid.errors()[0]['msg']}") from None
        if (self._lines is None) != isinstance(line, Start):
            raise BridgeError(f"{message.origin}: an export must be whole, from its start line to its end line")
        self._lines = (self._lines or 0) + 1
        match line:
            case Start():
                self._check_profile(line)
            case Numbered():
                self._numbers[line.id] = line.key
                if len(self._numbers) >= 5_000:
                    await self._claim_numbers()
            case Sighting():
                sighting = self._mapped(line.alert, line.id, line.time, line.arrived)
                self._load.intake.tally.read += sighting.leads_message
                self._load.spool.add(sighting)
            case Deed() if line.kind in ACTIONS:
                named = self._mapped(line.alert, line.action.saw[2], line.time, line.time)
                self._load.spool.add(Observation(line.kind, line.time, line.time, line.id, action=line.action), named)
            case End() if line.lines == self._lines:
                self._lines = None
                await self._claim_numbers()
            case _:
                raise BridgeError(f"{message.origin}: the export is damaged: lines were added, changed or removed")

    def check_whole(self) -> None:
        if self._lines is not None:
            raise BridgeError("The export has no end line, so it was cut off. No alert of it was stored.")

    def _mapped(self, alert: Alert, identity: str, time: int, arrived: int) -> Observation:
        return self._mapper.observe_event(alert, identity, time, arrived, alert.json())

    async def _claim_numbers(self) -> None:
        await self._load.patiently(lambda: self._bridge.registry.claim(self._numbers))
        self._numbers = {}

    def _check_profile(self, start: Start) -> None:
        if start.format != FORMAT_VERSION:
            raise BridgeError(f"The export has format {start.format}, and this release reads format {FORMAT_VERSION}")
        for name in ("timezone", "agent_id", "retention"):
            was, now = getattr(start, name), getattr(self._bridge.profile, name)
            if was != now and name not in self._chosen:
                flag = "--" + name.replace("_", "-")
                was, now = (spell_period(each).replace(" ", "") if name == "retention" else each for each in (was, now))
                raise BridgeError(
                    f"The export was made with {flag} {was}, and this store has {now}. To keep it, `init` a new store"
                    f" with {flag} {was}. To change it, give {flag} {now} here."
                )
