"""Builds a harness or the broker once, in the cache, through a runtime."""

import hashlib
import json
import os
import platform
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from configparser import Error, RawConfigParser
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import TypeAdapter, ValidationError

from fairlane.clients.library import Library
from fairlane.common.errors import HostError, InputError
from fairlane.model.manifest import BuildRecord
from fairlane.model.source import Source
from fairlane.model.study import Option
from fairlane.runtimes.base import Runtime, Say, Toolchain, ToolchainInfo
from fairlane.runtimes.build_errors import build_error
from fairlane.runtimes.cache import cache_folder, cache_lock, unwritable_cache
from fairlane.runtimes.inventory import find_damage, is_finished, write_inventory
from fairlane.runtimes.progress import showing_progress
from fairlane.runtimes.snapshots import all_files, snapshot_folder
from fairlane.runtimes.sources import copy_source, source_sha256

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # ${NAME} is the shell's


@dataclass(frozen=True)
class Recipe:
    name: str
    version: str
    toolchain: Toolchain
    source: Path
    command: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    library: Source | None = None  # in place of the release; its snapshot has been taken

    @property
    def title(self) -> str:
        return f"{self.name} {self.library.title if self.library else self.version}"


@dataclass(frozen=True)
class Build:
    path: Path
    record: BuildRecord
    toolchain: Toolchain

    @property
    def source(self) -> Path:
        return self.path / "src"

    def check_intact(self) -> None:
        """Raises HostError if the cache was changed under a run. Reads no file unless one was touched."""
        if damage := find_damage(self.path):
            raise HostError(
                f"The cached build of {self.record.name} {self.record.version} is damaged: {damage}. "
                "Finished trials are safe. `fairlane resume` builds it again, and goes on."
            )

    def fill(
        self, command: Iterable[str], options: Mapping[str, Option | None] | None = None
    ) -> tuple[str, ...]:
        """Fills in {source}, {build} and each {option}. A list that is a whole word is spliced in."""
        values = {**(options or {}), "source": str(self.source), "build": str(self.path)}
        words: list[str] = []
        for word in command:
            whole = _PLACEHOLDER.fullmatch(word)
            if whole and isinstance(items := values.get(whole[1]), list | tuple):
                words += map(_as_text, items)
            else:
                words.append(_PLACEHOLDER.sub(lambda name: _as_text(values.get(name[1], name[0])), word))
        return tuple(words)


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_as_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def library_recipe(
    library: Library, version: str, options: Mapping[str, Option | None], source: Source | None = None
) -> Recipe:
    toolchain, env = Toolchain(library.toolchain), {}
    for name, spec in library.options.items():
        value = options.get(name, spec.default)
        if value is not None and spec.use == "toolchain":
            toolchain = Toolchain(library.toolchain, _as_text(value))
        elif value is not None and spec.use == "build":
            env["FAIRLANE_OPTION_" + re.sub(r"\W", "_", name).upper()] = _as_text(value)
    return Recipe(library.name, version, toolchain, library.source, library.build, env, source)


def ensure_build(runtime: Runtime, recipe: Recipe, say: Say) -> Build:
    tools = runtime.prepare(recipe.toolchain)
    record = _planned_record(recipe, runtime.name, tools)
    folder_name = re.sub(r"[^A-Za-z0-9.]+", "-", f"{record.name}-{record.version}")[:80] + f"-{record.key}"
    build = Build(cache_folder("builds") / folder_name, record, recipe.toolchain)
    if find_damage(build.path):
        with cache_lock(folder_name, recipe.title, say):
            if damage := find_damage(build.path):
                if is_finished(build.path):
                    say(f"The cached build of {recipe.title} is damaged: {damage}.")
                _build(runtime, recipe, build, say)
    versions = {**_reported_versions(build), **tools.versions}
    return Build(build.path, record.model_copy(update={"versions": versions}), recipe.toolchain)


def list_releases(runtime: Runtime, library: Library, scratch: Path) -> set[str]:
    """Through the language's own tool, which knows the user's mirror."""
    folder, log, toolchain = (
        scratch / "releases",
        cache_folder("builds") / "releases.log",
        Toolchain(library.toolchain),
    )
    copy_source(library.source, folder / "src")
    log.write_bytes(b"")
    log.chmod(0o600)
    runtime.prepare(toolchain)
    command = tuple(word.replace("{source}", str(folder / "src")) for word in library.releases)
    if runtime.execute(toolchain, command, folder, {}, log) or not (folder / "releases.txt").is_file():
        raise build_error(f"Listing the releases of {library.name} failed.", log)
    return set(
        re.findall(r"(?<![\w./])v?(\d[\w.+-]*)", (folder / "releases.txt").read_text(errors="replace"))
    )


def _planned_record(recipe: Recipe, runtime_name: str, tools: ToolchainInfo) -> BuildRecord:
    source_hash = source_sha256(recipe.source)
    what = [recipe.name, recipe.version, source_hash, recipe.command, dict(recipe.env)]
    what += (
        [recipe.library.content]
        if recipe.library
        else local_packages(recipe.toolchain.language, recipe.version)
    )
    how = [runtime_name, platform.machine(), dict(tools.versions), tools.image]
    key = hashlib.sha256(json.dumps([what, how], sort_keys=True).encode()).hexdigest()[:16]
    return BuildRecord(
        name=recipe.name,
        version=recipe.library.release if recipe.library else recipe.version,
        key=key,
        source_sha256=source_hash,
        image=tools.image,
    )


def _build(runtime: Runtime, recipe: Recipe, build: Build, say: Say) -> None:
    title = recipe.title
    if os.environ.get("FAIRLANE_PREBUILT"):
        raise InputError(
            f"The image lacks this build of {title}. Run `make image` for this study, with its --set."
        )
    log = build.path.with_name(f"{build.path.name}.log")
    try:
        if build.path.exists():  # damaged, or left by a build that failed or was interrupted
            shutil.rmtree(build.path)
        build.path.mkdir(mode=0o700)  # the source may be a user's own
        copy_source(recipe.source, build.source)
        of_library = _copy_library(recipe.library, build) if recipe.library else {}
        log.write_bytes(b"")
        log.chmod(0o600)  # tools may print a mirror's address with its login
    except OSError as error:
        raise unwritable_cache(build.path, error) from error
    env = {
        **recipe.env,
        **of_library,
        "FAIRLANE_VERSION": recipe.version,
        "FAIRLANE_SOURCE": str(build.source),
        "FAIRLANE_BUILD": str(build.path),
    }
    # With nothing to build, the runtime must still hand the folder to the user that programs run as.
    command = build.fill(recipe.command or ("true",))
    with showing_progress(f"Building {title}", log, say):
        code = runtime.execute(recipe.toolchain, command, build.path, env, log)
    if code != 0:
        chosen = [] if recipe.library else [recipe.version, *recipe.env.values()]
        raise build_error(f"Building {title} failed with exit code {code}.", log, list(filter(None, chosen)))
    if recipe.library:
        shutil.rmtree(build.path / f"library-{recipe.library.content}", ignore_errors=True)
    _reported_versions(build)
    try:
        write_inventory(build.path)
    except OSError as error:
        raise unwritable_cache(build.path, error) from error


def _copy_library(source: Source, build: Build) -> dict[str, str]:
    """The path holds its hash, which the harness shows again in `hello`."""
    snapshot, copy = snapshot_folder(source), build.path / f"library-{source.content}"
    copy_source(snapshot, copy, names := all_files(snapshot))
    if source_sha256(copy, names) != source.sha256:
        shutil.rmtree(snapshot)
        raise HostError(f"The cache's copy of {source.location} was damaged, and is removed. Try again.")
    return {"FAIRLANE_LIBRARY": str(copy / names[0] if source.is_package else copy)}


def _reported_versions(build: Build) -> dict[str, str]:
    path = build.path / "versions.json"
    try:
        return TypeAdapter(dict[str, str]).validate_json(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError as error:
        raise HostError(
            f"The build of {build.record.name} wrote {path}, which must be a JSON object of strings, "
            'such as {"kafka-clients": "4.3.1"}.'
        ) from error


_PIP_KEYS = ("find-links", "index-url", "extra-index-url")


def local_packages(toolchain: str, version: str) -> list[str]:
    """The SHA-256 of each package on this host with this version. Unlike a release, one can change."""
    finder = {"python": _of_pip, "java": _of_maven}.get(toolchain)
    files = sorted(set(finder(version))) if finder else []
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]


def _of_pip(version: str) -> Iterator[Path]:
    for location in map(urlsplit, " ".join(_pip_locations()).split()):
        if location.scheme in ("", "file"):
            path = Path(unquote(location.path)).expanduser()
            folder = path.parent if path.is_file() else path
            # An index has a folder for each project, and its links often lead to a folder beside it.
            for pattern in ("*", "*/*", "../packages/**/*"):
                yield from (each for each in folder.glob(pattern) if f"-{version}" in each.name)


def _pip_locations() -> Iterator[str]:
    yield from (os.environ.get("PIP_" + key.upper().replace("-", "_"), "") for key in _PIP_KEYS)
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    files = [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", config / "pip/pip.conf"]
    parser = RawConfigParser()
    with suppress(Error, UnicodeError):  # pip will say what is wrong
        parser.read([*files, Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))])
    for section in parser.values():
        yield from (value for key, value in section.items() if key.replace("_", "-") in _PIP_KEYS)


def _of_maven(version: str) -> Iterator[Path]:
    """What `mvn install` or Gradle's publishToMavenLocal has put there, and no download."""
    for metadata in Path.home().glob(".m2/repository/org/apache/kafka/*/maven-metadata-local.xml"):
        if f">{version}<".encode() in metadata.read_bytes():
            yield from (metadata.parent / version).glob("*.jar")
