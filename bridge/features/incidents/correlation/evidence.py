"""What correlation is given, and the links that it finds."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import NamedTuple

from bridge.alarms.runs import Run
from bridge.alarms.summary import TreeSummary
from bridge.common.ids import digest
from bridge.features.incidents.correlation.graph import Graph


@dataclass(slots=True)
class Onset:
    """When a task failed or overran, or a rule fired, whether or not its tree is still open."""

    time: int
    root: str
    trait: str
    subject: str
    alarm: str
    run: Run | None = None
    scope: str = ""


@dataclass
class Dependencies:
    """All names are in lower case."""

    graph: Graph = field(default_factory=Graph)
    """From a file: the tasks that read each task or data source directly."""
    downstream: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """From Dataphin: all the runs below a run, by instance id."""
    readers: Mapping[str, Collection[str]] = field(default_factory=dict)
    """From Dataphin: the tasks that read a data source, by their bare names."""
    zone: tzinfo = UTC
    """The zone of the times at which runs are due."""


class Evidence(NamedTuple):
    """`wording` is a template for `facts`, kept apart so that the console can translate it."""

    kind: str
    wording: str
    facts: dict[str, str] = {}  # noqa: RUF012 (never changed)

    @property
    def text(self) -> str:
        return self.wording.format_map(self.facts)


@dataclass(slots=True)
class Edge:
    """`cause` is a root, or the id of a group that has no known cause."""

    cause: str
    effect: TreeSummary
    evidence: Evidence


DOWNSTREAM = "downstream"
"""The kind of evidence that a run is late because of another."""

BURST = "burst_"
LATE = "late_"


def group_id(kind: str, name: object, scope: str) -> str:
    """Makes the id of an incident that has no known cause."""
    return f"{kind}{name}" + (f"_{digest(scope.encode())[:6]}" if scope else "")


def first_near(onsets: Sequence[Onset], time: int, within: int) -> Onset | None:
    """Returns the first onset that is `within` so many seconds of `time`. `onsets` must be in order."""
    first = bisect_left(onsets, time - within, key=lambda onset: onset.time)
    return onsets[first] if first < len(onsets) and onsets[first].time <= time + within else None
