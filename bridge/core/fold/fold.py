"""Takes each observation in turn: first what the clock does up to its time, then what it does itself."""

from collections.abc import Iterable

from bridge.core.durations import spell_duration
from bridge.core.fold import actions, alerts
from bridge.core.fold.outcome import Outcome
from bridge.core.model import BEGINNING, CarryOver, Kind, Observation, tick
from bridge.core.tree import MASK_RAN_OUT, Ending, RecordType, State, TimedEnd, Tree

_ON_ALERT = {Kind.RAISE: alerts.raise_alarm, Kind.FINISH: alerts.finish, Kind.NOTICE: alerts.notice}


def fold(state: State, observations: Iterable[Observation]) -> Outcome:
    """Continues from `state`, which is left as it is. Observations must be distinct, in order, and after it."""
    outcome = Outcome(state.copy())
    for observation in observations:
        _pass_time(outcome, observation.time)
        if observation.action:
            actions.take_action(outcome, observation, observation.action)
        elif observation.alert:
            _ON_ALERT[observation.kind](outcome, observation, observation.alert)
        elif observation.recovery:
            alerts.recover(outcome, observation, observation.recovery)
        elif observation.carry_over:
            _carry_over(outcome.state, observation.carry_over)
        outcome.state.position = observation.position
    return outcome


def _pass_time(outcome: Outcome, now: int) -> None:
    state = outcome.state
    while (tree := state.tree) and (due := state.due()) and due <= now:
        end = tree.timed_end()
        if due == end.time:
            _end_unconfirmed(outcome, tree, end)
        else:
            tree.masked = False
            state.masked_until = None
            outcome.record(tree, RecordType.UNMASKED, tick(due), note=MASK_RAN_OUT)
    if state.masked_until and state.masked_until <= now:
        state.masked_until = None


def _end_unconfirmed(outcome: Outcome, tree: Tree, end: TimedEnd) -> None:
    silence = spell_duration(end.time - tree.silent_since)
    why = "open for 30 days" if end.ending is Ending.TOO_OLD else f"silent for {silence}"
    outcome.close(tree, end.ending, tick(end.time), f"Ended, {why}: recovery unconfirmed")


def _carry_over(state: State, carried: CarryOver) -> None:
    """A store that holds the earlier observations themselves knows better."""
    if state.position == BEGINNING:
        state.finished = carried.finished
        state.masked_until = carried.masked_until
        state.recovered_until = carried.recovered_until
        state.monitors = {monitor: list(ids) for monitor, ids in carried.monitors.items()}
