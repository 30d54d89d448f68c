"""`${...}` outside Spring: the environment, and Kafka's config providers."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from fairlane.common.errors import BadValueError
from fairlane.connection.files import read_text_file
from fairlane.connection.formats import properties_documents
from fairlane.connection.settings import RawSetting

_VARIABLE = re.compile(r"\$\$\{|\$\{([^${}:]*)(?::([^}]{0,1000}))?\}")
_PROVIDERS = {"env": "EnvVarConfigProvider", "file": "FileConfigProvider"} | dict.fromkeys(
    ("dir", "directory"), "DirectoryConfigProvider"
)
_ESCAPE = "write $${ for a plain ${"


class Variables:
    def __init__(self, pairs: Iterable[RawSetting], folder: Path, *, only_providers: bool = False) -> None:
        """A connector's file uses the providers that its worker declares, so the usual names are known."""
        texts = {pair.key: pair.text for pair in pairs}
        declared = (name.strip() for name in texts.get("config.providers", "").split(","))
        self._providers = _PROVIDERS | {
            name: texts.get(f"config.providers.{name}.class", _PROVIDERS.get(name, "")).rpartition(".")[2]
            for name in declared
        }
        self._folder, self._only_providers = folder, only_providers

    def resolve(self, text: str) -> str:
        return _VARIABLE.sub(
            lambda found: "${" if found[1] is None else self._value(found[1], found[2]), text
        )

    def _value(self, name: str, rest: str | None) -> str:
        if rest is None:
            return _from_environment(name, None)
        is_provider = not name.isupper() and (self._only_providers or (":" in rest and "/" in rest))
        if name in self._providers or is_provider:
            return self._from_provider(self._providers.get(name, ""), rest)
        if rest == "-1" and name not in os.environ:
            raise BadValueError(
                f"{name} is not set, and its default is 1 to a shell but -1 to most frameworks; "
                "export it, or write the value"
            )
        return _from_environment(name, rest.removeprefix("-"))

    def _from_provider(self, provider: str, reference: str) -> str:
        if provider == _PROVIDERS["env"]:
            name, colon, default = reference.removeprefix(":").partition(":")
            return _from_environment(name, default.removeprefix("-") if colon else None)
        if provider not in _PROVIDERS.values():
            raise BadValueError(
                "its config provider is not one of Kafka's own, for files, directories and the environment; "
                "put the value in a variable, and write ${env:NAME}"
            )
        location, _, key = reference.rpartition(":")
        path = self._folder / location
        if provider == _PROVIDERS["dir"]:
            return read_text_file(path / key).strip()
        documents = properties_documents(read_text_file(path), str(path))
        texts = {pair.key: pair.text for document in documents for pair in document}
        if key not in texts:
            raise BadValueError(f"{path} lacks the key that this refers to; add it there")
        return texts[key]


def _from_environment(name: str, default: str | None) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
        raise BadValueError(f"it holds a ${{...}} that names no variable; {_ESCAPE}")
    if (value := os.environ.get(name, default)) is None:
        raise BadValueError(f"the variable {name} is not set; export it, or {_ESCAPE}")
    return value
