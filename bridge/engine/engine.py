"""An open store with all that reading and writing it takes."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from bridge.core.model import Observation
from bridge.engine.registry import Registry
from bridge.engine.writer import Applier
from bridge.query.user_times import parse_moment
from bridge.store.base import Store
from bridge.store.fixed_settings import Profile


@dataclass
class Bridge:
    store: Store
    profile: Profile
    clock: Callable[[], float] = time.time

    @cached_property
    def applier(self) -> Applier:
        return Applier(self.store, self.profile.retention)

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.store, self.profile.agent_id)

    def now(self) -> int:
        return int(self.clock())

    def horizon(self) -> int:
        """A tree that ended before this is past retention, though some of its rows may linger."""
        return self.now() - self.profile.retention

    def moment(self, text: str | None) -> int | None:
        return parse_moment(text, self.profile.zone, self.now()) if text else None

    async def apply_alerts(self, observations: list[Observation]) -> None:
        await self.registry.number(observations)
        await self.applier.apply(by_alarm(observations))


def alarm_key(observation: Observation) -> str:
    """The key of the alarm that an alert is about. Its entities must have their ids."""
    assert observation.report
    return observation.report.about.address.key


def by_alarm(observations: Iterable[Observation]) -> dict[str, list[Observation]]:
    groups = defaultdict(list)
    for observation in observations:
        groups[alarm_key(observation)].append(observation)
    return groups
