"""The numbered log of codes. Writers agree on its order, so no two incidents get one code."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.notify.codes.book import RESERVED_FOR, Code, CodeBook, Issuing
from bridge.features.notify.tables import CODE_LOG
from bridge.store.database import Database
from bridge.store.numbered_log import Entry, NumberedLog
from bridge.store.records import Record

Result = TypeVar("Result")

_IN_ONE_ENTRY = 100
_KEPT_FOR = 2 * RESERVED_FOR
_SKIPPED_AFTER_A_RESTORE = 300
_MUST_SKIP = Record("codes", "must skip", bool)


async def note_restore(db: Database) -> None:
    """The store that was lost went on giving codes after its export. People still have those, and may type one."""
    await _MUST_SKIP.put(db.store, True)


@dataclass(frozen=True)
class CodeChanges:
    """Codes as they now stand. A storm's are stored many at a time."""

    codes: tuple[Code, ...]


class CodeLog(NumberedLog[CodeChanges]):
    table = CODE_LOG
    entry_type = CodeChanges

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._book = CodeBook()

    def _key(self, fact: CodeChanges) -> CodeChanges:
        return fact

    def _take(self, new: list[Entry[CodeChanges]]) -> None:
        for entry in new:
            for code in entry.fact.codes:
                self._book.note(code)

    async def refresh(self) -> CodeBook:
        await self.read_new()
        return self._book

    async def issue(
        self,
        ask: Callable[[Issuing], Result],
        going_on: Sequence[Incident],
        carried: dict[str, int],
        held: Container[int],
    ) -> Result:
        """Gives what `ask` made of the codes, once they are stored. It asks again if another writer gets in first."""
        while True:
            must_skip = await _MUST_SKIP.get(self._db.store)
            book = await self.refresh()
            last_issued = book.last_issued
            start = book.having_skipped(_SKIPPED_AFTER_A_RESTORE) if must_skip else book
            issuing = Issuing(start, going_on, self._db.now(), carried, held)
            result = ask(issuing)
            if await self._store(issuing.changes):
                if must_skip and self._book.last_issued != last_issued:
                    await _MUST_SKIP.remove(self._db.store)
                return result

    async def _store(self, changes: list[Code]) -> bool:
        for number, start in enumerate(range(0, len(changes), _IN_ONE_ENTRY), self.last_number + 1):
            if not await self._insert(number, CodeChanges(tuple(changes[start : start + _IN_ONE_ENTRY]))):
                return False
        if changes:
            await self._forget_old()
        return True

    async def _forget_old(self) -> None:
        horizon = self._db.now() - _KEPT_FOR
        old = {each.number for each in self.entries[:-1] if all(code.renewed < horizon for code in each.fact.codes)}
        await self._delete(sorted(old))
        self.entries = [each for each in self.entries if each.number not in old]

    async def add(self, fact: CodeChanges) -> None:
        """A restore leaves alone the numbers that this store has given to incidents of its own."""
        here = (await self.refresh()).codes

        def is_free(code: Code) -> bool:
            own = here.get(code.number)
            return own is None or own.issued == code.issued or not own.is_reserved(code.issued)

        if codes := tuple(filter(is_free, fact.codes)):
            await self.append(CodeChanges(codes))
