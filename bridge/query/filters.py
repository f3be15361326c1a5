"""One set of filters, for every query and action."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from bridge.core.model import Severity
from bridge.core.summary import Summary
from bridge.language.translate import in_chinese
from bridge.query.records import StoredRecord

# An empty value, such as an unset shell variable gives, must not select everything.
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


def _listed(written: Any) -> Any:
    return [written] if isinstance(written, str) else written


def _spread(written: Any) -> Any:
    if isinstance(written := _listed(written), list) and all(isinstance(each, str) for each in written):
        return [part.strip().lower() for each in written for part in each.split(",")]
    return written


Texts = Annotated[list[Text], BeforeValidator(_listed), Field(max_length=50)]
Severities = Annotated[
    list[Literal["critical", "major", "minor", "warning", "normal", "information"]], BeforeValidator(_spread)
]


class _Facets(NamedTuple):
    severity: Severity
    element: str
    types: tuple[str, ...]
    owner: str | None
    masked: bool
    parameter: str
    value: str
    texts: tuple[str, ...]


class Filters(BaseModel):
    """All that are given must hold, each by any one of its values. Names are whole, in any letter case."""

    model_config = ConfigDict(extra="forbid")

    severity: Severities = Field([], description="critical, major, minor or warning; several with commas between.")
    project: Texts = Field([], description="A project's name.")
    service: Texts = Field([], description="A project's or a baseline's name.")
    element: Texts = Field([], description="An element's name, such as ods.orders.")
    type: Texts = Field([], description="An element type (task, baseline), a message type or a reason.")
    owner: Texts = Field([], description="Who acknowledged it; `none` for nobody.")
    masked: bool | None = Field(None, description="Only masked alarms, or only the others.")
    search: Texts = Field([], description="Words that it must hold; `!word` for one that it must not.")

    @property
    def any_given(self) -> bool:
        return any(getattr(self, name) not in (None, []) for name in Filters.model_fields)

    def select(self, trees: list[Summary]) -> list[Summary]:
        return [tree for tree in trees if self.takes(tree)] if self.any_given else trees

    def takes(self, tree: Summary) -> bool:
        services = [service.name for service in tree.services]
        projects = [service.name for service in tree.services if service.is_project]
        if not (_is_among(self.service, *services) and _is_among(self.project, *projects)):
            return False
        facets = _Facets(
            severity=tree.severity,
            element=tree.element,
            types=(tree.element_type, tree.message_type, tree.reason),
            owner=tree.owner,
            masked=tree.masked,
            parameter=tree.parameter,
            value=tree.value,
            texts=(tree.index, tree.message, tree.comment, tree.root, *services),
        )
        return self._holds(facets)

    def takes_record(self, record: StoredRecord, services: Collection[set[int]]) -> bool:
        """A record knows its services only by id: `services` has the ids that each service filter stands for."""
        if any(ids.isdisjoint(record.service_ids) for ids in services):
            return False
        facets = _Facets(
            severity=record.severity,
            element=record.element,
            types=(record.element_type, record.message_type, record.reason),
            owner=record.owner,
            masked=record.masked,
            parameter=record.parameter,
            value=record.value,
            texts=(record.index, record.message, record.comment, record.root),
        )
        return self._holds(facets)

    def _holds(self, facets: _Facets) -> bool:
        return (
            (not self.severity or facets.severity.name.lower() in self.severity)
            and _is_among(self.element, facets.element)
            and _is_among(self.type, *facets.types)
            and _is_among(self.owner, facets.owner or "none")
            and self.masked in (None, facets.masked)
            and (not self.search or _finds(" ".join(self.search), facets))
        )


def _is_among(wanted: list[str], *names: str) -> bool:
    return not wanted or not set(map(str.casefold, wanted)).isdisjoint(map(str.casefold, names))


def _finds(search: str, facets: _Facets) -> bool:
    """The product's own words are found in either language, since the console may show either."""
    own = (facets.severity.label, facets.parameter, facets.value, "masked" if facets.masked else "")
    parts = (*own, *map(in_chinese, own), facets.element, facets.owner or "", *facets.types, *facets.texts)
    text = "\n".join(parts).casefold()
    return all(
        word[1:] not in text if word[0] == "!" and word[1:] else word in text for word in search.casefold().split()
    )
