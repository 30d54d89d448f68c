"""Downloads a toolchain, and unpacks it if it is the one that was expected."""

import hashlib
import io
import tarfile
import tempfile
from pathlib import Path

_TIMEOUTS_S = (20, 120)  # to connect, and for each read


class WrongChecksumError(Exception):
    pass


def download(url: str, query: dict[str, str] | None = None) -> bytes:
    import requests

    answer = requests.get(url, query, timeout=_TIMEOUTS_S)
    answer.raise_for_status()
    return answer.content


def unpack_verified(archive: bytes, algorithm: str, checksum: str, home: Path) -> None:
    """The archive's one folder becomes `home`, which appears complete or not at all."""
    if hashlib.new(algorithm, archive).hexdigest() != checksum:
        raise WrongChecksumError
    with (
        tempfile.TemporaryDirectory(dir=home.parent) as draft,
        tarfile.open(fileobj=io.BytesIO(archive)) as tar,
    ):
        # Pythons before 3.11.4 take no `filter` argument. The checksum vouches for the archive either way.
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(draft)
        (folder,) = Path(draft).iterdir()
        folder.rename(home)
