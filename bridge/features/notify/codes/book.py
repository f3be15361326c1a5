"""Which code stands for which incident. It is pure: `log.py` stores what is decided here."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY
from bridge.features.incidents.correlation.incidents import Incident

_HIGHEST_USUAL = 999
_RENEWED_AFTER = 7 * DAY
RESERVED_FOR = 45 * DAY
"""How long after its last renewal a code cannot be given again. That is over a month after its last message."""


@dataclass(frozen=True)
class Code:
    """It stands for the incident of the episode that `alarm` had at `position`. Late data may change a root, not that.

    `issued` tells it from an earlier use of the same number. One that `is_over` is not handed on to what comes next.
    """

    number: int
    alarm: str
    position: int
    issued: int
    renewed: int
    is_over: bool = False

    def points_at(self, tree: TreeSummary) -> bool:
        return tree.alarm == self.alarm and tree.opened <= self.position <= (tree.ended or self.position)

    def is_reserved(self, now: int) -> bool:
        return now - self.renewed < RESERVED_FOR


class CodeBook:
    def __init__(self, codes: Iterable[Code] = (), last_issued: int = 0) -> None:
        self.codes: dict[int, Code] = {}
        self._by_alarm: dict[str, set[int]] = defaultdict(set)
        for code in codes:
            self.note(code)
        self.last_issued = last_issued

    def having_skipped(self, numbers: int) -> "CodeBook":
        return CodeBook(self.codes.values(), (self.last_issued + numbers) % _HIGHEST_USUAL)

    def note(self, code: Code) -> None:
        earlier = self.codes.get(code.number)
        if earlier:
            self._by_alarm[earlier.alarm].discard(code.number)
        if earlier is None or earlier.issued != code.issued:
            self.last_issued = code.number
        self.codes[code.number] = code
        self._by_alarm[code.alarm].add(code.number)

    def pointing_at(self, trees: Iterable[TreeSummary | None]) -> Code | None:
        """The oldest code that points at one of these alarms."""
        found = (
            self.codes[number]
            for tree in filter(None, trees)
            for number in self._by_alarm.get(tree.alarm, ())
            if self.codes[number].points_at(tree)
        )
        return min(found, key=lambda code: (code.issued, code.number), default=None)

    def code_of(self, incident: Incident) -> Code | None:
        """An incident that has absorbed others answers to their codes too, and goes by that of its cause."""
        return self.pointing_at([incident.cause]) or self.pointing_at(incident.alarms)


class Issuing:
    """Gives codes to incidents, in a copy of the book. `changes` must be stored before any of them is shown.

    `carried` has, by incident, the code of a thread that goes on in it. No number in `held` is given anew.
    """

    def __init__(
        self, book: CodeBook, going_on: Sequence[Incident], now: int, carried: dict[str, int], held: Container[int]
    ) -> None:
        self._book = CodeBook(book.codes.values(), book.last_issued)
        self._going_on = going_on
        self._now = now
        self._carried = carried
        # Numbers go round, so that each rests as long as it can. Only a storm takes them past three digits.
        numbers = chain(range(book.last_issued + 1, _HIGHEST_USUAL + 1), count(1))
        self._free = (number for number in numbers if number not in held and not self._is_reserved(number))
        self.changes: list[Code] = []

    def number_for(self, incidents: Sequence[Incident]) -> int:
        """The code of a message about these incidents, which are several if one has fallen apart."""
        for find in (self._of_cause, self._of_member, self._of_thread):
            for incident in incidents:
                if code := find(incident):
                    return self._keep(replace(self._pointed(code, incident), is_over=False))
        head = _head_of(incidents[0])
        return self._keep(Code(next(self._free), head.alarm, head.opened, issued=self._now, renewed=self._now))

    def note_end(self, number: int) -> None:
        if (code := self._book.codes.get(number)) and number not in self._carried.values():
            self._keep(replace(code, is_over=True))

    def _of_cause(self, incident: Incident) -> Code | None:
        return self._book.pointing_at([incident.cause])

    def _of_member(self, incident: Incident) -> Code | None:
        """A late cause takes its effect's code, unless that effect has come under another incident with a code."""
        return self._book.pointing_at(tree for tree in incident.alarms if tree.root not in self._under_a_coded_cause)

    def _of_thread(self, incident: Incident) -> Code | None:
        """What is left of an incident keeps its code, once the alarm that the code pointed at has gone."""
        code = self._book.codes.get(self._carried.get(incident.id, 0))
        if code is None or code.is_over:
            return None
        is_in_use = any(code.points_at(tree) for each in self._going_on for tree in each.alarms)
        return None if is_in_use else code

    @cached_property
    def _under_a_coded_cause(self) -> set[str]:
        return {tree.root for each in self._going_on if self._of_cause(each) for tree in each.alarms}

    def _pointed(self, code: Code, incident: Incident) -> Code:
        """A code moves to its incident's cause, since an effect may come to stand in other incidents too."""
        if any(map(code.points_at, [incident.cause] if incident.cause else incident.alarms)):
            return code
        head = _head_of(incident)
        return replace(code, alarm=head.alarm, position=head.opened)

    def _keep(self, code: Code) -> int:
        if code != self._book.codes.get(code.number) or self._now - code.renewed > _RENEWED_AFTER:
            code = replace(code, renewed=max(code.renewed, self._now))
            self._book.note(code)
            self.changes.append(code)
        return code.number

    def _is_reserved(self, number: int) -> bool:
        return number in self._book.codes and self._book.codes[number].is_reserved(self._now)


def _head_of(incident: Incident) -> TreeSummary:
    return incident.cause or incident.worst
