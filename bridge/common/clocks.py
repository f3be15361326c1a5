"""The one rule for stored times: one that lies in the future is unknown, and unknown never holds a message back."""

from bridge.common.durations import MAX_SKEW


def is_future(time: float | None, now: float) -> bool:
    """Whether the time is further ahead than another host's clock may be, so that a wrong clock gave it."""
    return time is not None and time > now + MAX_SKEW


def known_time(time: int | None, now: float) -> int | None:
    return None if is_future(time, now) else time


def is_within(period: float, since: float | None, now: float) -> bool:
    """Whether less than `period` has passed. A `since` that lies ahead is a fast clock's, and so begins no wait."""
    return since is not None and 0 <= now - since < period
