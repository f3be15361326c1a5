"""Is an alarm usual for its element and parameter? See docs/insights.md."""

from collections.abc import Sequence
from functools import cache
from statistics import median_high
from typing import NamedTuple

from bridge.alarms.model import Severity
from bridge.common.durations import DAY, HOUR
from bridge.common.language.words import phrase

DAYS = 14
_USUAL_DAYS = 7
_DAYS_TO_CALL_IT_A_FIRST = 7
_ABOUT_THIS_HOUR = 3 * HOUR // 2


class Opening(NamedTuple):
    """When a tree opened, and the worst severity that it reached."""

    time: int
    severity: int


class Focus(NamedTuple):
    """How usual an alarm is. `days` is on how many of the 14 days before it the same thing opened."""

    days: int
    is_usual_hour: bool
    is_worse: bool
    is_unexpected: bool
    days_on_record: int = DAYS

    @property
    def is_telling(self) -> bool:
        """In a young store every alarm would be a first, so pages and messages then say nothing."""
        return bool(self.days) or self.days_on_record >= _DAYS_TO_CALL_IT_A_FIRST

    @property
    def wording(self) -> str:
        """A template for `facts`, kept apart so that the console can translate it."""
        if not self.is_telling:
            return phrase("too little history to say how usual it is")
        if not self.days and self.days_on_record < DAYS:
            return phrase("first time in the {known} days on record")
        if not self.days:
            return phrase("first time in 14 days")
        if self.is_worse:
            return phrase("opened on {days} of the last 14 days, but is worse than usual")
        if self.is_usual_hour:
            return phrase("opened on {days} of the last 14 days, at about this hour")
        return phrase("opened on {days} of the last 14 days, mostly at other hours")

    @property
    def facts(self) -> dict[str, int]:
        return {"days": self.days, "known": self.days_on_record}

    @property
    def text(self) -> str:
        return self.wording.format_map(self.facts)


@cache
def _first_time(days_on_record: int) -> Focus:
    return Focus(0, is_usual_hour=False, is_worse=False, is_unexpected=True, days_on_record=days_on_record)


def focus_of(opened: int, severity: Severity, openings: Sequence[tuple[int, int]], first_day: int) -> Focus:
    """`first_day` is the first of which the store knows anything."""
    since = opened - DAYS * DAY - _ABOUT_THIS_HOUR
    earlier = [Opening(time, worst) for time, worst in openings if since <= time < opened]
    if not earlier:
        return _first_time(min(max(opened // DAY - first_day, 0), DAYS))
    days = set()
    days_at_this_hour = set()
    for each in earlier:
        days_ago = round((opened - each.time) / DAY)
        days.add(max(days_ago, 1))
        if days_ago and abs(opened - days_ago * DAY - each.time) <= _ABOUT_THIS_HOUR:
            days_at_this_hour.add(days_ago)
    is_worse = severity < median_high(each.severity for each in earlier)
    return Focus(
        days=len(days),
        is_usual_hour=2 * len(days_at_this_hour) > len(days),
        is_worse=is_worse,
        is_unexpected=is_worse or len(days_at_this_hour) < _USUAL_DAYS,
    )
