"""Sorts observations by alarm and time, on disk.

Applied as they come, n late alerts of one alarm would each refold what followed them, at a cost of n².
"""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b

import orjson
from pydantic import TypeAdapter

from bridge.core.errors import BridgeError
from bridge.core.model import Address, Observation

_BATCH_BYTES = 5_000_000
_BATCH_ALARMS = 1_000
_RECENT = 1_000

# An action has no address of its own, so it comes with the raise that it names.
Entry = tuple[Observation, Observation | None]
_read_entry = TypeAdapter(Entry).validate_json


@contextmanager
def scratch_database(schema: str) -> Iterator[sqlite3.Connection]:
    """A database in the temporary folder. It has no name, so it is gone even if the process is killed."""
    db = sqlite3.connect("")
    try:
        db.executescript(f"PRAGMA page_size = 32768; PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000; {schema}")
        yield db
    except sqlite3.OperationalError as error:
        raise BridgeError(f"Cannot sort in the temporary folder: {error}. Free some space, or set TMPDIR.") from None
    finally:
        db.close()


class Spool:
    SCHEMA = """
        CREATE TABLE spool (alarm BLOB, time INTEGER, rank INTEGER, id TEXT, arrived INTEGER, entry BLOB);
        CREATE UNIQUE INDEX in_order ON spool (alarm, time, rank, id);
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._recent: dict[tuple[bytes, int, int, str], int] = {}

    def add(self, observation: Observation, named: Observation | None = None) -> None:
        report = (named or observation).report
        assert report
        key = (_group(report.about.address), *observation.position)
        # A recipient's copy follows close behind the first, and need not be encoded.
        if self._recent.get(key, math.inf) <= observation.arrived:
            return
        if len(self._recent) == _RECENT:
            self._recent.clear()
        self._recent[key] = observation.arrived
        self._db.execute(
            "INSERT INTO spool VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (alarm, time, rank, id)"
            " DO UPDATE SET arrived = excluded.arrived, entry = excluded.entry WHERE excluded.arrived < arrived",
            (*key, observation.arrived, orjson.dumps((observation, named))),
        )

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM spool").fetchone()[0])

    def batches(self) -> Iterator[list[Entry]]:
        batch: list[Entry] = []
        alarms: set[bytes] = set()
        size = 0
        for alarm, entry in self._db.execute("SELECT alarm, entry FROM spool ORDER BY alarm, time, rank, id"):
            if size > _BATCH_BYTES or (len(alarms) == _BATCH_ALARMS and alarm not in alarms):
                yield batch
                batch, alarms, size = [], set(), 0
            batch.append(_read_entry(entry))
            alarms.add(alarm)
            size += len(entry)
        if batch:
            yield batch


def _group(address: Address) -> bytes:
    return blake2b(orjson.dumps([address.element.key, address.parameter, address.index]), digest_size=8).digest()
