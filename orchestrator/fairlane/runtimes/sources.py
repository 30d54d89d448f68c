"""The files of a source folder that count, without what tools leave there."""

import hashlib
import os
import shutil
from pathlib import Path

from fairlane.common.errors import InputError
from fairlane.common.files import cache_dir

_LEFT_BY_TOOLS = frozenset(
    {"target", "__pycache__", "node_modules", ".git", ".venv", ".idea", ".vscode", ".gradle", ".DS_Store"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
)


def source_files(source: Path) -> list[Path]:
    """Sorted, and relative to `source`."""
    if not source.is_dir():
        raise InputError(f"The source folder {source} does not exist.")
    # A harness may share its folder with a study, whose runs must not look like changes to it.
    outputs = {
        source / name for name in ("results", "reports") if not (source / name / "__init__.py").exists()
    }
    outputs.add(cache_dir())
    files: list[Path] = []
    for parent, folders, names in os.walk(source, followlinks=True):
        folders[:] = [name for name in folders if _counts(name) and Path(parent, name) not in outputs]
        files += [Path(parent, name) for name in names if _counts(name)]
    return sorted(file.relative_to(source) for file in files if file.is_file())


def _counts(name: str) -> bool:
    return name not in _LEFT_BY_TOOLS and not name.endswith((".pyc", ".swp", "~"))


def source_sha256(source: Path) -> str:
    digest = hashlib.sha256()
    for name in source_files(source):
        try:
            with (source / name).open("rb") as file:
                digest.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"Cannot read {source / name}: {error.strerror}.") from error
    return digest.hexdigest()


def copy_source(source: Path, target: Path) -> None:
    """The copy is writable, also where the package is installed read-only."""
    target.mkdir(parents=True)
    for name in source_files(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
        (target / name).chmod(0o755 if (source / name).stat().st_mode & 0o100 else 0o644)
