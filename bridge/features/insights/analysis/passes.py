"""One pass over the history that has not been seen, and the leased job that makes one now and then."""

from dataclasses import dataclass, replace

from bridge.common.clocks import is_within
from bridge.common.durations import MINUTE
from bridge.features.insights.analysis.children import update_children
from bridge.features.insights.analysis.openings import update_openings
from bridge.features.insights.analysis.run_times import RunTimes
from bridge.features.insights.learned import read_task_trends
from bridge.features.tickets.log import TicketLog
from bridge.runtime.jobs import Job
from bridge.runtime.progress import Progress, no_progress
from bridge.shell.process import Process
from bridge.sources.mapping.loader import Mappings
from bridge.store.catching_up import is_catching_up
from bridge.store.changed_days import read_marks, take_marks_away
from bridge.store.database import Database
from bridge.store.freshness import read_freshness
from bridge.store.markers import mark_context_changed
from bridge.store.records import Record

_LOOK_EVERY = 10
_PASS_EVERY = 5 * MINUTE
_RULES = Record("analysis", "rules", str)
"""The digest of the mappings and the policy that the last pass went by."""
_LAST_PASS = Record("analysis", "last pass", int)


@dataclass
class Analysed:
    """Counts what was new to a pass."""

    days: int = 0
    runs: int = 0
    tasks: int = 0


class Analysis:
    def __init__(self, db: Database, mappings: Mappings) -> None:
        self._db = db
        self._mappings = mappings
        self.analysed = Analysed()

    def job(self) -> Job:
        """The job holds the lease only for a pass, so that `analyse` can have it in between."""
        return Job("analysis", self.one_pass, _LOOK_EVERY, single=True, is_wanted=self._is_due, releases_lease=True)

    async def _is_due(self) -> bool:
        """Alerts come first: a store that is behind is left to catch up."""
        db = self._db
        last_pass = await _LAST_PASS.get(db.store) or 0
        if is_within(_PASS_EVERY, last_pass, db.now()):
            return False
        return not (await read_freshness(db.store)).stale(db.now()) and not await is_catching_up(db)

    async def one_pass(self, progress: Progress = no_progress) -> None:
        db = self._db
        marks = await read_marks(db.store)
        days = {mark.day for mark in marks}
        # A new policy may give a task another bound.
        mappings = replace(self._mappings)  # The policy may be replaced during the pass.
        has_new_rules = await _RULES.get(db.store) != mappings.digest
        also = set(await read_task_trends(db.store)) if has_new_rules else set()

        run_times = RunTimes(db, mappings.policy)
        await run_times.analyse(days, also, progress)
        await update_openings(db, days)
        await update_children(db)
        await TicketLog(db).write_tables()

        await take_marks_away(db.store, marks)
        await _RULES.put(db.store, mappings.digest)
        await _LAST_PASS.put(db.store, db.now())
        if run_times.tasks:
            await mark_context_changed(db.store)
        self.analysed = Analysed(len(days), run_times.runs, run_times.tasks)


def jobs(process: Process) -> list[Job]:
    return [Analysis(process.intake.db, process.intake.mapper.mappings).job()]
