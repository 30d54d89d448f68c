"""The files of a source folder that count, without what tools leave there."""

import hashlib
import os
import shutil
from io import BufferedReader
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
    files: list[Path] = []
    for parent, folders, names in os.walk(source, followlinks=True):
        inside = Path(parent).relative_to(source)
        folders[:] = [name for name in folders if not is_output(source, inside / name)]
        files += [inside / name for name in names if _counts(name)]
    return sorted(name for name in files if (source / name).is_file())


def is_output(source: Path, name: Path) -> bool:
    """A source may share its folder with a study, whose runs must not look like changes to it."""
    top = source / name.parts[0]
    is_of_runs = top.name in ("results", "reports") and top.is_dir() and not (top / "__init__.py").exists()
    is_cache = any(source / each == cache_dir() for each in (name, *name.parents[:-1]))
    return is_of_runs or is_cache or not all(map(_counts, name.parts))


def _counts(name: str) -> bool:
    return name not in _LEFT_BY_TOOLS and not name.endswith((".pyc", ".swp", "~"))


def source_sha256(source: Path, names: list[Path] | None = None) -> str:
    digest = hashlib.sha256()
    for name in source_files(source) if names is None else names:
        with _opened(source / name) as file:
            digest.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def copy_source(source: Path, target: Path, names: list[Path] | None = None) -> None:
    """The copy is writable, also where the package is installed read-only."""
    target.mkdir(parents=True)
    for name in source_files(source) if names is None else names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with _opened(source / name) as file, (target / name).open("wb") as copy:
            shutil.copyfileobj(file, copy)
        (target / name).chmod(0o755 if (source / name).stat().st_mode & 0o100 else 0o644)


def _opened(path: Path) -> BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
