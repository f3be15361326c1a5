"""What the fold produces, and how a change to a tree becomes a record."""

from dataclasses import dataclass, field
from itertools import islice

from bridge.core.model import Description, Observation, Reading, Severity
from bridge.core.tree import SYSTEM, Ending, Phase, Record, RecordType, State, Status, Tree

# Each record is written once for each service and repeats every link, so both need a bound.
MAX_REFERENCES = 100


@dataclass
class Point:
    """A numeric value for the trend."""

    time: int
    id: str
    severity: Severity
    reading: Reading


@dataclass
class Outcome:
    """The state after some observations, and what they produced on the way."""

    state: State
    records: list[Record] = field(default_factory=list)
    closed: list[Tree] = field(default_factory=list)
    events: list[Record] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)

    def record(
        self,
        tree: Tree,
        change: RecordType,
        cause: Observation,
        *,
        note: str = "",
        user: str | None = None,
        about: Description | None = None,
    ) -> None:
        leading = tree.leading
        tree.newest = Record(
            root=tree.root,
            number=tree.newest.number + 1 if tree.newest else 0,
            time=cause.time,
            arrived=cause.arrived,
            type=change,
            severity=Severity.NORMAL if tree.ending else leading.severity,
            status=Status.CLEARED if tree.ending else Status.MASKED if tree.masked else Status.OPEN,
            user_status=tree.user_status,
            user=user or tree.owner or SYSTEM,
            note=note,
            reading=leading.reading,
            about=about or tree.latest,
            services=list(tree.services.values()),
            links=[dated.link for dated in islice(tree.links.values(), MAX_REFERENCES)],
        )
        self.records.append(tree.newest)
        phase = Phase(cause.time, leading.severity, tree.owner, tree.masked, leading.reading.display)
        if not tree.phases or _differ(tree.phases[-1], phase):
            tree.phases.append(phase)

    def close(
        self,
        tree: Tree,
        ending: Ending,
        cause: Observation,
        note: str,
        *,
        user: str | None = None,
        about: Description | None = None,
    ) -> None:
        tree.ended = cause.time
        tree.ending = ending
        self.record(tree, RecordType.CLEARED, cause, note=note, user=user, about=about)
        self.closed.append(tree)
        self.state.tree = None


def _differ(first: Phase, second: Phase) -> bool:
    return first.severity != second.severity or first.owner != second.owner or first.masked != second.masked
