"""Adds an export's lines to a load."""

from collections.abc import Collection
from typing import Any

from bridge.core.durations import spell_duration
from bridge.core.errors import BridgeError
from bridge.core.model import ACTIONS, Observation
from bridge.core.versions import EXPORT_FORMAT
from bridge.ingest.load import Load
from bridge.mapping.envelope import Alert
from bridge.mapping.files import Message
from bridge.upkeep.backup.lines import ActionLine, AlertLine, EndLine, EntityLine, StartLine, read_line

_NUMBERS_AT_ONCE = 5_000


class Restore:
    """`chosen` names the fixed settings that the user gave on purpose."""

    def __init__(self, load: Load, chosen: Collection[str]) -> None:
        self._load = load
        self._intake = load.intake
        self._chosen = chosen
        self._numbers: dict[int, str] = {}
        self._lines: int | None = None

    async def add(self, message: Message) -> None:
        line = read_line(message)
        if (self._lines is None) != isinstance(line, StartLine):
            raise BridgeError(f"{message.origin}: an export must be whole, from its start line to its end line")
        self._lines = (self._lines or 0) + 1
        match line:
            case StartLine():
                self._check_start(line)
            case EntityLine():
                self._numbers[line.id] = line.key
                if len(self._numbers) >= _NUMBERS_AT_ONCE:
                    await self._claim_numbers()
            case AlertLine():
                alert = self._mapped(line.alert, line.id, line.time, line.arrived)
                self._intake.tally.read += alert.leads_message
                self._load.spool.add(alert)
            case ActionLine() if line.kind in ACTIONS:
                named = self._mapped(line.alert, line.action.saw.id, line.time, line.time)
                self._load.spool.add(Observation(line.kind, line.time, line.time, line.id, action=line.action), named)
            case EndLine() if line.lines == self._lines:
                self._lines = None
                await self._claim_numbers()
            case _:
                raise BridgeError(f"{message.origin}: the export is damaged: lines were added, changed or removed")

    def check_whole(self) -> None:
        if self._lines is not None:
            raise BridgeError("The export has no end line, so it was cut off. No alert of it was stored.")

    def _mapped(self, alert: Alert, identity: str, time: int, arrived: int) -> Observation:
        return self._intake.mapper.observe_event(alert, identity, time, arrived, alert.json())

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
