"""The parts of a Kubernetes manifest or a Compose file in which a service's settings can stand."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairlane.common.errors import BadValueError
from fairlane.connection.env_file import env_document, expanded
from fairlane.connection.files import read_text_file
from fairlane.connection.formats import Document, checked_pair
from fairlane.connection.settings import RawSetting

_COMPOSE_MARKER = re.compile(r"services\.[\w.-]+?\.(image|build|environment|env_file)\b")
_SERVICE_KEY = re.compile(r"services\.([\w.-]+?)\.(environment|env_file|extends)\b\.?(.*)")
_ENV_FILE_KEY = re.compile(r"(\[\d+\](\.path)?)?")
_CONTAINER_KEY = re.compile(r"(.*\bcontainers\[\d+\])\.(.+)")
_FILE_NAME = re.compile(r".*\.(properties|ya?ml|json|conf|ini|env)")
_COPY_THEM = "copy the settings in force to a file of their own"


@dataclass
class Part:
    """One file in a ConfigMap, or the variables that one container gets."""

    title: str
    variables: Document = field(default_factory=list)
    file: RawSetting | None = None  # its key is the file's name
    also_read: list[Path] = field(default_factory=list)
    why_incomplete: BadValueError | None = None  # more of its variables are where fairlane cannot see them


def describe_deployment(documents: Sequence[Document]) -> str | None:
    """None for any other file."""
    if kinds := dict.fromkeys(kind for document in documents if (kind := _kind(document))):
        return f"a Kubernetes {' and '.join(kinds)}"
    return "a Compose file" if any(map(_is_compose, documents)) else None


def parts_of(documents: Sequence[Document], folder: Path) -> Iterator[Part]:
    for document in documents:
        if _kind(document) == "List":
            yield from parts_of(list(_grouped(document, r"(items\[\d+\])\.(.+)").values()), folder)
        elif _kind(document) == "ConfigMap":
            yield from _config_map_parts(document)
        elif _kind(document):
            yield from map(_container_part, _grouped(document, _CONTAINER_KEY).values())
        else:
            yield from _compose_parts(document, folder)


def _text_of(document: Document, key: str) -> str:
    return next((pair.text for pair in document if pair.key == key), "")


def _kind(document: Document) -> str | None:
    kind = _text_of(document, "kind")
    return kind if _text_of(document, "apiVersion") and re.fullmatch(r"[A-Za-z]{1,63}", kind) else None


def _is_compose(document: Document) -> bool:
    # An application can have a section of this name too.
    others = ("spring.", "kafka.", "producer.", "consumer.")
    return any(_COMPOSE_MARKER.match(pair.key) for pair in document) and not any(
        pair.key.startswith(others) for pair in document
    )


def _grouped(document: Document, pattern: str | re.Pattern[str]) -> dict[str, Document]:
    """By the pattern's first group, with the second as each pair's key."""
    groups = defaultdict(list)
    for pair in document:
        if found := re.fullmatch(pattern, pair.key):
            groups[found[1]].append(replace(pair, key=found[2]))
    return groups


def _config_map_parts(document: Document) -> Iterator[Part]:
    owner = f"ConfigMap {_text_of(document, 'metadata.name')}".strip()
    loose = Part(f"the keys of {owner}")
    for entry in _grouped(document, r"(data)\.(.+)").get("data", ()):
        if _FILE_NAME.fullmatch(entry.key) or "\n" in entry.text:
            yield Part(f"{entry.key} in {owner}", file=entry)
        else:
            loose.variables.append(entry)
    yield loose


def _container_part(container: Document) -> Part:
    part = Part(f"container {_text_of(container, 'name')}")
    for item in _grouped(container, r"(env\[\d+\])\.(.+)").values():
        pair = checked_pair(item[0].place, _text_of(item, "name"), _text_of(item, "value"), [])
        if "$(" in pair.text or any(each.key.startswith("valueFrom") for each in item):
            problem = "its value is known only in the cluster; write it here"
            pair = replace(pair, text=pair.text or "?", may_be_secret=False, problem=problem)
        part.variables.append(pair)
    for pair in container:
        if re.match(r"envFrom\[\d+\]\.configMapRef", pair.key):
            text = f"{part.title} takes more variables from a ConfigMap; {_COPY_THEM}"
            part.why_incomplete = BadValueError(text, pair.place)
    return part


def _compose_parts(document: Document, folder: Path) -> Iterator[Part]:
    services: dict[str, _ComposeService] = {}
    for pair in document:
        if found := _SERVICE_KEY.fullmatch(pair.key):
            name, section, rest = found.groups()
            services.setdefault(name, _ComposeService(name, folder)).add(section, replace(pair, key=rest))
    return (service.part() for service in services.values())


class _ComposeService:
    def __init__(self, name: str, folder: Path) -> None:
        self._part, self._folder = Part(f"service {name}"), folder
        self._environment: Document = []
        self._env_files: Document = []

    def add(self, section: str, pair: RawSetting) -> None:
        if section == "extends":
            text = f"{self._part.title} extends another; give the output of `docker compose config`"
            self._part.why_incomplete = BadValueError(text, pair.place)
        elif section == "env_file":
            self._env_files.append(pair)
        elif pair.key:
            name, _, text = pair.text.partition("=") if pair.key[0] == "[" else (pair.key, "", pair.text)
            # A name with no value is passed on from the shell.
            self._environment.append(checked_pair(pair.place, name, text or f"${{{name}:-}}", []))

    def part(self) -> Part:
        pairs: Document = []
        try:
            variables = self._project_variables() | dict(os.environ)
            for each in self._env_files:
                if _ENV_FILE_KEY.fullmatch(each.key):
                    pairs += self._env_file(expanded(each, variables))
        except BadValueError as error:
            self._part.why_incomplete, variables = error, {}
        pairs += (expanded(pair, variables) for pair in self._environment)
        return replace(self._part, variables=list({pair.key: pair for pair in pairs}.values()))

    def _project_variables(self) -> dict[str, str]:
        """Compose fills in ${NAME} from the .env beside its file."""
        path = self._folder / ".env"
        if not path.is_file() or not any("$" in pair.text for pair in self._environment + self._env_files):
            return {}
        return {pair.key: pair.text for pair in self._read(path) if pair.problem is None}

    def _env_file(self, named: RawSetting) -> Document:
        path = self._folder / named.text
        is_optional = _text_of(self._env_files, named.key.replace(".path", ".required")) == "false"
        return [] if is_optional and not path.is_file() else self._read(path)

    def _read(self, path: Path) -> Document:
        self._part.also_read.append(path)
        return env_document(read_text_file(path), str(path))
