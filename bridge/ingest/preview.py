"""Folds alerts in memory, to show what a mapping makes of them. The clock stops at each alarm's last alert."""

from bridge.core.fold import fold
from bridge.core.model import Kind, Observation, in_order
from bridge.core.summary import summarise
from bridge.core.tree import State
from bridge.engine.engine import by_alarm
from bridge.query.views import View, Views


def preview_alarms(observations: list[Observation], views: Views) -> list[View]:
    numbers: dict[str, int] = {}
    for observation in observations:
        for entity in observation.report.entities() if observation.report else ():
            entity.agent, entity.id = 1, numbers.setdefault(entity.key, len(numbers) + 1)
    rows = []
    for group in by_alarm(observations).values():
        outcome = fold(State(), in_order(group))
        trees = [*outcome.closed, *filter(None, [outcome.state.tree])]
        rows += [views.alarm(summarise(tree)) | {"state": tree.ending or "open"} for tree in trees]
        if not trees:
            rows += [_treeless(each, views) for each in in_order(group)]
    return sorted(rows, key=lambda row: row["opened"])


def _treeless(observation: Observation, views: Views) -> View:
    """A notice, or a finish with nothing to clear."""
    report = observation.report
    assert report
    return {
        "severity": report.severity.label,
        "element": report.about.address.element.name,
        "parameter": report.about.parameter_name,
        "index": report.about.index_name,
        "value": report.reading.display,
        "count": 1,
        "opened": views.time(observation.time),
        "state": "information event" if observation.kind is Kind.NOTICE else "opens nothing",
    }
