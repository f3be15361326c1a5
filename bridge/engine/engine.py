"""What a process that changes alarms needs."""

from bridge.core.model import Observation, by_alarm
from bridge.engine.registry import Registry
from bridge.engine.writer import Writer
from bridge.store.database import Database


class Engine:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.writer = Writer(db)
        self.registry = Registry(db.store, db.fixed.agent_id)

    async def apply_alerts(self, observations: list[Observation]) -> int:
        """Returns how many messages were new."""
        await self.registry.number(observations)
        return await self.writer.apply(by_alarm(observations))
