"""Checks a user's own payloads: one value a line."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from fairlane.model.study import Payload
from fairlane.study import limits
from fairlane.study.mistakes import BadValueError
from fairlane.study.units import format_size


@dataclass(frozen=True)
class SizedPayload:
    payload: Payload
    shortest: int
    mean: float


def describe_payload_file(path: Path) -> SizedPayload:
    try:
        path = path.resolve()
        if not path.is_file():
            raise BadValueError(f"{path} is not a file; a relative path starts at the study's folder")
        if path.stat().st_size > limits.POOL_BYTES:
            raise BadValueError(f"{path} passes the limit of {format_size(limits.POOL_BYTES)}; take a sample")
        digest, lengths = _scan(path)
    except (OSError, RuntimeError) as error:
        raise BadValueError(f"{path} cannot be read: {getattr(error, 'strerror', error)}") from None
    if not lengths:
        raise BadValueError(f"{path} is empty; give it one value a line")
    payload = Payload(source="file", size=max(lengths), file=str(path), file_sha256=digest)
    return SizedPayload(payload, min(lengths), sum(lengths) / len(lengths))


def _scan(path: Path) -> tuple[str, list[int]]:
    digest, lengths = hashlib.sha256(), []
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.MESSAGE_BYTES + 3), b""), start=1):
            digest.update(line)
            length = len(line.removesuffix(b"\n").removesuffix(b"\r"))
            if length > limits.MESSAGE_BYTES:
                limit = format_size(limits.MESSAGE_BYTES)
                raise BadValueError(f"line {number} of {path} passes the limit of {limit}; remove it")
            if number > limits.POOL_ENTRIES:
                raise BadValueError(f"{path} passes the limit of {limits.POOL_ENTRIES:,} lines; take a sample")
            if length:
                lengths.append(length)
    return digest.hexdigest(), lengths
