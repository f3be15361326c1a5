"""An alarm's numeric values over time."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from bridge.core.durations import DAY, HOUR
from bridge.core.fold import COPY_WINDOW
from bridge.core.rows import REAL_TIME, split_alarm
from bridge.core.tables import DATA
from bridge.engine.engine import Bridge
from bridge.mapping.readings import limits_in
from bridge.query.summaries import Chain, alarm_of
from bridge.store.base import Stored


@dataclass
class Trend:
    """Dataphin reports values only while it alerts, so nothing is known between one run of points and the next."""

    runs: list[list[Stored]]
    thresholds: list[float]

    @property
    def points(self) -> list[Stored]:
        return [point for run in self.runs for point in run]


async def read_trend(bridge: Bridge, chain: Chain, since: int | None = None) -> Trend:
    """Up to the tree's end, and by default from a day before it opened."""
    newest, ended = chain.records[-1], chain.summary and chain.summary.ended
    points = await bridge.store.read(
        DATA,
        (*split_alarm(alarm_of(newest)), REAL_TIME),
        start=(max(bridge.horizon(), newest["rt"] - DAY if since is None else since),),
        stop=(ended + 1,) if ended else (),
        columns=["t", "v", "vd", "e"],
    )
    threshold = next((value for name, value, *_ in newest["ap"] if name == "threshold"), "")
    return Trend(_runs(points), limits_in(threshold))


def _runs(points: list[Stored]) -> list[list[Stored]]:
    """A gap is over one and a half of the usual step, or over an hour, which is Dataphin's slowest repeat."""
    steps = [step for first, second in pairwise(points) if (step := second["t"] - first["t"]) > COPY_WINDOW]
    longest = min(1.5 * median(steps), HOUR) if steps else HOUR
    runs: list[list[Stored]] = []
    for point in points:
        if not runs or point["t"] - runs[-1][-1]["t"] > longest:
            runs.append([])
        runs[-1].append(point)
    return runs


def share(value: float, low: float, high: float) -> float:
    """Where `value` lies between two others, from 0 to 1. Halving first keeps huge values from overflowing."""
    span = high / 2 - low / 2
    return (value / 2 - low / 2) / span if span else 0.5
