"""The payloads, in memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

from fairlane_harness.wire import HarnessError

TIMED_EVERY = 61  # unpaced records
_RUN_BYTES = 1 << 20
_NO_KEY = b"\xff\xff\xff\xff"

Headers = list[tuple[str, bytes]]


@dataclass(frozen=True)
class Pool:
    keys: list[bytes | None]
    values: list[bytes]
    headers: list[Headers] = field(default_factory=list)  # of each entry; empty if the job names none

    def records_in(self, size: int) -> int:
        """How many values of the mean size fit into that many bytes, and at least one."""
        return max(size * len(self.values) // max(sum(map(len, self.values)), 1), 1)

    def run_length(self) -> int:
        """The most records that a producer sends before it serves its reports."""
        return min(self.records_in(_RUN_BYTES), TIMED_EVERY)

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for key, value, headers in zip_longest(self.keys, self.values, self.headers):
            digest.update(_NO_KEY if key is None else len(key).to_bytes(4) + key)
            digest.update(len(value).to_bytes(4) + value)
            for _, header in headers or ():
                digest.update(len(header).to_bytes(4) + header)
        return digest.hexdigest()


def load_pool(path: Path, header_names: Sequence[str]) -> Pool:
    pool = Pool([], [])
    try:
        with path.open("rb") as file:
            while key_length := file.read(4):
                pool.keys.append(None if key_length == _NO_KEY else _read_field(file, key_length))
                pool.values.append(_read_field(file, file.read(4)))
                if header_names:
                    pool.headers.append([(name, _read_field(file, file.read(4))) for name in header_names])
    except (OSError, EOFError) as error:
        raise HarnessError(f"cannot read the pool {path}: {error}") from error
    if not pool.values:
        raise HarnessError(f"the pool {path} is empty")
    return pool


def _read_field(file: BinaryIO, length_bytes: bytes) -> bytes:
    length = int.from_bytes(length_bytes, signed=True)
    if len(length_bytes) == 4 and length >= 0 and len(content := file.read(length)) == length:
        return content
    raise EOFError("an entry has a wrong length")
