"""Batches whose rows are packed for the wire already, in version 4 of Cassandra's protocol.

The driver would write each value of each row by itself. A record has 39 values, and six rows or more repeat it.
"""

from collections.abc import Sequence
from itertools import chain
from struct import Struct
from typing import Any, BinaryIO

from cassandra.protocol import BatchMessage, ProtocolHandler
from cassandra.query import BatchStatement, BatchType

from bridge.store.cassandra.cql import int32

_short = Struct(">H").pack
_BY_ID = b"\x01"
_HAS_SERIAL_CONSISTENCY = b"\x10"


def opening(prepared: Any) -> bytes:
    """What goes before the values in each row of that statement."""
    return b"".join([_BY_ID, _short(len(prepared.query_id)), prepared.query_id, _short(len(prepared.column_metadata))])


def packed(values: Sequence[bytes]) -> bytes:
    return b"".join(chain.from_iterable(zip(map(int32, map(len, values)), values, strict=True)))


def batch_of(rows: list[bytes]) -> Any:
    """Each row is an `opening`, and then its `packed` values."""
    batch = BatchStatement(BatchType.UNLOGGED)
    batch._statements_and_parameters = rows
    return batch


class _PackedBatch(BatchMessage):  # type: ignore[misc]
    def send_body(self, body: BinaryIO, _protocol_version: int) -> None:
        body.write(bytes([self.batch_type.value]) + _short(len(self.queries)))
        body.writelines(self.queries)
        body.write(_short(self.consistency_level) + _HAS_SERIAL_CONSISTENCY + _short(self.serial_consistency_level))


class PackedBatches(ProtocolHandler):  # type: ignore[misc]
    """The protocol handler of a session whose batches all come from `batch_of`."""

    @classmethod
    def encode_message(cls, message: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(message, BatchMessage):
            levels = message.consistency_level, message.serial_consistency_level
            message = _PackedBatch(message.batch_type, message.queries, *levels)
        return super().encode_message(message, *arguments, **options)
