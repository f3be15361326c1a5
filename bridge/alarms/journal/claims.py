"""Adds revisions to many journals at once, so that no two writers ever give one number different contents.

A conditional write costs Cassandra several plain ones, and reaches only one partition. So a writer claims all of a
shard's revisions with one, and copies them to their journals with plain writes. A claim holds its whole revision, and
whoever loses to it makes the copy in case the winner has died.

A claim is released only once its journal holds the revision. From then on the journal settles who won, so it is read
after the claim is made: a writer that has fallen behind may well get a claim that was released.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import orjson

from bridge.common.durations import MAX_SKEW
from bridge.common.ids import shard_of
from bridge.store.base import Store, Stored
from bridge.store.concurrency import together
from bridge.store.table import Change, Row, Values, deletion
from bridge.store.tables import CLAIMS, JOURNAL

_BYTES_AT_ONCE = 1_000_000

_Revisions = dict[Values, Stored]
"""Rows of the journal, by their keys."""


@dataclass
class Journalled:
    """`won` has the keys under which the journal holds what was offered. `releases` may be written at any time."""

    won: set[Values]
    releases: list[Change]


async def add_to_journals(store: Store, rows: Sequence[Row], deadline: float) -> Journalled:
    """When it returns, the journal holds a revision under each row's key: this one, or another writer's."""
    offered = {row.key: dict(zip(JOURNAL.own, row.own, strict=True)) for row in rows}
    claims = [] if store.has_transactions else list(map(_claim_of, offered.values()))
    claimed = offered | await _lost_among(store, claims)
    # A write that reached too few replicas can leave a row with columns missing. Its claim still has them all.
    stored = {_key_of(row): row for row in await store.find(JOURNAL, list(offered)) if None not in row.values()}
    await store.write([_copy_of(row) for key, row in claimed.items() if key not in stored], deadline)
    standing = claimed | stored
    return Journalled(won={key for key, row in offered.items() if standing[key] == row}, releases=_releases(claims))


def _key_of(revision: Stored) -> Values:
    return revision["alarm"], revision["revision"]


def _claim_of(revision: Stored) -> Row:
    return CLAIMS.row(
        shard=shard_of(revision["alarm"]),
        name=f"{revision['revision']} {revision['alarm']}",
        revision=orjson.dumps(revision).decode(),
        kept_until=revision["expires"],
    )


def _copy_of(revision: Stored) -> Change:
    return Change(JOURNAL.row(**revision, kept_until=revision["expires"]), revision["stamp"])


def _releases(claims: list[Row]) -> list[Change]:
    """Cassandra's clock stamps a claim. If that is far ahead of ours, the claim stays, and only takes up room."""
    stamp = int((time.time() + MAX_SKEW) * 1_000_000)
    return [deletion(CLAIMS, claim.key, stamp) for claim in claims]


async def _lost_among(store: Store, claims: list[Row]) -> _Revisions:
    """Makes the claims. Returns the revisions of the other writers that had made some of them first."""
    parts = await together(_claim_together(store, part) for part in _by_shard(claims))
    return {_key_of(revision): revision for part in parts for revision in part}


def _by_shard(claims: list[Row]) -> Iterator[list[Row]]:
    parts: dict[int, list[Row]] = defaultdict(list)
    sizes: dict[int, int] = defaultdict(int)
    for claim in claims:
        shard, _, revision = claim.own
        parts[shard].append(claim)
        sizes[shard] += len(revision)
        if sizes[shard] > _BYTES_AT_ONCE:
            yield parts.pop(shard)
            del sizes[shard]
    yield from parts.values()


async def _claim_together(store: Store, claims: list[Row]) -> list[Stored]:
    """One claim that is taken fails them all, so the rest are made again without it."""
    shard, _ = claims[0].key
    wanted = {claim.key[1]: claim for claim in claims}
    lost = []
    while wanted and not await store.insert_new(list(wanted.values())):
        for taken in await store.pick(CLAIMS, (shard,), list(wanted)):
            del wanted[taken["name"]]
            lost.append(orjson.loads(taken["revision"]))
    return lost
