"""Adds to alarms how usual each is for its element."""

from bridge.alarms.focus import Focus, focus_of
from bridge.alarms.keys import parameter_in
from bridge.alarms.summary import TreeSummary
from bridge.features.insights.learned import openings_in, read_stored_openings
from bridge.store.database import Database
from bridge.store.records import Record

OPENINGS_VERSION = Record("analysis", "openings", str)
"""A token that changes whenever the analysis has changed any element's openings, or the first day."""
FIRST_DAY = Record("analysis", "first day", int)
"""The first day of which the store has history."""
_NONE = "{}"


class AlarmFocus:
    """Annotates alarms with their focus. It keeps the openings that it has read until the analysis changes them."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._version: str | None = None
        self._openings: dict[int, str] = {}
        self._first_day = 0
        self._judged: dict[str, tuple[TreeSummary, TreeSummary]] = {}
        """By root: each tree of the last list as it was given, and with its focus."""

    async def annotate(self, trees: list[TreeSummary], at: int | None) -> list[TreeSummary]:
        """A server asks after every change, and most of its trees are then the very ones that it gave before."""
        await self.read_openings({tree.element_id for tree in trees})
        if not self._version:
            return trees
        judged = list(map(self._judge, trees))
        if at is None and len(trees) > 1:
            self._judged = {pair[0].root: pair for pair in judged}
        return [with_focus for _, with_focus in judged]

    def _judge(self, tree: TreeSummary) -> tuple[TreeSummary, TreeSummary]:
        before = self._judged.get(tree.root)
        return before if before and before[0] is tree else (tree, tree.annotated(focus=self.focus(tree)))

    async def read_openings(self, elements: set[int]) -> None:
        version = await OPENINGS_VERSION.get(self._db.store)
        if version != self._version:
            self._first_day = await FIRST_DAY.get(self._db.store) or 0
        known = self._openings if version == self._version else {}
        if version and (missing := elements - known.keys()):
            known = known | dict.fromkeys(missing, _NONE) | await read_stored_openings(self._db.store, missing)
        if version != self._version:
            self._judged = {}
        self._version = version
        self._openings = known

    def focus(self, tree: TreeSummary) -> Focus | None:
        """Call `read_openings` first. A historic run, or an alarm in a store that was never analysed, has no focus."""
        if not self._version or tree.is_historic:
            return None
        openings = openings_in(self._openings.get(tree.element_id, _NONE), parameter_in(tree.alarm))
        return focus_of(tree.opened, tree.worst_severity, openings, self._first_day)
