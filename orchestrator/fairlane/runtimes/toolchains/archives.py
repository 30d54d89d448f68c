"""Downloads a toolchain, and unpacks it if it is the one that was expected."""

import hashlib
import io
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairlane.runtimes.progress import quoted_line

_TIMEOUTS_S = (20, 120)  # to connect, and for each read


def download(url: str, **options: Any) -> bytes:
    import requests

    answer = requests.get(url, timeout=_TIMEOUTS_S, **options)
    answer.raise_for_status()
    return answer.content


def why_failed(fetch: Callable[[], None]) -> str | None:
    try:
        fetch()
    except (OSError, ValueError, tarfile.TarError) as error:
        return quoted_line(str(error))[:300]
    return None


def install(url: str, algorithm: str, checksum: str, home: Path, **options: Any) -> None:
    """The archive's one folder becomes `home`, which appears complete or not at all."""
    archive = download(url, **options)
    if hashlib.new(algorithm, archive).hexdigest() != checksum:
        raise ValueError(f"{url} has the wrong checksum")
    with (
        tempfile.TemporaryDirectory(dir=home.parent) as draft,
        tarfile.open(fileobj=io.BytesIO(archive)) as tar,
    ):
        # Pythons before 3.11.4 take no `filter` argument. The checksum vouches for the archive either way.
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(draft)
        (folder,) = Path(draft).iterdir()
        folder.rename(home)
