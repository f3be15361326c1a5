"""Sorts messages into alerts and rejects, and keeps count. Every way in goes through here."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from bridge.alarms.model import Observation
from bridge.alarms.writing.engine import Engine
from bridge.common.language.words import words
from bridge.common.text import shorten
from bridge.sources.intake.clock_watch import ClockWatch
from bridge.sources.intake.parser import Parsed, Parser
from bridge.sources.intake.rejects import Reject, new_reject, save_rejects
from bridge.sources.intake.turned_away import TurnedAwayWatch
from bridge.sources.mapping.mapper import check_range
from bridge.sources.messages.envelope import Unreadable
from bridge.sources.messages.files import Message

_BATCH_BYTES = 5_000_000
_CAUSE_LENGTH = 200
_PLACEHOLDER = re.compile(r"[$#]?\{+ *\w+ *\}+")

OnReject = Callable[[str, str], None]
"""A function that is told each reject's origin and cause."""


@dataclass
class Tally:
    """Counts of messages. A copy of one read earlier in the same run is already stored."""

    read: int = 0
    new: int = 0
    rejected: int = 0

    @property
    def already_stored(self) -> int:
        return self.read - self.new - self.rejected


@dataclass
class Batch:
    """Messages that are sorted, and not yet stored."""

    observations: list[Observation] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    size: int = 0

    def add(self, taken: Parsed | Reject) -> None:
        if isinstance(taken, Reject):
            self.rejects.append(taken)
            self.size += len(taken.content)
        else:
            self.observations += taken.observations
            self.size += sum(len(each.alert.source) for each in taken.observations if each.alert)

    @property
    def is_full(self) -> bool:
        """One message can hold a thousand events, so a batch is bounded by what its messages become."""
        return self.size > _BATCH_BYTES


class Intake:
    """`command` names this writer in `status`."""

    def __init__(
        self,
        engine: Engine,
        parser: Parser,
        command: str,
        on_reject: OnReject = lambda origin, cause: None,
    ) -> None:
        self.engine = engine
        self.db = engine.db
        self.command = command
        self.mapper = parser.mapper
        self.tally = Tally()
        self.outcomes: Counter[tuple[str, str]] = Counter()
        self.clock_watch = ClockWatch(engine.db, command)
        self.turned_away = TurnedAwayWatch(engine.db, command)
        self.parser = parser
        self._on_reject = on_reject

    def take(self, message: Message, check: Callable[[Parsed], None] | None = None) -> Parsed | Reject:
        """`check` may find more that makes it `Unreadable`."""
        self.tally.read += 1
        try:
            parsed = self.parser.parse(message)
            check_range(parsed.timed, self.db.now(), self.db.fixed.retention)
            if check:
                check(parsed)
        except Unreadable as cause:
            return self._reject(message, str(cause))
        self.clock_watch.see(parsed.timed)
        message_type = parsed.timed.alert.message_type
        # Metadata that is not an object is kept whole, under its own name.
        metadata = parsed.timed.alert.message_metadata.get("message_metadata", "")
        if _PLACEHOLDER.fullmatch(message_type) or _PLACEHOLDER.fullmatch(str(metadata)):
            self.turned_away.unread.add(words("a placeholder of the template was not filled in"))
        else:
            self.turned_away.took_one()
        self.outcomes[message_type if message_type in self.mapper.mappings.types else "other", "accepted"] += 1
        return parsed

    def take_all(self, messages: Iterable[Message]) -> Batch:
        batch = Batch()
        for message in messages:
            batch.add(self.take(message))
        return batch

    def take_in_batches(self, messages: Iterable[Message]) -> Iterator[Batch]:
        batch = Batch()
        for message in messages:
            batch.add(self.take(message))
            if batch.is_full:
                yield batch
                batch = Batch()
        yield batch

    async def store(self, batch: Batch) -> None:
        """Returns once all of it is durable. After a failure, call it again."""
        new = await self.engine.apply_alerts(batch.observations)
        self.tally.new += new
        await save_rejects(self.db.store, batch.rejects)

    def _reject(self, message: Message, cause: str) -> Reject:
        reject = new_reject(message, cause, self.mapper.mappings.envelope, self.db.now())
        self.tally.rejected += 1
        self.outcomes["other", "rejected"] += 1
        self._on_reject(reject.origin, cause)
        self.turned_away.unread.add(words("it was rejected ({cause})", cause=shorten(cause, _CAUSE_LENGTH)))
        return reject
