"""Adds an export's lines to a load."""

from collections.abc import Collection
from typing import Any

from bridge.core.durations import spell_duration
from bridge.core.errors import BridgeError
from bridge.core.model import ACTIONS, Kind, Observation, Shown, address_of
from bridge.core.versions import EXPORT_FORMAT
from bridge.ingest.load import Load
from bridge.mapping.files import Message
from bridge.upkeep.backup.lines import ActionLine, AlertLine, CarryOverLine, EndLine, EntityLine, StartLine, read_line

_NUMBERS_AT_ONCE = 5_000


class Restore:
    """`chosen` names the fixed settings that the user gave on purpose.

    Alerts come back as they were mapped, unless `remap` asks for today's mapping or the export is of format 1.
    """

    def __init__(self, load: Load, chosen: Collection[str], *, remap: bool = False) -> None:
        self._load = load
        self._intake = load.intake
        self._chosen = chosen
        self._numbers: dict[int, str] = {}
        self._lines: int | None = None
        self._remap = remap
        self._is_exact = False
        self.remapped_formats: set[int] = set()
        self.addressing: dict[str, str] = {}

    async def add(self, message: Message) -> None:
        line = read_line(message)
        if (self._lines is None) != isinstance(line, StartLine):
            raise BridgeError(f"{message.origin}: an export must be whole, from its start line to its end line")
        self._lines = (self._lines or 0) + 1
        match line:
            case StartLine():
                self._start(line)
            case EntityLine():
                self._numbers[line.id] = line.key
                if len(self._numbers) >= _NUMBERS_AT_ONCE:
                    await self._claim_numbers()
            case AlertLine():
                self._add_alert(line)
            case ActionLine() if line.kind in ACTIONS:
                self._add_action(line)
            case CarryOverLine():
                carried = Observation(Kind.CARRY_OVER, line.time, line.time, "carry over", carry_over=line.carry_over)
                self._load.spool.add(carried, line.address)
            case EndLine() if line.lines == self._lines:
                self._lines = None
                await self._claim_numbers()
            case _:
                raise BridgeError(f"{message.origin}: the export is damaged: lines were added, changed or removed")

    def check_whole(self) -> None:
        if self._lines is not None:
            raise BridgeError("The export has no end line, so it was cut off. No alert of it was stored.")

    def _add_alert(self, line: AlertLine) -> None:
        if self._is_exact and line.kind and line.mapped:
            line.mapped.source = line.alert.json().decode()
            observations = [Observation(line.kind, line.time, line.arrived, line.id, line.mapped)]
        else:
            observations = self._intake.mapper.observe_stored(line.alert, line.id, line.time, line.arrived)
        for observation in observations:
            self._intake.tally.read += observation.leads_message
            self._load.spool.add(observation)

    def _add_action(self, line: ActionLine) -> None:
        action = line.action
        address = line.address
        if not self._is_exact or address is None:
            named, *_ = self._intake.mapper.observe_stored(line.alert, action.saw.id, line.time, line.time)
            address = address_of(named)
            if action.shown and named.alert:
                action.shown = Shown(named.alert.about, named.alert.reading, named.alert.services)
        self._load.spool.add(Observation(line.kind, line.time, line.time, line.id, action=action), address)

    def _start(self, start: StartLine) -> None:
        self._check_start(start)
        self._is_exact = start.format > 1 and not self._remap
        if self._is_exact:
            self.addressing |= start.addressing
        else:
            self.remapped_formats.add(start.format)

    async def _claim_numbers(self) -> None:
        await self._load.retrying(lambda: self._intake.engine.registry.claim(self._numbers))
        self._numbers = {}

    def _check_start(self, start: StartLine) -> None:
        if start.format > EXPORT_FORMAT:
            raise BridgeError(f"The export has format {start.format}, which only a later release reads")
        for name in ("timezone", "agent_id", "retention"):
            exported = _as_typed(name, getattr(start, name))
            here = _as_typed(name, getattr(self._intake.db.fixed, name))
            if exported != here and name not in self._chosen:
                raise BridgeError(
                    f"The export was made with {exported}, and this store has {here}. To keep it, `init` a new store"
                    f" with {exported}. To change it, give {here} here."
                )


def _as_typed(setting: str, value: Any) -> str:
    spelled = spell_duration(value).replace(" ", "") if setting == "retention" else value
    return f"--{setting.replace('_', '-')} {spelled}"
