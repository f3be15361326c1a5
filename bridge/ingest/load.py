"""Bulk input, from files or from a range of a topic: read it all, sort it, then apply it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bridge.core.model import Observation
from bridge.engine.engine import alarm_key
from bridge.ingest.intake import Intake
from bridge.ingest.spool import Entry, Spool, scratch_database
from bridge.mapping.files import Message
from bridge.runtime.progress import Progress
from bridge.runtime.retry import Patience

OUTAGE_LIMIT = 120


class Load:
    def __init__(self, intake: Intake, spool: Spool, *, dry_run: bool) -> None:
        self.intake, self.spool, self.dry_run = intake, spool, dry_run
        self.patiently = Patience(OUTAGE_LIMIT)
        self._bridge = intake.bridge

    async def add(self, message: Message) -> None:
        for observation in self.intake.take(message):
            self.spool.add(observation)
        if self.intake.holds_many_rejects:
            await self._save_rejects()

    async def _save_rejects(self) -> None:
        if self.dry_run:
            self.intake.hand_over_rejects()
        else:
            await self.patiently(self.intake.save_rejects)

    async def finish(self, progress: Progress = lambda *_: None) -> None:
        await self._save_rejects()
        applier, done, total = self._bridge.applier, 0, len(self.spool)
        stored_before = applier.new_messages
        for batch in self.spool.batches():
            groups = await self.patiently(partial(self._addressed, batch))
            if self.dry_run:
                self.intake.tally.new += await self.patiently(partial(applier.count_new, groups))
            else:
                await self.patiently(partial(applier.apply, groups))
            done += len(batch)
            progress("Comparing" if self.dry_run else "Writing", done, total)
        self.intake.tally.new += applier.new_messages - stored_before
        if not self.dry_run:
            await self.patiently(self.intake.save_status)

    async def _addressed(self, batch: list[Entry]) -> dict[str, list[Observation]]:
        await self._bridge.registry.number((named or own for own, named in batch), claim=not self.dry_run)
        groups = defaultdict(list)
        for own, named in batch:
            groups[alarm_key(named or own)].append(own)
        return groups


@contextmanager
def start_load(intake: Intake, *, dry_run: bool = False) -> Iterator[Load]:
    with scratch_database(Spool.SCHEMA) as db:
        yield Load(intake, Spool(db), dry_run=dry_run)
