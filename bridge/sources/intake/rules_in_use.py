"""Tells when running writers hold different mappings or policies, and so would store one alert in two ways."""

from collections import defaultdict

from bridge.runtime.jobs import Job, briefly
from bridge.sources.intake.intake import Intake
from bridge.sources.mapping.loader import Mappings
from bridge.store.database import Database
from bridge.store.records import Records

ANNOUNCE_EVERY = 10
_SHORT = 8
_RULES = Records("rules", str)
"""A digest of the mappings and the policy that each running writer holds."""


def rules_id(mappings: Mappings) -> str:
    return mappings.digest[:_SHORT]


async def announce_rules(intake: Intake) -> None:
    db = intake.db
    rules = rules_id(intake.mapper.mappings)
    await _RULES.put(db.store, intake.clock_watch.writer, rules, keep=3 * ANNOUNCE_EVERY)


def announcing(intake: Intake) -> Job:
    """A new policy is announced at once. A writer that stops in good order is at once no longer listed."""
    announced = ""

    async def announce() -> None:
        nonlocal announced
        announced = intake.mapper.mappings.digest
        await announce_rules(intake)

    return Job(
        "rules in use",
        announce,
        ANNOUNCE_EVERY,
        is_due=lambda: announced != intake.mapper.mappings.digest,
        close=lambda: briefly(_RULES.remove(intake.db.store, intake.clock_watch.writer)),
    )


async def writers_by_rules(db: Database) -> dict[str, list[str]]:
    writers = defaultdict(list)
    for writer, rules in (await _RULES.read(db.store)).items():
        writers[rules].append(writer)
    return dict(writers)
