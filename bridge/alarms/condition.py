"""How an alarm stood when someone looked at it. An action carries this, so that it hides nothing that came later."""

from typing import NamedTuple

from bridge.alarms.model import Severity

SPELLING = r"^[0-9]{1,12}-[0-9]{1,12}-[1-5]$"


class Condition(NamedTuple):
    """`alerts` counts the tree's alerts, and `setback` is when its last setback was known."""

    alerts: int
    setback: int
    severity: Severity

    @classmethod
    def parse(cls, spelled: str) -> "Condition":
        """`spelled` must fit `SPELLING`."""
        alerts, setback, severity = map(int, spelled.split("-"))
        return cls(alerts, setback, Severity(severity))

    def spell(self) -> str:
        return f"{self.alerts}-{self.setback}-{int(self.severity)}"

    def has_fired_since(self, seen: "Condition") -> bool:
        """A count is compared and not a time, since an alert that comes late is dated before the look."""
        return self.alerts != seen.alerts

    def is_worse_than(self, seen: "Condition") -> bool:
        return self.has_fired_since(seen) and (self.setback != seen.setback or self.severity < seen.severity)
