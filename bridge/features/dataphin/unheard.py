"""Finds the alerts that Dataphin failed to deliver to us. It does not say which custom channel is ours."""

from collections import defaultdict
from contextlib import suppress

from bridge.common.clocks import is_within
from bridge.common.durations import DAY, HOUR, MINUTE
from bridge.features.dataphin.api import DELIVERED, FAILED, Api, Delivery
from bridge.features.dataphin.client import CallFailed, DataphinAccess
from bridge.features.dataphin.held import KnownNames, not_held, read_known_names
from bridge.features.dataphin.status import SyncStatus
from bridge.store.database import Database

UNHEARD_FOR = DAY
_SHARE_OF_CALLS = 0.25
# A delivery may be listed as failed some time after it was begun, and the two clocks may differ.
_OVERLAP = 15 * MINUTE
_MOST_PAGES = 5
_MOST_NAMED = 20


class Unheard:
    """Remembers the last day's failures, so that each is read once. A new process reads the day again."""

    def __init__(self, db: Database, access: DataphinAccess) -> None:
        self._db = db
        self._label = access.label
        self.every = max(MINUTE, DAY / (access.calls_a_day * _SHARE_OF_CALLS))
        self._tried = 0
        self._read_until = 0
        self._missing: dict[Delivery, Delivery] = {}
        self._our_channels: set[str] = set()
        self._channels_asked = 0

    def is_due(self) -> bool:
        return not is_within(self.every, self._tried, self._db.now())

    async def ask(self, api: Api) -> None:
        now = self._tried = self._db.now()
        since = max(now - UNHEARD_FOR, min(self._read_until, now) - _OVERLAP)
        with suppress(CallFailed):
            is_whole = await self._read_failures(api, since)
            if self._missing or not is_whole:
                await self._learn_our_channels(api)
            # Another team's broken channel may have crowded ours out.
            if not is_whole and self._our_channels:
                await self._read_failures(api, since, sorted(self._our_channels))
            self._read_until = now

    async def _read_failures(self, api: Api, since: int, channels: list[str] | None = None) -> bool:
        """Remembers the failed deliveries, and gives False if there were too many to read."""
        failed, is_whole = await api.deliveries(FAILED, since, self._db.now(), _MOST_PAGES, channels)
        # Of an alert's repeats, the latest stands for all.
        for each in sorted([*self._missing.values(), *failed], key=lambda each: each.sent):
            self._missing[each._replace(sent=0)] = each
        return is_whole

    async def _learn_our_channels(self, api: Api) -> None:
        """A channel is taken for ours if the store knows most of the objects whose alerts it has delivered."""
        now = self._db.now()
        if is_within(DAY if self._our_channels else max(HOUR, 10 * self.every), self._channels_asked, now):
            return
        with suppress(CallFailed):
            delivered, _ = await api.deliveries(DELIVERED, now - DAY, now, _MOST_PAGES)
            self._channels_asked = now
            known = await read_known_names(self._db, self._label)
            objects = defaultdict(set)
            for each in delivered:
                objects[each.channel].add(each.name)
            self._our_channels |= {
                channel
                for channel, names in objects.items()
                if channel and 2 * sum(bool(known.ids_of(name)) for name in names) >= len(names)
            }

    async def report(self, status: SyncStatus) -> None:
        """Fills in the status. It makes no call, so an alert that has arrived after all is noticed at each pass."""
        if not self._read_until:
            # What an earlier process found stands for as long as it would have kept it.
            if self._db.now() - (status.undelivered_asked or 0) > UNHEARD_FOR:
                status.unheard = []
                status.undelivered = None
            return
        missing = [each for each in self._missing.values() if each.sent > self._db.now() - UNHEARD_FOR]
        if missing:
            known = await read_known_names(self._db, self._label)
            missing = await not_held(self._db, known, [each for each in missing if self._may_be_ours(each, known)])
        self._missing = {each._replace(sent=0): each for each in missing}
        newest_first = sorted(missing, key=lambda each: (-each.sent, each.name))
        status.unheard = list(dict.fromkeys(each.name for each in newest_first))[:_MOST_NAMED]
        status.undelivered = len(missing)
        status.undelivered_asked = self._read_until

    def _may_be_ours(self, failed: Delivery, known: KnownNames) -> bool:
        """That an object is unknown proves nothing by itself, since this may have been its first alert.

        Bad news of a known object counts on any channel, since that may be a new one of ours that has never worked.
        """
        is_on_another_channel = self._our_channels and failed.channel and failed.channel not in self._our_channels
        is_bad_news_of_ours = bool(known.ids_of(failed.name)) and not failed.reason.endswith("_FINISH")
        return is_bad_news_of_ours or not is_on_another_channel
