"""From settings to a mapper."""

from zoneinfo import ZoneInfo

from bridge.cli.settings import Settings
from bridge.cli.wiring import is_embedded, open_bridge
from bridge.engine.engine import Bridge
from bridge.mapping.loader import load_mappings
from bridge.mapping.mapper import Mapper
from bridge.store.fixed_settings import Profile, check_addressing


def lone_mapper(settings: Settings) -> Mapper:
    """For commands that have no store to take the zone from."""
    return Mapper(load_mappings(settings.mappings), ZoneInfo(settings.timezone or Profile.timezone))


async def publishers_mapper(settings: Settings) -> Mapper:
    """An alert that is stamped with its own time must be read in the zone of the store that it is bound for."""
    if is_embedded(settings) or settings.timezone:
        return lone_mapper(settings)
    async with open_bridge(settings) as bridge:
        return Mapper(load_mappings(settings.mappings), bridge.profile.zone)


async def mapper_for(bridge: Bridge, settings: Settings, *, dry_run: bool = False) -> Mapper:
    mappings = load_mappings(settings.mappings)
    await check_addressing(bridge.store, mappings.addressing(), remember=not dry_run)
    return Mapper(mappings, bridge.profile.zone)
