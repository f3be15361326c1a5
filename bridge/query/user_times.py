"""Times as people type them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from bridge.core.durations import parse_duration
from bridge.core.errors import UsageError
from bridge.core.text import shorten
from bridge.mapping.dataphin_times import read_seconds

_CLOCK = re.compile(r"(today|yesterday)?\s*(?:([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?)?")
# In a URL, an offset's + turns into a space.
_LOST_PLUS = re.compile(r"(t[0-9:]+) ([0-9]{2}:?[0-9]{2})$")
_LATEST = 2**32


def parse_moment(text: str, zone: tzinfo, now: int) -> int:
    """`now`, `2h` (ago), `03:00` (the latest one), `yesterday 23:00`, a date, or a date and time."""
    moment = None
    with suppress(ValueError, OverflowError):
        moment = _read(text.strip().lower(), zone, now)
    if moment is None or not 0 <= moment < _LATEST:
        raise UsageError(
            f"{shorten(text, 50)!r} is not a time such as 2h, 03:00, 2026-12-31 03:00 or 2026-12-31T03:00Z"
        )
    return moment


def _read(text: str, zone: tzinfo, now: int) -> int | None:
    if text == "now":
        return now
    with suppress(ValueError):
        return now - parse_duration(text.removeprefix("-").removesuffix("ago"))
    if text and (clock := _CLOCK.fullmatch(text)):
        hour, minute, second = (int(part or 0) for part in clock.groups()[1:])
        today = datetime.combine(datetime.fromtimestamp(now, zone), time(hour, minute, second), zone)
        back = clock[1] == "yesterday" or (clock[1] is None and today.timestamp() > now)
        return int((today - timedelta(days=back)).timestamp())
    text = _LOST_PLUS.sub(r"\1+\2", text)
    return read_seconds(text, zone) or int(datetime.combine(date.fromisoformat(text), time(), zone).timestamp())
