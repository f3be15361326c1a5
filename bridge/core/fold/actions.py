"""What an operator's action does. The answer that the operator gets comes from the same rules."""

from enum import Enum, auto

from bridge.core.fold.outcome import Outcome
from bridge.core.model import Action, Kind, Observation, Severity
from bridge.core.tree import Ending, Record, RecordType, State, Status, Tree, UserStatus

_REQUESTS_KEPT = 10


class Objection(Enum):
    ENDED = auto()
    FIRED_AGAIN = auto()
    OWNED_BY_ANOTHER = auto()
    OWNED_ALREADY = auto()
    NOT_OWNED = auto()
    NOT_MASKED = auto()


def objection_to(kind: Kind, action: Action, tree: Tree | None) -> Objection | None:
    """`tree` is the one that is open at the action's time."""
    if tree is None or action.saw < tree.root.position:
        return Objection.ENDED
    if kind is Kind.CLEAR and _has_fired_since(action, tree):
        return Objection.FIRED_AGAIN
    if kind is Kind.ACK and tree.owner is not None:
        return Objection.OWNED_ALREADY if tree.owner == action.user else Objection.OWNED_BY_ANOTHER
    if kind is Kind.RELEASE and tree.owner is None:
        return Objection.NOT_OWNED
    if kind is Kind.UNMASK and not tree.masked:
        return Objection.NOT_MASKED
    return None


def _has_fired_since(action: Action, tree: Tree) -> bool:
    if action.alerts_seen is not None and tree.alerts > action.alerts_seen:
        return True
    return bool(action.sequence) and action.saw < tree.last_news


def take_action(outcome: Outcome, seen: Observation, action: Action) -> None:
    state = outcome.state
    tree = state.tree
    objection = objection_to(seen.kind, action, tree)
    state.actions = max(state.actions, action.sequence)
    if action.request:
        state.requests = [*state.requests, action.request][-_REQUESTS_KEPT:]
    if tree is None or objection is Objection.ENDED:
        _record_on_ended_tree(outcome, seen, action)
        return
    tree.last_action = seen.time
    if objection is Objection.FIRED_AGAIN:
        note = f"Not cleared by {action.user}, since it had fired again" + (f": {action.text}" if action.text else "")
        outcome.record(tree, RecordType.COMMENT_ADDED, seen, note=note, user=action.user)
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
            tree.acknowledged = tree.acknowledged or seen.time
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


def _record_on_ended_tree(outcome: Outcome, seen: Observation, action: Action) -> None:
    """Late data has ended the tree before an action that was answered "done". It stays on record."""
    ended = outcome.state.previous
    shown = action.shown
    if not (ended and shown and ended.root.position <= action.saw <= ended.last_raise):
        return
    if seen.kind is not Kind.ACK and not action.text:
        return
    user_status = UserStatus.ACKNOWLEDGED if seen.kind is Kind.ACK else ended.user_status
    record = Record(
        root=ended.root,
        number=ended.records,
        time=seen.time,
        arrived=seen.arrived,
        type=RecordType.ACKNOWLEDGED if seen.kind is Kind.ACK else RecordType.COMMENT_ADDED,
        severity=Severity.NORMAL,
        status=Status.CLEARED,
        user_status=user_status,
        user=action.user,
        note=action.text,
        reading=shown.reading,
        about=shown.about,
        services=shown.services,
        links=[],
    )
    outcome.records.append(record)
    outcome.state.previous = ended._replace(records=ended.records + 1, user_status=user_status)
