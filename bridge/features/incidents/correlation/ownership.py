"""Who has an incident. To take it covers what its user could see, and the late runs that follow from that."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bridge.alarms.summary import TreeSummary
from bridge.features.incidents.correlation.incidents import Incident


@dataclass
class Ownership:
    """`taken` is the alarm that was taken last. `uncovered` are those that opened or got worse unseen by any owner."""

    taken: TreeSummary | None
    uncovered: list[TreeSummary]

    @property
    def owner(self) -> str | None:
        return self.taken.owner if self.taken and not self.uncovered else None

    @property
    def former_owner(self) -> str | None:
        """Whoever had the incident before it got worse. The tables still name them."""
        if self.taken and any(tree.setback.known > self.taken.covered for tree in self.uncovered):
            return self.taken.owner
        return None


def ownership_of(incident: Incident, alarms: Iterable[TreeSummary] | None = None) -> Ownership:
    """`alarms` are those that need an owner: by default the ones that are open and not masked."""
    alarms = [tree for tree in incident.counted if not tree.masked] if alarms is None else list(alarms)
    owned = [tree for tree in incident.counted if tree.owner]
    taken = max(owned, key=lambda tree: (tree.take.time if tree.take else 0, tree is incident.cause), default=None)
    held_up = incident.held_up
    own = [tree for tree in alarms if tree.root not in held_up] if held_up else alarms
    by_cause = _covered_by_cause(incident)
    uncovered = [tree for tree in own if by_cause < tree.setback.known and not tree.is_taken]
    if taken is None:
        return Ownership(None, uncovered)
    return Ownership(taken, _without_slowly_growing_batches(uncovered, own))


def covered_until(tree: TreeSummary, incident: Incident) -> int:
    """The time up to which the alarm's owner, or the owner of a cause that is still open, has seen it."""
    return max(tree.covered, _covered_by_cause(incident))


def _covered_by_cause(incident: Incident) -> int:
    cause = incident.cause
    return cause.covered if cause and not cause.ending else -1


def _without_slowly_growing_batches(uncovered: list[TreeSummary], alarms: list[TreeSummary]) -> list[TreeSummary]:
    """A task's historic runs stay taken until they have doubled or got worse, or one of them has failed again."""
    if not any(tree.is_historic for tree in uncovered):
        return uncovered
    unseen = {tree.root for tree in uncovered}
    seen_runs: dict[int, list[TreeSummary]] = defaultdict(list)
    new_runs: dict[int, list[TreeSummary]] = defaultdict(list)
    for tree in alarms:
        if tree.is_historic:
            (new_runs if tree.root in unseen else seen_runs)[tree.element_id].append(tree)
    excused = {
        task
        for task, new in new_runs.items()
        if len(new) < len(seen := seen_runs[task])
        and min(tree.severity for tree in new) >= min(tree.severity for tree in seen)
        and not any(tree.has_failed_again for tree in new)
    }
    return [tree for tree in uncovered if not (tree.is_historic and tree.element_id in excused)]
