"""Results leave the volume as parcels that fit into a pod's log. Each holds only what is new."""

import base64
import io
import json
import re
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

_GROWING = ("trials.jsonl", "journal.jsonl", "logs/run.log")
_MEMBER = re.compile(r"[0-9]+/(manifest\.json|\w+\.jsonl|(series|logs)/\w[\w.-]*)")
_MORE = "more"
_MOST_BYTES = 4_000_000  # a node keeps 10 MiB of a log, by default
_LOG_TAIL_BYTES = 200_000
_LINE = 8000


def held_in(shards: Path) -> dict[str, int]:
    """The length of each file that grows."""
    files = (file for name in _GROWING for file in shards.glob(f"*/{name}"))
    return {str(file.relative_to(shards)): file.stat().st_size for file in files}


def pack(shards: Path, held: Mapping[str, int], most_bytes: int = _MOST_BYTES) -> str:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:

        def add(name: str, content: bytes) -> None:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))

        for count, members in enumerate(_news(shards, held)):
            if count and packed.tell() > most_bytes:
                add(_MORE, b"")
                break
            for name, content in members:
                add(name, content)
    text = base64.b64encode(packed.getvalue()).decode()
    return "\n".join(text[start : start + _LINE] for start in range(0, len(text), _LINE))


def unpack(parcel: bytes, shards: Path) -> bool:
    """True if there is more. Raises ValueError for a parcel that is not whole, and then takes none of it."""
    try:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(parcel)), mode="r:gz") as tar:
            members = [(each.name, file.read()) for each in tar if (file := tar.extractfile(each))]
    except (OSError, EOFError, tarfile.TarError) as error:
        raise ValueError(str(error)) from error
    for name, content in members:
        if _MEMBER.fullmatch(name):
            (shards / name).parent.mkdir(parents=True, exist_ok=True)
            with (shards / name).open("ab" if name.partition("/")[2] in _GROWING else "wb") as target:
                target.write(content)
    return any(name == _MORE for name, _ in members)


def _news(shards: Path, held: Mapping[str, int]) -> Iterator[list[tuple[str, bytes]]]:
    """In groups that go together: a trial comes with its series, and with its logs if it failed."""
    for manifest in sorted(shards.glob("*/manifest.json")):
        folder, shard = manifest.parent, manifest.parent.name
        # The manifest is read last, so that it knows the host of every trial.
        new = {name: _lines(folder / name, held.get(f"{shard}/{name}", 0)) for name in reversed(_GROWING)}
        if f"{shard}/journal.jsonl" in held and not any(new.values()):
            continue
        first = [(f"{shard}/manifest.json", manifest.read_bytes())]
        for line in new.pop("trials.jsonl"):
            files = _files_of(json.loads(line), folder)
            yield [
                *first,
                *((f"{shard}/{name}", content) for name, content in files),
                (f"{shard}/trials.jsonl", line),
            ]
            first = []
        yield [*first, *((f"{shard}/{name}", b"".join(lines)) for name, lines in new.items())]


def _lines(path: Path, start: int) -> list[bytes]:
    """Without a last one that is still being written."""
    if not path.exists():
        return []
    with path.open("rb") as file:
        file.seek(start)
        return [line for line in file if line.endswith(b"\n")]


def _files_of(trial: Mapping[str, str], folder: Path) -> Iterator[tuple[str, bytes]]:
    if not (stem := trial.get("files")):
        return
    if (series := folder / "series" / f"{stem}.json").exists():
        yield f"series/{series.name}", series.read_bytes()
    for log in (folder / "logs").glob(f"{stem}-*.log") if trial["status"] in ("failed", "invalid") else ():
        yield f"logs/{log.name}", log.read_bytes()[-_LOG_TAIL_BYTES:]
