"""Finds a library and reads its library.yaml."""

import re
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from fairlane.clients.data_files import SHARED, Strict, Text, read_yaml
from fairlane.clients.library import Feature, Library, OptionSpec, ThreadPatterns
from fairlane.clients.settings_map import Partitioner, RoleMap, Rule, SettingsMap
from fairlane.clients.spelling import quoted, suggest
from fairlane.clients.threads import SHARED_THREADS
from fairlane.model.errors import InputError
from fairlane.model.paths import bundled
from fairlane.model.study import Option, Role
from fairlane.model.trial import ThreadRole

# Both become part of a folder's name and of a build's arguments.
SAFE_WORD = r"^[0-9A-Za-z][0-9A-Za-z._+-]{0,63}$"
_CATALOGUE = Path(__file__).parent / "catalogue"
_SHARED_MAPS = SHARED / "settings"
_LARGEST_FILE = 256 * 1024


class _OptionFile(Strict):
    default: Option | None = None
    use: Literal["job", "command", "toolchain", "build"] = "job"
    help: str = ""
    least: int | None = None


class _LibraryFile(Strict):
    name: Text = Field(pattern=SAFE_WORD)
    title: str = ""
    default_version: Text = Field(pattern=SAFE_WORD)
    toolchain: Literal["java", "python", "rust", "c"]
    source: str = "."
    build: tuple[Text, ...]
    run: tuple[Text, ...] = Field(min_length=1)
    roles: tuple[Role, ...] = Field(default=("produce", "consume"), min_length=1)
    options: dict[str, _OptionFile] = {}
    threads: ThreadPatterns = ()
    jit: bool = False
    hashed: bool = True
    null_client: bool = False
    features: tuple[Feature, ...] = ()
    settings: SettingsMap = SettingsMap()

    @field_validator("settings", mode="before")
    @classmethod
    def _shared_map(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        known = sorted(path.stem for path in _SHARED_MAPS.glob("*.yaml"))
        if value not in known:
            raise ValueError(f"there is no shared map {quoted(value)}; {suggest(value, known)}")
        return _shared_map(value)

    @field_validator("threads", mode="before")
    @classmethod
    def _shared_threads(cls, value: Any) -> list[tuple[str, ThreadRole]]:
        parts = value if isinstance(value, list) else [value]
        return [pattern for part in parts for pattern in _thread_patterns(part)]

    @model_validator(mode="after")
    def _command_options_are_used(self) -> Self:
        for name, option in self.options.items():
            if option.use == "command" and not any(f"{{{name}}}" in word for word in self.run):
                raise ValueError(f"options.{name} would do nothing; put {{{name}}} in `run`")
        return self


def builtin_libraries() -> list[str]:
    return sorted(path.parent.name for path in _CATALOGUE.glob("*/library.yaml"))


def load_library(ref: str) -> Library:
    """`ref` is a built-in library's name, or the absolute path of a folder with a library.yaml."""
    if Path(ref).is_absolute():
        file = _read(Path(ref) / "library.yaml")
        source = (Path(ref) / file.source).resolve()
        if not source.is_dir():
            raise InputError(f"{ref}/library.yaml: source: {quoted(file.source)} is not a folder")
        return _library(file, source)
    return _builtin(ref)


@cache
def _builtin(name: str) -> Library:
    if name not in builtin_libraries():
        raise InputError(
            f"there is no library {quoted(name)}; {suggest(name, builtin_libraries())} "
            "(a library of your own is a folder, such as ./mine)"
        )
    file = _read(_CATALOGUE / name / "library.yaml")
    return _library(file, bundled(file.source))


@cache
def _shared_map(name: str) -> SettingsMap:
    return SettingsMap.model_validate(read_yaml(_SHARED_MAPS / f"{name}.yaml"))


def _thread_patterns(part: Any) -> ThreadPatterns:
    if isinstance(part, str):
        if part not in SHARED_THREADS:
            raise ValueError(f"there are no shared threads {quoted(part)}; {suggest(part, SHARED_THREADS)}")
        return SHARED_THREADS[part]
    if not isinstance(part, dict):
        raise ValueError("write shared names and patterns, like [jvm, {my-sender: network}]")
    for pattern in part:
        try:
            re.compile(str(pattern))
        except re.error as error:
            raise ValueError(f"{quoted(str(pattern))} is not a regular expression: {error}") from None
    return tuple(part.items())


def _read(path: Path) -> _LibraryFile:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path}: a library's folder needs this file, of at most 256 KiB")
        return _LibraryFile.model_validate(read_yaml(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {_explain(each)}" for each in error.errors())) from None
    except (YAMLError, RecursionError, ValueError, TypeError):
        raise InputError(f"{path}: not valid YAML; save it as UTF-8 text") from None


def _explain(error: ErrorDetails) -> str:
    where = [str(part) for part in error["loc"]]
    text = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        text = f"unknown key; {suggest(where[-1], _model_at(where).model_fields)}"
    elif error["type"] == "missing":
        text = "is missing; add it"
    elif error["type"] == "model_type":
        text = "must be a map of keys and values"
    return f"{'.'.join(where)}: {text}" if where else text


def _model_at(where: list[str]) -> type[Strict]:
    if where[0] == "options":
        return _OptionFile
    if where[:2] == ["settings", "partitioner"]:
        return Partitioner
    return (_LibraryFile, SettingsMap, RoleMap, Rule)[min(len(where), 4) - 1]


def _library(file: _LibraryFile, source: Path) -> Library:
    options = {name: OptionSpec(**dict(option)) for name, option in file.options.items()}
    resolved: dict[str, Any] = {"title": file.title or file.name, "source": source, "options": options}
    return Library(**dict(file) | resolved)
