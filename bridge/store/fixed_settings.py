"""The settings that a store remembers, because its rows depend on them."""

import secrets
from dataclasses import asdict, dataclass
from typing import Any
from zoneinfo import ZoneInfo

import orjson

from bridge.core.durations import DAY, spell_period
from bridge.core.errors import BridgeError
from bridge.core.tables import FORMAT_VERSION
from bridge.store.base import Store
from bridge.store.notes import Topic, note_once, read_notes

REBUILD = "To change it, rebuild: `export` this store, `init` a new one, and `ingest` the export there."
_START_AGAIN = "To change it, `init` a new store and `backfill` or `ingest` the alerts: an export keeps its times."


@dataclass(frozen=True)
class Profile:
    id: str
    format: int = FORMAT_VERSION
    timezone: str = "Asia/Shanghai"
    agent_id: int = 1
    retention: int = 366 * DAY

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


async def create_store(store: Store, given: dict[str, Any]) -> None:
    """Creates what is missing. `given` holds the profile settings that the user set."""
    if await store.exists() and "profile" in await read_notes(store, Topic.STORE):
        await load_profile(store, given)
    await store.create()
    await note_once(store, Topic.STORE, {"profile": orjson.dumps(Profile(secrets.token_hex(6), **given)).decode()})


async def load_profile(store: Store, given: dict[str, Any]) -> Profile:
    if not await store.exists() or "profile" not in (notes := await read_notes(store, Topic.STORE)):
        raise BridgeError(f"There is no store at {store.label}. Run `alarm-bridge init`, or check BRIDGE_STORE.")
    stored = orjson.loads(notes["profile"])
    if stored["format"] != FORMAT_VERSION:
        raise BridgeError(
            f"{store.label} has format {stored['format']}, and this release reads format {FORMAT_VERSION}."
            " Use the release that made it, or a later one."
        )
    profile = Profile(**stored)
    for name, value in given.items():
        if (own := asdict(profile)[name]) != value:
            was, now = (spell_period(own), spell_period(value)) if name == "retention" else (own, value)
            advice = _START_AGAIN if name == "timezone" else REBUILD
            raise BridgeError(f"{store.label} has the {name.replace('_', ' ')} {was}, not {now}. {advice}")
    return profile


async def check_addressing(store: Store, addressing: dict[str, str], *, remember: bool = True) -> None:
    """A rule that moved would open a second alarm, and leave the first where no finish can reach it."""
    standing = await read_notes(store, Topic.ADDRESSING)
    if remember and all(standing.get(rule, address) == address for rule, address in addressing.items()):
        standing = await note_once(store, Topic.ADDRESSING, addressing)
    for rule, address in addressing.items():
        if standing.get(rule, address) != address:
            raise BridgeError(
                f"The mapping addresses {rule} as {address}, but {store.label} has it as {standing[rule]}"
                f" (element type, key, parameter, index). Check BRIDGE_MAPPINGS. {REBUILD}"
            )
