"""Journals an operator's action. It is an observation like any other, so it survives a backfill and a rebuild."""

from collections.abc import Mapping
from dataclasses import dataclass

from bridge.core import codec
from bridge.core.fold.actions import Objection, objection_to
from bridge.core.fold.fold import fold
from bridge.core.ids import digest
from bridge.core.model import Action, Kind, Observation, tick
from bridge.core.tree import State, Tree
from bridge.engine.engine import Engine


@dataclass
class Verdict:
    """`tree` is the one that was open when the action came, as it stood just before."""

    objection: Objection | None
    tree: Tree | None


async def apply_actions(
    engine: Engine, kind: Kind, actions: Mapping[str, Action], *, dry_run: bool = False
) -> dict[str, Verdict]:
    """Each action is judged on its alarm's newest state, and journalled only if no other writer got in between."""
    verdicts: dict[str, Verdict] = {}

    def choose(key: str, state: State) -> Observation | None:
        action = actions[key]
        time = _time_of_action(state, engine.db.now())
        tree = fold(state, [tick(time)]).state.tree
        verdicts[key] = Verdict(objection_to(kind, action, tree), tree)
        if verdicts[key].objection or dry_run:
            return None
        identity = digest(codec.encode_observation(Observation(kind, time, time, "", action=action)))
        return Observation(kind, time, arrived=time, id=identity, action=action)

    await engine.writer.apply_chosen(actions, choose)
    return verdicts


def _time_of_action(state: State, now: int) -> int:
    tree = state.tree
    return max(now, tree.last_raise.time, tree.last_action + 1) if tree else now
