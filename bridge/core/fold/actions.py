"""What an operator's action does. The answer that the operator gets comes from the same rules."""

from enum import Enum, auto

from bridge.core.fold.outcome import Outcome
from bridge.core.model import Action, Kind, Observation
from bridge.core.tree import Ending, RecordType, State, Tree, UserStatus


class Objection(Enum):
    ENDED = auto()
    OWNED_BY_ANOTHER = auto()
    OWNED_ALREADY = auto()
    NOT_OWNED = auto()
    NOT_MASKED = auto()


def objection_to(kind: Kind, action: Action, tree: Tree | None) -> Objection | None:
    """`tree` is the one that is open at the action's time."""
    if tree is None or action.saw < tree.root.position:
        return Objection.ENDED
    if kind is Kind.ACK and tree.owner is not None:
        return Objection.OWNED_ALREADY if tree.owner == action.user else Objection.OWNED_BY_ANOTHER
    if kind is Kind.RELEASE and tree.owner is None:
        return Objection.NOT_OWNED
    if kind is Kind.UNMASK and not tree.masked:
        return Objection.NOT_MASKED
    return None


def take_action(outcome: Outcome, seen: Observation, action: Action) -> None:
    state = outcome.state
    tree = state.tree
    objection = objection_to(seen.kind, action, tree)
    if tree is None or objection is Objection.ENDED:
        return
    tree.last_action = seen.time
    if objection:
        return
    if seen.kind is Kind.CLEAR:
        note = f"Cleared by {action.user}" + (f": {action.text}" if action.text else "")
        outcome.close(tree, Ending.CLEARED, seen, note, user=tree.owner or action.user)
        return
    change = _change(state, tree, seen, action)
    tree.comment = action.text or tree.comment
    outcome.record(tree, change, seen, note=action.text, user=action.user)


def _change(state: State, tree: Tree, seen: Observation, action: Action) -> RecordType:
    match seen.kind:
        case Kind.ACK:
            tree.owner = action.user
            tree.user_status = UserStatus.ACKNOWLEDGED
            return RecordType.ACKNOWLEDGED
        case Kind.RELEASE:
            tree.owner = None
            tree.user_status = UserStatus.UNRESOLVED
            return RecordType.RELEASED
        case Kind.MASK:
            tree.masked = True
            state.masked_until = action.period and seen.time + action.period
            return RecordType.MASKED
        case Kind.UNMASK:
            tree.masked = False
            state.masked_until = None
            return RecordType.UNMASKED
    return RecordType.COMMENT_ADDED
