"""`policy.yaml`: rules that apply to every message type and reason. See docs/teams.md."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bridge.core.match import Facts, MatchIndex
from bridge.core.match_fields import WITH_VALUES, AlertMatch, Text
from bridge.core.model import Kind, MappedAlert
from bridge.core.text import MESSAGE_LENGTH
from bridge.core.weekdays import parse_clock
from bridge.mapping.schema import AlarmSeverity
from bridge.mapping.source import Source


class PolicyRule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    match: Annotated[AlertMatch, WITH_VALUES] = AlertMatch()
    severity: AlarmSeverity | None = None
    team: Text | None = None
    ignore: bool | None = None
    runbook: str | None = Field(None, min_length=1, max_length=MESSAGE_LENGTH)
    finish_by: Annotated[int, BeforeValidator(lambda written: parse_clock(str(written)))] | None = None

    @model_validator(mode="after")
    def _does_something_safe(self) -> Self:
        if not self.settings():
            raise ValueError("a rule must set something, such as severity or team")
        if self.ignore and not self.match.patterns():
            raise ValueError("a rule with no match would ignore every alert")
        return self

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "match" and value is not None}


class _PolicyFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rules: list[PolicyRule]


class Policy:
    def __init__(self, source: Source | None = None) -> None:
        self.rules = source.validated(_PolicyFile).rules if source else []
        self.places = [source.place("rules", number) for number in range(len(self.rules))] if source else []
        self._index = MatchIndex([rule.match.patterns() for rule in self.rules])
        self._settings = [rule.settings() for rule in self.rules]

    def deciding(self, alert: MappedAlert) -> dict[str, int]:
        """For each key that a rule sets, the number of the last rule that does."""
        return {key: number for number in self._index.holding(alert.facts()) for key in self._settings[number]}

    def finish_by(self, task: Facts) -> int | None:
        """Seconds from midnight. Unlike the rest it is not stored with an alert, and so holds for the past too."""
        bounds = (self.rules[number].finish_by for number in reversed(self._index.holding(task)))
        return next((bound for bound in bounds if bound is not None), None)

    def applied(self, kind: Kind, alert: MappedAlert) -> MappedAlert:
        """A finish stays a finish, and an information event keeps its severity."""
        if not self.rules:
            return alert
        decided = {key: self._settings[number][key] for key, number in self.deciding(alert).items()}
        if not decided:
            return alert
        return replace(
            alert,
            about=replace(alert.about, runbook=decided["runbook"]) if "runbook" in decided else alert.about,
            severity=decided.get("severity", alert.severity) if kind is Kind.RAISE else alert.severity,
            team=decided.get("team", ""),
            ignored=kind is not Kind.FINISH and decided.get("ignore", False),
        )
