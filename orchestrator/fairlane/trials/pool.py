"""The payload pool: made once by the orchestrator, so that every client sends the same bytes."""

import hashlib
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, repeat
from itertools import count as count_from
from math import ceil, isqrt
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairlane.common.errors import InputError
from fairlane.common.files import replacing
from fairlane.common.sizes import MIB
from fairlane.model.workload import LEAST_POOL_ENTRIES, Headers, Keys, Payload, key_of, payload_lines

_SEED = 42
_MOST_COUNT = MIB  # values under 16 bytes would otherwise fill a harness's heap with object headers
_LENGTH = struct.Struct(">i")
_NO_HEADERS = Headers()
_FIRST_HEADER_DRAW = 1 << 40  # far beyond those of the values
_WORDS = (
    b"account amount basket browser carrier checkout city click country coupon currency customer device "
    b"discount event invoice item latitude merchant order payment price product quantity refund region "
    b"session shipped status stock total warehouse"
).split()


@dataclass(frozen=True)
class Pool:
    keys: list[bytes | None]
    values: list[bytes]
    headers: dict[str, list[bytes]] = field(default_factory=dict)  # by name, a value for each entry
    _saved_at_ns: dict[Path, int] = field(default_factory=dict, init=False, compare=False)

    def __len__(self) -> int:
        return len(self.values)

    def framed(self) -> Iterator[bytes]:
        for key, *fields in zip(self.keys, self.values, *self.headers.values(), strict=True):
            yield _LENGTH.pack(-1) if key is None else _LENGTH.pack(len(key)) + key
            yield from (_LENGTH.pack(len(each)) + each for each in fields)

    def endless_headers(self) -> Iterator[list[tuple[str, bytes]] | None]:
        """Each entry's in turn."""
        if not self.headers:
            return repeat(None)
        return (
            [(name, values[entry % len(values)]) for name, values in self.headers.items()]
            for entry in count_from()
        )

    def without_headers(self) -> "Pool":
        return replace(self, headers={}) if self.headers else self

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for entry in self.framed():
            digest.update(entry)
        return digest.hexdigest()

    @cached_property
    def mean_size(self) -> float:
        return (sum(map(len, self.values)) + sum(len(key or b"") for key in self.keys)) / len(self)

    def save(self, folder: Path) -> Path:
        """For its owner alone. Written anew if it has changed, which would pass for a harness's fault."""
        path = folder / f"{self.sha256[:16]}.pool"
        if not path.exists() or path.stat().st_mtime_ns != self._saved_at_ns.get(path):
            with replacing(path, private=True) as file:
                file.writelines(self.framed())
            self._saved_at_ns[path] = path.stat().st_mtime_ns
        return path

    def fingerprints(self, skip: int) -> set[int]:
        """A fingerprint of each entry, less the first `skip` bytes of its value, which a stamp overwrites."""
        entries = zip(self.keys, self.values, *self.headers.values(), strict=True)
        return {fingerprint(key, value, skip, *headers) for key, value, *headers in entries}


def fingerprint(key: bytes | None, value: bytes, skip: int, *headers: bytes | None) -> int:
    return hash((key, len(value), value[skip:], *headers))


@lru_cache(maxsize=1)
def make_pool(payload: Payload, keys: Keys | None, headers: Headers = _NO_HEADERS) -> Pool:
    if payload.source != "file":
        values = _generated(payload, _entry_count(payload, keys, headers))
    else:
        values = read_samples(payload)
        if keys and keys.field:
            own_keys: list[bytes | None] = [key_of(value, keys.field) for value in values]
            return Pool(own_keys, values, _headers(headers, len(values)))
        values *= ceil((keys.count if keys else 1) / len(values))
    return Pool(_keys(keys, len(values)), values, _headers(headers, len(values)))


def read_samples(payload: Payload) -> list[bytes]:
    try:
        content = Path(payload.file or "").read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the payload file {payload.file}: {error.strerror}.") from error
    if hashlib.sha256(content).hexdigest() != payload.file_sha256:
        raise InputError(
            f"The payload file {payload.file} changed after the run began. Restore it, or run anew."
        )
    return payload_lines(content)


def splitmix64(count: int, start: int = 0) -> NDArray[np.uint64]:
    state: NDArray[np.uint64] = np.arange(start + 1, start + count + 1, dtype=np.uint64)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64(_SEED)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state


def _entry_count(payload: Payload, keys: Keys | None, headers: Headers) -> int:
    """A prime, so that no partition count makes a partition see only a part of the pool."""
    filling = min(_MOST_COUNT, ceil(payload.pool_bytes / max(payload.mean_size + headers.bytes, 1)))
    least = max(LEAST_POOL_ENTRIES, len(payload.sizes), filling)
    if keys:
        least = ceil(least / keys.count) * keys.count
    return next(n for n in count_from(least) if all(n % divisor for divisor in range(2, isqrt(n) + 1)))


def _generated(payload: Payload, count: int) -> list[bytes]:
    stream, ends = bytearray(), [0, *accumulate(_sizes(payload, count))]
    draws_at_once = 1 << 16  # small steps keep the orchestrator's memory low
    for start in count_from(0, draws_at_once):
        if len(stream) >= ends[-1]:
            break
        draws = splitmix64(draws_at_once, start)
        if payload.source == "random":
            stream += draws.astype("<u8").tobytes()
        else:
            stream += b" ".join([_WORDS[index] for index in (draws % np.uint64(len(_WORDS))).tolist()]) + b" "
    view = memoryview(stream)
    return [bytes(view[start:end]) for start, end in pairwise(ends)]


def _sizes(payload: Payload, count: int) -> list[int]:
    """Shuffled by other draws than the keys are, so that a size says nothing about a key."""
    sizes = np.array(payload.sizes)
    if len(sizes) == 1:
        return [payload.size] * count
    quantiles = (2 * np.arange(count) + 1) * len(sizes) // (2 * count)
    shuffled: list[int] = sizes[quantiles][np.argsort(splitmix64(count, count), kind="stable")].tolist()
    return shuffled


def _headers(headers: Headers, count: int) -> dict[str, list[bytes]]:
    """A generated value is hexadecimal digits, like a trace's id."""
    columns = [[value.encode()] * count for _, value in headers.fixed]
    size, draws = headers.size, ceil(count * headers.size / 16)
    for number in range(headers.count):
        digits = splitmix64(draws, _FIRST_HEADER_DRAW + number * draws).astype("<u8").tobytes().hex().encode()
        columns.append([digits[start : start + size] for start in range(0, count * size, size)])
    return dict(zip(headers.names, columns, strict=True))


def _keys(keys: Keys | None, count: int) -> list[bytes | None]:
    if keys is None:
        return [None] * count
    weights = np.ones(keys.count) if keys.distribution == "uniform" else 1 / np.arange(1, keys.count + 1)
    # Evenly spaced quantiles give each key its share exactly, where random draws would only come near.
    ranks = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(count) + 0.5) / count)
    shuffled = ranks[np.argsort(splitmix64(count), kind="stable")]
    return [b"key-%08d" % rank for rank in shuffled.tolist()]
