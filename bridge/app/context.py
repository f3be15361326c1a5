"""An open store with all that reading and writing it takes."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from bridge.app.apply import Applier
from bridge.app.moments import parse_moment
from bridge.app.profile import Profile
from bridge.app.registry import Registry
from bridge.core.model import Observation
from bridge.store.base import Store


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


def by_alarm(observations: Iterable[Observation]) -> dict[str, list[Observation]]:
    """Groups observations whose entities have their ids."""
    groups = defaultdict(list)
    for observation in observations:
        assert observation.report
        groups[observation.report.about.address.key].append(observation)
    return groups
