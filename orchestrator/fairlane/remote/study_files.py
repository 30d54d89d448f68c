"""The files that a remote run uploads: fairlane itself, the study, and what the study names."""

import os
import os.path
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fairlane.clients import load_library
from fairlane.clients.languages import LANGUAGES
from fairlane.common.errors import BadValueError, HostError, InputError
from fairlane.connection.cluster_file import location_of, store_locations
from fairlane.connection.reading import read_settings_file
from fairlane.runtimes.base import Say
from fairlane.runtimes.secret_files import may_hold_secret
from fairlane.runtimes.snapshots import checkout_files
from fairlane.runtimes.sources import source_files
from fairlane.study import load_study
from fairlane.study.context import NamedPath


@dataclass(frozen=True)
class StudyFiles:
    study: Path  # there, from the checkout
    files: dict[Path, Path]  # each place there, with the file here


def study_files(study: str, overrides: Sequence[str], checkout: Path, say: Say) -> StudyFiles:
    """`study` is a file or a built-in name."""
    is_file = Path(study).is_file()
    path = Path(study).parent.resolve() / Path(study).name if is_file else Path(study)
    named: list[NamedPath] = []
    # The other host reports the mistakes: it may have a variable or a file that this one lacks.
    with suppress(InputError):
        load_study(str(path), overrides=overrides, named=named)
    beside_study: list[Path] = [path] if is_file else []
    files: dict[Path, Path] = {}
    for each in dict.fromkeys(named):
        for file in _files_of(each, say):
            if not each.is_from_flag:
                beside_study.append(file)
            elif _plain(file).is_relative_to(checkout):
                files[_plain(file).relative_to(checkout)] = file
            else:
                say(f"Not sent, since --set names it outside the checkout: {file}")
    if not is_file:
        return StudyFiles(path, files)
    root, prefix = Path(os.path.commonpath([_plain(file).parent for file in beside_study])), Path("sent")
    if root.is_relative_to(checkout):
        root, prefix = checkout, Path()
    files |= {prefix / _plain(file).relative_to(root): file for file in beside_study}
    return StudyFiles(prefix / path.relative_to(root), files)


def _files_of(named: NamedPath, say: Say) -> Iterator[Path]:
    if not _is_relative(named.typed, say):
        return
    if named.path.is_dir() and named.is_source:
        yield from (
            named.path / name for name in _without_secrets(named.path, checkout_files(named.path), say)
        )
    elif named.path.is_dir():
        yield from _library_files(named.path, say)
    elif named.path.is_file():
        yield named.path
        with suppress(BadValueError):
            yield from read_settings_file(named.path).also_read if named.is_settings_file else ()
            yield from _key_stores(named.path, say) if named.is_cluster_file else ()


def _key_stores(cluster_file: Path, say: Say) -> Iterator[Path]:
    for store in store_locations(cluster_file):
        with suppress(BadValueError):
            typed = location_of(store)
            if typed and _is_relative(typed, say) and (cluster_file.parent / typed).is_file():
                yield cluster_file.parent / typed


def _library_files(folder: Path, say: Say) -> Iterator[Path]:
    if not (folder / "library.yaml").is_file():
        return
    yield folder / "library.yaml"
    with suppress(InputError):
        source = load_library(str(folder.resolve())).source
        for name in _without_secrets(source, source_files(source), say):
            yield folder / os.path.relpath(source, folder.resolve()) / name


def _without_secrets(folder: Path, names: list[Path], say: Say) -> Iterator[Path]:
    for name in names:
        if may_hold_secret(folder, name):
            say(f"Not sent, since it may hold a secret: {folder / name}")
        else:
            yield name


def _is_relative(typed: str, say: Say) -> bool:
    if is_absolute := typed.startswith(("/", "~")):
        say(f"Not sent, since an absolute path names a file on the other host: {typed}")
    return not is_absolute


def _plain(path: Path) -> Path:
    """Without `..`, but with its links, whose names the study uses."""
    return Path(os.path.normpath(path))


_FOR_SETUP = (
    "Makefile",
    "scripts/find-python.sh",
    "pyproject.toml",
    "requirements.lock",
    "README.md",
    "LICENSE",
)
_FOLDERS = ("orchestrator/fairlane", "docker", *(f"harness-{name}" for name in LANGUAGES))
# Source goes by its suffix. Any kind of file that also holds people's settings goes by name or place.
_PRODUCT = re.compile(
    "".join(f"harness-{name}/({language.sources}) |" for name, language in LANGUAGES.items())
    + r"""
    (.*/)?(build|build-addon|run|supervise|lint|test|check-tools|sys-release|releases|install-packages)\.sh
    | docker/\w+\.Dockerfile
    | orchestrator/fairlane/(
        .*\.py | py\.typed | runtimes/py-spy/requirements\.txt
        | clients/(.*/library\.yaml|shared/.*\.(yaml|json))
        | kafka/broker/((pom|read-only)\.xml|\w+\.java)
        | kafka/relay/(\w+\.go|go\.mod)
        | report/(html|export)/(assets|templates)/[\w-]+\.(css|js|txt|html|md)
        | studies/(starter/)?[\w-]+\.yaml
    )
    """,
    re.VERBOSE,
)


def product_files(checkout: Path, say: Say) -> list[Path]:
    """Relative to the checkout. In a clone only those that git tracks, since a user's own lie among them."""
    folders = [checkout / name for name in _FOLDERS if (checkout / name).is_dir()]
    paths = [folder / name for folder in folders for name in source_files(folder)]
    names = [path.relative_to(checkout) for path in paths if path.resolve() == path]
    found = [name for name in names if _PRODUCT.fullmatch(str(name)) and "/." not in str(name)]
    if (checkout / ".git").exists():
        tracked = _tracked(checkout)
        for name in sorted(set(found) - tracked):
            say(f"Not sent, since git does not track it: {name}")
        found = [name for name in found if name in tracked]
    return [*(Path(name) for name in _FOR_SETUP if (checkout / name).is_file()), *found]


def _tracked(checkout: Path) -> set[Path]:
    try:
        listed = subprocess.run(["git", "ls-files", "-z"], cwd=checkout, stdout=subprocess.PIPE, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise HostError(f"git must tell which files of {checkout} are fairlane's, and could not.") from error
    return {Path(os.fsdecode(name)) for name in listed.stdout.split(b"\0")}
