"""Finds a library and reads its library.yaml."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from fairlane.clients.data_files import Strict, line_of, read_yaml
from fairlane.clients.hypotheses import Bounds, Hypothesis
from fairlane.clients.languages import LANGUAGES
from fairlane.clients.library import Library, OptionSpec
from fairlane.clients.library_file import LibraryFile, OptionFile
from fairlane.clients.settings_map import Changes, Need, Partitioner, RoleMap, Rule, SettingsMap
from fairlane.clients.spelling import quoted, suggest
from fairlane.clients.tuning_space import Range, TuningSpace
from fairlane.clients.usage import ApiSection, LibraryUsage, UsersName
from fairlane.common.errors import InputError
from fairlane.common.files import bundled

_CATALOGUE = Path(__file__).parent / "catalogue"
_LARGEST_FILE = 256 * 1024


def builtin_libraries() -> list[str]:
    return sorted(path.parent.name for path in _CATALOGUE.glob("*/library.yaml"))


def split_version(typed: str) -> tuple[str, str | None]:
    """Of NAME@VERSION. An @ further up a folder's path is part of the path."""
    ref, at, version = typed.rpartition("@")
    return (ref, version) if at and "/" not in version else (typed, None)


def split_source(typed: str) -> tuple[str, str | None]:
    """Of NAME@./folder, or NAME@package.whl."""
    ref, _, path = typed.partition("@")
    endings = tuple(ending for language in LANGUAGES.values() for ending in language.packages)
    is_path = "/" in path or path in (".", "..") or path.endswith(endings)
    is_source = is_path if ref in builtin_libraries() else path.startswith(("./", "../"))
    return (ref, path) if is_source else (typed, None)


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
def library_here(ref: str) -> Library | None:
    """None for a copied run's library, whose folder stayed behind."""
    try:
        return load_library(ref)
    except InputError:
        return None


def _read(path: Path) -> LibraryFile:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path}: a library's folder needs this file, of at most 256 KiB")
        return LibraryFile.model_validate(read_yaml(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except ValidationError as error:
        raise InputError(
            "\n".join(f"{path}:{line_of(path, each['loc'])}: {_explain(each)}" for each in error.errors())
        ) from None
    except (YAMLError, RecursionError, ValueError, TypeError):
        raise InputError(f"{path}: not valid YAML; save it as UTF-8 text") from None


def _explain(error: ErrorDetails) -> str:
    where = [str(part) for part in error["loc"]]
    text = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        known = [field.alias or name for name, field in _model_at(where).model_fields.items()]
        text = f"unknown key; {suggest(where[-1], known)}"
    elif error["type"] == "missing":
        text = "is missing; add it"
    elif error["type"] == "model_type":
        text = "must be a map of keys and values"
    elif error["type"] == "tuple_type":
        text = "must be a list, like [first, second]"
    elif error["type"] == "string_pattern_mismatch":
        text = "takes up to 64 letters, digits, dots and dashes; change it"
    return f"{'.'.join(where)}: {text}" if where else text


def _model_at(where: list[str]) -> type[Strict]:
    if where[0] == "options":
        return OptionFile
    if where[0] == "hypotheses":
        return Bounds if len(where) > 3 else Hypothesis
    if where[0] == "tuning":
        return Range if len(where) > 2 else TuningSpace
    if where[0] == "usage":
        return UsersName if where[-3:-2] == ["names"] else ApiSection if len(where) > 2 else LibraryUsage
    if where[:2] == ["settings", "partitioner"]:
        return Partitioner
    if where[:2] == ["settings", "before"] and len(where) > 3:
        return Changes if len(where) == 4 else _model_at(["settings", *where[3:]])
    if where[2:3] == ["needs"]:
        return Need
    return (LibraryFile, SettingsMap, RoleMap, Rule)[min(len(where), 4) - 1]


def _library(file: LibraryFile, source: Path) -> Library:
    options = {name: OptionSpec(**dict(option)) for name, option in file.options.items()}
    resolved: dict[str, Any] = {"title": file.title or file.name, "source": source, "options": options}
    return Library(**dict(file) | resolved)


_STARTER = Path(__file__).parent / "starter"


def write_starter_library(folder: Path) -> None:
    files = sorted(path for path in _STARTER.iterdir() if path.is_file())
    try:
        if taken := [folder / file.name for file in files if (folder / file.name).exists()]:
            raise InputError(f"{taken[0]} already exists; give --harness another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise InputError(
            f"cannot write into {folder}: {error.strerror}; give --harness another folder"
        ) from None
