"""Geometry for the time slider's chart of open alarms, and for text in pictures. The templates turn it into SVG."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from bridge.alarms.model import ALARM_SEVERITIES
from bridge.alarms.reading.reader import Reader
from bridge.alarms.reading.summaries import trees_between
from bridge.alarms.rows import MASKED

STEPS = 288


class _Move(NamedTuple):
    """An alarm leaves a band (-1) or enters one (1). In one second, those that leave come first."""

    time: int
    change: int
    band: str


async def _busiest_in_each_step(reader: Reader, start: int, end: int) -> list[Counter[str]]:
    """What was open at the busiest moment of each step, so that a short alarm is not lost between two."""
    moves = []
    async for tree in trees_between(reader.db, start, end, open_now=await reader.open_now()):
        times = [*(phase.time for phase in tree.phases), tree.ended or end + 1]
        for phase, (since, until) in zip(tree.phases, pairwise(times), strict=True):
            band = MASKED if phase.masked else phase.severity.label
            if since < until and since <= end and until > start:
                moves += [_Move(max(since, start), 1, band), _Move(until, -1, band)]
    moves.sort(reverse=True)
    is_open: Counter[str] = Counter()
    steps = []
    for step in range(1, STEPS + 1):
        busiest = is_open.copy()
        while moves and moves[-1].time <= start + (end - start) * step // STEPS:
            move = moves.pop()
            is_open[move.band] += move.change
            if move.change > 0 and is_open.total() >= busiest.total():
                busiest = is_open.copy()
        steps.append(busiest)
    return steps


async def count_bands(reader: Reader, start: int, end: int) -> tuple[dict[str, str], int]:
    """A stacked polygon for each severity, STEPS wide and 100 high, and the most that were open at once."""
    steps = await _busiest_in_each_step(reader, start, end)
    tops = {}
    below = [0] * STEPS
    for band in (*(severity.label for severity in ALARM_SEVERITIES), MASKED):
        below = [under + counts[band] for under, counts in zip(below, steps, strict=True)]
        tops[band] = below
    peak = max(below)

    def outline(counts: list[int]) -> str:
        heights = (100 - 92 * count / max(peak, 1) for count in counts)
        return "0,100 " + " ".join(f"{x},{y:.1f} {x + 1},{y:.1f}" for x, y in enumerate(heights)) + f" {STEPS},100"

    return {name: outline(counts) for name, counts in reversed(tops.items())}, peak
