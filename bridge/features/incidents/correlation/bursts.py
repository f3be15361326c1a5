"""Finds the times when many tasks failed at once."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.common.durations import HOUR, MINUTE

WINDOW = 10 * MINUTE
AT_LEAST = 10
LONGEST = HOUR


@dataclass(slots=True)
class Failure:
    time: int
    root: str
    task: int


@dataclass
class Burst:
    start: int
    end: int
    failures: list[Failure]

    @property
    def tasks(self) -> int:
        return len({failure.task for failure in self.failures})


def find_bursts(failures: list[Failure]) -> Iterator[Burst]:
    """`failures` must be in order, and include those that have cleared."""
    every_time = [failure.time for failure in failures]
    times = _once_for_each_task(failures)
    first = 0
    while first < len(times):
        start = times[first]
        after = bisect_left(times, start + WINDOW)
        hour_before = first - bisect_left(times, start - HOUR)
        if after - first < AT_LEAST or after - first <= hour_before:
            first = bisect_right(times, start)
            continue
        while after < len(times) and times[after] < start + LONGEST and _rate_holds(times, times[after]):
            after = bisect_right(times, times[after])
        end = times[after - 1]
        yield Burst(start, end, failures[bisect_left(every_time, start) : bisect_right(every_time, end)])
        first = after


def _once_for_each_task(failures: list[Failure]) -> list[int]:
    """A task that is rerun for thirty dates fails thirty times, and is still one task in any window."""
    last_counted: dict[int, int] = {}
    times = []
    for failure in failures:
        if failure.time - last_counted.get(failure.task, -WINDOW) >= WINDOW:
            last_counted[failure.task] = failure.time
            times.append(failure.time)
    return times


def _rate_holds(times: list[int], now: int) -> bool:
    return bisect_right(times, now) - bisect_right(times, now - WINDOW) >= AT_LEAST
