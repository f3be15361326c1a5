"""How an incident went."""

from dataclasses import dataclass
from itertools import chain

from bridge.alarms.model import BASELINE
from bridge.alarms.summary import TreeSummary
from bridge.features.incidents.correlation.incidents import Incident


@dataclass(slots=True)
class Turn:
    """`what` is `opened`, `acknowledged`, or how the alarm ended."""

    time: int
    what: str
    tree: TreeSummary


def timeline_of(incident: Incident) -> list[Turn]:
    turns = []
    for tree in incident.alarms:
        turns.append(Turn(tree.opened, "opened", tree))
        if tree.acknowledged:
            turns.append(Turn(tree.acknowledged, "acknowledged", tree))
        if tree.ending:
            turns.append(Turn(tree.ends, tree.ending.value, tree))
    return sorted(turns, key=lambda turn: turn.time)


def turning_points(incident: Incident) -> list[Turn]:
    """All that happened to the cause and the baselines, and the first and last of each kind among the rest."""
    turns = timeline_of(incident)
    ends = [{turn.what: turn for turn in each}.values() for each in (turns, reversed(turns))]
    marked = {id(turn) for turn in chain(*ends)}
    return [
        turn
        for turn in turns
        if id(turn) in marked or turn.tree is incident.cause or turn.tree.element_type == BASELINE
    ]
