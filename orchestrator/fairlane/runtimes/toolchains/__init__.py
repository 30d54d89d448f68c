"""The compilers and interpreters on the host, for the process runtime."""

from importlib import import_module
from typing import Protocol, cast

from fairlane.clients.languages import LANGUAGES, Language
from fairlane.common.errors import InputError
from fairlane.runtimes.base import Say, Toolchain
from fairlane.runtimes.toolchains.found import HostToolchain, Tool


class _Finder(Protocol):
    def find(self, language: Language, version: str | None, say: Say) -> HostToolchain:
        """May download it."""

    def inspect(self, language: Language) -> list[Tool]:
        """Downloads nothing."""


def check_toolchain(toolchain: Toolchain) -> Language:
    name, version = toolchain.language, toolchain.version
    if name not in LANGUAGES:
        raise InputError(f"There is no toolchain {name!r}: use one of {', '.join(LANGUAGES)}.")
    if version is not None and not LANGUAGES[name].version_argument:
        raise InputError(f"Only Java's toolchain takes a version; {name}'s was given {version!r}.")
    if version is not None and not (version.isdecimal() and 17 <= int(version) < 100):
        raise InputError(f"The JDK {version!r} is not a major version from 17 up, such as 21 or 25.")
    return LANGUAGES[name]


def find_toolchain(toolchain: Toolchain, say: Say) -> HostToolchain:
    language = check_toolchain(toolchain)
    return _finder_of(language).find(language, toolchain.version, say)


def inspect_toolchains() -> dict[str, list[Tool]]:
    return {name: _finder_of(language).inspect(language) for name, language in LANGUAGES.items()}


def _finder_of(language: Language) -> _Finder:
    return cast("_Finder", import_module(f"{__name__}.{language.finder}"))
