"""Turns the successes that Dataphin reports into facts. A missing run, or a failed call, is no evidence."""

from collections.abc import Mapping

import orjson

from bridge.core.ids import digest
from bridge.core.model import Kind, Observation, Recovery
from bridge.dataphin.api import RunState
from bridge.dataphin.plan import Plan


def recoveries_of(plan: Plan, states: Mapping[str, RunState]) -> dict[str, list[Observation]]:
    """By alarm."""
    succeeded = {instance: state for instance, state in states.items() if state.has_succeeded}
    found = {}
    for instance, state in succeeded.items():
        for tree in plan.alarms.get(instance, ()):
            # An alarm that only opened after the run's end keeps its tree, and all that was done to it.
            time = max(_end(state), tree.opened)
            if time <= state.asked:
                found[tree.alarm] = [_recovery(time, Recovery(tree.last_raise, true_until=state.asked))]
    for rule, instances in plan.rules:
        if instances <= succeeded.keys():
            ends = [_end(succeeded[instance]) for instance in instances]
            if min(ends) > rule.last_seen:
                found[rule.alarm] = [
                    _recovery(max(ends), Recovery(rule.last_raise, true_until=max(ends), of_task=True))
                ]
    return found


def _end(state: RunState) -> int:
    return min(state.ended or state.asked, state.asked)


def _recovery(time: int, recovery: Recovery) -> Observation:
    identity = digest(orjson.dumps([time, recovery.true_until, recovery.of_task]))
    return Observation(Kind.RECOVERY, time, arrived=recovery.true_until, id=identity, recovery=recovery)
