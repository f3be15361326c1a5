"""Which run of which task an alert is about, in Dataphin's own ids."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

from bridge.alarms.model import BASELINE, TASK, Description
from bridge.common.durations import DAY, spell_duration
from bridge.common.weekdays import spell_clock

NOT_FINISHED_ON_TIME = "VDM_BATCH_UNDONE"
BASELINE_BROKEN = "KGB_BROKEN_LINE"
# The parameters of a task's two series. They are above those that a mapping may use.
RUN_TIME = 64_001
FINISH_TIME = 64_002
SERIES = {RUN_TIME: "run time", FINISH_TIME: "finish time"}
WINDOWS = {"run": 0, "5m": 5, "hour": 60, "day": 120}
"""DataMiner's codes for a point, and for each length of average."""

_DATE_LENGTH = len("2026-01-01")
_HISTORIC_AFTER_DAYS = 3
_CLOCK = re.compile(r"[ T](\d\d:\d\d)")


class Run(NamedTuple):
    """Any part may be empty. `task` is `project.name`, and `date` the business date, without its hour."""

    instance: str
    node: str
    task: str
    date: str
    project_id: str = ""
    due: str = ""
    """When it was scheduled for, as Dataphin spells that. Hourly runs differ in nothing else but their instance."""
    historic: bool = False

    @property
    def due_clock(self) -> str:
        """The hour and minute of `due`, or nothing if it has none."""
        found = _CLOCK.search(self.due)
        return found[1] if found else ""


class ReportedFinish(NamedTuple):
    """What a finish alert adds to its run. `started` is as Dataphin spells it."""

    element: str
    started: str
    task_owner: str


def run_of(about: Description) -> Run | None:
    """The run that an alert is about. A baseline's run is that of its key task."""
    kind = about.address.element.type
    if kind not in (TASK, BASELINE):
        return None
    fields = dict(about.properties)
    business_date = (fields.get("bizdate") or fields.get("baseline_bizdate", ""))[:_DATE_LENGTH]
    if kind == BASELINE:
        return Run(
            instance=fields.get("current_key_node_instance_id", ""),
            node=fields.get("current_key_node_id", ""),
            task=f"{fields.get('current_key_node_project_name', '')}.{fields.get('current_key_node_name', '')}",
            date=business_date,
        )
    return Run(
        instance=fields.get("instance_id") or fields.get("node_instance_id", ""),
        node=fields.get("node_id", ""),
        task=about.subject,
        date=business_date,
        project_id=fields.get("project_id", ""),
        due=fields.get("due_time", ""),
        historic=about.historic,
    )


def is_historic(business_date: str, time: int, zone: tzinfo) -> bool:
    """A run with no readable business date is taken to be a current one."""
    today = datetime.fromtimestamp(time, zone).date()
    with suppress(ValueError):
        return (today - date.fromisoformat(business_date[:_DATE_LENGTH])).days >= _HISTORIC_AFTER_DAYS
    return False


def table_of(subject: str) -> str:
    """A logical table is named after its business unit, as LD_trade.orders, and its task after the project."""
    return subject.casefold().removeprefix("ld_")


def names_when_finished(run: Run) -> tuple[str, str, str]:
    """The names by which an alarm may await a run's finish."""
    return run.instance, run.node, table_of(run.task)


def unwrap(parameter: int, values: Sequence[float]) -> list[float]:
    """A series' values on a scale with no jump at midnight: after finishes at 23:50, one at 00:10 is at 24:10.

    The day is cut in the longest stretch with no finish, if that is clearly longer than the one around midnight.
    """
    if parameter != FINISH_TIME or len(values) < 2:
        return list(values)
    clocks = sorted(values)
    longest, cut = max((later - earlier, later) for earlier, later in pairwise(clocks))
    if longest <= 2 * (clocks[0] + DAY - clocks[-1]):
        return list(values)
    return [value + DAY if value < cut else value for value in values]


def spell_value(parameter: int, seconds: float) -> str:
    """Spells a point of a task's series: a finish as a time of day, and a run time as a period."""
    return spell_clock(round(seconds)) if parameter == FINISH_TIME else spell_duration(round(seconds))
