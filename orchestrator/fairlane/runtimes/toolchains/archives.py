"""Unpacks a toolchain's download, if it is the one that was expected."""

import hashlib
import io
import tarfile
import tempfile
from pathlib import Path


class WrongChecksumError(Exception):
    pass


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
