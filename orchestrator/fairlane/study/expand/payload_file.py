"""Checks a user's own payloads: one value a line."""

import hashlib
import json
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from fairlane.common.errors import BadValueError
from fairlane.common.sizes import format_size
from fairlane.model.workload import Keys, Payload, key_of, payload_lines
from fairlane.study import limits

_PACKED = {
    "gzip": b"\x1f\x8b\x08",
    "zip": b"PK\x03\x04",
    "zstd": b"\x28\xb5\x2f\xfd",
    "xz": b"\xfd7zXZ\0",
    "lz4": b"\x04\x22\x4d\x18",
    "bzip2": b"BZh91AY",
    "Parquet": b"PAR1\x15",
    "Avro": b"Obj\x01",
}
_UTF16_WITHOUT_MARK = re.compile(rb"([\t -~]\0){8}|(\0[\t -~]){8}")
_OPEN_TAG_ALONE = re.compile(rb"<(\?xml[^>]*|[\w:-]+( [^>]*[^/>])?)>")
_LOOKED_AT_BYTES = 1 << 20


@dataclass(frozen=True)
class SizedPayload:
    payload: Payload
    shortest: int
    mean: float


@dataclass(frozen=True)
class SampleKeys:
    keys: Keys
    mean: float  # bytes


def describe_keys(path: Path, field: str) -> SampleKeys:
    content, keys = _read(path), []
    for line in payload_lines(content):
        try:
            keys.append(key_of(line, field))
        except ValueError as error:
            raise BadValueError(
                f"line {_number_of(line, content)} of {path} {error}; name a field that every line has"
            ) from None
    return SampleKeys(Keys(count=len(set(keys)), distribution="sample", field=field), fmean(map(len, keys)))


def describe_payload_file(path: Path) -> SizedPayload:
    content = _read(path)
    if problem := _why_not_lines(content):
        raise BadValueError(f"{path} {problem}")
    if content.count(b"\n") > limits.POOL_ENTRIES:
        raise BadValueError(f"{path} passes the limit of {limits.POOL_ENTRIES:,} lines; take a sample")
    lines = payload_lines(content)
    lengths = [len(line) for line in lines]
    if not lengths:
        raise BadValueError(f"{path} is empty; give it one value a line")
    if max(lengths) > limits.MESSAGE_BYTES:
        raise BadValueError(
            f"a line of {path} passes the limit of {format_size(limits.MESSAGE_BYTES)}; remove it"
        )
    strays = [line for line in lines if not line.lstrip().startswith(b"{")]
    if 0 < 2 * len(strays) < len(lines):
        number = _number_of(strays[0], content)
        raise BadValueError(
            f"line {number} of {path} is no JSON object, unlike most, and would be sent too; remove it"
        )
    payload = Payload(
        source="file",
        size=max(lengths),
        file=str(path.resolve()),
        file_sha256=hashlib.sha256(content).hexdigest(),
        file_lines=len(lines),
        file_distinct_bytes=sum(map(len, set(lines))),
    )
    return SizedPayload(payload, min(lengths), sum(lengths) / len(lines))


def _number_of(line: bytes, content: bytes) -> int:
    return [each.removesuffix(b"\r") for each in content.removeprefix(BOM_UTF8).split(b"\n")].index(line) + 1


def _why_not_lines(content: bytes) -> str | None:
    """Cut into lines, such a file would give fragments that no service sends."""
    if packing := next((name for name, magic in _PACKED.items() if content.startswith(magic)), None):
        return f"is a {packing} file; unpack it into text with one value a line"
    if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or _UTF16_WITHOUT_MARK.match(content):
        return "is UTF-16, whose lines would be cut in the wrong place; save it as UTF-8"
    if b"\n" not in content and b"\r" in content.strip():
        return "ends its lines with CR alone; save it with LF or CRLF"
    first, *others = payload_lines(content[:_LOOKED_AT_BYTES].lstrip()) or [b""]
    if others and _starts_longer_json(first, others):
        return "holds JSON that runs over several lines; put one value on each line, as `jq -c` does"
    if others and _OPEN_TAG_ALONE.fullmatch(first.strip()):
        return "holds XML that runs over several lines; put one value on each line"
    return None


def _starts_longer_json(first: bytes, others: list[bytes]) -> bool:
    if first.strip() in (b"[", b"{", b"[{"):
        return True
    with suppress(ValueError, RecursionError):
        text = b"\n".join([first, *others]).decode(errors="replace")
        return text.startswith(("[", "{")) and json.JSONDecoder().raw_decode(text)[1] > text.index("\n")
    return False


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise BadValueError(f"{path} is not a file; a relative path starts at the study's folder")
        if path.stat().st_size > limits.PAYLOAD_FILE_BYTES:
            limit = format_size(limits.PAYLOAD_FILE_BYTES)
            raise BadValueError(f"{path} passes the limit of {limit}; take a sample")
        return path.read_bytes()
    except OSError as error:
        raise BadValueError(f"{path} cannot be read: {error.strerror}") from None
