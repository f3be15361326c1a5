"""One set of filters, for every query, action and route."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain
from operator import attrgetter

from pydantic import Field

from bridge.alarms.match import Facts, Match, holds
from bridge.alarms.match_fields import AlarmMatch, FailureKinds, Texts
from bridge.alarms.reading.records import StoredRecord
from bridge.alarms.summary import TreeSummary
from bridge.common.language.translate import in_chinese

_in_chinese = lru_cache(1_024)(in_chinese)  # Most alarms have the same few severities, parameters and types.
_searched_facts = attrgetter(*(name for name in Facts._fields if name != "historic"))


class Filters(AlarmMatch):
    """All that are given must hold, each by any one of its values."""

    owner: Texts = Field([], description="Who acknowledged it; `none` for nobody.")
    failure: FailureKinds = Field([], description="Why it failed, such as resources; `none` for no known reason.")
    masked: bool | None = Field(None, description="Only masked alarms, or only the others.")
    unexpected: bool | None = Field(None, description="Only alarms that are unusual for their element, or the others.")
    search: Texts = Field([], description="Words that it must hold; `!word` for one that it must not.")

    @property
    def any_given(self) -> bool:
        return any(getattr(self, name) not in (None, []) for name in Filters.model_fields)

    @property
    def needs_annotations(self) -> bool:
        """Whether they ask for what is added to a summary when it is read. A search finds why a run failed too."""
        return bool(self.failure or self.search) or self.unexpected is not None

    def select(self, trees: list[TreeSummary]) -> list[TreeSummary]:
        return list(filter(self.as_test(), trees)) if self.any_given else trees

    def takes(self, tree: TreeSummary) -> bool:
        return self.as_test()(tree)

    def as_test(self) -> Callable[[TreeSummary], bool]:
        """A test of one tree, with the work that is the same for every tree done once."""
        patterns = self.patterns()
        if not (patterns or self.search) and self.masked is None and self.unexpected is None:
            return lambda _: True
        return lambda tree: self.unexpected in (None, tree.is_unexpected) and self._takes(tree, tree.facts, patterns)

    def takes_record(self, record: StoredRecord, facts: Facts) -> bool:
        return self._takes(record, lambda: facts, self.patterns())

    def _takes(self, alarm: TreeSummary | StoredRecord, facts: Callable[[], Facts], patterns: Match) -> bool:
        return (
            self.masked in (None, alarm.masked)
            and (not patterns or holds(patterns, facts()))
            and (not self.search or _finds(" ".join(self.search), _texts(alarm, facts())))
        )


def _texts(alarm: TreeSummary | StoredRecord, facts: Facts) -> Iterable[str]:
    """The product's own words are found in either language, since the console may show either."""
    marks = ("masked" if alarm.masked else "", "historic" if alarm.is_historic else "")
    own = (alarm.severity.label, alarm.parameter, alarm.value, *facts.element, *facts.type, *marks)
    instance = alarm.alarm.split("_", 3)[3]
    others = (alarm.index, instance, alarm.message, alarm.comment, alarm.root)
    return *own, *map(_in_chinese, own), *others, *chain.from_iterable(_searched_facts(facts))


def _finds(search: str, texts: Iterable[str]) -> bool:
    text = "\n".join(texts).casefold()
    return all(
        word[1:] not in text if word[0] == "!" and word[1:] else word in text for word in search.casefold().split()
    )
