"""Folds alerts in memory, to show what a mapping makes of them. The clock stops at each alarm's last alert."""

from dataclasses import dataclass

from bridge.core.fold.fold import fold
from bridge.core.model import Kind, MappedAlert, Observation, Severity, by_alarm, in_order
from bridge.core.summary import Summary, summarise
from bridge.core.tree import State
from bridge.query.json_forms import Json, JsonForms


@dataclass
class Previewed:
    """A tree; or, with no `tree`, a notice or a finish that has nothing to clear."""

    severity: Severity
    element: str
    parameter: str
    index: str
    value: str
    count: int | None
    opened: int
    state: str
    tree: Summary | None = None

    def json(self, forms: JsonForms) -> Json:
        own = vars(self) | {"severity": self.severity.label, "opened": forms.time(self.opened)}
        del own["tree"]
        return forms.alarm(self.tree) | own if self.tree else own


def preview_alarms(observations: list[Observation]) -> list[Previewed]:
    """The oldest come first."""
    numbers: dict[str, int] = {}
    for observation in observations:
        for entity in observation.alert.entities() if observation.alert else ():
            entity.agent = 1
            entity.id = numbers.setdefault(entity.key, len(numbers) + 1)
    found = []
    for group in map(in_order, by_alarm(observations).values()):
        outcome = fold(State(), group)
        trees = [_of_tree(summarise(tree)) for tree in (*outcome.closed, outcome.state.tree) if tree]
        found += trees or [_of_alert(each, each.alert) for each in group if each.alert]
    return sorted(found, key=lambda each: each.opened)


def _of_tree(tree: Summary) -> Previewed:
    return Previewed(
        severity=tree.severity,
        element=tree.element,
        parameter=tree.parameter,
        index=tree.index,
        value=tree.value,
        count=tree.count,
        opened=tree.opened,
        state=tree.ending or "open",
        tree=tree,
    )


def _of_alert(observation: Observation, alert: MappedAlert) -> Previewed:
    return Previewed(
        severity=alert.severity,
        element=alert.about.address.element.name,
        parameter=alert.about.parameter_name,
        index=alert.about.index_name,
        value=alert.reading.display,
        count=1,
        opened=observation.time,
        state="information event" if observation.kind is Kind.NOTICE else "opens nothing",
    )
