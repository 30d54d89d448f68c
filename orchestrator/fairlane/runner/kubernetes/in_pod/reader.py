"""Prints a chunk of the volume's content: `reader VOLUME`, with the request in FAIRLANE_REQUEST.

A pod gets this file as its command, so it imports only the standard library. Results can then be fetched
with any image that has Python, also after an upgrade of fairlane or another push of the tag.
"""

import base64
import hashlib
import io
import json
import os
import sys
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

REQUEST, ANSWER = "FAIRLANE_REQUEST", "answer"
_CHUNK = 1_000_000
_MOST_CHUNKS = 200  # of content that packs very well
_LINE = 8000


def length_of(path: Path) -> int:
    """Half a record does not count: it is still being written, or the next start drops it."""
    if path.suffix != ".jsonl":
        return path.stat().st_size
    with path.open("rb") as lines:
        return sum(len(line) for line in lines if line.endswith(b"\n"))


def sha256_of(path: Path, length: int) -> str:
    digest = hashlib.sha256()
    for _, chunk in _chunks(path, 0, length):
        digest.update(chunk)
    return digest.hexdigest()


def _chunks(path: Path, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """At least one, so that an empty file arrives too."""
    with path.open("rb") as file:
        file.seek(start)
        for offset in range(start, max(end, start + 1), _CHUNK):
            yield offset, file.read(min(_CHUNK, end - offset))


def _raise(error: OSError) -> None:
    raise error


def _names(volume: Path) -> Iterator[str]:
    """A folder that cannot be read is an error, or its files would pass for absent."""
    for shard in (each for each in volume.iterdir() if each.name.isdigit()):
        for parent, _, names in os.walk(shard, onerror=_raise):
            for path in (Path(parent, name) for name in names):
                if path.is_file() and path != shard / "run.lock" and not path.match(".*.part"):
                    yield str(path.relative_to(volume))


def _listing(volume: Path, after: str, most_files: int, with_hashes: bool) -> list[tuple[str, int, str]]:
    found: list[tuple[str, int, str]] = []
    for name in sorted(name for name in _names(volume) if name > after):
        with suppress(FileNotFoundError):  # a shard that is at work has removed it
            length = length_of(volume / name)
            found.append((name, length, sha256_of(volume / name, length) if with_hashes else ""))
        if len(found) == most_files:
            break
    return found


def _pieces(path: Path, held: int, held_sha256: str) -> Iterator[tuple[int, bytes]]:
    """What follows the part that is held, or all if that part has changed."""
    with suppress(FileNotFoundError):
        length = length_of(path)
        start = held if held <= length and sha256_of(path, held) == held_sha256 else 0
        yield from _chunks(path, start, length)


def pack(volume: Path, request: dict[str, Any]) -> str:
    """Its answer is a listing, or how many of the wanted files it holds to their end."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as tar:

        def add(name: str, offset: int, content: bytes) -> None:
            member = tarfile.TarInfo(name)
            member.size, member.pax_headers = len(content), {"offset": str(offset)}
            tar.addfile(member, io.BytesIO(content))

        def add_files(wanted: Sequence[tuple[str, int, str]], most_bytes: int) -> int:
            for done, (name, held, held_sha256) in enumerate(wanted):
                for offset, content in _pieces(volume / name, held, held_sha256):
                    if tar.offset and (packed.tell() > most_bytes or tar.offset > _MOST_CHUNKS * _CHUNK):
                        return done
                    add(name, offset, content)
            return len(wanted)

        answer = add_files(**request) if "wanted" in request else _listing(volume, **request)
        add(ANSWER, 0, json.dumps(answer).encode())
    text = base64.b64encode(packed.getvalue()).decode()
    return "\n".join(text[start : start + _LINE] for start in range(0, len(text), _LINE))


if __name__ == "__main__":
    print(pack(Path(sys.argv[1]), json.loads(zlib.decompress(base64.b64decode(os.environ[REQUEST])))))
