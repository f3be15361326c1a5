"""The alarm rules: a pure function from an alarm's observations to its records. See docs/alarm-rules.md."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from bridge.core.durations import MINUTE, spell_period
from bridge.core.ids import root_id
from bridge.core.model import Action, Description, Kind, Observation, Reading, Report, Severity, Trait
from bridge.core.tree import SYSTEM, Ending, Reason, Record, RecordType, Root, State, Status, Tree, UserStatus

COPY_WINDOW = 30
STRAGGLER_WINDOW = 30 * MINUTE
# Each record is written once for each service and repeats every link, so both need a bound.
MAX_REFERENCES = 100
# Every revision saves the state, so it must not grow if Dataphin gives each repeat an id of its own.
_EVENT_IDS_KEPT = 50
# A quality alarm that is still open from yesterday can fire again, and so be the cause of today's failure.
_RECURRING = (Trait.STRONG_RULE, Trait.DATA_SOURCE)
_RECURS_AFTER = 10 * MINUTE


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


def fold(state: State, observations: Iterable[Observation]) -> Outcome:
    """Continues from `state`, which is left as it is. Observations must be distinct, in order, and after it."""
    outcome = Outcome(replace(state, tree=state.tree and state.tree.copy()))
    for observation in observations:
        _pass_time(outcome, observation.time)
        if observation.action:
            _act(outcome, observation, observation.action)
        elif observation.report:
            _ON_REPORT[observation.kind](outcome, observation, observation.report)
        outcome.state.position = observation.position
    return outcome


def _pass_time(outcome: Outcome, now: int) -> None:
    state = outcome.state
    while (tree := state.tree) and (due := state.due()) and due <= now:
        end, ending = tree.timed_end()
        if due == end:
            why = (
                "open for 30 days"
                if ending is Ending.TOO_OLD
                else f"silent for {spell_period(due - tree.silent_since)}"
            )
            _close(outcome, tree, ending, due, due, f"Ended, {why}: recovery unconfirmed")
        else:
            tree.masked, state.masked_until = False, None
            _record(outcome, tree, RecordType.UNMASKED, due, due, note="The mask ran out")
    if state.masked_until and state.masked_until <= now:
        state.masked_until = None


def _raise(outcome: Outcome, seen: Observation, report: Report) -> None:
    state = outcome.state
    tree = state.tree
    change: RecordType | None
    if tree:
        before = tree.leading()[1].severity
        news = _absorb(tree, seen, report)
        change = _severity_change(before, tree.leading()[1].severity) or news
    elif _is_straggler(state, seen, report):
        return
    else:
        tree = state.tree = Tree(_root(seen, report), report.about, seen.position, masked=bool(state.masked_until))
        _absorb(tree, seen, report)
        change = RecordType.NEW_ALARM
    if change:
        _record(outcome, tree, change, seen.time, seen.arrived)
    state.value = seen.time, report.reading.value
    if report.reading.number is not None:
        outcome.points.append(Point(seen.time, seen.id, report.severity, report.reading))
        state.last_point = seen.time


def _is_straggler(state: State, seen: Observation, report: Report) -> bool:
    """Dataphin's slower monitors go on reporting a run for a while after it has finished."""
    return state.finished is not None and seen.time - state.finished <= STRAGGLER_WINDOW and not report.reopens


def _absorb(tree: Tree, seen: Observation, report: Report) -> RecordType | None:
    """Takes a raise into its tree, and says what is new in it apart from severity."""
    services, details = len(tree.services), len(tree.reasons) + len(tree.links)
    tree.reasons[report.about.reason] = Reason(
        report.severity,
        report.reading,
        seen.time,
        _count(tree.reasons.get(report.about.reason), seen.time),
        report.quiet_after,
        report.expire_after,
    )
    if new_event := bool(report.event_id) and report.event_id not in tree.event_ids:
        tree.event_ids = [*tree.event_ids[1 - _EVENT_IDS_KEPT :], report.event_id]
    for service in report.services:
        if len(tree.services) < MAX_REFERENCES:
            tree.services.setdefault(service.key, service)
    for link in report.links:
        tree.links.setdefault(f"{link.role} {link.address.key}", (link, seen.time))
    for trait in report.traits:
        times = tree.traits.get(trait, [])
        if not times or (trait in _RECURRING and seen.time - times[-1] > _RECURS_AFTER):
            tree.traits[trait.value] = [*times, seen.time]
    tree.latest, tree.last_raise, tree.silent_since = report.about, seen.position, max(seen.time, seen.arrived)
    tree.alerts += 1
    if len(tree.services) > services:
        return RecordType.SERVICE_IMPACT_CHANGED
    if new_event or len(tree.reasons) + len(tree.links) > details:
        return RecordType.VALUE_CHANGED
    return None


def _count(previous: Reason | None, time: int) -> int:
    """Dataphin sends a copy to each recipient; an alert close behind the last of its reason is one of those."""
    if previous is None:
        return 1
    return previous.count + (time - previous.last_seen > COPY_WINDOW)


def _severity_change(before: Severity, after: Severity) -> RecordType | None:
    if after == before:
        return None
    return RecordType[f"{'ESCALATED' if after < before else 'DROPPED'}_FROM_{before.name}"]


def _finish(outcome: Outcome, seen: Observation, report: Report) -> None:
    state = outcome.state
    state.finished, state.value = seen.time, (seen.time, report.reading.value)
    if state.tree:
        _close(outcome, state.tree, Ending.FINISHED, seen.time, seen.arrived, "Finished", about=report.about)


def _notice(outcome: Outcome, seen: Observation, report: Report) -> None:
    previous, outcome.state.last_notice = outcome.state.last_notice, seen.time
    if previous is not None and seen.time - previous <= COPY_WINDOW:
        return
    outcome.events.append(
        Record(
            root=_root(seen, report),
            number=0,
            time=seen.time,
            arrived=seen.arrived,
            type=RecordType.NEW_ALARM,
            severity=Severity.INFORMATION,
            status=Status.CLEARED,
            user_status=UserStatus.NOT_ASSIGNED,
            user=SYSTEM,
            note="",
            reading=report.reading,
            about=report.about,
            services=report.services,
            links=[],
        )
    )


_ON_REPORT = {Kind.RAISE: _raise, Kind.FINISH: _finish, Kind.NOTICE: _notice}


def _act(outcome: Outcome, seen: Observation, action: Action) -> None:
    state = outcome.state
    tree = state.tree
    if tree is None or action.saw < tree.root.position:
        return
    tree.last_action = seen.time
    match seen.kind:
        case Kind.ACK if tree.owner is None:
            tree.owner, tree.user_status = action.user, UserStatus.ACKNOWLEDGED
            change = RecordType.ACKNOWLEDGED
        case Kind.RELEASE if tree.owner is not None:
            tree.owner, tree.user_status = None, UserStatus.UNRESOLVED
            change = RecordType.RELEASED
        case Kind.COMMENT:
            change = RecordType.COMMENT_ADDED
        case Kind.MASK:
            tree.masked, state.masked_until = True, action.period and seen.time + action.period
            change = RecordType.MASKED
        case Kind.UNMASK if tree.masked:
            tree.masked, state.masked_until = False, None
            change = RecordType.UNMASKED
        case Kind.CLEAR:
            note = f"Cleared by {action.user}" + (f": {action.text}" if action.text else "")
            _close(outcome, tree, Ending.CLEARED, seen.time, seen.arrived, note, user=tree.owner or action.user)
            return
        case _:
            return
    tree.comment = action.text or tree.comment
    _record(outcome, tree, change, seen.time, seen.arrived, note=action.text, user=action.user)


def _root(seen: Observation, report: Report) -> Root:
    address = report.about.address
    return Root(root_id(address.element.key, address.parameter, address.index, seen.time), seen.position, seen.arrived)


def _close(
    outcome: Outcome,
    tree: Tree,
    ending: Ending,
    time: int,
    arrived: int,
    note: str,
    *,
    user: str | None = None,
    about: Description | None = None,
) -> None:
    tree.ended, tree.ending = time, ending
    _record(outcome, tree, RecordType.CLEARED, time, arrived, note=note, user=user, about=about)
    outcome.closed.append(tree)
    outcome.state.tree = None


def _record(
    outcome: Outcome,
    tree: Tree,
    change: RecordType,
    time: int,
    arrived: int,
    *,
    note: str = "",
    user: str | None = None,
    about: Description | None = None,
) -> None:
    _, leading = tree.leading()
    tree.newest = Record(
        root=tree.root,
        number=tree.newest.number + 1 if tree.newest else 0,
        time=time,
        arrived=arrived,
        type=change,
        severity=Severity.NORMAL if tree.ending else leading.severity,
        status=Status.CLEARED if tree.ending else Status.MASKED if tree.masked else Status.OPEN,
        user_status=tree.user_status,
        user=user or tree.owner or SYSTEM,
        note=note,
        reading=leading.reading,
        about=about or tree.latest,
        services=list(tree.services.values()),
        links=[link for link, _ in islice(tree.links.values(), MAX_REFERENCES)],
    )
    outcome.records.append(tree.newest)
    standing = (leading.severity, tree.owner, tree.masked)
    if not tree.phases or tree.phases[-1][1:4] != standing:
        tree.phases.append((time, *standing, leading.reading.display))
