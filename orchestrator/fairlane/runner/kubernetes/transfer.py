"""Copies a volume in chunks that fit into a pod's log, and checks the copy. `in_pod.reader` packs them."""

import base64
import gzip
import io
import json
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from fairlane.common.errors import HostError
from fairlane.runner.kubernetes.in_pod.reader import ANSWER, sha256_of

_MOST_BYTES = 4_000_000  # a node keeps 10 MiB of a log, by default
_MOST_LISTED = 50_000
_MOST_WANTED = 1000  # a request is one environment variable, of which Linux takes 128 KiB


class Listed(NamedTuple):
    name: str
    length: int
    sha256: str  # empty if it was not asked for


@dataclass(frozen=True)
class Copy:
    folder: Path
    ask: Callable[[str], bytes]  # gives the chunk for a request

    def update(self, *, is_final: bool) -> list[str]:
        """Gives the files that it fetched. Once nothing writes to the volume, the copy `is_final`, and
        each file then has the size and the hash of its original, or this raises.
        """
        listed = list(self._listing(with_hashes=is_final))
        news = [each for each in listed if self._differs(each)]
        # A manifest can change and keep its size. It comes last, so that it knows the host of every trial.
        manifests = [each.name for each in listed if news and PurePath(each.name).match("*/manifest.json")]
        names = [*(each.name for each in news if each.name not in manifests), *manifests]
        left = names
        while left:
            left = left[self._fetch(left[:_MOST_WANTED]) :]
        if is_final and (wrong := next(filter(self._differs, news), None)):
            raise HostError(f"{self.folder / wrong.name} differs from the file on the volume. Try again.")
        return names

    def _listing(self, *, with_hashes: bool) -> Iterator[Listed]:
        after = ""
        while True:
            answer, _ = self._chunk({"after": after, "most_files": _MOST_LISTED, "with_hashes": with_hashes})
            page = [Listed(*each) for each in answer]
            for each in page:
                if PurePath(each.name).is_absolute() or ".." in PurePath(each.name).parts:
                    raise HostError(f"The volume lists {each.name!r}, which is outside it. Check the image.")
            yield from page
            if len(page) < _MOST_LISTED:
                return
            after = page[-1].name

    def _differs(self, original: Listed) -> bool:
        path = self.folder / original.name
        if not path.is_file() or path.stat().st_size != original.length:
            return True
        return bool(original.sha256) and sha256_of(path, original.length) != original.sha256

    def _held(self, name: str) -> Listed:
        path = self.folder / name
        length = path.stat().st_size if path.is_file() else 0
        return Listed(name, length, sha256_of(path, length) if length else "")

    def _fetch(self, names: Sequence[str]) -> int:
        """Gives how many of them arrived to their end."""
        done, pieces = self._chunk({"wanted": list(map(self._held, names)), "most_bytes": _MOST_BYTES})
        for name, offset, content in (piece for piece in pieces if piece[0] in names):
            self.folder.mkdir(mode=0o700, exist_ok=True)  # it holds logs
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (self.folder / name).open("ab") as file:
                file.truncate(offset)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # the original may be deleted next
        return int(done)

    def _chunk(self, request: Mapping[str, object]) -> tuple[Any, list[tuple[str, int, bytes]]]:
        chunk = self.ask(base64.b64encode(zlib.compress(json.dumps(request).encode())).decode())
        try:
            with tarfile.open(fileobj=io.BytesIO(gzip.decompress(base64.b64decode(chunk)))) as tar:
                files = ((each, tar.extractfile(each)) for each in tar)
                pieces = [
                    (each.name, int(each.pax_headers["offset"]), file.read()) for each, file in files if file
                ]
            return json.loads({name: content for name, _, content in pieces}[ANSWER]), pieces
        except (OSError, EOFError, KeyError, ValueError, zlib.error, tarfile.TarError) as error:
            raise HostError(
                f"A chunk of results came cut short ({error}). They are safe on the volume; try again."
            ) from error
