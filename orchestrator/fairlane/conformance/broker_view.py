"""What the broker was sent: its request log, and the batches as it stored them."""

import json
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairlane.common.sizes import MIB
from fairlane.kafka.errors import BrokerLostError

_LOGGED = "Completed request:"
_CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
# Of a batch's header: its length after that field, attributes, producer id and record count.
_BATCH = struct.Struct(">8xi9xh20xq6xi")
_BATCH_PREFIX = 12


@dataclass(frozen=True)
class Batch:
    size: int
    codec: str
    is_idempotent: bool
    records: int
    body: bytes  # its records, as they were compressed


class RequestLog:
    """From the moment that it is made."""

    def __init__(self, log: Path) -> None:
        self._log, self._start = log, log.stat().st_size

    def requests(self, kind: str) -> Iterator[dict[str, Any]]:
        with self._log.open(errors="replace") as lines:
            lines.seek(self._start)
            for line in lines:
                if f'"requestApiKeyName":"{kind}"' in line and _LOGGED in line and line.endswith("\n"):
                    yield json.JSONDecoder().raw_decode(line.partition(_LOGGED)[2])[0]["request"]


def stored_batches(bootstrap: str, topic: str, partition: int) -> list[Batch]:
    """By a Fetch request of version 4, since client libraries show records and hide their batches."""
    name, most = topic.encode(), 16 * MIB
    header = struct.pack(">hhih", 1, 4, 0, 0)
    body = struct.pack(
        f">iiiibih{len(name)}siiqi", -1, 0, 0, most, 0, 1, len(name), name, 1, partition, 0, most
    )
    host, _, port = bootstrap.rpartition(":")
    try:
        with (
            socket.create_connection((host, int(port)), 15) as connection,
            connection.makefile("rb") as answer,
        ):
            connection.sendall(len(header + body).to_bytes(4) + header + body)
            response = answer.read(int.from_bytes(answer.read(4)))
        before_records = struct.Struct(f">{22 + len(name)}xh24x")
        (error,) = before_records.unpack_from(response)
    except (OSError, struct.error) as cause:
        raise BrokerLostError(f"the broker gave no batches back: {cause}") from cause
    if error:
        raise BrokerLostError(f"the broker gave no batches back: error {error}")
    batches, at = [], before_records.size
    while at + _BATCH.size <= len(response):
        length, attributes, producer_id, records = _BATCH.unpack_from(response, at)
        size = length + _BATCH_PREFIX
        stored = response[at + _BATCH.size : at + size]
        batches.append(Batch(size, _CODECS[attributes & 7], producer_id >= 0, records, stored))
        at += size
    return batches
