"""Copies a library's source into the cache, by its content. Later edits then change no run that has begun."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from fairlane.common.errors import HostError, InputError
from fairlane.model.source import Source
from fairlane.model.study import Study
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_folder, cache_lock, unwritable_cache
from fairlane.runtimes.git import GitError, Repository, git
from fairlane.runtimes.sources import copy_source, is_output, source_files, source_sha256


def with_snapshots(study: Study, say: Say) -> Study:
    taken = {each.source: take_snapshot(each.source, say) for each in study.clients if each.source}
    clients = (
        each.model_copy(update={"source": each.source and taken[each.source]}) for each in study.clients
    )
    return study.model_copy(update={"clients": tuple(clients)})


def snapshot_folder(source: Source) -> Path:
    return cache_folder("sources", mode=0o700) / source.content


def take_snapshot(source: Source, say: Say) -> Source:
    """Gives the source with its hash and its commit. One that has a hash must still have that content."""
    if source.sha256 and snapshot_folder(source).is_dir():
        return source
    try:
        with TemporaryDirectory(dir=cache_folder("sources", mode=0o700)) as draft:
            copy = Path(draft, "copy")
            taken = _copy(source, copy, say).model_copy(
                update={"sha256": source_sha256(copy, all_files(copy))}
            )
            if source.sha256 not in (None, taken.sha256):
                raise HostError(
                    f"{source.location} has changed since this run began, and the cache no longer has its "
                    "copy. Restore it, or run anew."
                )
            with cache_lock(taken.content, source.location, say):
                shutil.rmtree(snapshot_folder(taken), ignore_errors=True)
                copy.rename(snapshot_folder(taken))
    except OSError as error:
        raise unwritable_cache(cache_folder("sources"), error) from error
    return taken


def all_files(folder: Path) -> list[Path]:
    return sorted(each.relative_to(folder) for each in folder.rglob("*") if each.is_file())


def checkout_files(folder: Path) -> list[Path]:
    """What git tracks there, and the new files that it does not ignore. Else all but tools' output."""
    if not (tracked := _listed(folder, "--cached")):
        return source_files(folder)
    new = (name for name in _listed(folder, "--others", "--exclude-standard") if not is_output(folder, name))
    found: list[Path] = []
    for name in {*tracked, *new}:
        if (folder / name).is_file():
            found.append(name)
        elif (folder / name).is_dir() and not (folder / name).is_symlink():  # a submodule
            found += [name / each for each in checkout_files(folder / name)]
    return sorted(found)


def _listed(folder: Path, *which: str) -> list[Path]:
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return []
    # An empty submodule lists itself, as "./".
    return [Path(name) for name in git(folder, "ls-files", "-z", *which).split("\0") if name.strip("./")]


def _copy(source: Source, copy: Path, say: Say) -> Source:
    path = Path(source.location)
    if source.ref:
        repository = Repository(source, say)
        commit = repository.commit_of(source.commit or source.ref)
        (checkout := copy.with_name("checkout")).mkdir()
        repository.check_out(commit, checkout)
        copy_source(checkout, copy, checkout_files(checkout))
        return source.model_copy(update={"commit": commit})
    if not path.exists():
        raise InputError(f"The source {path} does not exist. Restore it.")
    if source.is_package:
        copy_source(path.parent, copy, [Path(path.name)])
        return source
    copy_source(path, copy, names := checkout_files(path))
    return source.model_copy(update=_commit_of(path, names))


def _commit_of(folder: Path, names: list[Path]) -> dict[str, object]:
    if not (tracked := set(_listed(folder, "--cached"))):
        return {}
    try:
        commit = git(folder, "rev-parse", "--verify", "HEAD").strip()
    except GitError:  # it has none yet
        return {}
    is_new = any(tracked.isdisjoint((name, *name.parents)) for name in names)
    changes = git(folder, "status", "--porcelain", "--untracked-files=no", ".")
    return {"commit": commit, "is_edited": is_new or bool(changes)}
