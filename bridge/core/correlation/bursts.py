"""Finds the times when many tasks failed at once."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.core.durations import HOUR, MINUTE

WINDOW = 10 * MINUTE
AT_LEAST = 10
LONGEST = HOUR


@dataclass
class Burst:
    start: int
    end: int
    roots: list[str]


def find_bursts(failures: list[tuple[int, str]]) -> Iterator[Burst]:
    """`failures` are times and roots, in order, whether or not they have cleared."""
    times = [time for time, _ in failures]
    first = 0
    while first < len(times):
        start = times[first]
        after = bisect_left(times, start + WINDOW)
        hour_before = first - bisect_left(times, start - HOUR)
        if after - first < AT_LEAST or after - first <= hour_before:
            first = bisect_right(times, start)
            continue
        while after < len(times) and times[after] < start + LONGEST and _rate_holds(times, times[after]):
            after += 1
        yield Burst(start, times[after - 1], [root for _, root in failures[first:after]])
        first = after


def _rate_holds(times: list[int], now: int) -> bool:
    return bisect_right(times, now) - bisect_right(times, now - WINDOW) >= AT_LEAST
