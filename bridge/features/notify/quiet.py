"""Says when the notifier need not decide again, since it would find nothing that it could send or store."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from bridge.alarms.silences.known import KnownSilences
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import MINUTE
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.notify.deciding.decide import next_change
from bridge.features.notify.deciding.due import Decision, Due
from bridge.features.notify.deciding.situation import Snapshot
from bridge.features.notify.routes import Routes
from bridge.features.notify.storing.thread_log import ThreadLog
from bridge.features.oncall.duty import Duty

# A change that nothing here sees is told this much later, and is not lost. It is longer than the board trusts what it
# has read, so that the two do not each cause a decision.
_LONGEST = 1.5 * MINUTE


class Grounds(NamedTuple):
    """All that a decision reads, apart from the clock. Whatever else it comes to read must be added here."""

    trees: list[TreeSummary]
    incidents: list[Incident]
    silences: KnownSilences
    duty: Duty
    threads: dict[ThreadLog, int]
    """The version of each receiver's and each line's threads."""
    is_behind: bool
    busy: set[str]
    """The receivers and lines that are being sent to. What is decided for them is neither stored nor sent."""
    resting: set[str]
    """Those that can be sent nothing for now: after a failure, for their rate, or for want of a phone."""

    def are_still(self, earlier: "Grounds") -> bool:
        """The board and the log of silences hand out new objects after any change, so those are not looked into."""
        return (
            self.trees is earlier.trees
            and self.incidents is earlier.incidents
            and self.silences is earlier.silences
            and self.duty.covers == earlier.duty.covers
            and self.threads == earlier.threads
            and self.is_behind == earlier.is_behind
            and self.busy >= earlier.busy
        )


@dataclass
class Quiet:
    """Follows a decision that found nothing that could be done. From `wake` on, the clock alone may change that."""

    grounds: Grounds
    snapshot: Snapshot
    owed: dict[str, list[Due]]
    """What is due to each receiver and line. Only one that is busy or resting has any."""
    wake: float
    began: float = field(default_factory=time.monotonic)

    @classmethod
    def after(
        cls, decisions: Mapping[str, Decision], routes: Routes, grounds: Grounds, snapshot: Snapshot
    ) -> Self | None:
        idle = ((name, each) for name, each in decisions.items() if name not in grounds.busy)
        if any(each.changed or each.absorbed or (each.due and name not in grounds.resting) for name, each in idle):
            return None
        now = snapshot.now
        wakes = [
            *(each.wake for each in decisions.values()),
            next_change(routes, grounds.duty, now),
            grounds.silences.next_change(now),
            # An alarm that has timed out is no longer shown, though no sweep may have ended it.
            min((tree.ends for tree in grounds.trees if tree.ends > now), default=math.inf),
        ]
        return cls(grounds, snapshot, {name: list(each.due) for name, each in decisions.items()}, min(wakes))

    def holds(self, grounds: Grounds, now: int) -> bool:
        """A clock that was set back ends it too."""
        is_in_time = self.snapshot.now <= now < self.wake and time.monotonic() - self.began < _LONGEST
        can_send = any(due and name not in grounds.busy | grounds.resting for name, due in self.owed.items())
        return is_in_time and not can_send and grounds.are_still(self.grounds)
